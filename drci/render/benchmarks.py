"""Sorts and words one device's benchmarks for reading."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from drci.model.bench import FAILURES, ON_BOTH_SIDES, BenchRow, BenchSection, BenchState, BenchVerdict, HotSpot, Problem
from drci.model.report import Report, Sentence, Span, counted
from drci.render.units import difference, duration, interval, percent
from drci.render.words import commit_link, listed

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
    Problem.LEFT_OUT: "left out",
}
CHANGES = {BenchVerdict.SLOWER: "🔴", BenchVerdict.FASTER: "🟢"}
NAMES_IN_ALERT = 3
NAMES_IN_GROUP, REASONS_IN_GROUP = 20, 10


@dataclass(frozen=True, slots=True)
class Line:
    """Holds a benchmark's row together with the words that show it."""

    row: BenchRow
    name: str  # without its file, unless that is needed to tell it apart
    outcome: str  # such as "🔴 12% slower"
    interval: str
    causes: tuple[Sentence, ...]  # its hot spots, or what it died of


@dataclass(frozen=True, slots=True)
class Group:
    """Sums up benchmarks that were not timed, through no fault of the change, in place of a row for each."""

    title: str  # such as "Left out: 280"
    reasons: tuple[Sentence, ...]  # each gives one reason, and the benchmarks that have it


@dataclass(frozen=True, slots=True)
class BenchTable:
    """Holds all that is shown of one device's benchmarks."""

    title: str
    status: Sentence
    totals: str  # empty until there are results
    warnings: tuple[str, ...]
    changed: tuple[Line, ...]  # those that fail in this PR alone, the slower, and the faster; the largest first
    broken: tuple[Line, ...]  # crashed or hung on the base
    quiet: tuple[Line, ...]  # the others, but for those in `untimed`
    untimed: tuple[Group, ...]  # sums up the broken, the skipped and those that were left out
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


def untimed_title(row: BenchRow) -> str:
    """Names the group that stands in for a row. It is empty for a row that is shown by itself."""
    if row.problem in FAILURES and not row.fails_on_head:
        both = row.note.startswith(ON_BOTH_SIDES)
        return "Failing on the base too, so not because of this change" if both else "Failing on the base only"
    return {Problem.SKIPPED: "Skipped", Problem.LEFT_OUT: "Left out"}.get(row.problem, "") if row.problem else ""


def untimed_groups(rows: Sequence[BenchRow]) -> tuple[Group, ...]:
    groups: dict[str, dict[str, list[BenchRow]]] = defaultdict(lambda: defaultdict(list))
    for row in filter(untimed_title, rows):
        groups[untimed_title(row)][row.note.removeprefix(ON_BOTH_SIDES).removeprefix(": ")].append(row)
    file_sizes = Counter(map(_file, rows))
    return tuple(_group(title, by_reason, file_sizes) for title, by_reason in sorted(groups.items()))


def _group(title: str, by_reason: dict[str, list[BenchRow]], file_sizes: Counter[str]) -> Group:
    commonest = sorted(by_reason.items(), key=lambda item: -len(item[1]))
    reasons = [
        (Span(reason or "no reason given"), ": ", *_names(rows, file_sizes))
        for reason, rows in commonest[:REASONS_IN_GROUP]
    ]
    if others := [row for _, rows in commonest[REASONS_IN_GROUP:] for row in rows]:
        reasons.append(("Other reasons: ", *_names(others, file_sizes)))
    return Group(f"{title}: {sum(map(len, by_reason.values())):,}", tuple(reasons))


def _names(rows: Sequence[BenchRow], file_sizes: Counter[str]) -> Sentence:
    """Lists the benchmarks. A file's name stands for all of its benchmarks."""
    whole = [file for file, count in Counter(map(_file, rows)).items() if count == file_sizes[file] > 1]
    names = [f"{file}::*" for file in whole] + [short_name(row) for row in rows if _file(row) not in whole]
    return listed(list(map(Span, names)), NAMES_IN_GROUP)


def _file(row: BenchRow) -> str:
    return row.name.partition("::")[0]


def _table(report: Report, section: BenchSection) -> BenchTable:
    rows = section.comparison.rows if section.comparison else ()
    uses = Counter(short_name(row) for row in rows)
    changed, broken, quiet = list[Line](), list[Line](), list[Line]()
    for row in rows:
        if row.problem not in FAILURES and untimed_title(row):
            continue
        name = short_name(row) if uses[short_name(row)] == 1 else row.name
        group = changed if row.changed or row.fails_on_head else broken if row.problem in FAILURES else quiet
        causes = ((Span(row.note),),) if row.fails_on_head else tuple(map(hot_spot, row.hot_spots))
        if row.changed and row.typical_change is not None:
            causes = ((f"That is in total time. A typical call changed by {percent(row.typical_change)}.",), *causes)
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
        untimed=untimed_groups(rows),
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
    untimed = sum(bool(untimed_title(row)) for row in rows)
    inconclusive = counts[BenchVerdict.INCONCLUSIVE] - failing - untimed
    others = {"Broken": failing, "Inconclusive": inconclusive, "Not timed": untimed}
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
