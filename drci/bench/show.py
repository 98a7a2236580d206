"""A comparison as `drci bench compare` prints it."""

import json
from collections import Counter
from dataclasses import asdict

from drci.bench.results import one_line
from drci.model.bench import BenchRow, BenchVerdict, Comparison

_UNITS = (("s", 1.0), ("ms", 1e-3), ("μs", 1e-6), ("ns", 1e-9))


def as_json(comparison: Comparison) -> str:
    rows = [asdict(row) for row in comparison.rows]
    return json.dumps({"benchmarks": rows, "warnings": comparison.warnings, "machine": comparison.machine})


def as_text(comparison: Comparison) -> str:
    """A table with the real changes first, then a count of each outcome. Names go last, as they are long."""
    rows = sorted(comparison.rows, key=_urgency)
    table = [("Verdict", "Change", "Interval", "Base", "Head", "Pairs", "Benchmark"), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    counts = [f"{count} {outcome}" for outcome, count in Counter(map(_outcome, rows)).items()]
    return "\n".join([*lines, "", ", ".join([f"{len(rows)} in all", *counts]), *comparison.warnings])


def _urgency(row: BenchRow) -> tuple[int, float]:
    order = (BenchVerdict.SLOWER, BenchVerdict.FASTER, BenchVerdict.INCONCLUSIVE, BenchVerdict.UNCHANGED)
    return order.index(row.verdict), -abs(row.change or 0)


def _outcome(row: BenchRow) -> str:
    return (row.problem or row.verdict).replace("_", " ")


def _cells(row: BenchRow) -> tuple[str, ...]:
    return (
        _outcome(row),
        "" if row.change is None else f"{row.change:+.1%}",
        " to ".join(f"{end:+.1%}" for end in row.interval or ()),
        _duration(row.base_mean),
        _duration(row.head_mean),
        str(row.pairs),
        one_line(row.name) + (f"  ({one_line(row.note)})" if row.note else ""),
    )


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, size = next((entry for entry in _UNITS if seconds >= entry[1]), _UNITS[-1])
    return f"{seconds / size:.4g} {unit}"
