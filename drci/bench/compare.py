"""Decides which benchmarks really changed. Pure."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

from drci.bench.estimate import MIN_HISTORY, Estimate, from_history, from_pairs, log_ratios
from drci.bench.results import MAX_WARNINGS, Mishap, Results, Timing
from drci.model.bench import DEFAULT_THRESHOLD, FAILURES, ON_HEAD, BenchRow, BenchVerdict, Comparison, Problem
from drci.model.errors import DrciError

FALSE_ALARM_RATE = 0.05  # for a whole comparison, however many benchmarks it has
FALSE_CALM_RATE = 0.05  # of calling one benchmark unchanged when it moved by the threshold
WIDEST_INTERVAL = 9.0  # an interval that reaches past ten times the base's time tells nothing
FIRST_LOOK = 3  # the pairs that every benchmark gets before it may stop
EARLY_SHARES = {3: 0.05, 4: 0.1, 5: 0.25}  # most goes to the fifth pair, by which a large change should be decided


def compare(
    base: Sequence[Results],
    head: Sequence[Results],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    history: Mapping[str, Sequence[float]] | None = None,
) -> Comparison:
    """Judge every benchmark. `base[i]` and `head[i]` are one pair of processes.

    `threshold` is the smallest change worth reporting. `history` holds each benchmark's `typical_times` on the trunk,
    oldest first; it supplies the noise where there is only one pair.
    """
    if len(base) != len(head):
        raise DrciError(f"the base has {len(base)} result files and the head has {len(head)}; they must pair up")
    spots = {name: found for run in head for name, found in run.hot_spots.items()}
    rows = (
        replace(row, hot_spots=spots.get(row.name, ())) if row.verdict is BenchVerdict.SLOWER else row
        for row in _rows(base, head, threshold, history or {}, last_share)
    )
    machine = head[0].machine if head else {}
    return Comparison(tuple(rows), _warnings(base, head), machine.get("GPU") or machine.get("processor", ""))


def undecided(base: Sequence[Results], head: Sequence[Results], threshold: float = DEFAULT_THRESHOLD) -> list[str]:
    """The benchmarks that need another pair: those with no verdict yet by the stricter rule for stopping early."""
    rows = (row for row in _rows(base, head, threshold, {}, early_share) if not row.problem)
    return [row.name for row in rows if row.pairs < FIRST_LOOK or row.verdict is BenchVerdict.INCONCLUSIVE]


def early_share(pairs: int) -> float:
    """The part of the false-alarm rate that is spent on stopping after so many pairs. All of them add up to a half."""
    return EARLY_SHARES[max(pairs, FIRST_LOOK)] if pairs <= max(EARLY_SHARES) else 1 / (2 * pairs * (pairs - 1))


def last_share(pairs: int) -> float:
    """What the looks before have left for the verdict. It exceeds `early_share`, so what stopped a run also stands."""
    return 1 - sum(map(early_share, range(FIRST_LOOK, pairs)))


def typical_times(results: Sequence[Results]) -> dict[str, float]:
    """Each benchmark's seconds a call over these runs of one commit: the figure to keep as history."""
    names = dict.fromkeys(name for run in results for name in run.timings)
    return {name: median(timing.median for timing in _timings(name, results)) for name in names}


def _rows(
    base: Sequence[Results],
    head: Sequence[Results],
    threshold: float,
    history: Mapping[str, Sequence[float]],
    share: Callable[[int], float],
) -> list[BenchRow]:
    names = dict.fromkeys(name for run in (*head, *base) for name in (*run.timings, *run.mishaps))
    pairs = {name: _pairs(name, base, head) for name in names}
    tail = FALSE_ALARM_RATE / 2 / max(1, sum(map(bool, pairs.values())))  # Bonferroni's correction
    rows = []
    for name in names:
        row = _describe(name, _timings(name, base), _timings(name, head), len(pairs[name]))
        if mishap := _mishap(name, base, head):
            rows.append(replace(row, problem=mishap.problem, note=mishap.note))
        else:
            rows.append(_judge(row, pairs[name], history.get(name, ()), threshold, tail * share(row.pairs)))
    return rows


def _timings(name: str, runs: Sequence[Results]) -> list[Timing]:
    return [run.timings[name] for run in runs if name in run.timings]


def _pairs(name: str, base: Sequence[Results], head: Sequence[Results]) -> list[tuple[Timing, Timing]]:
    both = zip(base, head, strict=True)
    return [(old.timings[name], new.timings[name]) for old, new in both if name in old.timings and name in new.timings]


def _describe(name: str, base: Sequence[Timing], head: Sequence[Timing], pairs: int) -> BenchRow:
    return BenchRow(
        name,
        BenchVerdict.INCONCLUSIVE,
        pairs=pairs,
        base_mean=fmean(timing.mean for timing in base) if base else None,
        head_mean=fmean(timing.mean for timing in head) if head else None,
        head_max=max((timing.worst for timing in head), default=None),
    )


def _mishap(name: str, base: Sequence[Results], head: Sequence[Results]) -> Mishap | None:
    """The gravest thing that happened to a benchmark, with the side that it happened on."""
    before, after = ({m.problem: m.note for run in side if (m := run.mishaps.get(name))} for side in (base, head))
    for problem in Problem:
        if problem in before or problem in after:
            alike = FAILURES if problem in FAILURES else (problem,)
            on_base, on_head = (any(each in side for each in alike) for side in (before, after))
            where = "on both sides" if on_base and on_head else ON_HEAD if on_head else "on base"
            note = (before | after)[problem]
            one_sided = problem in (Problem.BASE_ONLY, Problem.HEAD_ONLY)
            return Mishap(problem, note if one_sided else f"{where}: {note}".removesuffix(": "))
    if not _timings(name, base):
        return Mishap(Problem.HEAD_ONLY)
    if not _timings(name, head):
        return Mishap(Problem.BASE_ONLY)
    return None


def _judge(
    row: BenchRow, pairs: Sequence[tuple[Timing, Timing]], past: Sequence[float], threshold: float, tail: float
) -> BenchRow:
    if len(pairs) > 1:
        return _conclude(row, from_pairs(log_ratios(pairs)), threshold, tail)
    if not pairs:
        return replace(row, note="no pair of files has it on both sides")
    ratio = math.log(pairs[0][1].median / pairs[0][0].median)  # medians, as in the history
    if estimate := from_history(ratio, past):
        return _conclude(row, estimate, threshold, tail)
    return replace(row, change=math.expm1(ratio), note=f"one run a side, and fewer than {MIN_HISTORY} trunk runs")


def _conclude(row: BenchRow, estimate: Estimate, threshold: float, tail: float) -> BenchRow:
    row = replace(row, change=estimate.change)
    low, high = estimate.interval(FALSE_CALM_RATE)
    if -threshold < low and high < threshold:
        return replace(row, verdict=BenchVerdict.UNCHANGED, interval=(low, high))
    low, high = estimate.interval(tail)
    if low > 0 and estimate.change >= threshold:
        return replace(row, verdict=BenchVerdict.SLOWER, interval=(low, high))
    if high < 0 and estimate.change <= -threshold:
        return replace(row, verdict=BenchVerdict.FASTER, interval=(low, high))
    if high > WIDEST_INTERVAL:
        return replace(row, note="too few runs for its noise")
    resolution = max(high, -low)
    return replace(row, interval=(low, high), resolution=resolution, note=f"cannot see below {resolution:.1%}")


def _warnings(base: Sequence[Results], head: Sequence[Results]) -> tuple[str, ...]:
    warnings = list(dict.fromkeys(warning for run in (*head, *base) for warning in run.warnings))[:MAX_WARNINGS]
    machines = [[run.machine for run in side if run.machine] for side in (base, head)]
    for label in dict.fromkeys(label for side in machines for machine in side for label in machine):
        before, after = (sorted({machine.get(label, "none") for machine in side}) for side in machines)
        if before and after and len({*before, *after}) > 1:
            warnings.append(f"Unlike machines ({label}): base {', '.join(before[:3])}; head {', '.join(after[:3])}.")
    return tuple(warnings)
