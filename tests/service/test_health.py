from datetime import timedelta

import pytest

from drci.service.health import problem
from drci.store.sweeps import SweepRecord
from tests.store.builders import NOW


@pytest.mark.parametrize(
    ("running", "since_success", "error", "expected"),
    [
        (999, 20, "no answer", None),
        (999, 31, "no answer", "no answer"),
        (999, 31, None, None),
        (999, 61, None, "no sweep has ended for a long time"),
        (1, 999, "no answer", None),
        (31, None, "no answer", "no answer"),
    ],
)
def test_it_fails_when_sweeps_have_stopped_succeeding(running, since_success, error, expected):
    succeeded_at = since_success and NOW - timedelta(minutes=since_success)
    record = SweepRecord("o/n", NOW, succeeded_at, 1, error)
    assert problem(record, NOW - timedelta(minutes=running), timedelta(minutes=15), NOW) == expected
