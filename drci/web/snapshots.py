"""What each trunk's history says, worked out ahead of the requests for it: a large history is slow to load."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from drci.config import Settings
from drci.history.outline import outline, start_of_window
from drci.history.trunk import trunk_of
from drci.model.ci import JobKey, Repo
from drci.model.trunk import Trunk
from drci.store import Database, RepoStore, names, overview

QUICK = 0.08  # seconds: a history that loads within this is never shown out of date
PATIENCE = 2  # seconds for which a PR's page waits for the history
PAUSE, AFTER_ERROR = 1, 10  # seconds between two looks for changes, at the least
SHARE = 0.1  # of a processor, that a history which never stops changing may take
SAVED = 60  # seconds of which an unused share is kept, so that a change after a quiet time need not wait

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Snapshot:
    trunk: Trunk
    jobs: Mapping[JobKey, str]  # their full names
    tests: Sequence[str]
    pull_days: Mapping[int, date]
    revision: int
    cost: float  # seconds of processor time


class Snapshots:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._held: dict[tuple[int, str], Snapshot] = {}  # by repository and branch
        self._loading: dict[tuple[int, str], threading.Lock] = {}

    def get(self, store: RepoStore, branch: str | None = None) -> Snapshot:
        """By default of the main trunk. One that is slow to load is as `catch_up` left it."""
        branch = branch or self._default_trunk(store.repo)
        held = self._held.get((store.repo.id, branch))
        return held if held and held.cost > QUICK else self._current(store, branch)

    def if_ready(self, store: RepoStore, branch: str) -> Snapshot | None:
        """None while its first load, which another thread has begun, takes long."""
        key = store.repo.id, branch
        if key not in self._held and (loading := self._loading.get(key)):
            if not loading.acquire(timeout=PATIENCE):
                return None
            loading.release()
        return self.get(store, branch)

    def catch_up(self) -> None:
        for store in RepoStore.all(self._database):
            shown = {branch for repo, branch in self._held.copy() if repo == store.repo.id}
            for branch in shown | {self._default_trunk(store.repo)}:
                self._current(store, branch)

    def follow(self) -> None:
        """Catches up in the background, for as long as anything else holds this object."""
        threading.Thread(target=_follow, args=(weakref.ref(self),), name="dashboard", daemon=True).start()

    def _default_trunk(self, repo: Repo) -> str:
        return self._settings.for_repo(repo.name).history.branch or repo.default_branch

    def _current(self, store: RepoStore, branch: str) -> Snapshot:
        key, settings = (store.repo.id, branch), self._settings.for_repo(store.repo.name)
        since, revision = start_of_window(store, branch, datetime.now(UTC), settings.history.days), store.revision()

        def is_current() -> bool:
            held = self._held.get(key)
            return held is not None and held.revision >= revision and held.trunk.outline.since == since

        if not is_current():
            with self._loading.setdefault(key, threading.Lock()):
                if not is_current():
                    self._held[key] = _take(store, settings, branch, since)
        return self._held[key]


def _take(store: RepoStore, settings: Settings, branch: str, since: datetime) -> Snapshot:
    began, revision = time.thread_time(), store.revision()
    trunk = trunk_of(store, outline(store, branch, since), (*settings.triage.ignore, *settings.triage.unstable))
    jobs, tests, pull_days = names.jobs(store), names.tests(store), overview.days_of_pulls(store, since)
    return Snapshot(trunk, jobs, tests, pull_days, revision, time.thread_time() - began)


def _follow(reference: weakref.ref[Snapshots]) -> None:
    spent_until = -math.inf
    while snapshots := reference():
        began, pause = time.thread_time(), PAUSE
        try:
            snapshots.catch_up()
        except Exception as error:  # the database may be back by the next look
            log.warning("the dashboard could not load the history: %s", error)
            pause = AFTER_ERROR
        del snapshots
        now = time.monotonic()
        spent_until = max(spent_until, now - SAVED) + (time.thread_time() - began) / SHARE
        time.sleep(max(pause, spent_until - now))
