"""Moves runs along: follows each, stores its results, cancels it, or dispatches its next attempt."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from drci.actions.benchmarks.watch import PASSING_TROUBLE, contained, observe
from drci.bench import plan
from drci.bench.plan import BenchRun
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.model.bench import BenchState
from drci.project import Project
from drci.store import benchmarks as stored


@contextmanager
def holding(project: Project, *numbers: int) -> Iterator[list[BenchRun]]:
    """Yields the stored runs, under a lock that keeps other workers from them."""
    with project.store.database.lock(f"benchmarks {project.repo.id} {numbers[0]}"):
        yield stored.runs(project.store, numbers, BenchRun)


def reconcile(project: Project, runs: Sequence[BenchRun], wanted: Sequence[BenchRun]) -> None:
    """Cancels first, which frees the runners. One run's trouble stops no other."""
    for run in runs:
        if all(run.key != kept.key for kept in wanted):
            with contained(project):
                _abandon(project, run)
    for run in wanted:
        with contained(project):
            if changed := run not in runs:
                stored.save_run(project.store, run)
            if changed or run.open:
                _pursue(project, run)


def _pursue(project: Project, run: BenchRun) -> None:
    """Looks for the run on GitHub before dispatching it, in case drci did so before a restart."""
    if (run := _follow(project, run)).due:
        _dispatch(project, run)


def _abandon(project: Project, run: BenchRun) -> None:
    """Results that are in are kept. An attempt that GitHub does not show yet stays open, to be cancelled later."""
    if run.dispatched_at:
        run = _follow(project, run, cancel=True)
    if run.due or run.state is BenchState.AWAITING_APPROVAL:
        stored.save_run(project.store, plan.withdrawn(run))


def _follow(project: Project, run: BenchRun, *, cancel: bool = False) -> BenchRun:
    seen = observe(project, run)
    after = plan.withdrawn(seen.run) if cancel and seen.going else seen.run
    if seen.going and after.dispatched_at is None:
        project.api.cancel_run(seen.going)
    if run.number == plan.TIP:  # a PR's timings are its author's word, and never become history
        stored.save_times(project.store, run.device, run.head_sha, run.head_time or run.base_time, seen.times)
    if after != run:
        stored.save_run(project.store, after, seen.comparison)
    return after


def _dispatch(project: Project, waiting: BenchRun) -> None:
    """The attempt is recorded first, so after a crash or a lost reply it is looked for, and not sent again."""
    options, run = project.settings.bench, plan.dispatched(waiting, project.now())
    runner = next(labels for device, labels in options.runners.items() if device == run.device)
    inputs = {
        "base": run.base_sha,
        "head": run.head_sha,
        "device": run.device,
        "runner": json.dumps(runner),
        "threshold": str(options.threshold),
        "ticket": plan.ticket(run),
    }
    if run.only:  # GitHub refuses an input that the workflow lacks, so the other runs do not depend on this one
        inputs["only"] = "\n".join(run.only)
    stored.save_run(project.store, run)
    try:
        run = replace(run, run_id=project.api.dispatch(options.workflow, project.repo.default_branch, inputs))
    except Uncertain:
        return
    except (Forbidden, NotFound, Rejected) as error:
        run = plan.failed(run, f"It could not be started: {error}")
    except PASSING_TROUBLE:  # nothing was sent
        stored.save_run(project.store, waiting)
        raise
    stored.save_run(project.store, run)
