"""The write by which a worker says that it is alive. It also shows whether the database can be written."""

from datetime import UTC, datetime

from drci.service.health import HealthProblem
from drci.store import Database, workers
from drci.store.database import StoreError


class Heartbeat:
    """Keeps the outcome in memory, since a database that is full or locked can record nothing."""

    def __init__(self, database: Database, worker: str) -> None:
        self._database, self._worker = database, worker
        self._began: datetime | None = None  # of a write that has not ended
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
            return HealthProblem(
                "the database cannot be written, as when its disk is full or it is locked or down", error
            )
        if began and now - began > workers.DEAD_AFTER:
            return HealthProblem(
                "the database is locked", f"a write has waited {(now - began).total_seconds():.0f} seconds"
            )
        return None
