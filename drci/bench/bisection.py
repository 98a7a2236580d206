"""Narrows a slowdown between two trunk commits down to one, and chooses the commit to time next. Pure.

Every run of a bisection times one commit against the base of the run that found the slowdown.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import log1p

from drci.bench.plan import BISECTION, BenchRun
from drci.model.bench import BenchRow, BenchVerdict

MAX_NAMES_LENGTH = 60_000  # characters; GitHub takes 65,535 for all of a dispatch's inputs


@dataclass(frozen=True, slots=True)
class Bisection:
    """Says where the search for one benchmark's slowdown stands."""

    suspects: tuple[str, ...]
    confirmed: bool = False
    refuted: bool = False


def steps_of(tip_run: BenchRun, runs: Sequence[BenchRun]) -> list[BenchRun]:
    """Returns the runs that bisect the slowdowns which `tip_run` showed."""
    own = BISECTION, tip_run.device, tip_run.base_sha
    return [run for run in runs if (run.number, run.device, run.base_sha) == own and run.head_sha in tip_run.commits]


def search(tip_run: BenchRun, slower: BenchRow, steps: Sequence[BenchRun]) -> Bisection:
    """A part of the range is cleared only if the other part holds at least half of the slowdown, beyond its noise.

    So a commit that could not be timed clears nothing, and a slowdown that many commits share stays a range.
    """
    rows = {step.head_sha: row for step in steps for row in step.findings if row.name == slower.name}
    again, confirmed = rows.pop(tip_run.head_sha, None), False
    if again and again.verdict is BenchVerdict.SLOWER:
        slower, confirmed = again, True  # the first figure was singled out for being high, so the second is the fairer
    elif again and again.interval and again.interval[1] < (slower.change or 0):
        return Bisection(tip_run.commits, refuted=True)
    suspects, half = tip_run.commits, log1p(slower.change or 0) / 2
    before, after = 0.0, 2 * half  # the log ratios to the base, just before the suspects and at the last of them
    for sha, row in rows.items():
        if sha in suspects and row.change is not None and row.interval:
            level, low, high = map(log1p, (row.change, *row.interval))
            end = suspects.index(sha) + 1
            if level - before >= half and low > before:
                suspects, after, confirmed = suspects[:end], level, True
            # A false alarm would clear every commit but the last, so that one is not left alone on a single run's word.
            elif after - level >= half and high < after and (confirmed or len(suspects) - end > 1):
                suspects, before = suspects[end:], level
    return Bisection(suspects, confirmed)


def next_step(tip_run: BenchRun, slower: Sequence[BenchRow], steps: Sequence[BenchRun]) -> tuple[str, list[str]] | None:
    """Picks a commit to time for the largest slowdown that needs one, with the benchmarks that it may have slowed."""
    ranked = sorted(slower, key=lambda row: -(row.change or 0))
    timed = {step.head_sha for step in steps}
    useful = {row.name: [sha for sha in _useful(search(tip_run, row, steps)) if sha not in timed] for row in ranked}
    if not (commit := next((shas[0] for shas in useful.values() if shas), None)):
        return None
    names = [name for name, shas in useful.items() if commit in shas]
    lengths = accumulate(len(name) + 1 for name in names)
    return commit, [name for name, length in zip(names, lengths, strict=True) if length <= MAX_NAMES_LENGTH]


def _useful(state: Bisection) -> list[str]:
    """Returns the commits whose timing would tell something, the most useful first."""
    if state.refuted:
        return []
    *earlier, last = state.suspects
    middle_first = sorted(enumerate(earlier, 1), key=lambda numbered: abs(2 * numbered[0] - len(state.suspects)))
    return [sha for _, sha in middle_first] + ([] if state.confirmed else [last])
