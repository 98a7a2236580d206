"""Decides which benchmarks really changed. Pure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

from drci.bench.estimate import MIN_HISTORY, Estimates, capped_mean, from_history, from_timings
from drci.bench.options import DEFAULT_PAIRS
from drci.bench.results import MAX_WARNINGS, Mishap, Results, Timing
from drci.bench.verdict import Standard, conclude, is_hopeless
from drci.model.bench import (
    DEFAULT_THRESHOLD,
    FAILURES,
    ON_BOTH_SIDES,
    ON_HEAD,
    BenchRow,
    BenchVerdict,
    Comparison,
    Problem,
)
from drci.model.errors import DrciError

FALSE_ALARM_RATE = 0.05  # for a whole comparison, however many benchmarks it has
FIRST_LOOK = 3  # every benchmark gets this many pairs before it may stop
FIRST_GIVING_UP = 5  # fewer pairs say too little about a benchmark's noise to give up on it
EARLY_SHARES = {3: 0.05, 4: 0.1, 5: 0.25}  # most goes to the fifth pair, by which a large change should be decided
HARDWARE = ("processor", "GPU", "cores", "architecture", "system")  # times can't be compared if one of these differs

_Pair = tuple[Results, Results]


def compare(
    base: Sequence[Results],
    head: Sequence[Results],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    history: Mapping[str, Sequence[float]] | None = None,
) -> Comparison:
    """Judges every benchmark. `base[i]` and `head[i]` are one pair of processes.

    `threshold` is the smallest change worth reporting. `history` holds each benchmark's `typical_times` on the trunk,
    oldest first; it supplies the noise where there is only one pair.
    """
    if len(base) != len(head):
        raise DrciError(f"the base has {len(base)} result files and the head has {len(head)}; they must pair up")
    spots = {name: listed for run in head for name, listed in run.hot_spots.items()}
    pairs = _pairs_by_name(base, head)
    tail, rows = _tail(pairs), []
    for name, own in pairs.items():
        row = _describe(name, _timings(name, base), _timings(name, head), len(own))
        if mishap := _mishap(name, base, head):
            row = replace(row, problem=mishap.problem, note=mishap.note)
        else:
            row = _judge(row, own, (history or {}).get(name, ()), threshold, tail)
        rows.append(replace(row, hot_spots=spots.get(name, ())) if row.verdict is BenchVerdict.SLOWER else row)
    machine = head[0].machine if head else {}
    return Comparison(tuple(rows), _warnings(base, head), machine.get("GPU") or machine.get("processor", ""))


def undecided(
    base: Sequence[Results], head: Sequence[Results], threshold: float = DEFAULT_THRESHOLD, most: int = DEFAULT_PAIRS
) -> list[str]:
    """Names the benchmarks that need another pair, of the `most` that each may have.

    A crash on the head alone is tried again too, since a benchmark that crashes at random may yet do so on the base.
    """
    pairs = _pairs_by_name(base, head)
    tail = _tail(pairs)

    def needs_more(name: str) -> bool:
        tries = sum(name in run.timings or name in run.mishaps for run in head)
        if tries >= most:
            return False
        if mishap := _mishap(name, base, head):
            return tries < FIRST_LOOK and mishap.problem is Problem.CRASHED and mishap.note.startswith(ON_HEAD)
        if (count := len(pairs[name])) < FIRST_LOOK:
            return True
        estimates, row = _estimates(name, pairs[name]), BenchRow(name, BenchVerdict.INCONCLUSIVE)
        if conclude(row, estimates, Standard(threshold, tail * early_share(count))).verdict is not row.verdict:
            return False
        return count < FIRST_GIVING_UP or not is_hopeless(estimates, Standard(threshold, tail * last_share(most)), most)

    return list(filter(needs_more, pairs))


def early_share(pairs: int) -> float:
    """Returns the part of the false-alarm rate that stopping after so many pairs may use. The parts sum to a half."""
    return EARLY_SHARES[max(pairs, FIRST_LOOK)] if pairs <= max(EARLY_SHARES) else 1 / (2 * pairs * (pairs - 1))


def last_share(pairs: int) -> float:
    """Returns the part that earlier looks have left. It exceeds `early_share`, so what stopped a run also stands."""
    return 1 - sum(map(early_share, range(FIRST_LOOK, pairs)))


def typical_times(results: Sequence[Results]) -> dict[str, float]:
    """Returns each benchmark's seconds a call over these runs of one commit, which is what the history keeps."""
    names = dict.fromkeys(name for run in results for name in run.timings)
    return {name: median(timing.median for timing in _timings(name, results)) for name in names}


def _pairs_by_name(base: Sequence[Results], head: Sequence[Results]) -> dict[str, list[_Pair]]:
    """Lists, for every benchmark, the pairs of files that timed it on both sides."""
    names = dict.fromkeys(name for run in (*head, *base) for name in (*run.timings, *run.mishaps))
    pairs = list(zip(base, head, strict=True))
    return {name: [(old, new) for old, new in pairs if name in old.timings and name in new.timings] for name in names}


def _tail(pairs: Mapping[str, Sequence[_Pair]]) -> float:
    """Divides the false-alarm rate among both directions and all timed benchmarks: Bonferroni's correction."""
    return FALSE_ALARM_RATE / 2 / max(1, sum(map(bool, pairs.values())))


def _estimates(name: str, pairs: Sequence[_Pair]) -> Estimates:
    return from_timings([(old.timings[name], new.timings[name]) for old, new in pairs])


def _timings(name: str, runs: Sequence[Results]) -> list[Timing]:
    return [run.timings[name] for run in runs if name in run.timings]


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
    """Returns the gravest thing that happened to a benchmark, with the side that it happened on."""
    before, after = ({m.problem: m.note for run in side if (m := run.mishaps.get(name))} for side in (base, head))
    for problem in Problem:
        if problem in before or problem in after:
            alike = FAILURES if problem in FAILURES else (problem,)
            on_base, on_head = (any(kind in side for kind in alike) for side in (before, after))
            where = ON_BOTH_SIDES if on_base and on_head else ON_HEAD if on_head else "on base"
            note = (before | after)[problem]
            has_a_side = problem in (*FAILURES, Problem.SKIPPED)
            return Mishap(problem, f"{where}: {note}".removesuffix(": ") if has_a_side else note)
    if not _timings(name, base):
        return Mishap(Problem.HEAD_ONLY)
    if not _timings(name, head):
        return Mishap(Problem.BASE_ONLY)
    return None


def _judge(row: BenchRow, pairs: Sequence[_Pair], past: Sequence[float], threshold: float, tail: float) -> BenchRow:
    if not pairs:
        return replace(row, note="no pair of files has it on both sides")
    alike = [pair for pair in pairs if _on_like_machines(*pair)]
    standard = Standard(threshold, tail * last_share(len(alike)))
    if len(alike) > 1:
        return conclude(replace(row, pairs=len(alike)), _estimates(row.name, alike), standard)
    base, head = (run.timings[row.name] for run in (alike or pairs)[0])
    ratio = math.log(head.median / base.median)  # medians, as in the history
    row = replace(row, change=math.expm1(ratio))
    if not alike:
        return replace(row, note="timed on unlike machines")
    if not (typical := from_history(ratio, past)):
        return replace(row, note=f"one run a side, and fewer than {MIN_HISTORY} trunk runs")
    # The history says nothing of how totals scatter, so the total can withhold a verdict here, but never give one.
    total = replace(typical, center=math.log(capped_mean(head) / capped_mean(base)))
    return conclude(row, Estimates(typical, total, recurring=typical), standard)


def _on_like_machines(base: Results, head: Results) -> bool:
    """Gives files that describe no machine the benefit of the doubt."""
    described = base.machine and head.machine
    return not described or all(base.machine.get(label) == head.machine.get(label) for label in HARDWARE)


def _warnings(base: Sequence[Results], head: Sequence[Results]) -> tuple[str, ...]:
    warnings = list(dict.fromkeys(warning for run in (*head, *base) for warning in run.warnings))[:MAX_WARNINGS]
    machines = [[run.machine for run in side if run.machine] for side in (base, head)]
    for label in dict.fromkeys(label for side in machines for machine in side for label in machine):
        before, after = (sorted({machine.get(label, "none") for machine in side}) for side in machines)
        if before and after and len({*before, *after}) > 1:
            warnings.append(f"Unlike machines ({label}): base {', '.join(before[:3])}; head {', '.join(after[:3])}.")
    return tuple(warnings)
