"""The statistics behind a verdict. docs/benchmarks.md walks through them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean, median, stdev

from drci.bench.results import Timing

HISTORY_WINDOW = 30  # the newest trunk times that count
MIN_HISTORY = 5
HISTORY_ALLOWANCE = 1.5  # whole runs stray far more often than Student's t expects


@dataclass(frozen=True, slots=True)
class Estimate:
    """The logarithm of head's time over base's, with its standard error and that error's degrees of freedom."""

    center: float
    error: float
    freedom: int

    @property
    def change(self) -> float:
        return math.expm1(self.center)

    def interval(self, tail: float) -> tuple[float, float]:
        """The relative changes that leave the probability `tail` beyond each end."""
        reach = min(t_quantile(tail, self.freedom) * self.error, 100)  # exp() overflows, and e^100 says as little
        return math.expm1(self.center - reach), math.expm1(self.center + reach)


def log_ratios(pairs: Sequence[tuple[Timing, Timing]]) -> list[float]:
    """One figure for each pair of processes: timings within a process share its luck, so they count once."""
    if all(len(base.samples) == len(head.samples) > 0 for base, head in pairs):
        return [
            median(math.log(after / before) for before, after in zip(base.samples, head.samples, strict=True))
            for base, head in pairs
        ]
    # These were not timed side by side. A busy machine only adds time, so the best round is the steadiest.
    return [math.log(head.best / base.best) for base, head in pairs]


def from_pairs(ratios: Sequence[float]) -> Estimate:
    return Estimate(fmean(ratios), stdev(ratios) / math.sqrt(len(ratios)), len(ratios) - 1)


def from_history(ratio: float, times: Sequence[float]) -> Estimate | None:
    """Take one ratio's noise from how far the benchmark moved between neighbouring trunk commits."""
    logs = [math.log(time) for time in times if 0 < time < math.inf][-HISTORY_WINDOW:]
    if len(logs) < MIN_HISTORY:
        return None
    steps = [after - before for before, after in pairwise(logs)]
    # Neighbouring steps share a run, so only every other one is a degree of freedom.
    return Estimate(ratio, HISTORY_ALLOWANCE * math.sqrt(fmean(step**2 for step in steps)), len(steps) // 2)


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """The value that Student's t exceeds with the probability `tail`."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_within(angle, freedom) < 1 - 2 * tail else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _t_within(angle: float, freedom: int) -> float:
    """P(|t| < sqrt(freedom) * tan(angle)), which is a finite series for whole degrees of freedom."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, math.sin(angle) * cosine**odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    return (angle + total) * 2 / math.pi if odd else total
