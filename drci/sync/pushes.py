"""Reads the runs of PRs at commits that drci never triaged, since other PRs and earlier pushes are evidence too."""

from collections.abc import Collection, Sequence
from functools import partial

from drci.history.outline import window_start
from drci.model.ci import Pull, Run
from drci.project import Project
from drci.store import controls, records
from drci.sync.backfill import Backfill
from drci.sync.head import sync_changes
from drci.sync.jobs import list_jobs, list_runs, read_job, unread_jobs
from drci.sync.listing import list_runs_by_event

REQUESTS_FOR_A_RUN = 4  # a guess: its jobs, two logs, and its PR's files
REQUESTS_FOR_A_PAGE = 40  # a page of runs is listed only with this many left to read its failures
MOST_PAGES = 10


def list_pushes(backfill: Backfill) -> None:
    """Lists the newest runs of PRs, and older ones as far as the budget could read them. The PRs must be stored."""
    project, pages = backfill.project, min(MOST_PAGES, max(1, backfill.spare // REQUESTS_FOR_A_PAGE))
    if backfill.spare > REQUESTS_FOR_A_RUN:
        list_runs_by_event(project, "pull_request", records.PUSHES_LISTED, partial(_keep, project), pages)


def list_pushes_of(project: Project, pull: Pull, commits: Collection[str]) -> set[str]:
    """Returns the commits that have been a PR's head, with their runs listed. `commits` are those it has today.

    The runs of its branch also show the commits that a force push has replaced.
    """
    store, until = project.store, pull.merged_at or project.now()
    page = project.api.recent_runs(event="pull_request", branch=pull.head_ref, created=f"<={until:%Y-%m-%dT%H:%M:%SZ}")
    own = {run.head_sha for run in page}.intersection(commits)
    controls.save_pushes(store, dict.fromkeys(own - controls.known_pushes(store, own), pull.number))
    _keep(project, page)
    pushes = set(controls.pushes_of(store, pull.number))
    project.each(partial(list_runs, project), sorted(pushes - store.listed_at(pushes).keys()))
    return pushes


def read_pushes(backfill: Backfill, workflows: Collection[str] = (), besides: Collection[str] = ()) -> None:
    """Reads the listed runs that failed, the newest first: those workflows', or all but those at some commits."""
    project = backfill.project
    unread = controls.unread_runs(project.store, window_start(project), workflows, besides)
    backfill.spend(lambda item: _read(project, *item), list(unread.items()), lambda: backfill.spare, REQUESTS_FOR_A_RUN)


def _keep(project: Project, page: Sequence[Run]) -> None:
    """A run does not name a fork's PR, so it goes to the only PR from a branch of its name."""
    store = project.store
    runs = [run for run in page if run.conclusion and run.created_at >= window_start(project)]
    known = controls.known_pushes(store, {run.head_sha for run in runs})
    if unknown := [run for run in runs if run.head_sha not in known]:
        by_branch = controls.pulls_by_branch(store, min(run.created_at for run in unknown))
        owners = {run.head_sha: by_branch.get((run.branch, run.from_fork), []) for run in unknown}
        controls.save_pushes(store, {sha: pulls[0].number for sha, pulls in owners.items() if len(pulls) == 1})
    store.save_runs(runs, (), project.now())


def _read(project: Project, run_id: int, number: int) -> None:
    store = project.store
    if (pull := store.pull(number)) is None:
        return
    for run in controls.runs_by_id(store, [run_id]):
        if run.jobs is None:
            list_jobs(project, run)
    for run in controls.runs_by_id(store, [run_id]):
        for job in (job for job in unread_jobs(project, run) if job.reading is None):
            read_job(project, run, job, for_history=not (pull.open and pull.head_sha == run.head_sha))
    # Its files tell whether it is independent of another PR.
    if store.head(number) is None and not pull.merged_at:
        sync_changes(project, pull)
