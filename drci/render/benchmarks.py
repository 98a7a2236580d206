"""One device's benchmarks, sorted and worded for reading."""

from collections import Counter
from dataclasses import dataclass

from drci.model.bench import BenchRow, BenchSection, BenchState, BenchVerdict, Problem
from drci.model.report import Report, Sentence, Span
from drci.render.units import interval, percent
from drci.render.words import commit_link

STATES = {
    BenchState.AWAITING_APPROVAL: "⏳ Awaiting a maintainer's approval",
    BenchState.QUEUED: "⏳ Queued",
    BenchState.RUNNING: "⏳ Running",
    BenchState.DONE: "Measured",
    BenchState.FAILED: "❌ Failed",
}
PROBLEMS = {
    Problem.CRASHED: "💥 crashed",
    Problem.HUNG: "💥 hung",
    Problem.SKIPPED: "skipped",
    Problem.BASE_ONLY: "on base only",
    Problem.HEAD_ONLY: "in this PR only",
}
CHANGES = {BenchVerdict.SLOWER: "🔴", BenchVerdict.FASTER: "🟢"}


@dataclass(frozen=True, slots=True)
class Line:
    """A benchmark's row, with its words."""

    row: BenchRow
    name: str  # without its file, unless that is needed to tell it apart
    outcome: str  # such as "🔴 +12.0% slower"
    interval: str


@dataclass(frozen=True, slots=True)
class BenchTable:
    title: str
    status: Sentence
    totals: str  # empty until there are results
    warnings: tuple[str, ...]
    changed: tuple[Line, ...]  # slower before faster, the largest first
    broken: tuple[Line, ...]  # crashed or hung
    quiet: tuple[Line, ...]  # all the others


def bench_tables(report: Report) -> list[BenchTable]:
    return [_table(report, section) for section in report.benchmarks]


def _table(report: Report, section: BenchSection) -> BenchTable:
    rows = section.comparison.rows if section.comparison else ()
    uses = Counter(_short_name(row) for row in rows)
    changed, broken, quiet = list[Line](), list[Line](), list[Line]()
    for row in rows:
        name = _short_name(row) if uses[_short_name(row)] == 1 else row.name
        group = (
            changed if row.verdict in CHANGES else broken if row.problem in (Problem.CRASHED, Problem.HUNG) else quiet
        )
        group.append(Line(row, name, _outcome(row), interval(row.interval)))
    changed.sort(key=lambda line: (line.row.verdict is BenchVerdict.FASTER, -abs(line.row.change or 0)))
    return BenchTable(
        title=f"Result of {'GPU' if section.device == 'cuda' else section.device.upper()} Benchmark Tests",
        status=_status(report, section),
        totals=_totals(rows) if section.comparison else "",
        warnings=section.comparison.warnings if section.comparison else (),
        changed=tuple(changed),
        broken=tuple(broken),
        quiet=tuple(quiet),
    )


def _short_name(row: BenchRow) -> str:
    return row.name.partition("::")[2] or row.name


def _outcome(row: BenchRow) -> str:
    if row.problem:
        return PROBLEMS[row.problem]
    if row.verdict in CHANGES:
        return f"{CHANGES[row.verdict]} {percent(row.change)} {row.verdict}"
    if row.verdict is BenchVerdict.UNCHANGED:
        return percent(row.change)
    return "inconclusive" if row.resolution is None else f"inconclusive, cannot see below {row.resolution:.1%}"


def _totals(rows: tuple[BenchRow, ...]) -> str:
    counts = Counter(row.verdict for row in rows)
    totals = f"Total: {len(rows)}. Improved: {counts[BenchVerdict.FASTER]}. Worsened: {counts[BenchVerdict.SLOWER]}."
    inconclusive = counts[BenchVerdict.INCONCLUSIVE]
    return f"{totals} Inconclusive: {inconclusive}." if inconclusive else totals


def _status(report: Report, section: BenchSection) -> Sentence:
    parts: list[str | Span] = [STATES[section.state], ": ", commit_link(report.repo, section.head_sha)]
    if section.head_sha != report.pull.head_sha:
        parts.append(" (an earlier commit)")
    parts += [" against ", commit_link(report.repo, section.base_sha)]
    if section.comparison and section.comparison.machine:
        parts += [" on ", Span(section.comparison.machine)]
    attempt = f"attempt {section.attempt}" if section.attempt > 1 else "workflow run"
    if section.url or section.attempt > 1:
        parts += [" (", Span(attempt, section.url, code=False), ")"]
    parts.append(f". {section.detail}".rstrip())
    return (*parts, " ", Span(section.command)) if section.command else tuple(parts)
