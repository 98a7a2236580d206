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
    """With the statuses among the others. Also the kinds of result that the token may not read."""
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
    """Those that are no jobs of the runs, the red ones with what they say. drci's own is left out."""
    jobs = {job.name for run in runs for job in run.jobs or ()}
    found = (*checks.others, *(check for check in checks.by_actions if check.name not in jobs))
    return tuple(_read(project, each) for each in found if each.name != project.settings.check_run.name)


def sync_trunk_checks(project: Project, sha: str) -> None:
    """A trunk commit's, with which a PR's are compared."""
    if not project.store.listed_at([sha]):
        list_runs(project, sha)
    runs = project.store.runs([sha])[sha]
    checks, _ = fetch_checks(project, sha, runs)
    for run in (run for run in runs if run.jobs is None and run.conclusion != "success" and checks.by_actions):
        list_jobs(project, run)
    found = read_checks(project, checks, project.store.runs([sha])[sha])
    records.COMMIT_CHECKS.save(project.store, CommitChecks(found, project.now()), sha)
    project.store.announce()


def _read(project: Project, check: Job) -> Job:
    title, reading = check.summary[: logs.LONGEST_CHECK_TEXT], None
    if check.red:
        annotations: list[Annotation] = []
        with suppress(Forbidden):
            annotations = project.api.annotations(check)
        reading = logs.read_check(title or f"Ended as {check.conclusion}", check.text, annotations)
    return replace(check, summary=title, text="", reading=reading)
