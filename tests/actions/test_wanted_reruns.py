"""Reruns that change no status: of a required check, on an author's word, and of a break's suspects."""

import pytest

from drci.actions.commands import ACCEPTED, REFUSED
from tests.fake import CANCELLED, PASS, SKIPPED, Refusal
from tests.scenes import HOUR, OTHER, OWN, poll, pull_with, trunk

GREEN = {"test (3.11)": PASS, "test (3.12)": PASS}
FLAKED = GREEN | {"test (3.11)": OTHER}


@pytest.fixture(autouse=True)
def _reruns_on(configure):
    configure("rerun: {enabled: true}")


@pytest.fixture
def flaky_trunk(repo):
    for age in range(30, 6, -2):
        repo.run(repo.commit(ago=age * HOUR), "CI", FLAKED if age % 6 == 4 else GREEN)


@pytest.mark.parametrize(("required", "reruns"), [(["test (3.11)"], 1), (["test (3.12)"], 0)])
def test_a_flaky_job_is_rerun_if_it_is_required(hub, flaky_trunk, repo, start_bot, required, reruns):
    repo.protection["main"] = required
    pull_with(repo, FLAKED)
    poll(start_bot())
    assert hub.stats.reruns == reruns


@pytest.mark.parametrize(
    ("who", "jobs", "enabled", "reruns"),
    [
        ("contributor", FLAKED, "true", 1),
        ("stranger", FLAKED, "true", 0),
        ("contributor", FLAKED, "false", 0),
        ("contributor", dict.fromkeys(GREEN, OWN), "true", 0),
    ],
)
def test_a_forks_author_may_ask_for_excused_jobs(
    hub, flaky_trunk, repo, start_bot, configure, who, jobs, enabled, reruns
):
    configure(f"rerun: {{enabled: {enabled}}}")
    pull_with(repo, GREEN, fork=True, author="another")  # so the jobs are known to pass without secrets
    pull, _ = pull_with(repo, jobs, fork=True)
    repo.on_rerun = lambda run, jobs: run.finish(PASS)
    poll(bot := start_bot())
    asked = pull.comment(who, "/drci rerun")
    for _ in range(2):
        poll(bot)
    assert (hub.stats.reruns, asked.reactions) == (reruns, {(hub.login, ACCEPTED if reruns else REFUSED)})


def test_an_author_keeps_to_the_limits(hub, flaky_trunk, repo, start_bot, configure):
    configure("rerun: {enabled: true, per_pull: 1}")
    pull, run = pull_with(repo, GREEN | {"test (3.11)": OTHER})
    for _ in range(2):
        pull.comment("contributor", "/drci rerun")
        poll(start_bot())
        run.finish(OTHER)
        hub.advance(HOUR / 2)
    assert hub.stats.reruns == 1


def test_one_refused_rerun_stops_no_other(hub, repo, start_bot):
    trunk(repo, PASS, PASS)
    pull, _ = pull_with(repo, OWN)
    repo.run(pull, "More", {"test": OTHER})
    hub.fail(Refusal(403, "This workflow run cannot be retried").reply, method="POST", path="rerun")
    poll(start_bot())
    assert hub.stats.reruns == 1


def test_suspects_are_narrowed_by_halves(hub, repo, start_bot, drci):
    commits = trunk(repo, PASS, *[CANCELLED] * 7, OWN, OWN)
    repo.on_rerun = lambda run, jobs: run.finish(OWN if commits.index(run.commit) >= 3 else PASS)
    for _ in range(5):
        poll(start_bot())
    [found] = drci("trunk", "--repo", repo.name, "--json").json[0]["breaks"]
    assert (found["culprit"], hub.stats.reruns) == (commits[3].sha, 3)


def test_an_old_commit_is_not_rerun_where_it_might_then_be_deployed(hub, repo, start_bot):
    for age, outcome in zip(range(9, 5, -1), (PASS, CANCELLED, OWN, OWN), strict=True):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": outcome, "deploy": SKIPPED})
    poll(start_bot())
    assert hub.stats.reruns == 0
