"""Gives each task a thread, so that its queue can go on without it when it is slow or hangs."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from drci.service.tasks import Task, TaskType

SLOW_SECONDS, HUNG_SECONDS = 5.0, 30 * 60.0
MOST_ASIDE = 4  # more would mostly slow each other down

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Running:
    task: Task
    thread: threading.Thread
    began: float

    @property
    def hung(self) -> bool:
        return time.monotonic() - self.began > HUNG_SECONDS


class TaskThreads:
    """A task that is set aside is no longer stored. If the worker then dies, the next sweep makes up for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._aside: list[Running] = []

    def run(self, task: Task, perform: Callable[[Task], None]) -> bool:
        """Returns when the task has ended or is set aside. False, at once, if an earlier one like it is still going."""
        if any(each.task.key == task.key and not each.hung for each in self._going()):
            return False
        # In an empty context, or the engine would record the task's enqueues and expect them again after a crash.
        thread = threading.Thread(target=contextvars.Context().run, args=(perform, task), daemon=True)
        running = Running(task, thread, time.monotonic())
        thread.start()
        thread.join(SLOW_SECONDS)
        while thread.is_alive() and not self._set_aside(running):
            thread.join(SLOW_SECONDS)
        return True

    def hung(self) -> list[Task]:
        return [each.task for each in self._going() if each.hung]

    def _going(self) -> list[Running]:
        return [each for each in self._aside if each.thread.is_alive()]

    def _set_aside(self, running: Running) -> bool:
        """A sweep is long by nature, and its place in the queue keeps other workers from starting another."""
        task = running.task
        with self._lock:
            going = self._going()
            has_room = sum(not each.hung for each in going) < MOST_ASIDE
            if not (running.hung or (has_room and task.kind is not TaskType.SWEEP)):
                return False
            self._aside = [*going, running]
        level, state = (logging.ERROR, "hangs") if running.hung else (logging.INFO, "is slow")
        log.log(level, "the task %s, so its queue goes on without it", state, extra=task.log_fields)
        return True
