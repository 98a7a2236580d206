"""The record of each repository's sweeps, by the name that it is served under."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from drci.store.database import Database, upsert
from drci.store.tables import sweeps


@dataclass(frozen=True, slots=True)
class SweepRecord:
    name: str
    asked_at: datetime | None  # by a timer
    succeeded_at: datetime | None
    seconds: float | None  # that the last success took
    error: str | None  # since then


def records(database: Database) -> dict[str, SweepRecord]:
    return {row.name: SweepRecord(*row) for row in database.rows(select(sweeps))}


def claim(database: Database, names: Iterable[str], since: datetime, now: datetime) -> list[str]:
    """Those for which no sweep has been asked since then. Of rival callers, only one gets each."""
    with database.lock("sweeps"), database.transaction() as connection:
        asked = set(connection.scalars(select(sweeps.c.name).where(sweeps.c.asked_at >= since)))
        due = [name for name in names if name not in asked]
        upsert(connection, sweeps, [{"name": name, "asked_at": now} for name in due])
    return due


def succeeded(database: Database, name: str, began: datetime, now: datetime) -> None:
    seconds = (now - began).total_seconds()
    database.upsert(sweeps, [{"name": name, "succeeded_at": now, "seconds": seconds, "error": None}])


def failed(database: Database, name: str, error: str) -> None:
    database.upsert(sweeps, [{"name": name, "error": error}])
