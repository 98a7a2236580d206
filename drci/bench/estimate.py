"""Computes the statistics behind a verdict. docs/benchmarks.md walks through them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean, median

from drci.bench.results import Timing

HISTORY_WINDOW = 30  # only this many of the newest trunk times count
MIN_HISTORY = 5
HISTORY_ALLOWANCE = 1.5  # whole runs stray far more often than Student's t expects


@dataclass(frozen=True, slots=True)
class Estimate:
    """Holds the logarithm of head's time over base's, its standard error, and that error's degrees of freedom."""

    center: float
    error: float
    freedom: int

    @property
    def change(self) -> float:
        return math.expm1(self.center)

    def interval(self, tail: float) -> tuple[float, float]:
        """Returns the relative changes that leave the probability `tail` beyond each end."""
        reach = min(t_quantile(tail, self.freedom) * self.error, 100)  # exp() overflows, and e^100 says as little
        return math.expm1(self.center - reach), math.expm1(self.center + reach)

    def is_within(self, limit: float, tail: float) -> bool:
        low, high = self.interval(tail)
        return -limit < low and high < limit


@dataclass(frozen=True, slots=True)
class Estimates:
    """Holds three measures of one benchmark's change, which differ when some calls cost far more than others."""

    typical: Estimate  # the time of a typical call
    total: Estimate  # the total time, without a stall that only one process had
    recurring: Estimate  # the total time, without any stall that did not recur within its process


def from_timings(pairs: Sequence[tuple[Timing, Timing]]) -> Estimates:
    """Takes one ratio from each pair of processes: the slices of a process share its luck, so they count once."""
    base, head = ([pair[side] for pair in pairs] for side in (0, 1))
    total = from_pairs(list(map(_log_ratio, _means_without_lone_stall(base), _means_without_lone_stall(head))))
    if all(len(old.samples) == len(new.samples) > 0 for old, new in pairs):
        typical = from_pairs([median(map(_log_ratio, old.samples, new.samples)) for old, new in pairs])
        return Estimates(typical, total, from_pairs([_log_ratio(*map(capped_mean, pair)) for pair in pairs]))
    # These were not timed side by side. A busy machine only adds time, so the best round is the steadiest, and the
    # total, which may only show that one side's machine was busier, can withhold a verdict but not give one.
    best = from_pairs([_log_ratio(old.best, new.best) for old, new in pairs])
    return Estimates(best, total, recurring=best)


def from_pairs(ratios: Sequence[float]) -> Estimate:
    count, center = len(ratios), fmean(ratios)
    return Estimate(center, math.dist(ratios, [center] * count) / math.sqrt(count * (count - 1)), count - 1)


def capped_mean(timing: Timing, allowed: float = 0.0) -> float:
    """Returns the mean time, with the slowest slice cut down to the second slowest or to `allowed`, if that is more."""
    if len(timing.samples) < 3:
        return timing.mean
    *others, slowest = sorted(timing.samples)
    return (sum(others) + min(slowest, max(others[-1], allowed))) / len(timing.samples)


def _means_without_lone_stall(timings: Sequence[Timing]) -> list[float]:
    """Lets a slice exceed its process's median only by as much as slices in two processes did."""
    second_highest = sorted(timing.worst / timing.median for timing in timings)[-2]
    return [capped_mean(timing, second_highest * timing.median) for timing in timings]


def _log_ratio(before: float, after: float) -> float:
    return math.log(after / before)


def from_history(ratio: float, times: Sequence[float]) -> Estimate | None:
    """Takes one ratio's noise from how far the benchmark moved between neighbouring trunk commits."""
    logs = [math.log(time) for time in times if 0 < time < math.inf][-HISTORY_WINDOW:]
    if len(logs) < MIN_HISTORY:
        return None
    steps = [after - before for before, after in pairwise(logs)]
    # Neighbouring steps share a run, so only every other one is a degree of freedom.
    return Estimate(ratio, HISTORY_ALLOWANCE * math.sqrt(fmean(step**2 for step in steps)), len(steps) // 2)


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """Returns the value that Student's t exceeds with the probability `tail`."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_within(angle, freedom) < 1 - 2 * tail else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _t_within(angle: float, freedom: int) -> float:
    """Returns P(|t| < sqrt(freedom) * tan(angle)), which is a finite series for whole degrees of freedom."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, math.sin(angle) * cosine**odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    return (angle + total) * 2 / math.pi if odd else total
