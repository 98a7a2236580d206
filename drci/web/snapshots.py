"""Holds the latest view of each trunk's stored account, so that no page waits while new runs are taken into it."""

import logging
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from drci.config import Settings
from drci.history.outline import outline, start_of_window
from drci.history.trunk import trunk_of
from drci.model.ci import JobKey, Repo
from drci.model.trunk import Trunk
from drci.store import Database, RepoStore, names, overview

QUICK = 0.08  # seconds; a snapshot that is taken within this is never shown out of date
PATIENCE = 2  # seconds for which a PR's page waits for the first snapshot
PAUSE, AFTER_ERROR = 1.5, 10.0  # seconds between two looks for changes
NAMES_LAST = 60  # seconds for which a large repository's names of jobs and tests are not read again
KEPT_UNASKED = 3600  # seconds for which another branch's snapshot is kept up after a page last used it

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Snapshot:
    trunk: Trunk
    jobs: Mapping[JobKey, str]  # their full names
    tests: Sequence[str]
    pull_days: Mapping[int, date]
    revision: int
    cost: float  # the seconds of processor time that it took
    names_at: float  # when `jobs`, `tests` and `pull_days` were read, by the monotonic clock


class Snapshots:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._held: dict[tuple[int, str], Snapshot] = {}  # by repository and branch
        self._loading: dict[tuple[int, str], threading.Lock] = {}
        self._asked_at: dict[tuple[int, str], float] = {}  # by the monotonic clock

    def get(self, store: RepoStore, branch: str | None = None) -> Snapshot:
        """Returns a snapshot, by default the main trunk's. One that is slow to take is as `catch_up` left it."""
        branch = branch or self._default_trunk(store.repo)
        self._asked_at[store.repo.id, branch] = time.monotonic()
        held = self._held.get((store.repo.id, branch))
        return held if held and held.cost > QUICK else self._current(store, branch)

    def if_ready(self, store: RepoStore, branch: str) -> Snapshot | None:
        """Returns None while another thread is slow to take the first snapshot."""
        key = store.repo.id, branch
        if key not in self._held and (loading := self._loading.get(key)):
            if not loading.acquire(timeout=PATIENCE):
                return None
            loading.release()
        return self.get(store, branch)

    def catch_up(self) -> None:
        """Brings the snapshots up to date, and drops those of other branches that no page has used lately."""
        for store in RepoStore.all(self._database):
            shown = {branch for repo, branch in self._held.copy() if repo == store.repo.id}
            for branch in shown | {default := self._default_trunk(store.repo)}:
                unasked = time.monotonic() - self._asked_at.get((store.repo.id, branch), 0)
                if branch == default or unasked < KEPT_UNASKED:
                    self._current(store, branch)
                else:
                    self._held.pop((store.repo.id, branch), None)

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
                    self._held[key] = _take(store, settings, branch, since, self._held.get(key))
        return self._held[key]


def _take(store: RepoStore, settings: Settings, branch: str, since: datetime, earlier: Snapshot | None) -> Snapshot:
    began, revision, now = time.thread_time(), store.revision(), time.monotonic()
    trunk = trunk_of(store, outline(store, branch, since), (*settings.triage.ignore, *settings.triage.unstable))
    if earlier and earlier.cost > QUICK and now - earlier.names_at < NAMES_LAST:
        return replace(earlier, trunk=trunk, revision=revision, cost=time.thread_time() - began)
    jobs, tests, pull_days = names.jobs(store), names.tests(store), overview.days_of_pulls(store, since)
    return Snapshot(trunk, jobs, tests, pull_days, revision, time.thread_time() - began, now)


def _follow(reference: weakref.ref[Snapshots]) -> None:
    while snapshots := reference():
        pause = PAUSE
        try:
            snapshots.catch_up()
        except Exception as error:  # the database may be back by the next look
            log.warning("the dashboard could not load the history: %s", error)
            pause = AFTER_ERROR
        del snapshots
        time.sleep(pause)
