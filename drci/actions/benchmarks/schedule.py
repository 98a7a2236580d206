"""Keeps the runs of each PR, and of the trunk, in step with what is wanted of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from drci.actions.benchmarks.drive import abandon, pursue
from drci.actions.benchmarks.watch import contained
from drci.bench import plan
from drci.bench.plan import BenchRun
from drci.model.ci import Commit, Pull
from drci.model.records import Head
from drci.project import Project
from drci.store import benchmarks as stored


def request(project: Project, pull: Pull, sha: str, by: str, at: datetime) -> None:
    """Records a maintainer's word for one commit, given by its full SHA. The next `advance` acts on it."""
    stored.save_request(project.store, pull.number, sha.lower(), by, at)


def is_busy(project: Project, pull: Pull) -> bool:
    """Whether a run is open, or a request has not been heeded. From the store alone."""
    if not project.settings.bench.enabled:
        return False
    runs = stored.runs(project.store, pull.number, BenchRun)
    asked_at = stored.requests(project.store, pull.number).get(pull.head_sha)
    heeded = asked_at is None or any(run.asked_at == asked_at for run in runs)
    return not heeded or any(run.open for run in runs)


def advance(project: Project, pull: Pull, head: Head) -> None:
    """Takes the PR's runs one step further. Raises nothing."""
    options = project.settings.bench
    if not options.enabled:
        return
    with contained(project), _holding(project, pull.number) as runs:
        asked, changes, wanted = stored.requests(project.store, pull.number), head.changes, []
        rules = options.model_dump(include={"label", "paths", "always"})
        if pull.open and changes and (asked or plan.qualifies(pull, changes.files, **rules)):
            for device in options.devices:
                fresh = new_run(project, pull.number, pull.head_sha, device, changes.merge_base)
                run = next((run for run in runs if run.key == fresh.key), fresh)
                wanted.append(plan.wanted(run, options.retries, fork=pull.fork, asked_at=asked.get(pull.head_sha)))
        _reconcile(project, runs, wanted)


def cancel_closed(project: Project) -> None:
    """Cancels the runs of PRs that have been closed or merged."""
    for number in stored.open_numbers(project.store) if project.settings.bench.enabled else ():
        if (pull := project.store.pull(number)) and not pull.open:
            with contained(project), _holding(project, number) as runs:
                _reconcile(project, runs, [])


def advance_trunk(project: Project) -> None:
    """Times the trunk's tip against itself, at most once an interval. A later commit cancels nothing."""
    options = project.settings.bench
    if not options.enabled:
        return
    with contained(project), _holding(project, plan.TRUNK) as runs:
        wanted = [run for run in runs if run.open and run.device in options.devices]
        if options.trunk_interval_hours and (tip := project.store.tip(project.default_trunk)):
            interval = timedelta(hours=options.trunk_interval_hours)
            for device in options.devices:
                if plan.is_trunk_due([run for run in runs if run.device == device], tip, interval, project.now()):
                    fresh = new_run(project, plan.TRUNK, tip, device, project.store.commits()[tip])
                    wanted.append(plan.wanted(fresh, options.retries))
        _reconcile(project, runs, wanted)


def new_run(project: Project, number: int, sha: str, device: str, base: Commit) -> BenchRun:
    return BenchRun(number, sha, device, base.sha, base.time, project.now())


@contextmanager
def _holding(project: Project, number: int) -> Iterator[list[BenchRun]]:
    """The stored runs, which no rival worker touches meanwhile."""
    with project.store.database.lock(f"benchmarks {project.repo.id} {number}"):
        yield stored.runs(project.store, number, BenchRun)


def _reconcile(project: Project, runs: Sequence[BenchRun], wanted: Sequence[BenchRun]) -> None:
    """Cancels first, which frees the runners. One run's trouble stops no other."""
    for run in runs:
        if all(run.key != each.key for each in wanted):
            with contained(project):
                abandon(project, run)
    for run in wanted:
        with contained(project):
            if changed := run not in runs:
                stored.save_run(project.store, run)
            if changed or run.open:
                pursue(project, run)
