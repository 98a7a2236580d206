"""What workers know of each other: who is alive, how long GitHub has told them to wait, and who has swept."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from drci.store.database import Database, upsert
from drci.store.tables import pauses, sweeps, workers

BEAT = timedelta(seconds=3)
DEAD_AFTER = timedelta(seconds=20)


def beat(database: Database, worker: str, now: datetime) -> None:
    database.upsert(workers, [{"id": worker, "seen_at": now}])


def leave(database: Database, worker: str) -> None:
    database.execute(workers.delete().where(workers.c.id == worker))


def alive(database: Database, now: datetime) -> set[str]:
    return set(database.values(select(workers.c.id).where(workers.c.seen_at > now - DEAD_AFTER)))


class SharedPauses:
    """Rate-limit pauses that all workers obey. Each has its own row, so a short one never replaces a long one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def until(self, account: str) -> float:
        latest = select(pauses.c.until).where(pauses.c.account == account).order_by(pauses.c.until.desc()).limit(1)
        until = self._database.value(latest)
        return until.timestamp() if until else 0.0

    def hold(self, account: str, until: float) -> None:
        row = {"account": account, "until": datetime.fromtimestamp(until, UTC), "held_at": datetime.now(UTC)}
        self._database.upsert(pauses, [row])


@dataclass(frozen=True, slots=True)
class SweepRecord:
    """How a repository's sweeps have gone."""

    name: str  # the name that the repository is served under
    asked_at: datetime | None  # when a timer last queued one
    succeeded_at: datetime | None
    seconds: float | None  # how long the last successful one took
    error: str | None  # the latest error, if one has failed since


def sweep_records(database: Database) -> dict[str, SweepRecord]:
    return {row.name: SweepRecord(*row) for row in database.rows(select(sweeps))}


def claim_sweeps(database: Database, names: Iterable[str], since: datetime, now: datetime) -> list[str]:
    """Returns the repositories that have had no sweep queued since then. Of rival callers, only one gets each."""
    with database.lock("sweeps"), database.transaction() as connection:
        asked = set(connection.scalars(select(sweeps.c.name).where(sweeps.c.asked_at >= since)))
        due = [name for name in names if name not in asked]
        upsert(connection, sweeps, [{"name": name, "asked_at": now} for name in due])
    return due


def sweep_succeeded(database: Database, name: str, began: datetime, now: datetime) -> None:
    seconds = (now - began).total_seconds()
    database.upsert(sweeps, [{"name": name, "succeeded_at": now, "seconds": seconds, "error": None}])


def sweep_failed(database: Database, name: str, error: str) -> None:
    database.upsert(sweeps, [{"name": name, "error": error}])
