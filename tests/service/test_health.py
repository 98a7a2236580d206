from datetime import timedelta

import pytest

from drci.model.records import FailedRefresh
from drci.service.health import of_comments, of_sweeps
from drci.store.workers import SweepRecord
from tests.store.builders import NOW


@pytest.mark.parametrize(
    ("running", "since_success", "error", "expected"),
    [
        (999, 20, "no answer", None),
        (999, 31, "no answer", "no answer"),
        (999, 31, None, None),
        (999, 61, None, "none since"),
        (1, 999, "no answer", None),
        (31, None, "no answer", "no answer"),
    ],
)
def test_it_fails_when_sweeps_have_stopped_succeeding(running, since_success, error, expected):
    succeeded_at = since_success and NOW - timedelta(minutes=since_success)
    record = SweepRecord("o/n", NOW, succeeded_at, 1, error)
    problems = of_sweeps(record, NOW - timedelta(minutes=running), timedelta(minutes=15), NOW)
    assert [problem.detail.startswith(expected) for problem in problems] == [True] * bool(expected)


def test_only_a_lasting_failure_to_comment_counts():
    minute = timedelta(minutes=1)
    failed = {7: FailedRefresh(NOW + minute, "brief"), 8: FailedRefresh(NOW - minute, "lasting", 502)}
    [problem] = of_comments(failed, NOW)
    assert (problem.summary, problem.detail) == (
        "comments cannot be updated on 1 of its pull requests (GitHub answers 502)",
        "#8: lasting",
    )
