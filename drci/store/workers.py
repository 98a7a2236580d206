"""What workers know of each other: who is alive, and what GitHub has told any of them to wait for."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from drci.store.database import Database
from drci.store.tables import pauses, workers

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
