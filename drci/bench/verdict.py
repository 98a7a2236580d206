"""Turns one benchmark's estimates into a verdict, and says when more pairs would not bring one. Pure."""

import math
from dataclasses import dataclass, replace

from drci.bench.estimate import Estimate, Estimates
from drci.model.bench import BenchRow, BenchVerdict

FALSE_CALM_RATE = 0.05  # the chance of calling one benchmark unchanged when it moved by the threshold
WIDEST_INTERVAL = 9.0  # an interval that reaches past ten times the base's time tells nothing
TOTAL_SHARE = 0.2  # the part of the false-alarm rate that is spent on the total time
TOTAL_MARGIN = 3  # totals are noisy, so an unchanged benchmark's interval for them may reach this many thresholds
OPTIMISM = 0.75  # further pairs may scatter less than those so far, by about this factor


@dataclass(frozen=True, slots=True)
class Standard:
    """Says how large a change must be, and how sure."""

    threshold: float
    tail: float  # the chance of a false alarm that this benchmark may have, in each direction

    @property
    def typical_tail(self) -> float:
        return self.tail * (1 - TOTAL_SHARE)

    @property
    def total_tail(self) -> float:
        return self.tail * TOTAL_SHARE


def conclude(row: BenchRow, estimates: Estimates, standard: Standard) -> BenchRow:
    """Judges by the typical call, which is the more precise measure, unless the total time disagrees with it."""
    typical, total, threshold = estimates.typical, estimates.total, standard.threshold
    by_total = replace(row, typical_change=typical.change)
    note = f"in total time; a typical call changed by {typical.change:+.1%}"
    changed = _changed(by_total, estimates.recurring, threshold, standard.total_tail)
    if changed and _departs(estimates.recurring, typical, threshold):
        return replace(changed, note=note)
    low, high = total.interval(FALSE_CALM_RATE)
    if typical.is_within(threshold, FALSE_CALM_RATE):
        if _is_calm(total, threshold):
            interval = typical.interval(FALSE_CALM_RATE)
            return replace(row, verdict=BenchVerdict.UNCHANGED, change=typical.change, interval=interval)
    elif not (changed := _changed(row, typical, threshold, standard.typical_tail)):
        return _inconclusive(row, typical, standard.typical_tail)
    elif high >= 0 if typical.change > 0 else low <= 0:  # the total did not clearly move the other way
        return changed
    unsure = _inconclusive(by_total, total, standard.total_tail)
    return replace(unsure, note=f"{unsure.note} {note}")


def is_hopeless(estimates: Estimates, standard: Standard, pairs: int) -> bool:
    """Says whether a benchmark would stay inconclusive with that many pairs in all, even with some luck."""
    threshold = standard.threshold
    typical, total = (_with_luck(estimate, pairs, toward=0) for estimate in (estimates.typical, estimates.total))
    if typical.is_within(threshold, FALSE_CALM_RATE) and _is_calm(total, threshold):
        return False
    tests = (estimates.typical, standard.typical_tail), (estimates.recurring, standard.total_tail)
    return not any(
        _verdict(_with_luck(estimate, pairs, toward=math.copysign(math.inf, estimate.center)), threshold, tail)
        for estimate, tail in tests
    )


def _with_luck(estimate: Estimate, pairs: int, toward: float) -> Estimate:
    """Projects an estimate to `pairs` pairs, with its center moved by one standard error toward a value."""
    center = min(max(toward, estimate.center - estimate.error), estimate.center + estimate.error)
    return Estimate(center, OPTIMISM * estimate.error * math.sqrt((estimate.freedom + 1) / pairs), pairs - 1)


def _is_calm(total: Estimate, threshold: float) -> bool:
    return abs(total.change) < threshold and total.is_within(TOTAL_MARGIN * threshold, FALSE_CALM_RATE)


def _departs(total: Estimate, typical: Estimate, threshold: float) -> bool:
    low, high = total.interval(FALSE_CALM_RATE)
    return abs(total.center - typical.center) >= math.log1p(threshold) and not low <= typical.change <= high


def _verdict(estimate: Estimate, threshold: float, tail: float) -> BenchVerdict | None:
    low, high = estimate.interval(tail)
    if low > 0 and estimate.change >= threshold:
        return BenchVerdict.SLOWER
    return BenchVerdict.FASTER if high < 0 and estimate.change <= -threshold else None


def _changed(row: BenchRow, estimate: Estimate, threshold: float, tail: float) -> BenchRow | None:
    verdict = _verdict(estimate, threshold, tail)
    return replace(row, verdict=verdict, change=estimate.change, interval=estimate.interval(tail)) if verdict else None


def _inconclusive(row: BenchRow, estimate: Estimate, tail: float) -> BenchRow:
    row = replace(row, change=estimate.change)
    low, high = estimate.interval(tail)
    if high > WIDEST_INTERVAL:
        return replace(row, note="too few runs for its noise")
    resolution = max(high, -low)
    return replace(row, interval=(low, high), resolution=resolution, note=f"cannot see below {resolution:.1%}")
