"""Syncs a PR's head commit: its runs, jobs and logs, other checks, what it changes, and its time in a merge queue."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from drci.github import NotFound, Rejected, Unreachable
from drci.history.outline import window_start
from drci.model.ci import Changes, Checks, Job, Pull, Run, Unseen
from drci.model.current import current_runs
from drci.model.queue import QueueEntry, entry_of
from drci.model.records import Head
from drci.model.triggers import Trigger
from drci.project import Project, digest
from drci.store import queue
from drci.sync.branches import rules_for, sync_rules, trunk_of
from drci.sync.checks import fetch_checks, read_checks
from drci.sync.jobs import breaks_off, keep_jobs, list_jobs, list_runs, read_runs, unread_jobs
from drci.sync.queue import entries_of, listed_since, state_of, stored_queue_runs
from drci.sync.workflows import expected_workflows

AFTERGLOW = timedelta(minutes=20)  # coverage and preview services report some time after CI ends
DORMANT = timedelta(days=1)  # with no CI for this long, a PR is looked at in full only this often
START_DELAY = timedelta(minutes=2)  # from a push until every service has said that it will test it
NO_CHECKS = "drci may not read checks here, so other apps' results are not shown. Grant it Checks: read."
NO_STATUSES = "drci may not read commit statuses here, so they are not shown. Grant it Commit statuses: read."
NO_COMPARISON = "GitHub could not compare this PR with its base, so drci does not know which files it changes."
QUEUE_UNREAD = "drci has not yet read the merge queue's runs back to this PR's last push."
WARNINGS = {"check runs": NO_CHECKS, "commit statuses": NO_STATUSES}


def sync_head(project: Project, pull: Pull) -> Head:
    """Reads everything but the logs. The head counts as unread until `read_logs` has followed."""
    store, now = project.store, project.now()
    listed = project.api.runs_at(pull.head_sha)
    store.save_runs(listed, [pull.head_sha], now)
    head, trunk = store.head(pull.number), trunk_of(project, pull, listed)
    if head is None or not is_about(head, pull) or head.changes is None or head.trunk != trunk:
        head = Head(pull.head_sha, pull.base_ref, trunk, changes_of(project, pull, trunk))
    if pull.open:
        sync_rules(project, pull.target)
    checks, external, hidden = _sync_ci(project, pull.head_sha, head.progress)
    latest = queue.latest(store, pull.number)
    entries = entries_of(project, pull, latest, listed)
    state = state_of(project, entries[0]) if entries else None
    if state and state.queued and state.removed_at:  # it was queued again, and its new entry has no commit yet
        entries = ()
    warnings = [*(WARNINGS[kind] for kind in hidden), *[NO_COMPARISON] * (head.changes is None)]
    if pull.open and not latest and _may_have_been_queued(project, listed):
        warnings.append(QUEUE_UNREAD)
    head = replace(
        head,
        external=external,
        progress=checks.progress,
        warnings=tuple(warnings),
        unseen=Unseen(hidden, project.api.merge_state(pull)) if hidden else None,
        expected=_expected(project, pull, head, listed),
        conflicts=_has_conflict(project, pull, head, listed),
        last_queued=latest.sha if latest else None,
        queue=entries,
        queue_state=state,
        queue_external=_sync_entries(project, entries),
        runs_digest=digest(listed),
        finished=False,
        checked_at=now,
    )
    store.save_head(pull.number, replace(head, checked_at=None))
    return head


def read_logs(project: Project, pull: Pull, head: Head) -> list[Run]:
    """Reads the red jobs, the merge queue's too, notes whether anything more is to come, and returns the runs."""

    def stored() -> list[Run]:
        queued = stored_queue_runs(project, head)
        entries = (queued, *queued.ahead) if queued else ()
        return [*head_runs(project, pull), *(run for entry in entries for run in entry.runs if run.jobs is not None)]

    read_runs(project, stored)
    runs, external = stored(), (*head.external, *head.queue_external)
    last_activity = max((run.updated_at for run in runs), default=pull.updated_at)
    busy = any(run.jobs is None or run.unfinished or unread_jobs(project, run) for run in runs)
    reported = {job.name for job in (*external, *(job for run in runs for job in run.jobs or ()))}
    unprobed = (  # what may yet change, though the head's list of runs stays the same
        any(job.pending or job.red for job in external)
        or not {*reported, project.settings.check_run.name}.issuperset(rules_for(project, pull).required)
        or any(breaks_off(job) for run in runs for job in run.executions)
        or head.unseen
        or (head.queue_state is not None and head.queue_state.queued)
    )
    if not busy and project.now() - last_activity > (DORMANT if unprobed else AFTERGLOW):
        head = replace(head, finished=True, quiet_since=last_activity)
    project.store.save_head(pull.number, head)
    return runs


def is_about(head: Head, pull: Pull) -> bool:
    return (head.sha, head.base_ref) == (pull.head_sha, pull.base_ref)


def is_read(project: Project, pull: Pull, head: Head) -> bool:
    """Tells whether the record is a whole reading of the PR's present head, and of its latest time in a merge queue."""
    if head.checked_at is None or not is_about(head, pull):
        return False
    latest = queue.latest(project.store, pull.number)
    return latest is None or latest.sha == head.last_queued


def head_runs(project: Project, pull: Pull) -> list[Run]:
    return _runs_at(project, pull.head_sha)


def _runs_at(project: Project, sha: str) -> list[Run]:
    return current_runs(project.store.runs([sha]).get(sha, ()))


def _sync_ci(
    project: Project, sha: str, progress: Sequence[tuple[int, int]] = ()
) -> tuple[Checks, tuple[Job, ...], tuple[str, ...]]:
    """Stores a commit's jobs. Returns all its checks, other services' results, and what the token may not read."""
    runs = _runs_at(project, sha)
    checks, hidden = fetch_checks(project, sha, runs)
    # The count of a run's finished checks tells whether its jobs are worth listing again.
    quiet = {suite for suite, _ in set(checks.progress) & set(progress)}
    stale = [
        run for run in runs if run.jobs is None or (run.unfinished and (run.conclusion or run.suite_id not in quiet))
    ]
    shown, tried = dict(checks.jobs), {run.id for run in runs}
    while stale:
        project.each(lambda run: _sync_jobs(project, run, shown.get(run.id, ())), stale)
        # A job that these runs skipped may have a result in an earlier run.
        stale = [run for run in _runs_at(project, sha) if run.jobs is None and run.id not in tried]
        tried.update(run.id for run in stale)
    return checks, read_checks(project, checks, project.store.runs([sha])[sha] if checks.by_actions else ()), hidden


def _sync_jobs(project: Project, run: Run, shown: Sequence[Job]) -> None:
    """Stores a run's jobs. While none has failed, those `shown` by the commit's checks do, which spares a request."""
    trouble = run.attempt > 1 or run.conclusion not in (None, "success") or any(job.red for job in shown)
    if shown and not trouble:
        keep_jobs(project, run, shown)
    else:
        list_jobs(project, run)


def _sync_entries(project: Project, entries: Sequence[QueueEntry]) -> tuple[Job, ...]:
    """Reads the PR's entry in the merge queue, and once that has failed, the entries ahead of it.

    Returns the results of other services on the PR's entry.
    """
    if not entries:
        return ()
    list_runs(project, entries[0].sha)
    _, external, _ = _sync_ci(project, entries[0].sha)
    if any(job.red for run in _runs_at(project, entries[0].sha) for job in run.jobs or ()):
        project.each(lambda entry: list_runs(project, entry.sha), entries[1:])
        ahead = (run for entry in entries[1:] for run in _runs_at(project, entry.sha) if entry_of(run))
        project.each(lambda run: list_jobs(project, run), [run for run in ahead if run.jobs is None or run.unfinished])
    return external


def _has_conflict(project: Project, pull: Pull, head: Head, runs: Sequence[Run]) -> bool:
    """Keeps the last answer where GitHub has none yet. It does not ask while CI runs, when each job is an event."""
    should_ask = pull.open and all(run.conclusion for run in runs)
    answer = project.api.has_conflict(pull) if should_ask else None
    return head.conflicts if answer is None else answer


def _may_have_been_queued(project: Project, runs: Sequence[Run]) -> bool:
    since = listed_since(project)
    return (
        since > window_start(project) and queue.is_used(project.store) and any(run.created_at < since for run in runs)
    )


def _expected(project: Project, pull: Pull, head: Head, runs: Sequence[Run]) -> tuple[Trigger, ...] | None:
    just_pushed = head.expected is None and project.now() - pull.updated_at < START_DELAY
    if just_pushed or not pull.open or any(run.event == "pull_request" for run in runs):
        return None
    return expected_workflows(project, pull, head.changes)


def sync_changes(project: Project, pull: Pull) -> None:
    """Stores only the files and the merge base of a PR's head, which leaves the head unread."""
    changes = changes_of(project, pull, pull.base_ref)
    project.store.save_head(pull.number, Head(pull.head_sha, pull.base_ref, pull.base_ref, changes))


def changes_of(project: Project, pull: Pull, trunk: str) -> Changes | None:
    """Returns what the PR changes, or None if it has no common ancestor or is too large to compare."""
    try:
        return project.api.changes(pull.base_sha if pull.merged_at else trunk, pull)
    except (NotFound, Rejected, Unreachable) as error:
        if isinstance(error, Unreachable) and not error.status:
            raise
        return None
