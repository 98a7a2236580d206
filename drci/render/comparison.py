"""Writes a comparison as `drci bench compare` prints it."""

from collections import Counter

from drci.model.bench import FAILURES, BenchRow, BenchVerdict, Comparison
from drci.render.benchmarks import hot_spot, untimed_groups, untimed_title
from drci.render.units import duration, interval, percent
from drci.render.words import one_line, plain


def as_text(comparison: Comparison) -> str:
    """Gives a table with the real changes first, then hot spots, what was not timed, and a count of each outcome."""
    rows = sorted(comparison.rows, key=_urgency)
    shown = [row for row in rows if not untimed_title(row)]
    table = [("Verdict", "Change", "Interval", "Base", "Head", "Pairs", "Benchmark"), *map(_cells, shown)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table if shown]
    for row in filter(lambda row: row.hot_spots, rows):
        lines += ["", f"Where {one_line(row.name)} gained time:", *(f"  {plain(hot_spot(s))}" for s in row.hot_spots)]
    for group in untimed_groups(comparison.rows):
        lines += ["", group.title, *(f"  {plain(reason)}" for reason in group.reasons)]
    counts = [f"{count} {outcome}" for outcome, count in Counter(map(_outcome, rows)).items()]
    return "\n".join([*lines, "", ", ".join([f"{len(rows)} in all", *counts]), *comparison.warnings]).lstrip()


def _urgency(row: BenchRow) -> tuple[bool, int, float]:
    order = (BenchVerdict.SLOWER, BenchVerdict.FASTER, BenchVerdict.INCONCLUSIVE, BenchVerdict.UNCHANGED)
    return not row.fails_on_head, order.index(row.verdict), -abs(row.change or 0)


def _outcome(row: BenchRow) -> str:
    if row.problem in FAILURES and not row.fails_on_head:
        return "failing on the base"
    return (row.problem or row.verdict).replace("_", " ")


def _cells(row: BenchRow) -> tuple[str, ...]:
    return (
        _outcome(row),
        percent(row.change),
        interval(row.interval),
        duration(row.base_mean),
        duration(row.head_mean),
        str(row.pairs),
        one_line(row.name) + (f"  ({one_line(row.note)})" if row.note else ""),
    )
