"""A job that fails like the trunk, and also in a way that no rule knows."""

import pytest

from tests.fake import PASS, Outcome, failed, pytest_log
from tests.scenes import poll, pull_with, report_on, trunk

TESTS = pytest_log({"tests/test_gears.py::test_turn": "KeyError: 'teeth'"})
LINT = "gears.py:1:1: F401 `os` imported but unused\nFound 1 error."
FILLER = "".join(f"copying part {number}\n" for number in range(200))
NOISE = "plugin loader: error while probing for a display"
OUTAGE = "Downloading https://parts.example/a.tgz\ncurl: (56) Connection reset by peer"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TESTS, f"{TESTS}\nschemacheck: orders.json has no owner, which is an error"),
        (TESTS, f"ERROR: the manual has a dead link\n{FILLER}{TESTS}"),
        (TESTS, f"##[error]The badge is too old\n{FILLER}{TESTS}"),
        (LINT, f"{LINT}\nlicence check failed for belts.py\n{FILLER}"),
        (f"ERROR: a is stale\n{FILLER}ERROR: stop", f"ERROR: a is stale\nERROR: b is stale\n{FILLER}ERROR: stop"),
        (f"{NOISE}\n{TESTS}", f"{NOISE}\nplugin loader: error in gears.cfg\n{TESTS}"),
    ],
    ids=range(6),
)
def test_an_error_that_only_the_pull_request_has_blocks_it(repo, start_bot, old, new):
    trunk(repo, PASS, PASS, failed(old), failed(old), failed(old))
    assert report_on(start_bot(), pull_with(repo, failed(old))[0]).status != "blocked"
    assert report_on(start_bot(), pull_with(repo, failed(new))[0]).status == "blocked"


@pytest.mark.parametrize("noise", [NOISE, "ERROR: no display"])
def test_an_error_that_green_runs_print_too_does_not(repo, start_bot, noise):
    green = Outcome("success", f"{noise}\n{FILLER}")
    trunk(repo, green, green, failed(TESTS), failed(TESTS))
    assert report_on(start_bot(), pull_with(repo, failed(f"{noise}\n{FILLER}{TESTS}"))[0]).status == "clear"


def test_an_outage_does_not_excuse_an_error_before_it(repo, start_bot):
    trunk(repo, PASS, PASS)
    unlucky, _ = pull_with(repo, failed(OUTAGE))
    guilty, _ = pull_with(repo, failed(f"ERROR: the manual has a dead link\n{FILLER}{OUTAGE}"))
    poll(bot := start_bot())
    assert [report_on(bot, pull).status for pull in (unlucky, guilty)] == ["pending", "blocked"]
