"""What `classify` and `explain` take beside a PR, and what they give a script."""

from dataclasses import replace

import pytest

from drci.fake import views
from drci.model.ci import Step
from drci.model.report import Category
from drci.render.words import log_link
from tests.fake import PASS, RUNNING, failed
from tests.render.builders import finding, verdict
from tests.scenes import HOUR, OTHER, OWN, pull_with, trunk


@pytest.fixture
def classify(drci, repo):
    return lambda name, *flags: drci("classify", name, "--repo", repo.name, "--json", *flags)


@pytest.mark.parametrize("fork", [False, True])
def test_all_the_names_of_a_pull(repo, classify, fork):
    trunk(repo, PASS)
    pull, run = pull_with(repo, OWN, branch="fix/gears", fork=fork)
    names = [
        pull.head.sha,
        pull.head.sha[:10],
        views.run(run)["html_url"],
        views.job(run.job("test"))["html_url"] + "?pr=1",
    ]
    assert {classify(name).json[0]["pr"] for name in [*names, f"{pull.author}:fix/gears" if fork else "fix/gears"]} == {
        pull.number
    }


def test_a_trunk_commit_is_held_against_its_parent(repo, classify):
    commits = trunk(repo, PASS, PASS, OWN, OWN, OWN)
    first, tip = classify(commits[2].sha).json[0], classify("main").json[0]
    assert (first["pr"], first["merge_base"], first["jobs"][0]["category"]) == (None, commits[1].sha, "new")
    assert (tip["head_sha"], tip["jobs"][0]["category"]) == (commits[-1].sha, "broken_trunk")
    assert "merge normally" not in tip["headline"]
    words = f"{first['jobs'][0]['reason']} {tip['jobs'][0]['reason']} {tip['jobs'][0]['advice']}"
    assert "PR" not in words and "rebas" not in words


def test_a_branch_with_no_pull_and_a_nightly_run(repo, classify):
    commits = trunk(repo, PASS, PASS)
    repo.run(repo.commit(branch="try", ago=HOUR), "CI", {"test": OWN})
    nightly = repo.run(commits[-1], "Nightly", {"soak": OTHER}, event="schedule")
    assert [job["category"] for job in classify("try").json[0]["jobs"]] == ["new"]
    assert [job["name"] for job in classify(views.run(nightly)["html_url"]).json[0]["jobs"]] == ["soak"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("nope", "no branch or commit"), ("https://x.example/octo/widgets/actions/runs/5", "no workflow run")],
)
def test_a_name_that_is_not_there_stops_no_other(repo, classify, name, words):
    pull_with(repo)
    ran = classify(name, "1")
    assert (ran.status, len(ran.json), words in ran.err) == (2, 1, True)


def test_fail_fast_ends_at_the_first_own_failure(repo, classify, monkeypatch):
    for age in (12, 10):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"a": OTHER, "b": PASS, "c": PASS})
    _, run = pull_with(repo, dict.fromkeys("abc", RUNNING))
    steps = [{"a": OTHER}, {"b": OWN}, {"c": PASS}]
    monkeypatch.setattr("drci.cli.classify.sleep", lambda _: run.finish(steps.pop(0)))
    ran = classify("1", "--watch", "--fail-fast")
    assert (ran.status, ran.json[0]["pending"]) == (1, ["CI / c"])
    assert "add --watch" in classify("1", "--fail-fast").err


@pytest.mark.parametrize(
    "outcome", [OWN, failed("Segmentation fault (core dumped)"), failed("a.py:1:1: F401 `os` unused")]
)
def test_each_failure_has_an_excerpt_a_link_and_a_command(repo, classify, outcome):
    pull_with(repo, outcome)
    [job] = classify("1").json[0]["jobs"]
    [failure] = job["failures"]
    assert failure["excerpt"] and failure["command"] and failure["url"].startswith(f"{job['url']}#step:3:")


def test_a_link_counts_the_steps_that_were_skipped():
    failure = replace(finding().failure, step_number=3, step_line=12)
    found = verdict(1, finding(Category.NEW, what=failure))
    assert log_link(replace(found, job=replace(found.job, steps=(Step(5, "Test", "failure"),))), failure).endswith(
        "#step:5:12"
    )


def test_explain_takes_a_jobs_address(drci, repo):
    _, run = pull_with(repo, {"test": OWN, "slow": RUNNING})
    done, going = (views.job(run.job(name))["html_url"] for name in ("test", "slow"))
    assert drci("explain", done, "--json").json[0]["tests"] == ["tests/test_gears.py::test_turn"]
    assert "has not ended" in drci("explain", going).err
    assert "not a job's address" in drci("explain", views.run(run)["html_url"]).err


@pytest.fixture
def flaky(drci, repo):
    trunk(repo, PASS, OTHER, *[PASS] * 20, OTHER, PASS, OWN, PASS)
    return lambda *flags: drci("flaky", "--repo", repo.name, *flags)


def test_one_tests_history(flaky):
    text = flaky("slip").out
    assert text.startswith("tests/test_belts.py::test_slip\n") and "2 times  TimeoutError: no answer" in text
    found = flaky("test_slip", "--json").json[0]
    assert [job["outcome"] for each in found["commits"] for job in each["jobs"]].count("flaky") == 2
    assert "2 tests match" in flaky("tests/").err and "no test like" in flaky("nothing").err


def test_since_narrows_the_ranking_and_the_audit(flaky, drci, repo):
    counts = [
        {each["test"]: each["failed_jobs"] for each in flaky("--json", *flags).json}
        for flags in ((), ("--since", "1d"))
    ]
    assert [each["tests/test_belts.py::test_slip"] for each in counts] == [2, 1]
    assert "is no time" in flaky("--since", "lately").err and "in the future" in flaky("--since", "2099-01-01").err
    for age in (9, 2):
        pull_with(repo, ago=(age + 1) * HOUR)[0].merge(ago=age * HOUR)
    assert drci("audit", "--repo", repo.name, "--json", "--since", "5h").json[0]["pulls"] == 1


def test_since_changes_the_counts_and_not_the_judgement(flaky, repo):
    repo.run(repo.commit(ago=HOUR / 2), "CI", {"test": OTHER})
    repo.run(repo.commit(ago=HOUR / 8), "CI", {"test": PASS})
    whole, recent = (flaky("slip", "--json", *flags).json[0]["flaky"][0] for flags in ((), ("--since", "1h")))
    assert (whole["failed_jobs"], recent["failed_jobs"]) == (3, 1)
    assert (recent["rate"], recent["first_seen"]) == (whole["rate"], whole["first_seen"])


def test_a_test_that_is_broken_says_so_first(drci, repo):
    trunk(repo, PASS, OWN, OWN)
    assert drci("flaky", "turn", "--repo", repo.name).out.splitlines()[1] == "  Broken now: KeyError: 'teeth'"


def test_pulls_whose_bare_heads_lack_the_commit_clear_it(drci, repo):
    trunk(repo, PASS, PASS)
    pulls = [repo.open_pull(author=author, ago=HOUR) for author in ("ann", "bob")]
    for age in (0.8, 0.6):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": OWN})
    repo.world.advance(HOUR)
    for pull in pulls:
        repo.run(pull, "CI", {"test": OWN}, bare=True)
    [found] = drci("trunk", "--repo", repo.name, "--json").json[0]["breaks"]
    assert (found["origin"], found["culprit"], found["pulls"]) == ("outside", None, [2, 1])
