"""Decides when the trunk is due to be timed, and lists the slowdowns that its runs have shown. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from math import log1p

from drci.bench import bisection, plan
from drci.bench.plan import DRIFT, TIP, BenchRun
from drci.model.bench import BenchRow, BenchState, BenchVerdict, Slowdown
from drci.model.ci import Commit

DRIFT_PERIOD = timedelta(days=7)
DRIFT_SPAN = timedelta(days=30)
LEFTOVER = 0.1  # through noise, this share of a slowdown may seem to be left after its revert


def is_tip_due(runs: Sequence[BenchRun], tip: str, interval: timedelta, now: datetime) -> bool:
    """Here and below, `runs` are the trunk's on one device, oldest first."""
    return not any(run.open or run.head_sha == tip or now - run.created_at < interval for run in _of(TIP, runs))


def is_drift_due(runs: Sequence[BenchRun], now: datetime) -> bool:
    """The first drift run is due a week after the trunk was first timed."""
    starts = _of(TIP, runs)[:1] + _of(DRIFT, runs)
    return bool(starts) and not any(run.open or now - run.created_at < DRIFT_PERIOD for run in starts)


def last_timed(runs: Sequence[BenchRun]) -> BenchRun | None:
    return next((run for run in reversed(_of(TIP, runs)) if run.state is BenchState.DONE), None)


def first_parents(listing: Iterable[Commit], tip: str) -> Iterator[Commit]:
    """Yields commits from the tip back, without those of merged branches, reading no further than it must."""
    seen: dict[str | None, Commit] = {}
    wanted: str | None = tip
    for commit in listing:
        seen[commit.sha] = commit
        while next_commit := seen.get(wanted):
            yield next_commit
            wanted = next_commit.parent


def spanning(number: int, device: str, chain: Sequence[Commit], now: datetime) -> BenchRun:
    """Makes a run of the first of these commits against the last."""
    head, base = chain[0], chain[-1]
    commits = tuple(commit.sha for commit in reversed(chain[:-1]))
    return BenchRun(number, head.sha, device, base.sha, base.time, now, head_time=head.time, commits=commits)


def next_bisection(
    runs: Sequence[BenchRun], threshold: float, budget: int, retries: int, now: datetime
) -> BenchRun | None:
    """Plans the next step, if none is open. `budget` limits the dispatches for all that one run of the tip found."""
    if any(run.open for run in _of(plan.BISECTION, runs)):
        return None
    for tip_run in _of(TIP, runs):
        if lasting := [row for row in _slower(tip_run) if not _gone_in(tip_run, row, runs, threshold)]:
            steps = bisection.steps_of(tip_run, runs)
            left = budget - sum(step.attempt for step in steps)
            if left > 0 and (step := bisection.next_step(tip_run, lasting, steps)):
                commit, names = step
                run = BenchRun(plan.BISECTION, commit, tip_run.device, tip_run.base_sha, tip_run.created_at, now)
                return plan.wanted(replace(run, only=tuple(names)), min(retries, left - 1))
    return None


def slowdowns(runs: Sequence[BenchRun], threshold: float, repo_url: str) -> list[Slowdown]:
    """Lists the slowdowns that the runs showed, each run's largest first."""
    shown: list[Slowdown] = []
    unfinished = {run.head_sha for run in _of(TIP, runs) if run.open}
    for run in _of(TIP, runs):
        for row in _slower(run):
            state = bisection.search(run, row, bisection.steps_of(run, runs))
            shown.append(replace(_slowdown(run, row, runs, threshold, repo_url), **asdict(state)))
    for run in _of(DRIFT, runs):
        for row in _slower(run):
            if run.head_sha not in unfinished and not _is_known(run, row, shown, threshold):
                shown.append(_slowdown(run, row, runs, threshold, repo_url))
    return shown


def _slowdown(run: BenchRun, row: BenchRow, runs: Sequence[BenchRun], threshold: float, repo_url: str) -> Slowdown:
    return Slowdown(
        key=f"{plan.TRUNK_TICKETS[run.number]} {run.device} {run.head_sha} {row.name}",
        benchmark=row.name,
        device=run.device,
        change=row.change or 0,
        base_sha=run.base_sha,
        head_sha=run.head_sha,
        found_at=run.created_at,
        url=plan.url(run, repo_url),
        suspects=run.commits,
        drift=run.number == DRIFT,
        gone_in=_gone_in(run, row, runs, threshold),
        hot_spots=row.hot_spots,
    )


def _is_known(drift: BenchRun, slower: BenchRow, shown: Sequence[Slowdown], threshold: float) -> bool:
    """Says whether a drift continues an earlier one, or is explained by the slowdowns found within its span."""
    within = set(drift.commits)
    same = (slowdown for slowdown in shown if slowdown.benchmark == slower.name and slowdown.head_sha in within)
    known = [slowdown for slowdown in same if not slowdown.refuted and slowdown.gone_in not in within]
    at_least = min(slower.interval or (0,))
    explained = _is_made_up(at_least, (-log1p(slowdown.change) for slowdown in known), threshold)
    return any(slowdown.drift or explained for slowdown in known)


def _gone_in(tip_run: BenchRun, slower: BenchRow, runs: Sequence[BenchRun], threshold: float) -> str | None:
    later: list[float] = []
    for run in _of(TIP, runs):
        row = next((row for row in run.findings if row.name == slower.name), None)
        if run.created_at > tip_run.created_at and row and row.change:
            later.append(log1p(row.change))
            if _is_made_up(slower.change or 0, later, threshold):
                return run.head_sha
    return None


def _is_made_up(change: float, log_ratios: Iterable[float], threshold: float) -> bool:
    """Says whether these other changes cancel a slowdown."""
    return log1p(change) + sum(log_ratios) < max(log1p(threshold), LEFTOVER * log1p(change))


def _slower(run: BenchRun) -> list[BenchRow]:
    """A commit that was timed against itself can only have raised false alarms."""
    rows = (row for row in run.findings if row.verdict is BenchVerdict.SLOWER and run.commits)
    return sorted(rows, key=lambda row: -(row.change or 0))


def _of(number: int, runs: Sequence[BenchRun]) -> list[BenchRun]:
    return [run for run in runs if run.number == number]
