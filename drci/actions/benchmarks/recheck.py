"""Times a benchmark again when its slowdown has an open issue, but the runs that found it have left the database."""

import re
from contextlib import suppress
from datetime import datetime

from drci.actions.benchmarks.drive import holding, reconcile
from drci.actions.benchmarks.watch import EVENT
from drci.bench import plan, trunk
from drci.bench.plan import BenchRun
from drci.github import NotFound
from drci.model.bench import BenchState, BenchVerdict, Problem
from drci.project import Project


def is_still_slower(project: Project, benchmark: str, device: str, found_in: str, opened_at: datetime) -> bool:
    """False once the trunk's tip is as fast as the commit before the slowdown, or nothing tells that commit any more.

    It starts the run that compares the two. It starts another after the benchmark got faster, or after a week.
    """
    tip, now = project.store.tip(project.default_trunk) or "", project.now()
    with holding(project, *plan.TRUNK_TICKETS) as runs:
        own = [run for run in runs if run.device == device]
        rechecks = [run for run in own if run.number == plan.RECHECK]
        last = next(
            (run for run in reversed(rechecks) if run.only == (benchmark,) and run.created_at >= opened_at), None
        )
        if last and last.state is BenchState.DONE and _is_as_fast(last):
            return False
        base = last.base_sha if last else _base_of(project, found_in, device, opened_at)
        if base is None:
            return False
        is_due = last is None or now - last.created_at >= trunk.DRIFT_PERIOD or _got_faster(benchmark, own, last)
        if is_due and not any(run.open or run.head_sha == tip for run in rechecks):
            run = BenchRun(plan.RECHECK, tip, device, base, now, now, only=(benchmark,))
            reconcile(project, [], [plan.wanted(run, project.settings.bench.retries)])
    return True


def _is_as_fast(run: BenchRun) -> bool:
    return any(
        row.verdict in (BenchVerdict.UNCHANGED, BenchVerdict.FASTER) or row.problem is Problem.BASE_ONLY
        for row in run.findings
        if row.name in run.only
    )


def _got_faster(benchmark: str, runs: list[BenchRun], since: BenchRun) -> bool:
    later = (
        row for run in runs if run.number == plan.TIP and run.created_at >= since.created_at for row in run.findings
    )
    return any(row.name == benchmark and row.verdict is BenchVerdict.FASTER for row in later)


def _base_of(project: Project, found_in: str, device: str, opened_at: datetime) -> str | None:
    """The commit that the slowdown was measured against, from the title of the oldest workflow run that timed it."""
    title = re.compile(f"Benchmark {found_in} against ([0-9a-f]+) on {device}: (?:trunk|drift),")
    with suppress(NotFound):
        runs = project.api.workflow_runs(
            project.settings.bench.workflow, event=EVENT, since=opened_at - trunk.DRIFT_SPAN
        )
        trusted = (run for run in reversed(runs) if run.branch == project.repo.default_branch)
        return next((parts[1] for run in trusted if (parts := title.match(run.title)) and parts[1] != found_in), None)
    return None
