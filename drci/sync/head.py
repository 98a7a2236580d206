"""Syncs a PR's head commit: its runs, jobs and logs, other apps' checks, and what it changes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from drci.github import Forbidden, NotFound, Rejected
from drci.model.ci import Changes, Checks, Job, Pull, Run, Unseen
from drci.model.current import current_runs
from drci.model.records import Head
from drci.project import Project, digest
from drci.sync.jobs import breaks_off, keep_jobs, list_jobs, read_runs, unread_jobs

AFTERGLOW = timedelta(minutes=20)  # coverage and preview services report some time after CI ends
DORMANT = timedelta(days=1)  # with no CI for this long, a PR is looked at in full only this often
STACK_LIMIT = 20
NO_CHECKS = "drci may not read checks here, so other apps' results are not shown. Grant it Checks: read."
NO_STATUSES = "drci may not read commit statuses here, so they are not shown. Grant it Commit statuses: read."
WARNINGS = {"check runs": NO_CHECKS, "commit statuses": NO_STATUSES}


def sync_head(project: Project, pull: Pull) -> Head:
    """Everything but the logs. The record is saved last, so work that is cut off is done again."""
    store, now = project.store, project.now()
    head, trunk = store.head(pull.number), _trunk(project, pull)
    if head is None or not is_about(head, pull) or head.changes is None or head.trunk != trunk:
        head = Head(pull.head_sha, pull.base_ref, trunk, _changes(project, pull, trunk))
    listed = project.api.runs_at(pull.head_sha)
    store.save_runs(listed, [pull.head_sha], now)
    runs = head_runs(project, pull)
    checks, hidden = _other_checks(project, pull, runs)
    # The count of a run's finished checks tells whether its jobs are worth listing again.
    quiet = {suite for suite, _ in set(checks.progress) & set(head.progress)}
    stale = [
        run for run in runs if run.jobs is None or (run.unfinished and (run.conclusion or run.suite_id not in quiet))
    ]
    shown = dict(checks.jobs)
    project.each(lambda run: _sync_jobs(project, run, shown.get(run.id, ())), stale)
    head = replace(
        head,
        external=checks.others,
        progress=checks.progress,
        warnings=tuple(WARNINGS[kind] for kind in hidden),
        unseen=Unseen(hidden, project.api.merge_state(pull)) if hidden else None,
        runs_digest=digest(listed),
        finished=False,
        checked_at=now,
    )
    store.save_head(pull.number, head)
    return head


def read_logs(project: Project, pull: Pull, head: Head, *, broken_off: bool) -> list[Run]:
    """Reads the head's red jobs, notes whether anything more is to come, and returns the head's runs."""
    read_runs(project, lambda: head_runs(project, pull), broken_off=broken_off)
    runs = head_runs(project, pull)
    last_activity = max((run.updated_at for run in runs), default=pull.updated_at)
    busy = any(run.jobs is None or run.unfinished or unread_jobs(project, run) for run in runs)
    awaited = any(job.pending or job.red for job in head.external)  # a red one may be rerun, unseen by any probe
    awaited = awaited or any(breaks_off(job) for run in runs for job in run.executions)
    awaited = awaited or bool(head.unseen)  # which no probe shows either
    if not busy and project.now() - last_activity > (DORMANT if awaited else AFTERGLOW):
        project.store.save_head(pull.number, replace(head, finished=True, quiet_since=last_activity))
    return runs


def is_about(head: Head, pull: Pull) -> bool:
    return (head.sha, head.base_ref) == (pull.head_sha, pull.base_ref)


def head_runs(project: Project, pull: Pull) -> list[Run]:
    return current_runs(project.store.runs([pull.head_sha]).get(pull.head_sha, ()))


def _sync_jobs(project: Project, run: Run, shown: Sequence[Job]) -> None:
    """While all goes well, the commit's checks have shown a run's jobs, which spares a request for each run."""
    trouble = run.attempt > 1 or run.conclusion not in (None, "success") or any(job.red for job in shown)
    if shown and not trouble:
        keep_jobs(project, run, shown)
    else:
        list_jobs(project, run)


def _trunk(project: Project, pull: Pull) -> str:
    """The base branch; under a stack of open PRs, the branch at its bottom, since a stack is no evidence for itself."""
    branch = project.settings.history.branch or pull.base_ref
    for _ in range(STACK_LIMIT):
        below = None if branch == project.default_trunk else project.api.pull_from(branch)
        if below is None:
            break
        branch = below.base_ref
    return branch


def _changes(project: Project, pull: Pull, trunk: str) -> Changes | None:
    with suppress(NotFound, Rejected):  # no common ancestor, or too large to compare
        return project.api.changes(pull.base_sha if pull.merged_at else trunk, pull)
    return None


def _other_checks(project: Project, pull: Pull, runs: Sequence[Run]) -> tuple[Checks, tuple[str, ...]]:
    """Also the kinds of result that the token may not read."""
    checks, hidden = Checks(), []
    try:
        checks = project.api.checks(pull.head_sha, runs)
    except Forbidden:
        hidden.append("check runs")
    others = [job for job in checks.others if job.name != project.settings.check_run.name]
    try:
        others += project.api.statuses(pull.head_sha)
    except Forbidden:
        hidden.append("commit statuses")
    return replace(checks, others=tuple(others)), tuple(hidden)
