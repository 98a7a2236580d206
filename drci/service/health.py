"""Judges whether a repository's sweeps still succeed."""

from datetime import datetime, timedelta

from drci.store.sweeps import SweepRecord

MISSED_SWEEPS = 2
LONG_SWEEP = timedelta(minutes=30)  # a first sweep reads weeks of history


def problem(record: SweepRecord | None, started_at: datetime, interval: timedelta, now: datetime) -> str | None:
    """One failed sweep is not a problem yet, and nor is the time for which the service was not running."""
    last_good = max(started_at, record.succeeded_at) if record and record.succeeded_at else started_at
    overdue = now - last_good - MISSED_SWEEPS * interval
    if record and record.error and overdue > timedelta(0):
        return record.error
    return "no sweep has ended for a long time" if overdue > LONG_SWEEP else None
