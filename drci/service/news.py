"""Decides which events about passing CI are worth reading GitHub for. Doing so for every job would spend the quota."""

from datetime import timedelta

from drci.history.outline import outline_of
from drci.model.ci import Pull, Run
from drci.project import Project
from drci.store import overview, records
from drci.sync.head import head_runs, is_about
from drci.sync.trunk import TRUNK_EVENTS, sync_trunk

LATEST_COMMITS = 50  # a workflow that has not run on any of them is left to the sweep
PROGRESS_TURNS = 8  # how many times an hour a repository's PRs are read only to update their unfinished jobs


def pull_has_news(project: Project, pull: Pull, passed_run: int | None) -> bool:
    """Tells, from the store alone, whether a job or run that passed may have changed a verdict or the PR's status."""
    head, runs = project.store.head(pull.number), head_runs(project, pull)
    if head is None or not is_about(head, pull) or any(job.red for job in head.external):
        return True
    known = {run.id for run in runs}
    with project.store.database.lock(f"passed runs {project.repo.id}"):
        passed = known.intersection((passed_run, *(records.PASSED_RUNS.get(project.store, pull.number) or ())))
        if passed_run:
            records.PASSED_RUNS.save(project.store, tuple(filter(None, passed)), pull.number)
    running = [run for run in runs if run.conclusion is None and run.id not in passed]
    is_unknown = passed_run is not None and passed_run not in known
    return is_unknown or sum(_jobs_left(run) for run in running) <= (0 if passed_run else 1)


def _jobs_left(run: Run) -> int:
    return max(1, sum(job.pending for job in run.jobs or ()))


def trunk_has_news(project: Project, branch: str, passed_run: int | None) -> bool:
    """Tells whether a streak of failures has begun or ended, after a push or a run that passed."""
    failing = _failing(project, branch)
    if passed_run and not failing:
        return False
    sync_trunk(project, branch, project.now())
    return failing != _failing(project, branch)


def _failing(project: Project, branch: str) -> set[str]:
    """Returns the workflows whose newest finished run did not pass."""
    shas = [commit.sha for commit in outline_of(project, branch).commits[-LATEST_COMMITS:]]
    runs = sorted(overview.runs_at(project.store, shas), key=lambda run: run.created_at)
    runs = [run for run in runs if run.event in TRUNK_EVENTS and not run.from_fork]
    newest = {run.workflow: run for run in runs if run.conclusion not in (None, "skipped", "cancelled")}
    return {workflow for workflow, run in newest.items() if run.conclusion != "success"}


def take_progress_turn(project: Project) -> bool:
    """Uses up one of the hour's PROGRESS_TURNS, and tells whether there was one."""
    now = project.now()
    taken = records.PROGRESS_REFRESHES.get(project.store) or ()
    recent = tuple(time for time in taken if now - time < timedelta(hours=1))
    if len(recent) < PROGRESS_TURNS:
        records.PROGRESS_REFRESHES.save(project.store, (*recent, now))
    return len(recent) < PROGRESS_TURNS
