"""Judges whether this worker can use the database, and whether a repository's comments are being kept current."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from drci.github.outages import Outage
from drci.model.records import FailedRefresh
from drci.store import Database, workers
from drci.store.database import StoreError
from drci.store.workers import SweepRecord

MISSED_SWEEPS = 2
LONG_SWEEP = timedelta(minutes=30)  # a first sweep reads weeks of history
LONGEST_GRACE = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class HealthProblem:
    summary: str  # anyone may read this
    detail: str  # this may name private things


class Heartbeat:
    """The write by which a worker says that it is alive. It also shows whether the database can be written.

    The outcome is kept in memory, since a database that is full or locked can record nothing.
    """

    def __init__(self, database: Database, worker: str) -> None:
        self._database, self._worker = database, worker
        self._began: datetime | None = None  # when the write that is under way began
        self._error: str | None = None

    def beat(self) -> None:
        self._began = datetime.now(UTC)
        try:
            workers.beat(self._database, self._worker, self._began)
            self._error = None
        except StoreError as error:
            self._error = str(error)
            raise
        finally:
            self._began = None

    def problem(self, now: datetime) -> HealthProblem | None:
        began, error = self._began, self._error
        if error:
            summary = "the database cannot be written, as when its disk is full or it is locked or down"
            return HealthProblem(summary, error)
        if began and now - began > workers.DEAD_AFTER:
            detail = f"a write has waited {(now - began).total_seconds():.0f} seconds"
            return HealthProblem("the database is locked", detail)
        return None


def grace(interval: timedelta) -> timedelta:
    """Returns for how long something may keep failing before it counts."""
    return min(MISSED_SWEEPS * interval, LONGEST_GRACE)


def of_sweeps(
    record: SweepRecord | None, started_at: datetime, interval: timedelta, now: datetime
) -> Iterator[HealthProblem]:
    """Reports sweeps that keep failing or do not end. Time in which the service was not running does not count."""
    last_good = max(started_at, record.succeeded_at) if record and record.succeeded_at else started_at
    overdue = now - last_good - MISSED_SWEEPS * interval
    if record and record.error and overdue > timedelta(0):
        yield HealthProblem("sweeps are failing", record.error)
    elif overdue > LONG_SWEEP:
        yield HealthProblem("no sweep has ended for a long time", f"none since {last_good:%Y-%m-%d %H:%M} UTC")


def of_comments(failed: Mapping[int, FailedRefresh], cutoff: datetime) -> Iterator[HealthProblem]:
    """Reports the PRs whose refresh has been failing since before the cutoff."""
    if lasting := {number: refresh for number, refresh in failed.items() if refresh.since < cutoff}:
        number, first = min(lasting.items(), key=lambda item: item[1].since)
        summary = f"comments cannot be updated on {len(lasting)} of its pull requests{_answer(first.status)}"
        yield HealthProblem(summary, f"#{number}: {first.error}")


def of_reads(outages: Iterable[Outage], cutoff: datetime) -> Iterator[HealthProblem]:
    for outage in outages:
        if outage.since < cutoff:
            yield HealthProblem(f"every read of one kind fails{_answer(outage.error.status)}", str(outage.error))


def _answer(status: int) -> str:
    return f" (GitHub answers {status})" if status else ""
