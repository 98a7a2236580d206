"""The durable queues, through which every task passes. Only this module knows DBOS, of which a process has one.

The engine merges repeated tasks, spaces them out, limits how many run at once, and cancels one that runs too long.
"""

import contextvars
import itertools
import time
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus
from dbos import error as engine_errors
from sqlalchemy.exc import DBAPIError

from drci.service.tasks import Task, TaskType
from drci.store import Database
from drci.store.database import StoreError
from drci.store.tables import dump, load

# Each queue has threads of its own, so an event never waits for a sweep or its backlog. The backlog has few, since
# writes to GitHub are spaced out, and each of its tasks that waits to write delays an event's comment.
EVENTS, SWEEPS, BACKLOG = "events", "sweeps", "backlog"
THREADS = {EVENTS: 8, SWEEPS: 2, BACKLOG: 2}
QUEUE_OF = {TaskType.SWEEP: SWEEPS, TaskType.READ: BACKLOG, TaskType.STALE: BACKLOG}
GAP_SECONDS = 2.0  # between two starts of one event's task, so that a burst of events becomes a few tasks
TIME_LIMIT_SECONDS = 30 * 60.0
POLL_SECONDS = 0.25  # how often a worker looks for tasks; it wakes itself for those that it queues
LOWEST_PRIORITY = 2**31 - 1
READ_FIRST = 2**30  # PRs are evidence about each other, so the backlog reads all before it judges any
WAITING, FINISHED = ["ENQUEUED", "DELAYED"], ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
ABANDONED = timedelta(days=1)  # a task this old belongs to a team that is gone
BATCH = 1000
WORKFLOW = "task"


class Queues:
    def __init__(self, database: Database, team: str, worker: str) -> None:
        """Only workers of one `team` do each other's tasks. A `worker` that comes back resumes its own."""
        self._database, self._team, self.worker = database, team, worker
        self._running: dict[str | None, tuple[Task, float]] = {}  # each with its start, by its workflow's id
        self._idle: set[str] = set()  # this worker's workflows that were pending but not running, at the last look

    def start(self, perform: Callable[[Task], None]) -> None:
        @DBOS.workflow(name=WORKFLOW)
        def run(text: str) -> None:
            task = load(Task, text)
            work = partial(self.submit, delay=GAP_SECONDS) if self._would_wait(task) else perform
            self._running[DBOS.workflow_id] = task, time.monotonic()
            try:
                # In an empty context, or the engine would record the task's enqueues and expect them after a crash.
                contextvars.Context().run(work, task)
            finally:
                self._running.pop(DBOS.workflow_id, None)
            DBOS.wake_queue(_queue(task))

        # A partition holds the repeats of one task. DBOS serves partitions in random order, so the backlog has none.
        limits: dict[str, dict[str, Any]] = {
            EVENTS: {"partition_concurrency": 1, "partition_limiter": {"limit": 1, "period": GAP_SECONDS}},
            SWEEPS: {"partition_concurrency": 1},
            BACKLOG: {},
        }
        DBOS(config=self._config())
        try:
            with self._store_errors():
                DBOS.launch()
                for name, threads in THREADS.items():
                    DBOS.register_queue(
                        name,
                        worker_concurrency=threads,
                        polling_interval_sec=POLL_SECONDS,
                        on_conflict="always_update",
                        **limits[name],
                    )
        except StoreError:
            self.stop()
            raise

    def stop(self, patience: int = 0) -> None:
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=patience)

    def submit(self, task: Task, delay: float = 0) -> None:
        """Queues a task, unless its like is waiting. One that is running may have looked too early, so one follows."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": _queue(task),
            "app_version": self._team,
            "duplication_policy": "return-existing",
            "workflow_id": str(uuid.uuid4()),
            "workflow_timeout": TIME_LIMIT_SECONDS,
        }
        if delay:
            options["delay_seconds"] = delay
        if _queue(task) != BACKLOG:
            options["queue_partition_key"] = task.identity if _queue(task) == EVENTS else task.key
        else:
            minute = int(task.active_at.timestamp() // 60) if task.active_at else 0
            options["priority"] = LOWEST_PRIORITY - minute - READ_FIRST * (task.kind is TaskType.READ)
        with self._store_errors():
            for place in itertools.count():  # DBOS holds an id for as long as its task runs
                options["deduplication_id"] = f"{self._team} {task.identity} {place}"
                holder = DBOS.enqueue_workflow_with_options(options, dump(task))
                if holder.workflow_id == options["workflow_id"]:
                    DBOS.wake_queue(_queue(task))
                    return
                if holder.get_status().status in WAITING:
                    return

    def hung(self) -> list[Task]:
        """Returns the tasks that still hold a thread of this worker, though the engine has given up on them."""
        return [task for task, began in self._running.copy().values() if time.monotonic() - began > TIME_LIMIT_SECONDS]

    def depths(self) -> dict[str, int]:
        """Counts the waiting tasks of each queue."""
        waiting = Counter(workflow.queue_name for workflow in _list(status=WAITING, app_version=self._team))
        return {name: waiting[name] for name in THREADS}

    def take_over(self, alive: Callable[[], Collection[str]]) -> int:
        """Puts the tasks of dead workers back on their queues, and tells how many there were."""
        busy = {workflow.executor_id for workflow in _list(status="PENDING") if workflow.executor_id}
        dead = busy.difference(alive())  # asked second, or a worker that has just started would be missing
        return len(DBOS.recover_workflows(sorted(dead)))

    def requeue_dropped(self) -> int:
        """Puts back this worker's tasks that are on record as running but are not, and tells how many there were.

        That happens when the database fails as a task starts or ends, and such a task would hold its queue for ever.
        Every task looks like that for a moment, so it takes two looks in a row.
        """
        pending = {workflow.workflow_id for workflow in _list(status="PENDING", executor_id=self.worker)}
        idle = pending.difference(self._running.copy())
        dropped, self._idle = idle & self._idle, idle
        if dropped:
            DBOS.resume_workflows(sorted(dropped))
            self._idle -= dropped
        return len(dropped)

    def prune(self, now: datetime, keep: timedelta) -> None:
        finished = {"status": FINISHED, "completed_before": (now - keep).isoformat()}
        for which in (finished, {"end_time": (now - ABANDONED).isoformat()}):
            while old := _list(limit=BATCH, **which):
                DBOS.delete_workflows([workflow.workflow_id for workflow in old])

    def _would_wait(self, task: Task) -> bool:
        """Tells whether a backlog task's PR is being worked on. If it waited, one slow PR would hold every thread."""
        kinds = {other.kind for other, _ in self._running.copy().values() if other.target == task.target}
        if task.kind is TaskType.STALE:
            kinds.discard(TaskType.READ)  # which queues this task as it ends
        return _queue(task) == BACKLOG and bool(kinds)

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
