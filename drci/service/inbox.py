"""Holds events' tasks in memory for a moment, so that a webhook is answered at once and a burst becomes a few tasks."""

import threading
from collections.abc import Callable

from drci.service.tasks import Task

GAP, MINOR_GAP = 2.0, 30.0  # seconds between two releases of one task
CAPACITY = 10_000


class Inbox:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Task, float] = {}  # with its gap
        self._released_at: dict[Task, float] = {}

    def add(self, task: Task, *, minor: bool = False) -> bool:
        """False if it is full."""
        with self._lock:
            if task not in self._waiting and len(self._waiting) >= CAPACITY:
                return False
            self._waiting[task] = min(self._waiting.get(task, MINOR_GAP), MINOR_GAP if minor else GAP)
            return True

    def release(self, now: float, submit: Callable[[Task], None]) -> None:
        """Submits the tasks whose gap has passed. If that fails, they stay."""
        self._released_at = {task: time for task, time in self._released_at.items() if now - time < MINOR_GAP}
        with self._lock:
            waiting = list(self._waiting.items())
        for task, gap in waiting:
            if task in self._released_at and now - self._released_at[task] < gap:
                continue
            with self._lock:
                del self._waiting[task]  # first, so that an event that comes meanwhile is not lost
            try:
                submit(task)
            except Exception:
                self.add(task)
                raise
            self._released_at[task] = now
