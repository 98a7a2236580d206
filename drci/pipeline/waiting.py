"""Waits for reruns inside a workflow. One that the workflow's own token started sends no event when it ends."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from drci.model.ci import Run
from drci.pipeline.selection import Selection, sweep_selection
from drci.pipeline.sweep import Refresh, Sweep
from drci.project import Project
from drci.store import reruns
from drci.sync.head import head_runs

PAUSE = timedelta(minutes=1)  # between two looks
LISTING_LAG = timedelta(minutes=3)  # a rerun that was asked for this lately may not be listed yet
GIVE_UP_AFTER = timedelta(hours=6)  # the longest that a job on GitHub's runners can take


def wait_for_reruns(
    project: Project, refresh: Refresh, deadline: datetime, workflow: str | None, sleep: Callable[[float], None]
) -> Iterator[Sweep]:
    """Keeps refreshing the PRs whose conclusive check waits for a rerun, and yields the result of each pass.

    The workflow's other runs are held back meanwhile, so each pass also does their work. If a rerun is still going
    at the deadline, it dispatches `workflow`, which is one of the few events that this token can set off.
    """
    if not project.settings.check_run.decides or not project.api.is_workflow:
        return
    numbers = _known_to_wait(project) | _listed_as_rerunning(project)
    while numbers:
        if project.now() + PAUSE > deadline:
            if workflow:
                project.api.dispatch(workflow, project.repo.default_branch, {})
            return
        sleep(PAUSE.total_seconds())
        yield sweep_selection(project, Selection(tuple(sorted(numbers))), refresh)
        yield sweep_selection(project, Selection(quick=True), refresh)
        numbers = _known_to_wait(project)


def _known_to_wait(project: Project) -> set[int]:
    """Goes by the stored runs, which the published checks were made from, so that no rerun can end unnoticed."""
    unfinished, lately = project.store.commits_with_unfinished_runs(), project.now() - LISTING_LAG
    return {
        pull.number
        for pull in project.store.open_pulls()
        if (pull.head_sha in unfinished and any(_is_rerunning(project, run) for run in head_runs(project, pull)))
        or reruns.asked(project.store, pull.number, lately)
    }


def _listed_as_rerunning(project: Project) -> set[int]:
    """Asks GitHub, since the run that started a rerun may have been unable to save its database."""
    runs = (run for status in ("queued", "in_progress") for run in project.api.recent_runs(status=status))
    heads = {run.head_sha for run in runs if _is_rerunning(project, run)}
    return {pull.number for head in heads for pull in project.store.open_pulls(head)}


def _is_rerunning(project: Project, run: Run) -> bool:
    return run.attempt > 1 and run.unfinished and project.now() - run.updated_at < GIVE_UP_AFTER
