"""Finds the functions that gained the most time, in the two sides' profiles of one benchmark. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from drci.bench.results import MAX_HOT_SPOTS
from drci.model.bench import HotSpot

SMALLEST_SHARE = 0.1  # of the time that the benchmark gained; less is the profile's noise

Function = tuple[str, str]  # its file and its name. Lines move with every edit, so they are left out
_Average = Callable[[list[float]], float]


@dataclass(frozen=True, slots=True)
class Cost:
    """Counts the calls of a function, and their time, within one call of the benchmark."""

    calls: float = 0.0
    seconds: float = 0.0

    @property
    def per_call(self) -> float:
        return self.seconds / self.calls if self.calls else 0.0


@dataclass(frozen=True, slots=True)
class Profile:
    functions: Mapping[Function, Cost]  # the time in its own lines, and in the compiled code that they call
    callees: Mapping[Function, Mapping[Function, Cost]]  # by caller: the whole time of its calls to each function
    kernels: Mapping[str, Cost]


def summarize(slices: Sequence[Mapping[str, Any]], *, total: bool = False) -> Profile:
    """Takes each figure's median over the profiled slices, or its mean if it was the `total` time that changed."""
    average: _Average = fmean if total else median
    callees: dict[Function, dict[Function, Cost]] = defaultdict(dict)
    for (file, name, callee_file, callee_name), cost in _costs(slices, "callees", average).items():
        callees[file, name][callee_file, callee_name] = cost
    functions = {(file, name): cost for (file, name), cost in _costs(slices, "functions", average).items()}
    return Profile(functions, callees, {name: cost for (name,), cost in _costs(slices, "kernels", average).items()})


def hot_spots(base: Profile, head: Profile, head_seconds: float, change: float) -> list[HotSpot]:
    """Returns the largest first. `head_seconds` and `change` are as they were timed, without a profiler."""
    profiled = sum(cost.seconds for cost in head.functions.values())
    scale = head_seconds / max(profiled, head_seconds)  # takes out the profiler's own cost, which kernels don't have
    spots = [HotSpot(name, file, scale * _added((file, name), base, head)) for file, name in head.functions]
    spots += [
        HotSpot(name, "", cost.seconds - base.kernels.get(name, Cost()).seconds) for name, cost in head.kernels.items()
    ]
    least = SMALLEST_SHARE * head_seconds * change / (1 + change)
    return sorted((spot for spot in spots if spot.added >= least), key=lambda spot: -spot.added)[:MAX_HOT_SPOTS]


def _added(function: Function, base: Profile, head: Profile) -> float:
    """Returns what a function's own lines gained, and the cost of the further calls that each of its runs makes.

    So a function that now does its work twice is named, and those that merely call it are not.
    """
    before, after = base.functions.get(function, Cost()), head.functions[function]
    growth = after.calls / before.calls if before.calls else 0.0
    added = after.seconds - before.seconds
    old_callees, new_callees = base.callees.get(function, {}), head.callees.get(function, {})
    for callee in old_callees.keys() | new_callees.keys():
        old, new = old_callees.get(callee, Cost()), new_callees.get(callee, Cost())
        added += (new.calls - growth * old.calls) * (new.per_call or old.per_call)
    return added


def _costs(slices: Sequence[Mapping[str, Any]], table: str, average: _Average) -> dict[tuple[str, ...], Cost]:
    tables = [_totals(piece["profile"][table], piece["calls"]) for piece in slices]
    by_slice = {key: [totals.get(key, Cost()) for totals in tables] for key in sorted(set().union(*tables))}
    return {
        key: Cost(average([cost.calls for cost in costs]), average([cost.seconds for cost in costs]))
        for key, costs in by_slice.items()
    }


def _totals(rows: Iterable[Sequence[Any]], benchmark_calls: int) -> dict[tuple[str, ...], Cost]:
    """Functions of one name in one file, such as its lambdas, count as one."""
    totals: dict[tuple[str, ...], Cost] = {}
    for *key, calls, seconds in rows:
        so_far = totals.get(tuple(key), Cost())
        totals[tuple(key)] = Cost(so_far.calls + calls / benchmark_calls, so_far.seconds + seconds / benchmark_calls)
    return totals
