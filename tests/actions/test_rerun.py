from datetime import timedelta

import pytest

from tests.fake import LOST, PASS, Fault
from tests.scenes import OTHER, OWN, poll, pull_with, trunk


@pytest.fixture(autouse=True)
def _enabled(repo, monkeypatch):
    monkeypatch.setenv("DRCI_RERUN__ENABLED", "true")
    trunk(repo, PASS, PASS)


def test_it_is_off_unless_enabled(hub, repo, start_bot, monkeypatch):
    monkeypatch.delenv("DRCI_RERUN__ENABLED")
    pull_with(repo, LOST)
    poll(start_bot())
    assert hub.stats.reruns == 0


def test_what_passes_on_a_rerun_excuses_it_on_another_pr(hub, repo, start_bot):
    first, run = pull_with(repo, OTHER)
    poll(start_bot())
    assert "Pending" in first.comments[0].body
    run.finish(PASS)
    poll(start_bot())
    second, _ = pull_with(repo, {"test": OTHER, "test (3.12)": PASS}, title="Other work")
    poll(start_bot())
    assert hub.stats.reruns == 1  # its twin passed the test
    assert "Unrelated Failure" in second.comments[0].body


def test_a_failure_that_repeats_is_the_prs_own(hub, repo, start_bot):
    pull, run = pull_with(repo, OWN)
    poll(start_bot())
    run.finish(OWN)
    poll(start_bot())
    assert ("1 New Failure" in pull.comments[0].body, hub.stats.reruns) == (True, 1)


def test_a_known_flake_in_its_only_job_is_rerun_until_it_passes_or_is_in_doubt(hub, repo, start_bot):
    for age, outcome in enumerate([PASS, PASS, OTHER] * 3 + [PASS], 1):
        repo.run(repo.commit(ago=timedelta(hours=9, minutes=-10 * age)), "CI", {"test": outcome})
    (lucky, passes), (broken, fails) = (pull_with(repo, OTHER, title=title) for title in ("One", "Two"))
    poll(start_bot())
    passes.finish(PASS)
    fails.finish(OTHER)
    poll(start_bot())
    fails.finish(OTHER)
    poll(start_bot())
    assert ("No Failures" in lucky.comments[0].body, "❌" in broken.comments[0].body, hub.stats.reruns) == (
        True,
        True,
        3,
    )


def test_the_hours_cap_survives_restarts_and_lifts(hub, repo, configure, start_bot):
    configure("rerun: {per_hour: 2}")
    for _ in range(3):
        pull_with(repo, LOST)
    for _ in range(2):
        poll(start_bot())
    assert hub.stats.reruns == 2
    hub.advance(timedelta(minutes=61))
    poll(start_bot())
    assert hub.stats.reruns == 3


def test_a_prs_cap_holds_across_pushes(hub, repo, configure, start_bot):
    configure("rerun: {per_pull: 1}")
    pull, _ = pull_with(repo, LOST)
    poll(start_bot())
    pull.push()
    repo.run(pull, "CI", {"test": LOST})
    poll(start_bot())
    assert hub.stats.reruns == 1


def test_a_rerun_whose_fate_is_unknown_is_not_asked_for_again(hub, repo, start_bot):
    pull_with(repo, LOST)
    hub.fail(Fault.BAD_GATEWAY, method="POST", path="rerun")
    for _ in range(2):
        poll(start_bot())
    assert sum("rerun" in call for call in hub.calls) == 1


@pytest.mark.parametrize("fault", [Fault.BAD_GATEWAY, Fault.LOST])
def test_a_rerun_is_asked_for_again_only_if_it_never_began(hub, repo, start_bot, fault):
    pull_with(repo, LOST)
    hub.fail(fault, method="POST", path="rerun")
    poll(start_bot())
    hub.advance(timedelta(minutes=15))
    poll(start_bot())
    assert (hub.stats.reruns, sum("rerun" in call for call in hub.calls)) == (1, 1 if fault is Fault.LOST else 2)


def test_a_refused_rerun_is_reported_and_the_comment_still_posted(hub, repo, start_bot):
    pull, _ = pull_with(repo, LOST)
    hub.withdraw("actions", leaving="read")
    assert "actions: write" in poll(start_bot()).errors[pull.number]
    assert len(pull.comments) == 1
