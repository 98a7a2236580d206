"""A failure that was never seen may resemble an earlier one. That suggests a flake only if the earlier one was."""

import pytest

from tests.fake import PASS, failed, pytest_log
from tests.scenes import HOUR, poll, pull_with, report_on

JOBS = [f"test (3.{minor})" for minor in range(9, 15)]
GREEN = dict.fromkeys(JOBS, PASS)
TURN, SHAKY = "tests/test_gears.py::test_turn", "tests/test_axle.py::test_fit"


def failing(test, error):
    return GREEN | {JOBS[0]: failed(pytest_log({test: error}))}


@pytest.mark.parametrize(
    "now",
    [failing(SHAKY, "KeyError: 'teeth'"), failing(TURN, "TimeoutError: no answer")],
    ids=["the same error in another test", "another error in the same test"],
)
@pytest.mark.parametrize(("lasted", "category"), [(1, "flaky"), (4, "unclassified")], ids=["flake", "break"])
@pytest.mark.parametrize("swept", [True, False])
def test_a_break_makes_nothing_look_flaky(repo, start_bot, now, lasted, category, swept):
    one_offs = [failing(SHAKY, f"OSError: {name}") for name in ("belt", "cog", "pin")]
    history = [run for one_off in one_offs for run in (GREEN, one_off)]
    history += [GREEN, *[failing(TURN, "KeyError: 'teeth'")] * lasted, *[GREEN] * 30]
    for place, outcomes in enumerate(history):
        repo.run(repo.commit(ago=(70 - place) * HOUR), "CI", outcomes)
    pull, _ = pull_with(repo, now)
    bot = start_bot()
    if swept:
        poll(bot)
    assert [verdict.category for verdict in report_on(bot, pull).verdicts] == [category]
