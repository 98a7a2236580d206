"""A token that may not read some of a PR's results."""

from datetime import timedelta

import pytest

from drci.render.summary import headline
from tests.fake import PASS
from tests.scenes import OWN, poll, pull_with, report_on, trunk


@pytest.mark.parametrize(
    ("check", "state", "status", "words"),
    [
        ("failure", None, "blocked", "❌ GitHub Says That a Check Has Not Passed"),
        ("failure", "unknown", "pending", "⏳ Can't Tell Whether All Checks Passed"),
        ("failure", "blocked", "pending", "⏳ Can't Tell Whether All Checks Passed"),
        ("success", None, "clear", "✅ GitHub Says That All Checks Passed"),
    ],
)
def test_the_merge_state_stands_in_for_check_runs(hub, repo, start_bot, check, state, status, words):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, PASS)
    repo.check(pull.head, "scan", check)
    hub.merge_states |= {pull: state} if state else {}
    hub.withdraw("checks")
    report = report_on(start_bot(), pull)
    assert (report.status, headline(report)) == (status, f"{words} · Check Runs Not Seen")


@pytest.mark.parametrize("settings", ["triage: {unstable: [lint]}", "triage: {ignore: [lint]}"])
def test_a_failure_that_does_not_block_may_hide_another(hub, repo, start_bot, configure, settings):
    configure(settings)
    trunk(repo, PASS)
    pull, _ = pull_with(repo, {"test": PASS, "lint": OWN})
    hub.withdraw("statuses")
    report = report_on(start_bot(), pull)
    assert report.status == "pending"
    assert headline(report).endswith("· Commit Statuses Not Seen")


def test_the_comment_follows_a_check_that_drci_cannot_see(hub, repo, start_bot):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, PASS)
    hub.withdraw("checks")
    poll(start_bot())
    repo.check(pull.head, "scan", "failure")
    hub.advance(timedelta(minutes=15))
    poll(start_bot())
    assert "a Check Has Not Passed" in pull.comments[0].body
