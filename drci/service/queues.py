"""The durable queues. The only module that knows DBOS, of which a process has one."""

import contextvars
import itertools
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime, timedelta
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from dbos import error as engine_errors
from sqlalchemy.exc import DBAPIError

from drci.service.tasks import Task, TaskType
from drci.service.threads import SLOW_SECONDS, TaskThreads
from drci.store import Database
from drci.store.database import StoreError
from drci.store.tables import dump, load

# Each queue has threads of its own, so an event never waits for a sweep or its backlog.
EVENTS, SWEEPS, BACKLOG = "events", "sweeps", "backlog"
THREADS = {EVENTS: 4, SWEEPS: 2, BACKLOG: 2}
QUEUE_OF = {TaskType.SWEEP: SWEEPS, TaskType.STALE: BACKLOG}
POLL_SECONDS = 0.5  # for what other workers queue; a worker wakes itself for its own
LOWEST_PRIORITY = 2**31 - 1
WAITING, FINISHED = ["ENQUEUED", "DELAYED"], ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
ABANDONED = timedelta(days=1)  # a task this old belongs to a team that is gone
BATCH = 1000
WORKFLOW = "task"


class Queues:
    def __init__(self, database: Database, team: str, worker: str) -> None:
        """Only workers of one `team` do each other's tasks. A `worker` that comes back resumes its own."""
        self._database, self._team, self.worker = database, team, worker
        self.threads = TaskThreads()
        self._running: set[str | None] = set()  # workflow ids
        self._idle: set[str] = set()  # those of this worker that were pending but not running, at the last look

    def start(self, perform: Callable[[Task], None]) -> None:
        # Writes to GitHub are spaced out, so each backlog task that runs delays an event's comment. One runs, and
        # the other thread holds the next one ready, which spares the wait for a poll.
        backlog_turn = threading.Lock()

        @DBOS.workflow(name=WORKFLOW)
        def run(text: str) -> None:
            task = load(Task, text)
            self._running.add(DBOS.workflow_id)
            try:
                with backlog_turn if _queue(task) == BACKLOG else nullcontext():
                    if not self.threads.run(task, perform):
                        contextvars.Context().run(self.submit, task, SLOW_SECONDS)
            finally:
                self._running.discard(DBOS.workflow_id)
            DBOS.wake_queue(_queue(task))

        DBOS(config=self._config())
        try:
            with self._store_errors():
                DBOS.launch()
                for name, threads in THREADS.items():
                    DBOS.register_queue(
                        name,
                        worker_concurrency=threads,
                        # DBOS serves partitions in random order, so the backlog has none, and relies on the PR's lock.
                        partition_concurrency=None if name == BACKLOG else 1,
                        polling_interval_sec=POLL_SECONDS,
                        on_conflict="always_update",
                    )
        except StoreError:
            self.stop()
            raise

    def stop(self, patience: int = 0) -> None:
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=patience)

    def submit(self, task: Task, delay: float = 0) -> None:
        """Does nothing if the same task is waiting. One that is running may have looked too early, so one follows."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": _queue(task),
            "app_version": self._team,
            "duplication_policy": "return-existing",
            "workflow_id": str(uuid.uuid4()),
        }
        if delay:
            options["delay_seconds"] = delay
        if _queue(task) != BACKLOG:
            options["queue_partition_key"] = task.key
        elif task.active_at:
            options["priority"] = LOWEST_PRIORITY - int(task.active_at.timestamp() // 60)
        with self._store_errors():
            for place in itertools.count():  # DBOS holds an id for as long as its task runs
                options["deduplication_id"] = f"{self._team} {task.identity} {place}"
                holder = DBOS.enqueue_workflow_with_options(options, dump(task))
                if holder.workflow_id == options["workflow_id"] or holder.get_status().status in WAITING:
                    break
            DBOS.wake_queue(_queue(task))

    def depths(self) -> dict[str, int]:
        waiting = Counter(each.queue_name for each in _list(status=WAITING, app_version=self._team))
        return {name: waiting[name] for name in THREADS}

    def take_over(self, alive: Callable[[], Collection[str]]) -> int:
        """Puts the tasks of dead workers back on their queues, and tells how many there were."""
        busy = {each.executor_id for each in _list(status="PENDING") if each.executor_id}
        dead = busy.difference(alive())  # asked second, or a worker that has just started would be missing
        return len(DBOS.recover_workflows(sorted(dead)))

    def requeue_dropped(self) -> int:
        """Puts back this worker's tasks that are on record as running but are not, and tells how many there were.

        That happens when the database fails as a task starts or ends, and such a task would hold its queue for ever.
        One must be found so twice in a row, since every task is so for a moment.
        """
        idle = {each.workflow_id for each in _list(status="PENDING", executor_id=self.worker)} - self._running.copy()
        dropped, self._idle = idle & self._idle, idle
        if dropped:
            DBOS.resume_workflows(sorted(dropped))
            self._idle -= dropped
        return len(dropped)

    def prune(self, now: datetime, keep: timedelta) -> None:
        finished = {"status": FINISHED, "completed_before": (now - keep).isoformat()}
        for which in (finished, {"end_time": (now - ABANDONED).isoformat()}):
            while old := _list(limit=BATCH, **which):
                DBOS.delete_workflows([each.workflow_id for each in old])

    @contextmanager
    def _store_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, engine_errors.DBOSException) as error:
            raise self._database.failure(getattr(error, "orig", error)) from None

    def _config(self) -> DBOSConfig:
        config: DBOSConfig = {
            "name": "drci",
            "application_version": self._team,
            "executor_id": self.worker,
            "serializer": DBOSPortableJSONSerializer(),  # the default would unpickle what the database holds
            "use_listen_notify": False,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
        if self._database.sqlite:  # DBOS sets up its SQLite connections in its own way
            config["system_database_url"] = f"sqlite:///{self._database.name}"
        else:
            config["system_database_engine"] = self._database.engine
        return config


def _queue(task: Task) -> str:
    return QUEUE_OF.get(task.kind, EVENTS)


def _list(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)
