"""The benchmarks that got slower on the trunk, and each benchmark's times there."""

from collections.abc import Sequence
from datetime import datetime

from drci.bench import plan, trunk
from drci.config import Settings
from drci.model.bench import BenchRow, BenchVerdict, Slowdown, TrunkTiming
from drci.store import RepoStore, benchmarks


def slowdowns(store: RepoStore, settings: Settings) -> list[Slowdown]:
    """Returns the stored slowdowns, oldest first, whether or not they last. `settings` are the repository's."""
    runs = benchmarks.runs(store, plan.TRUNK_TICKETS, plan.BenchRun)
    by_device = ([run for run in runs if run.device == device] for device in sorted({run.device for run in runs}))
    of_devices = (
        slowdown for own in by_device for slowdown in trunk.slowdowns(own, settings.bench.threshold, store.repo.url)
    )
    return sorted(of_devices, key=lambda slowdown: slowdown.found_at)


def chained(
    store: RepoStore, device: str, name: str, times: Sequence[tuple[str, datetime, float]], known: Sequence[Slowdown]
) -> list[TrunkTiming]:
    """Joins some of a benchmark's stored `times`, oldest first, by their paired ratios. `known` are its slowdowns."""
    runs = {run.head_sha: run for run in benchmarks.runs(store, [plan.TIP], plan.BenchRun) if run.device == device}
    bisected = {each.head_sha: each for each in known if not each.drift}
    timings: list[TrunkTiming] = []
    for sha, time, seconds in times:
        run, slowdown = runs.get(sha), bisected.get(sha)
        row = _row(store, run, name) if run and run.commits else None
        if not run or not row or row.change is None:
            timings.append(TrunkTiming(sha, time, seconds, seconds))
            continue
        change, verdict = (
            (0.0, BenchVerdict.INCONCLUSIVE) if slowdown and slowdown.refuted else (row.change, row.verdict)
        )
        level = timings[-1].chained * (1 + change) if timings and timings[-1].sha == run.base_sha else seconds
        commits = slowdown.suspects if slowdown else run.commits
        timings.append(TrunkTiming(sha, time, seconds, level, change, verdict, commits))
    return timings


def _row(store: RepoStore, run: plan.BenchRun, name: str) -> BenchRow | None:
    comparison = benchmarks.comparison(store, run)
    return next((row for row in comparison.rows if row.name == name), None) if comparison else None
