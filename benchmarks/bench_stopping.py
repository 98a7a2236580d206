"""Simulates when `drci bench run` stops, and how often it errs: python -m benchmarks.bench_stopping [TRIALS]"""

import math
import sys
from collections.abc import Mapping
from itertools import product
from random import Random
from statistics import fmean, median

from drci.bench.compare import compare, undecided
from drci.bench.results import Results, Timing
from drci.model.bench import BenchRow, BenchVerdict

# The standard deviation of one pair's log ratio, as recorded for 24 benchmarks of unchanged torchrl.
STEADY = (0.011,) * 2 + (0.015,) * 5 + (0.018,) * 5 + (0.02,) * 4 + (0.023, 0.029, 0.054)
ERRATIC = (0.31, 0.38, 0.44, 0.5, 0.59)  # sampling from replay buffers
NOISE = {f"benchmark {number}": spread for number, spread in enumerate(STEADY + ERRATIC)}
SLICES, SLICE_NOISE = 10, 0.02
STALL_RATE = 0.005  # this share of the slices takes up to ten times as long


def timing(dice: Random, seconds: float, rare_cost: float = 0) -> Timing:
    """Simulates one process. `rare_cost` is the share of time that it adds, all in two of its slices."""
    times = [seconds * math.exp(dice.gauss(0, SLICE_NOISE)) for _ in range(SLICES)]
    times = [time * dice.uniform(1, 10) if dice.random() < STALL_RATE else time for time in times]
    for index in dice.sample(range(SLICES), 2) if rare_cost else ():
        times[index] += seconds * rare_cost * SLICES / 2
    return Timing(min(times), median(times), fmean(times), max(times), tuple(times))


def comparison(
    dice: Random, noise: Mapping[str, float], slowdowns: Mapping[str, float], rare: bool = False
) -> dict[str, BenchRow]:
    def on_head(name: str) -> Timing:
        luck, slowdown = math.exp(dice.gauss(0, noise[name])), slowdowns.get(name, 0)
        return timing(dice, luck, slowdown) if rare else timing(dice, luck * (1 + slowdown))

    base, head, names = [], [], list(noise)
    while names:
        base.append(Results({name: timing(dice, 1) for name in names}))
        head.append(Results({name: on_head(name) for name in names}))
        names = undecided(base, head)
    return {row.name: row for row in compare(base, head).rows}


def false_alarms(dice: Random, noise: Mapping[str, float], trials: int) -> tuple[int, float]:
    """Returns how many comparisons of unchanged code had an alarm, and the pairs that a benchmark got on average."""
    tables = [comparison(dice, noise, {}).values() for _ in range(trials)]
    alarms = sum(any(row.changed for row in rows) for rows in tables)
    return alarms, fmean(row.pairs for rows in tables for row in rows)


def slowed(dice: Random, change: float, trials: int, rare: bool = False) -> list[BenchRow]:
    """Returns the rows of the steady benchmarks, with all of them slowed."""
    slowdowns = dict.fromkeys(list(NOISE)[: len(STEADY)], change)
    return [
        row
        for _ in range(trials)
        for name, row in comparison(dice, NOISE, slowdowns, rare).items()
        if name in slowdowns
    ]


def main(trials: int = 1000) -> None:
    dice = Random(0)
    for label, noise in (("as recorded", NOISE), ("of 50% in every benchmark", dict.fromkeys(NOISE, 0.5))):
        alarms, pairs = false_alarms(dice, noise, trials)
        print(f"Noise {label}: {alarms} of {trials} comparisons had a false alarm; {pairs:.1f} pairs a benchmark")
    for rare, change in product((False, True), (0.05, 0.1, 0.2, 0.5)):
        rows = slowed(dice, change, trials // 20, rare)
        caught = [row.pairs for row in rows if row.verdict is BenchVerdict.SLOWER]
        missed = sum(row.verdict is BenchVerdict.UNCHANGED for row in rows)
        print(
            f"{change:.0%} slower{', in a fifth of the slices' if rare else ''}: {len(caught) / len(rows):.1%} caught, "
            f"{sum(pairs <= 5 for pairs in caught) / len(rows):.1%} within five pairs; "
            f"{missed / len(rows):.1%} called unchanged"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
