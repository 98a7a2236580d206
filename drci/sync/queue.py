"""Syncs a merge queue's entries, which no listing by branch shows."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from drci.github import Forbidden, NotFound, Rejected, Unreachable
from drci.history.outline import window_start
from drci.model.ci import Pull, Run
from drci.model.current import current_runs
from drci.model.queue import BRANCH_PREFIX, QUEUE_EVENT, QueueEntry, QueueRuns, QueueState, entry_of, entry_on
from drci.model.records import Head
from drci.project import Project
from drci.store import queue, records
from drci.sync.jobs import list_runs
from drci.sync.listing import list_runs_by_event

PAGES_AT_ONCE = 10
HEADS_AT_ONCE = 20
FARTHEST_AHEAD = 20

log = logging.getLogger(__name__)


def sync_queue(project: Project, fresh_since: datetime) -> None:
    """Lists the queue's newest runs, and some more of the window's each time until it has them all."""
    if project.is_synced("queue:", fresh_since):
        return
    now = project.now()
    list_runs_by_event(project, QUEUE_EVENT, records.QUEUE_LISTED, partial(_keep, project), PAGES_AT_ONCE)
    if project.settings.check_run.decides:
        live_entries(project)
    project.synced_at["queue:"] = now


def live_entries(project: Project) -> list[QueueEntry]:
    """Stores and returns the entries that have a branch now. This also finds those that no workflow runs on."""
    entries = []
    with suppress(Forbidden, NotFound):
        for branch, sha in project.api.branches_under(BRANCH_PREFIX).items():
            known = queue.waiting_at(project.store, sha)
            if entry := known or entry_on(branch, sha, project.api.commit(sha).time):
                entries.append(entry)
    queue.save(project.store, entries)
    return entries


def pull_queued_at(project: Project, sha: str) -> int | None:
    """Returns the number of the PR for which a merge queue made that commit, unless it has landed."""
    if not queue.waiting_at(project.store, sha):
        sync_queue(project, project.now())
    entry = queue.waiting_at(project.store, sha)
    return entry.number if entry else None


def state_of(project: Project, entry: QueueEntry) -> QueueState | None:
    """Asks GitHub whether an entry's PR is still queued. None if it does not tell, or the PR was just merged."""
    try:
        state = project.api.queue_state(entry.number)
    except (Forbidden, NotFound, Rejected, Unreachable) as error:
        log.info("the merge queue's state could not be read: %s", error)
        return None
    if state.removed_at is None or state.removed_at < entry.time:  # any removal was of an earlier entry
        return QueueState(state.queued)
    return None if state.reason in ("merge", "merged") else state


def listed_since(project: Project) -> datetime:
    """Returns the time from which all of the queue's runs are stored."""
    period = records.QUEUE_LISTED.get(project.store)
    return max(period[0], window_start(project)) if period else project.now()


def find_good_entries(project: Project) -> None:
    """Counts as good code each entry that did not land, but whose PR was later merged with nothing changed."""
    left = queue.left_behind(project.store, window_start(project))
    heads = list(dict.fromkeys(head for _, head, _ in left))
    unlisted = [head for head in heads if head not in project.store.listed_at([head])]
    project.each(lambda sha: list_runs(project, sha), unlisted[:HEADS_AT_ONCE])
    runs, changed = project.store.runs(heads), []
    for entry, head, merged_at in left:
        if head not in runs:
            continue
        if runs[head] and _holds_head(entry, runs[head]):
            queue.count_as_good_code(project.store, entry.sha, merged_at)
        else:
            changed.append(entry.sha)
    queue.forget(project.store, changed)


def entries_of(project: Project, pull: Pull, latest: QueueEntry | None, runs: Sequence[Run]) -> tuple[QueueEntry, ...]:
    """Returns the PR's latest entry if that holds its head, and then the entries ahead of it that have not landed."""
    if latest is None or not pull.open or latest.base_ref != pull.target:
        return ()
    if not (_holds_head(latest, runs) if runs else project.api.commit(pull.head_sha).time <= latest.time):
        return ()
    entries = [latest]
    while len(entries) <= FARTHEST_AHEAD and (ahead := queue.waiting_at(project.store, entries[-1].parent)):
        entries.append(ahead)
    return tuple(entries)


def stored_queue_runs(project: Project, head: Head) -> QueueRuns | None:
    if not head.queue:
        return None
    stored = project.store.runs([entry.sha for entry in head.queue])
    own, *ahead = (
        QueueRuns(entry, tuple(run for run in current_runs(stored.get(entry.sha, ())) if entry_of(run)))
        for entry in head.queue
    )
    return QueueRuns(own.entry, own.runs, head.queue_external, tuple(ahead), head.queue_state)


def _keep(project: Project, page: Sequence[Run]) -> None:
    runs = [run for run in page if not run.from_fork and run.created_at >= window_start(project)]
    project.store.save_runs(runs, (), project.now())
    queue.save(project.store, filter(None, map(entry_of, runs)))


def _holds_head(entry: QueueEntry, runs_of_head: Sequence[Run]) -> bool:
    """Tells whether an entry tests the PR's head. A push takes a PR out of the queue, so the head must be older."""
    return min(run.created_at for run in runs_of_head) <= entry.time
