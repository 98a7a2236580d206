"""When the trunk is due to be timed, and the slowdowns that its runs have shown. Pure."""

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
LEFTOVER = 0.1  # of a slowdown: so much may seem to be left after its revert, since both were measured with noise


def is_tip_due(runs: Sequence[BenchRun], tip: str, interval: timedelta, now: datetime) -> bool:
    """Here and below, `runs` are the trunk's on one device, oldest first."""
    return not any(run.open or run.head_sha == tip or now - run.created_at < interval for run in _of(TIP, runs))


def is_drift_due(runs: Sequence[BenchRun], now: datetime) -> bool:
    """The first is due a week after the trunk was first timed."""
    marks = _of(TIP, runs)[:1] + _of(DRIFT, runs)
    return bool(marks) and not any(run.open or now - run.created_at < DRIFT_PERIOD for run in marks)


def last_timed(runs: Sequence[BenchRun]) -> BenchRun | None:
    return next((run for run in reversed(_of(TIP, runs)) if run.state is BenchState.DONE), None)


def first_parents(listing: Iterable[Commit], tip: str) -> Iterator[Commit]:
    """From the tip back, without the commits of merged branches. It reads no further than it is asked to."""
    seen: dict[str | None, Commit] = {}
    wanted: str | None = tip
    for commit in listing:
        seen[commit.sha] = commit
        while found := seen.get(wanted):
            yield found
            wanted = found.parent


def spanning(number: int, device: str, chain: Sequence[Commit], now: datetime) -> BenchRun:
    """A run of the first of these commits against the last."""
    head, base = chain[0], chain[-1]
    commits = tuple(commit.sha for commit in reversed(chain[:-1]))
    return BenchRun(number, head.sha, device, base.sha, base.time, now, head_time=head.time, commits=commits)


def next_bisection(
    runs: Sequence[BenchRun], threshold: float, budget: int, retries: int, now: datetime
) -> BenchRun | None:
    """One at a time. `budget` is the dispatches, retries included, for all that one run of the tip found."""
    if any(run.open for run in _of(plan.BISECTION, runs)):
        return None
    for found in _of(TIP, runs):
        if lasting := [row for row in _slower(found) if not _gone_in(found, row, runs, threshold)]:
            steps = bisection.steps_of(found, runs)
            left = budget - sum(step.attempt for step in steps)
            if left > 0 and (step := bisection.next_step(found, lasting, steps)):
                commit, names = step
                run = BenchRun(plan.BISECTION, commit, found.device, found.base_sha, found.created_at, now)
                return plan.wanted(replace(run, only=tuple(names)), min(retries, left - 1))
    return None


def slowdowns(runs: Sequence[BenchRun], threshold: float, repo_url: str) -> list[Slowdown]:
    """Of those that one run found, the largest comes first."""
    found: list[Slowdown] = []
    unfinished = {run.head_sha for run in _of(TIP, runs) if run.open}
    for run in _of(TIP, runs):
        for row in _slower(run):
            state = bisection.search(run, row, bisection.steps_of(run, runs))
            found.append(replace(_slowdown(run, row, runs, threshold, repo_url), **asdict(state)))
    for run in _of(DRIFT, runs):
        for row in _slower(run):
            if run.head_sha not in unfinished and not _is_known(run, row, found, threshold):
                found.append(_slowdown(run, row, runs, threshold, repo_url))
    return found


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


def _is_known(drift: BenchRun, slower: BenchRow, found: Sequence[Slowdown], threshold: float) -> bool:
    """Whether it continues a drift found within its weeks, or is not clearly more than the slowdowns found then."""
    within = set(drift.commits)
    same = (each for each in found if each.benchmark == slower.name and each.head_sha in within)
    known = [each for each in same if not each.refuted and each.gone_in not in within]
    at_least = min(slower.interval or (0,))
    explained = _is_made_up(at_least, (-log1p(each.change) for each in known), threshold)
    return any(each.drift or explained for each in known)


def _gone_in(found: BenchRun, slower: BenchRow, runs: Sequence[BenchRun], threshold: float) -> str | None:
    later: list[float] = []
    for run in _of(TIP, runs):
        row = next((row for row in run.findings if row.name == slower.name), None)
        if run.created_at > found.created_at and row and row.change:
            later.append(log1p(row.change))
            if _is_made_up(slower.change or 0, later, threshold):
                return run.head_sha
    return None


def _is_made_up(change: float, log_ratios: Iterable[float], threshold: float) -> bool:
    """Whether these other changes cancel a slowdown."""
    return log1p(change) + sum(log_ratios) < max(log1p(threshold), LEFTOVER * log1p(change))


def _slower(run: BenchRun) -> list[BenchRow]:
    """A commit that was timed against itself can only have raised false alarms."""
    rows = (row for row in run.findings if row.verdict is BenchVerdict.SLOWER and run.commits)
    return sorted(rows, key=lambda row: -(row.change or 0))


def _of(number: int, runs: Sequence[BenchRun]) -> list[BenchRun]:
    return [run for run in runs if run.number == number]
