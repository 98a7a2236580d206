"""What each worker does by the clock."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy.exc import DBAPIError

from drci.config import Settings
from drci.model.errors import DrciError
from drci.service import health
from drci.service.health import Heartbeat
from drci.service.queues import Queues
from drci.service.served import Served
from drci.service.tasks import Task, TaskType
from drci.store import Database, workers
from drci.sync import retention

SWEEP_TICK = timedelta(seconds=5)
PRUNE_PERIOD = timedelta(hours=6)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timer:
    settings: Settings
    database: Database
    served: Served
    queues: Queues
    heartbeat: Heartbeat
    started_at: datetime

    @property
    def interval(self) -> timedelta:
        return timedelta(minutes=self.settings.sweep.interval_minutes)

    @contextmanager
    def running(self) -> Iterator[None]:
        scheduler, now = BackgroundScheduler(timezone=UTC), datetime.now(UTC)
        for job, period, first in (
            (self.ask_for_sweeps, min(SWEEP_TICK, self.interval / 10), now),
            (self.restart_if_deleted, workers.BEAT, now),
            (self.heartbeat.beat, workers.BEAT, now),
            (self.recover_tasks, workers.BEAT, now),
            (self.recheck_outages, health.grace(self.interval) / 2, now),
            (self.served.update, self.interval, now + self.interval),
            (self.prune_queues, self.interval, now),
            (self.prune_store, PRUNE_PERIOD, now + self.interval),  # when the first sweep has laid out the history
        ):
            when = {"seconds": period.total_seconds(), "next_run_time": first, "misfire_grace_time": None}
            scheduler.add_job(_tolerate, "interval", [job], name=job.__name__, **when)
        scheduler.start()
        yield
        scheduler.shutdown(wait=False)

    def ask_for_sweeps(self) -> None:
        """Queues a sweep of each repository, unless a worker has within the interval and since this one started."""
        now = datetime.now(UTC)
        for name in workers.claim_sweeps(
            self.database, self.served.names, max(self.started_at, now - self.interval), now
        ):
            self.queues.submit(Task(TaskType.SWEEP, name))

    def restart_if_deleted(self) -> None:
        """Starts the process afresh if its SQLite file is gone, since every open connection still has the old one."""
        if self.database.was_deleted():
            log.error("the database %s was deleted or replaced, so drci starts again", self.database.name)
            os.execv(sys.executable, [sys.executable, "-P", "-m", "drci", *sys.argv[1:]])

    def recover_tasks(self) -> None:
        now = datetime.now(UTC)
        if self.heartbeat.problem(now):  # then the others cannot say that they are alive either
            return
        if count := self.queues.take_over(lambda: {self.queues.worker, *workers.alive(self.database, now)}):
            log.warning("took over %d tasks of a dead worker", count)
        if count := self.queues.requeue_dropped():
            log.warning("queued %d tasks again, which a fault had left unfinished", count)

    def recheck_outages(self) -> None:
        for name, project in self.served.connected.copy().items():
            project.api.outages.recheck()
            for outage in project.api.outages.current():
                log.error("every read of one kind fails: %s", outage.error, extra={"repository": name})

    def prune_queues(self) -> None:
        self.queues.prune(datetime.now(UTC), keep=self.interval)

    def prune_store(self) -> None:
        retention.prune(self.database, self.settings, datetime.now(UTC))


def _tolerate(job: Callable[[], None]) -> None:
    """Runs a job, and only logs it if GitHub or the database is away. The next tick tries again."""
    try:
        job()
    except (DrciError, DBAPIError) as error:
        log.warning("%s", str(error).partition("\n")[0])
