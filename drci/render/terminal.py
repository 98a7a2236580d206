"""A Report for the terminal. Everything goes in as Text, so that rich reads no markup in it."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from drci.model.report import Report, Sentence, Span, counted
from drci.render import advice
from drci.render.benchmarks import BenchTable, bench_tables
from drci.render.causes import Entry, Section
from drci.render.summary import Summary, commits, history, notices, summarise
from drci.render.units import duration
from drci.render.words import log_link, plain

NAMES_SHOWN = 5
ENTRIES_SHOWN = 100


def terminal(report: Report) -> str:
    """The text is coloured if standard output takes colour. No line is wrapped, so that a command can be pasted."""
    console = Console(soft_wrap=True)
    with console.capture() as captured:
        console.print(*_report(summarise(report)), sep="\n", end="")
    return captured.get()


def _report(summary: Summary) -> Iterator[Text]:
    report = summary.report
    name = f"#{report.pull.number}" if report.pull.number else f"@{report.pull.head_sha[:7]}"
    yield _line((f"{report.repo.name}{name} ", Span(report.pull.title)), style="bold")
    yield _line((summary.headline,), style="bold")
    yield _line(("Next: ", *summary.next_step), style="bold")
    for sev in report.sevs:
        yield _line(("⚠️ Active CI incident: ", plain((Span(sev.title, sev.url),))), style="yellow")
    yield from map(_line, notices(report, NAMES_SHOWN, summary.next_step))
    tables = bench_tables(report)
    yield from (_line(table.alert) for table in tables if table.alert)
    for section in summary.sections:
        yield from _section(section, summary)
    for table in tables:
        yield from _benchmarks(table)
    yield Text()
    yield _line((*commits(report), " ", *history(report.depth, report.trunk)), style="dim")


def _section(section: Section, summary: Summary) -> Iterator[Text]:
    colour = "red" if section.urgent else "yellow"
    yield Text()
    yield _line((f"{section.title} - {counted(section.jobs, 'job')} {section.meaning}",), style=f"bold {colour}")
    for entry in section.entries[:ENTRIES_SHOWN]:
        yield from _entry(entry, summary)
    if len(section.entries) > ENTRIES_SHOWN:
        yield _line((f"And {counted(len(section.entries) - ENTRIES_SHOWN, 'more cause')}; --json lists all.",), 2)


def _entry(entry: Entry, summary: Summary) -> Iterator[Text]:
    yield _line(("• ", Span(entry.error)), 2, "bold")
    for sentence in (advice.where(entry, link=False), *advice.explanation(entry, summary.report, summary.next_step)):
        yield _line(sentence, 4)
    if command := advice.command(entry):
        yield _line(("To run it: ", Span(command)), 4)
    for sentence in (*advice.evidence(entry, NAMES_SHOWN), *advice.lists(entry, NAMES_SHOWN)):
        yield _line(sentence, 4, "dim")
    if url := log_link(entry.shown_in, entry.finding.failure):
        yield _line((Span(url),), 4, "dim")


def _benchmarks(table: BenchTable) -> Iterator[Text]:
    yield Text()
    yield _line((table.title,), style="bold")
    yield _line(table.status, 2)
    if table.totals:
        yield _line((table.totals,), 2)
    for warning in table.warnings:
        yield _line((f"⚠️ {warning}",), 2)
    for line in table.changed:
        interval = f" ({line.interval})" if line.interval else ""
        means = f", {duration(line.row.base_mean)} → {duration(line.row.head_mean)}" if line.row.changed else ""
        yield _line((f"{line.outcome}{interval}: ", Span(line.name), means), 2)
        yield from (_line(cause, 4) for cause in line.causes)
    for group in table.untimed:
        yield _line((group.title,), 2)
        yield from (_line(reason, 4) for reason in group.reasons)


def _line(sentence: Sentence, indent: int = 0, style: str = "") -> Text:
    return Text(" " * indent + plain(sentence, links=False).strip(), style)
