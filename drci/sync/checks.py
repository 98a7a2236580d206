"""Syncs a commit's results that have no log: statuses, other apps' check runs, and those that a step published."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from drci import logs
from drci.github import Forbidden
from drci.model.ci import Annotation, Checks, Job, Run
from drci.model.records import CommitChecks
from drci.project import Project
from drci.store import records
from drci.sync.jobs import list_jobs, list_runs


def fetch_checks(project: Project, sha: str, runs: Sequence[Run]) -> tuple[Checks, tuple[str, ...]]:
    """Returns a commit's check runs and statuses, and which of those two kinds the token may not read."""
    checks, hidden = Checks(), []
    try:
        checks = project.api.checks(sha, runs)
    except Forbidden:
        hidden.append("check runs")
    try:
        checks = replace(checks, others=(*checks.others, *project.api.statuses(sha)))
    except Forbidden:
        hidden.append("commit statuses")
    return checks, tuple(hidden)


def read_checks(project: Project, checks: Checks, runs: Sequence[Run]) -> tuple[Job, ...]:
    """Returns the checks that are neither jobs of those runs nor drci's own, the red ones with their failures."""
    jobs = {job.name for run in runs for job in run.jobs or ()}
    outside = (*checks.others, *(check for check in checks.by_actions if check.name not in jobs))
    return tuple(_read(project, check) for check in outside if check.name != project.settings.check_run.name)


def sync_trunk_checks(project: Project, sha: str) -> None:
    """Stores a trunk commit's checks and statuses, with which those of PRs are compared."""
    if not project.store.listed_at([sha]):
        list_runs(project, sha)
    runs = project.store.runs([sha])[sha]
    checks, _ = fetch_checks(project, sha, runs)
    for run in (run for run in runs if run.jobs is None and run.conclusion != "success" and checks.by_actions):
        list_jobs(project, run)
    outside = read_checks(project, checks, project.store.runs([sha])[sha])
    records.COMMIT_CHECKS.save(project.store, CommitChecks(outside, project.now()), sha)
    project.store.announce()


def _read(project: Project, check: Job) -> Job:
    title, reading = check.summary[: logs.LONGEST_CHECK_TEXT], None
    if check.red:
        annotations: list[Annotation] = []
        with suppress(Forbidden):
            annotations = project.api.annotations(check)
        reading = logs.read_check(title or f"Ended as {check.conclusion}", check.text, annotations)
    return replace(check, summary=title, text="", reading=reading)
