"""A measured value is compared with those that history shows."""

from datetime import UTC, datetime

import pytest

from drci.model.ci import Job
from drci.model.failure import Failure, Kind, Reading
from drci.model.history import Execution, Extent
from drci.triage.details import Details, compare_details

TOLERANCE = "assert {} < 0.01"
COVERAGE = "Coverage failure: total of {} is less than fail-under=80.00"


def compared(words, history, value, **more):
    def failure(number):
        test = None if words == COVERAGE else "test_close"
        return Failure(Kind.TEST, "", "same", test, words.format(number), **more)

    time, extent = datetime(2026, 1, 1, tzinfo=UTC), next(iter(Extent))
    seen = [
        Execution(n, n, ("ci.yml", "test"), f"{n}", time, extent, parser="1", failures=(failure(number),))
        for n, number in enumerate(history)
    ]
    return compare_details(Job(9, "test", "", "failure", reading=Reading(parser="1")), failure(value), seen)


@pytest.mark.parametrize(
    ("words", "history", "value", "expected"),
    [
        (TOLERANCE, [0.0104, 0.0111, 0.0102], 0.013, Details.SAME),
        (TOLERANCE, [0.0104, 0.0111, 0.0102], 0.5, Details.OTHER),
        (TOLERANCE, [0.02, 0.3, 0.011], 0.9, Details.SAME),
        (TOLERANCE, [0.0104], 0.2, Details.SAME),
        (TOLERANCE, [0.0104], 9000.5, Details.OTHER),
        (COVERAGE, [79.82], 79.86, Details.SAME),
        (COVERAGE, [79.82], 52.1, Details.OTHER),
    ],
)
def test_a_value_far_outside_history_is_another_failure(words, history, value, expected):
    assert compared(words, history, value) is expected


def test_how_long_a_wait_took_is_not_compared():
    assert compared("waited more than {} seconds", [3.1, 3.2, 3.1], 90, transient=True) is Details.SAME
