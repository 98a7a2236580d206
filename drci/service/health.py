"""Judges whether a repository's comments are being kept current."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from drci.github.outages import Outage
from drci.model.records import FailedRefresh
from drci.store.sweeps import SweepRecord

MISSED_SWEEPS = 2
LONG_SWEEP = timedelta(minutes=30)  # a first sweep reads weeks of history
LONGEST_GRACE = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class HealthProblem:
    summary: str  # which anyone may read
    detail: str  # which may name private things


def grace(interval: timedelta) -> timedelta:
    """For how long something may keep failing before it counts."""
    return min(MISSED_SWEEPS * interval, LONGEST_GRACE)


def of_sweeps(
    record: SweepRecord | None, started_at: datetime, interval: timedelta, now: datetime
) -> Iterator[HealthProblem]:
    """One failed sweep is not a problem yet, and nor is the time for which the service was not running."""
    last_good = max(started_at, record.succeeded_at) if record and record.succeeded_at else started_at
    overdue = now - last_good - MISSED_SWEEPS * interval
    if record and record.error and overdue > timedelta(0):
        yield HealthProblem("sweeps are failing", record.error)
    elif overdue > LONG_SWEEP:
        yield HealthProblem("no sweep has ended for a long time", f"none since {last_good:%Y-%m-%d %H:%M} UTC")


def of_comments(failed: Mapping[int, FailedRefresh], cutoff: datetime) -> Iterator[HealthProblem]:
    """Those that have been failing since before the cutoff."""
    if lasting := {number: each for number, each in failed.items() if each.since < cutoff}:
        number, first = min(lasting.items(), key=lambda item: item[1].since)
        summary = f"comments cannot be updated on {len(lasting)} of its pull requests{_answer(first.status)}"
        yield HealthProblem(summary, f"#{number}: {first.error}")


def of_reads(outages: Iterable[Outage], cutoff: datetime) -> Iterator[HealthProblem]:
    for each in outages:
        if each.since < cutoff:
            yield HealthProblem(f"every read of one kind fails{_answer(each.error.status)}", str(each.error))


def _answer(status: int) -> str:
    return f" (GitHub answers {status})" if status else ""
