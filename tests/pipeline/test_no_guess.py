"""Histories in which a PR looks excusable and must not be cleared, from the fake GitHub to the status."""

from dataclasses import replace

import pytest

from drci.render.words import plain
from tests.fake import LOST, PASS, Outcome, failed, pytest_log
from tests.scenes import HOUR, OTHER, OWN, categories, poll, pull_with, report_on, trunk

GEARS, BELTS = ([f"tests/test_{part}.py::test_{each}" for each in ("turn", "slip")] for part in ("gears", "belts"))
TWINS, SHARDS = ("test (linux)", "test (windows)"), ("test (1, 2)", "test (2, 2)")
NO_INSTALL = failed("ERROR: No matching distribution found for leftpad==9.1")


def passing(*tests):
    return Outcome("success", pytest_log({}, tests))


def history(repo, *jobs):
    for age, each in zip(range(len(jobs) + 4, 4, -1), jobs, strict=True):
        repo.run(repo.commit(f"Change {age}", ago=2 * age * HOUR, files=[f"part_{age}.py"]), "CI", each)


def steps(report):
    return " ".join(plain(step, links=False) for step in report.to_get_tested)


def flaky_trunk(repo, *names):
    green = dict.fromkeys(names, PASS)
    history(repo, *[green, green | {names[0]: OTHER}, green] * 4)
    return green | {names[0]: OTHER}


@pytest.mark.parametrize(("names", "second", "status"), [(SHARDS, BELTS, "pending"), (TWINS, GEARS, "clear")])
def test_a_lost_job_holds_the_pull_unless_its_tests_ran_elsewhere(repo, start_bot, names, second, status):
    jobs = {names[0]: passing(*GEARS), names[1]: passing(*second)}
    history(repo, *[jobs] * 4)
    report = report_on(start_bot(), pull_with(repo, jobs | {names[0]: LOST})[0])
    assert report.status == status
    assert ("Rerun test (1, 2)" in steps(report)) == (status == "pending")


@pytest.mark.parametrize(("later", "step"), [(NO_INSTALL, "Wait until main is fixed"), (PASS, "Rebase past")])
def test_a_broken_install_leaves_the_change_untested(repo, start_bot, later, step):
    trunk(repo, PASS, PASS, NO_INSTALL, NO_INSTALL)
    pull, _ = pull_with(repo, NO_INSTALL)
    repo.run(repo.commit(ago=HOUR), "CI", {"test": later})
    report = report_on(start_bot(), pull)
    assert (report.status, categories(report)) == ("pending", ["broken_trunk"])
    assert steps(report).startswith(step)


@pytest.mark.parametrize(("setting", "status"), [("false", "pending"), ("true", "blocked")])
def test_a_run_that_stopped_at_the_trunks_failure(repo, start_bot, monkeypatch, setting, status):
    monkeypatch.setenv("DRCI_TRIAGE__BLOCK_UNTESTED", setting)
    *log, totals = OWN.log.splitlines()
    stopped = failed("\n".join([*log, "!!!!!!!!!! stopping after 1 failures !!!!!!!!!!", totals]))
    trunk(repo, PASS, PASS, stopped, stopped)
    assert report_on(start_bot(), pull_with(repo, stopped)[0]).status == status


def test_a_hang_that_only_an_annotation_would_show(hub, repo, start_bot):
    flaked = flaky_trunk(repo, *TWINS, "test (macos)")
    hub.withdraw("checks")
    hung = Outcome("cancelled", "starting workers", ("The operation was canceled.",), minutes=240)
    assert report_on(start_bot(), pull_with(repo, flaked | {TWINS[1]: hung})[0]).status == "blocked"


def test_a_log_that_was_served_in_part_is_read_again(hub, repo, start_bot):
    trunk(repo, PASS, PASS, OWN, OWN)
    pull, run = pull_with(repo, failed(f"{OWN.log}\nSecond suite\n{OTHER.log}"))
    hub.cut_log(run.job("test"), before="Second suite")
    assert categories(report_on(start_bot(), pull)) == ["unclassified"]
    hub.complete_log(run.job("test"))
    assert "test_slip" in report_on(start_bot(), pull).verdicts[0].decisive.failure.headline


def test_a_break_that_one_commit_made_and_the_next_fixed_is_no_flake(repo, start_bot):
    for age in range(30, 6, -2):
        commit = repo.commit(f"Change {age}", ago=age * HOUR, files=["gears.py" if age in (20, 18) else f"{age}.py"])
        repo.run(commit, "CI", {TWINS[0]: OWN if age == 20 else PASS, TWINS[1]: PASS})
    assert report_on(start_bot(), pull_with(repo, {TWINS[0]: OWN, TWINS[1]: PASS})[0]).status == "blocked"


@pytest.mark.parametrize(
    ("outcome", "attempts"),
    [
        (failed("curl: (6) Could not resolve host: mirorr.example", exit_code=6), 1),
        (
            Outcome(
                "failure", "", ("The runner has received a shutdown signal.", "Process completed with exit code 137.")
            ),
            2,
        ),
    ],
    ids=["mistyped host", "out of memory"],
)
def test_an_outage_in_every_job_of_one_pull(repo, start_bot, outcome, attempts):
    names = [f"test (3.{minor})" for minor in range(10, 14)]
    history(repo, *[dict.fromkeys(names, PASS)] * 6)
    pull, run = pull_with(repo, dict.fromkeys(names, outcome))
    for _ in range(attempts - 1):
        run.rerun(dict.fromkeys(names, outcome))
    assert report_on(start_bot(), pull).status == "blocked"


def test_a_check_of_labels_that_passed_on_reruns_is_no_flake(repo, start_bot):
    trunk(repo, PASS, PASS, PASS)
    for mended in (True, True, True, False):
        pull, _ = pull_with(repo)
        run = repo.run(pull, "Policy", {"labels": failed("##[error]This pull request needs a release-notes label")})
        if mended:
            run.rerun({"labels": PASS})
    poll(bot := start_bot())
    assert report_on(bot, pull).status == "blocked"


@pytest.mark.parametrize(("verdict", "status"), [("SKIPPED", "blocked"), ("PASSED", "clear")])
def test_a_failed_test_that_the_rerun_skips(repo, start_bot, verdict, status):
    trunk(repo, PASS, PASS, PASS)
    pull, run = pull_with(repo, OWN)
    green = passing(*GEARS)
    run.rerun({"test": replace(green, log=green.log.replace("test_turn PASSED", f"test_turn {verdict}"))})
    assert report_on(start_bot(), pull).status == status


def test_a_disabled_test_does_not_excuse_its_namesake(repo, start_bot):
    trunk(repo, passing(*GEARS, *BELTS), OWN, passing(*GEARS, *BELTS))
    repo.issue("DISABLED test_turn", labels=["skipped"])
    namesake = failed(pytest_log({BELTS[0]: "KeyError: 'length'"}))
    poll(bot := start_bot())
    assert [categories(report_on(bot, pull_with(repo, each)[0])) for each in (OWN, namesake)] == [
        ["flaky"],
        ["unclassified"],
    ]


def test_flakes_from_before_a_disabled_test_was_mended_excuse_nothing(repo, start_bot):
    pull, _ = pull_with(repo, flaky_trunk(repo, *TWINS))
    assert report_on(start_bot(), pull).status == "clear"
    repo.issue("DISABLED test_slip", labels=["skipped"], ago=30 * HOUR).close(ago=8 * HOUR)
    assert report_on(start_bot(), pull).status == "blocked"


def test_open_pulls_that_fail_alike_are_named_and_excuse_nothing(repo, start_bot):
    trunk(repo, PASS, PASS, PASS)
    pulls = [pull_with(repo, OWN)[0] for _ in range(3)]
    poll(bot := start_bot())
    [verdict] = report_on(bot, pulls[0]).verdicts
    assert (verdict.category, [link.text for link in verdict.decisive.other_pulls]) == ("new", ["#2", "#3"])
