"""Times the trunk's tip, looks for drift, and bisects slowdowns."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from drci.actions.benchmarks.drive import holding, reconcile
from drci.actions.benchmarks.watch import contained
from drci.bench import plan, trunk
from drci.bench.plan import BenchRun
from drci.model.ci import Commit
from drci.project import Project

DISORDER = timedelta(days=1)  # a commit's time may lie this far before its parent's


def advance_trunk(project: Project) -> None:
    """Takes the trunk's runs one step further. A later commit cancels nothing. Raises nothing."""
    options = project.settings.bench
    if not options.enabled:
        return
    with contained(project), holding(project, *plan.TRUNK_TICKETS) as runs:
        reconcile(project, runs, [run for run in runs if run.open and run.device in options.devices])
    if options.trunk_interval_hours and (tip := project.store.tip(project.default_trunk)):
        for device in options.devices:
            with contained(project), holding(project, *plan.TRUNK_TICKETS) as runs:
                own = [run for run in runs if run.device == device]
                for run in _due(project, own, device, tip, timedelta(hours=options.trunk_interval_hours)):
                    reconcile(project, [], [run])


def _due(project: Project, runs: Sequence[BenchRun], device: str, tip: str, interval: timedelta) -> Iterator[BenchRun]:
    options, now = project.settings.bench, project.now()
    if step := trunk.next_bisection(runs, options.threshold, options.bisect_runs, options.retries, now):
        yield step
    if not trunk.is_tip_due(runs, tip, interval, now):
        return
    chain = _since(project, tip, trunk.last_timed(runs))
    yield plan.wanted(trunk.spanning(plan.TIP, device, chain, now), options.retries)
    if trunk.is_drift_due(runs, now) and len(longer := _drift_span(project, tip)) > len(chain):
        yield plan.wanted(trunk.spanning(plan.DRIFT, device, longer, now), options.retries)


def _since(project: Project, tip: str, last: BenchRun | None) -> list[Commit]:
    """Returns the commits from the tip back to the one last timed, or the tip alone if that is not an ancestor."""
    chain: list[Commit] = []
    for commit in trunk.first_parents(project.api.commits(tip), tip):
        chain.append(commit)
        if last and commit.sha == last.head_sha:
            return chain
        if not last or commit.time < (last.head_time or last.base_time) - DISORDER:
            break
    return chain[:1]


def _drift_span(project: Project, tip: str) -> list[Commit]:
    """Returns the commits from the tip back to the tip of 30 days ago, or none if the trunk is younger."""
    chain: list[Commit] = []
    for commit in trunk.first_parents(project.api.commits(tip), tip):
        chain.append(commit)
        if project.now() - commit.time >= trunk.DRIFT_SPAN:
            return chain
    return []
