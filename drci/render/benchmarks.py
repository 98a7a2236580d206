"""One device's benchmarks, sorted and worded for reading."""

from collections import Counter
from dataclasses import dataclass

from drci.model.bench import FAILURES, BenchRow, BenchSection, BenchState, BenchVerdict, HotSpot, Problem
from drci.model.report import Report, Sentence, Span
from drci.render.units import difference, duration, interval, percent
from drci.render.words import commit_link, counted, listed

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
NAMES_IN_ALERT = 3


@dataclass(frozen=True, slots=True)
class Line:
    """A benchmark's row, with its words."""

    row: BenchRow
    name: str  # without its file, unless that is needed to tell it apart
    outcome: str  # such as "🔴 12% slower"
    interval: str
    causes: tuple[Sentence, ...]  # its hot spots, or what it died of


@dataclass(frozen=True, slots=True)
class BenchTable:
    title: str
    status: Sentence
    totals: str  # empty until there are results
    warnings: tuple[str, ...]
    changed: tuple[Line, ...]  # those that fail in this PR alone, the slower, and the faster; the largest first
    broken: tuple[Line, ...]  # crashed or hung on the base
    quiet: tuple[Line, ...]  # all the others
    alert: Sentence  # for the top of a report; empty unless the PR's head made a benchmark slower or fail


def bench_tables(report: Report) -> list[BenchTable]:
    return [_table(report, section) for section in report.benchmarks]


def regressions(report: Report) -> list[BenchRow]:
    """Returns the benchmarks that the PR's head makes fail or makes slower, the worst first."""
    current = (section for section in report.benchmarks if section.head_sha == report.pull.head_sha)
    rows = (row for section in current if section.comparison for row in section.comparison.rows if row.regressed)
    return sorted(rows, key=lambda row: (not row.fails_on_head, -(row.change or 0)))


def hot_spot(spot: HotSpot) -> Sentence:
    place = (" in ", Span(spot.file)) if spot.file else (" (CUDA kernel)",)
    return f"+{duration(spot.added)} a call: ", Span(spot.function), *place, " (edited)" if spot.edited else ""


def _table(report: Report, section: BenchSection) -> BenchTable:
    rows = section.comparison.rows if section.comparison else ()
    uses = Counter(short_name(row) for row in rows)
    changed, broken, quiet = list[Line](), list[Line](), list[Line]()
    for row in rows:
        name = short_name(row) if uses[short_name(row)] == 1 else row.name
        group = changed if row.changed or row.fails_on_head else broken if row.problem in FAILURES else quiet
        causes = ((Span(row.note),),) if row.fails_on_head else tuple(map(hot_spot, row.hot_spots))
        group.append(Line(row, name, _outcome(row), interval(row.interval), causes))
    changed.sort(key=lambda line: (not line.row.fails_on_head, not line.row.regressed, -abs(line.row.change or 0)))
    device = "GPU" if section.device == "cuda" else section.device.upper()
    regressed = [line for line in changed if line.row.regressed and section.head_sha == report.pull.head_sha]
    return BenchTable(
        title=f"Result of {device} Benchmark Tests",
        status=_status(report, section),
        totals=_totals(rows) if section.comparison else "",
        warnings=section.comparison.warnings if section.comparison else (),
        changed=tuple(changed),
        broken=tuple(broken),
        quiet=tuple(quiet),
        alert=_alert(regressed, device) if regressed else (),
    )


def _alert(regressed: list[Line], device: str) -> Sentence:
    failing = sum(line.row.fails_on_head for line in regressed)
    what = "fail" if failing == len(regressed) else "slower or fail" if failing else "slower"
    names = listed([Span(line.name) for line in regressed], NAMES_IN_ALERT)
    return f"🔴 This PR makes {counted(len(regressed), f'{device} benchmark')} {what}: ", *names


def short_name(row: BenchRow) -> str:
    return row.name.partition("::")[2] or row.name


def _outcome(row: BenchRow) -> str:
    if row.problem:
        return PROBLEMS[row.problem] + (" in this PR" if row.fails_on_head else "")
    if row.changed:
        return f"{CHANGES[row.verdict]} {difference(row.change or 0)}"
    if row.verdict is BenchVerdict.UNCHANGED:
        return percent(row.change)
    return "inconclusive" if row.resolution is None else f"inconclusive, cannot see below {row.resolution:.1%}"


def _totals(rows: tuple[BenchRow, ...]) -> str:
    counts = Counter(row.verdict for row in rows)
    totals = f"Total: {len(rows)}. Improved: {counts[BenchVerdict.FASTER]}. Worsened: {counts[BenchVerdict.SLOWER]}."
    failing = sum(row.fails_on_head for row in rows)
    others = {"Broken": failing, "Inconclusive": counts[BenchVerdict.INCONCLUSIVE] - failing}
    return totals + "".join(f" {label}: {count}." for label, count in others.items() if count)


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
