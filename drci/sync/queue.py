"""Syncs a merge queue's entries, which no listing by branch shows."""

from collections.abc import Sequence
from datetime import UTC, datetime

from drci.github import PAGE_SIZE
from drci.history.outline import window_start
from drci.model.ci import Pull, Run
from drci.model.current import current_runs
from drci.model.queue import QUEUE_EVENT, QueueEntry, QueueRuns, entry_of
from drci.model.records import Head
from drci.project import Project
from drci.store import queue, records
from drci.sync.jobs import list_runs

PAGES_AT_ONCE = 10
HEADS_AT_ONCE = 20
FARTHEST_AHEAD = 20
ALWAYS = datetime.fromtimestamp(0, UTC)


def sync_queue(project: Project, fresh_since: datetime) -> None:
    """Lists the queue's newest runs, and some more of the window's each time until it has them all."""
    if project.is_synced("queue:", fresh_since):
        return
    store, now = project.store, project.now()
    listed = before = records.QUEUE_LISTED.get(store)
    page = project.api.recent_runs(event=QUEUE_EVENT)
    start, end = now, max((run.created_at for run in page), default=ALWAYS)
    for pages_left in reversed(range(PAGES_AT_ONCE)):
        _keep(project, page)
        reached = min(run.created_at for run in page) if len(page) == PAGE_SIZE else ALWAYS
        if listed and reached <= listed[1]:
            reached, listed = min(reached, listed[0]), None
        moved, start = reached < start, reached
        if start <= window_start(project) or not moved or not pages_left:
            break
        page = project.api.recent_runs(event=QUEUE_EVENT, created=f"<={start:%Y-%m-%dT%H:%M:%SZ}")
    if (start, end) != before:
        records.QUEUE_LISTED.save(store, (start, end))
    project.synced_at["queue:"] = now


def listed_since(project: Project) -> datetime:
    """The time from which all of the queue's runs are stored."""
    period = records.QUEUE_LISTED.get(project.store)
    return max(period[0], window_start(project)) if period else project.now()


def find_good_entries(project: Project) -> None:
    """An entry that did not land was good code all the same, if its PR was later merged with nothing changed."""
    found = queue.left_behind(project.store, window_start(project))
    heads = list(dict.fromkeys(head for _, head, _ in found))
    unlisted = [head for head in heads if head not in project.store.listed_at([head])]
    project.each(lambda sha: list_runs(project, sha), unlisted[:HEADS_AT_ONCE])
    runs, changed = project.store.runs(heads), []
    for entry, head, merged_at in (each for each in found if each[1] in runs):
        if runs[head] and _holds_head(entry, runs[head]):
            queue.mark_as_good_code(project.store, entry.sha, merged_at)
        else:
            changed.append(entry.sha)
    queue.forget(project.store, changed)


def entries_of(project: Project, pull: Pull, latest: QueueEntry | None, runs: Sequence[Run]) -> tuple[QueueEntry, ...]:
    """The PR's latest entry if that holds its head, and then the entries ahead of it that have not landed."""
    if latest is None or not pull.open or latest.base_ref != pull.target:
        return ()
    if not (_holds_head(latest, runs) if runs else project.api.commit(pull.head_sha).time <= latest.time):
        return ()
    found = [latest]
    while len(found) <= FARTHEST_AHEAD and (ahead := queue.waiting_at(project.store, found[-1].parent)):
        found.append(ahead)
    return tuple(found)


def stored_queue_runs(project: Project, head: Head) -> QueueRuns | None:
    if not head.queue:
        return None
    stored = project.store.runs([entry.sha for entry in head.queue])
    own, *ahead = (
        QueueRuns(entry, tuple(run for run in current_runs(stored.get(entry.sha, ())) if run.event == QUEUE_EVENT))
        for entry in head.queue
    )
    return QueueRuns(own.entry, own.runs, head.queue_external, tuple(ahead))


def _keep(project: Project, page: Sequence[Run]) -> None:
    runs = [run for run in page if not run.from_fork and run.created_at >= window_start(project)]
    project.store.save_runs(runs, (), project.now())
    queue.save(project.store, filter(None, map(entry_of, runs)))


def _holds_head(entry: QueueEntry, runs_of_head: Sequence[Run]) -> bool:
    """GitHub does not tell which head it queued. A push takes a PR out of the queue, so it is the one of that time."""
    return min(run.created_at for run in runs_of_head) <= entry.time
