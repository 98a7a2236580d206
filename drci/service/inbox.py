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
        """Submits the tasks whose gap has passed. If that fails, they stay. The last release may overlap a tick's."""
        with self._lock:
            recent = self._released_at = {task: at for task, at in self._released_at.items() if now - at < MINOR_GAP}
            due = [task for task, gap in self._waiting.items() if task not in recent or now - recent[task] >= gap]
        for task in due:
            with self._lock:
                if self._waiting.pop(task, None) is None:  # first, so that an event that comes meanwhile is not lost
                    continue
            try:
                submit(task)
            except Exception:
                self.add(task)
                raise
            with self._lock:
                self._released_at[task] = now
