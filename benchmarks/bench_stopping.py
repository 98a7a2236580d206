"""Simulates when `drci bench run` stops, and how often it errs: python -m benchmarks.bench_stopping [TRIALS]"""

import math
import sys
from collections.abc import Mapping
from random import Random
from statistics import fmean

from drci.bench.compare import compare, undecided
from drci.bench.options import DEFAULT_PAIRS
from drci.bench.results import Results, Timing
from drci.model.bench import BenchRow, BenchVerdict

# The standard deviation of one pair's log ratio, as recorded for 24 benchmarks of unchanged torchrl.
STEADY = (0.011,) * 2 + (0.015,) * 5 + (0.018,) * 5 + (0.02,) * 4 + (0.023, 0.029, 0.054)
ERRATIC = (0.31, 0.38, 0.44, 0.5, 0.59)  # sampling from replay buffers
NOISE = {f"benchmark {number}": spread for number, spread in enumerate(STEADY + ERRATIC)}
BASE = Timing(1, 1, 1, 1)


def comparison(dice: Random, noise: Mapping[str, float], slowdowns: Mapping[str, float]) -> dict[str, BenchRow]:
    base, head, names = [], [], list(noise)
    while names and len(base) < DEFAULT_PAIRS:
        times = {name: (1 + slowdowns.get(name, 0)) * math.exp(dice.gauss(0, noise[name])) for name in names}
        base.append(Results(dict.fromkeys(names, BASE)))
        head.append(Results({name: Timing(time, time, time, time) for name, time in times.items()}))
        names = undecided(base, head)
    return {row.name: row for row in compare(base, head).rows}


def false_alarms(dice: Random, noise: Mapping[str, float], trials: int) -> int:
    return sum(any(row.changed for row in comparison(dice, noise, {}).values()) for _ in range(trials))


def slowed(dice: Random, change: float, trials: int) -> list[BenchRow]:
    """The rows of the steady benchmarks, with all of them slowed."""
    slowdowns = dict.fromkeys(list(NOISE)[: len(STEADY)], change)
    return [row for _ in range(trials) for row in comparison(dice, NOISE, slowdowns).values() if row.name in slowdowns]


def main(trials: int = 2000) -> None:
    dice = Random(0)
    for label, noise in (("as recorded", NOISE), ("of 50% in every benchmark", dict.fromkeys(NOISE, 0.5))):
        print(f"Noise {label}: {false_alarms(dice, noise, trials)} of {trials} comparisons had a false alarm")
    for change in (0.05, 0.1, 0.2, 0.5):
        rows = slowed(dice, change, trials // 20)
        caught = [row.pairs for row in rows if row.verdict is BenchVerdict.SLOWER]
        print(
            f"{change:.0%} slower: {len(caught) / len(rows):.1%} caught, in {fmean(caught):.1f} pairs on average; "
            f"{sum(pairs <= 5 for pairs in caught) / len(rows):.1%} within five"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
