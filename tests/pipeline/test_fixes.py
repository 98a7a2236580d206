"""A green PR on a broken trunk: it fixes the failing test, or only skips or deletes it."""

from dataclasses import replace

import pytest

from drci.render.data import as_json
from tests.fake import PASS, failed, pytest_log
from tests.scenes import HOUR, poll, pull_with, report_on, trunk

TEST, OTHERS = "tests/test_gears.py::test_turn", ["tests/test_gears.py::test_stop", "tests/test_belts.py::test_slip"]
FILE, SOURCE = "tests/test_gears.py", "src/gears.py"
BROKEN = failed(pytest_log({TEST: "KeyError: 'teeth'"}, OTHERS))


def green(log):
    return replace(PASS, log=log)


WHOLE, DELETED = green(pytest_log({}, [TEST, *OTHERS])), green(pytest_log({}, OTHERS))
SKIPPED = green(WHOLE.log.replace("test_turn PASSED", "test_turn SKIPPED").replace("3 passed", "2 passed, 1 skipped"))


def said(report):
    return [[failure.test for failure in part] for part in (report.fixes, report.silences, report.silences_own)]


@pytest.mark.parametrize(
    ("outcome", "files", "fixes", "silences"),
    [
        (WHOLE, [SOURCE], 1, 0),
        (SKIPPED, [FILE], 0, 1),
        (SKIPPED, ["conftest.py"], 0, 1),
        (DELETED, [FILE], 0, 1),
        (green("3 passed in 1.0s"), [SOURCE], 1, 0),
        (green("2 passed, 1 skipped in 1.0s"), [FILE], 0, 1),
        (replace(WHOLE, expired=True), [SOURCE], 1, 0),
        (SKIPPED, [SOURCE], 0, 0),  # as where only the trunk runs slow tests
        (green(pytest_log({}, OTHERS[1:])), ["setup.cfg"], 0, 0),  # only the affected tests ran
        (WHOLE, ["README.md"], 0, 0),
        (BROKEN, [FILE], 0, 0),
    ],
)
def test_a_pr_on_a_broken_trunk(repo, start_bot, outcome, files, fixes, silences):
    trunk(repo, WHOLE, WHOLE, BROKEN, BROKEN)
    report = report_on(start_bot(), pull_with(repo, outcome, files=files)[0])
    assert (report.status, said(report)) == ("clear", [[TEST] * fixes, [TEST] * silences, []])
    assert [len(as_json(report)[key]) for key in ("fixes", "silences")] == [fixes, silences]


@pytest.mark.parametrize(
    "history", [(WHOLE, WHOLE, WHOLE, BROKEN), (WHOLE, BROKEN, BROKEN, WHOLE)], ids=["once", "over"]
)
def test_a_pass_fixes_only_a_break_that_lasts(repo, start_bot, history):
    trunk(repo, *history)
    assert said(report_on(start_bot(), pull_with(repo, WHOLE, files=[SOURCE])[0])) == [[], [], []]


def test_a_pr_that_ran_before_the_break_fixes_nothing(repo, start_bot):
    trunk(repo, WHOLE, WHOLE)
    pull, _ = pull_with(repo, WHOLE, files=[SOURCE])
    for hours in (3, 2):
        repo.run(repo.commit("Break it", ago=hours * HOUR), "CI", {"test": BROKEN})
    assert said(report_on(start_bot(), pull)) == [[], [], []]


def test_a_test_that_moved_to_another_shard_is_not_silenced(repo, start_bot):
    for hours, outcome in ((16, WHOLE), (14, BROKEN), (12, BROKEN)):
        repo.run(repo.commit("Change", ago=hours * HOUR), "CI", {"test (1)": outcome, "test (2)": DELETED})
    pull, _ = pull_with(repo, {"test (1)": DELETED, "test (2)": WHOLE}, files=[FILE])
    assert said(report_on(start_bot(), pull)) == [[TEST], [], []]


@pytest.mark.parametrize(("outcome", "silenced"), [(SKIPPED, [TEST]), (DELETED, [TEST]), (WHOLE, [])])
def test_a_push_that_silences_the_prs_own_failure(repo, start_bot, outcome, silenced):
    trunk(repo, WHOLE, WHOLE, WHOLE)
    pull, _ = pull_with(repo, BROKEN, files=[SOURCE, FILE])
    poll(bot := start_bot())
    pull.push(files=[FILE])
    repo.run(pull, "CI", {"test": outcome})
    report = report_on(bot, pull)
    assert (report.status, said(report)) == ("clear", [[], [], silenced])


def test_a_green_pr_on_a_green_trunk_has_no_log_read(hub, repo, start_bot):
    trunk(repo, BROKEN, BROKEN, WHOLE, WHOLE)
    pull, _ = pull_with(repo, WHOLE, files=[FILE])
    report_on(start_bot(), pull)
    assert not [call for call in hub.calls if "/jobs" in call]
