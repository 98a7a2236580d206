"""The sentences under a cause: where it struck, the evidence, and what to do."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from drci.model.failure import Kind
from drci.model.report import Basis, Category, Finding, Sentence, Span, Verdict
from drci.render.causes import Entry, Section, cause
from drci.render.words import counted, listed, one_line

COMMAND_LIMIT = 1000
PACKAGES_SHOWN, PULLS_SHOWN = 10, 5


def places(entry: Entry, limit: int) -> list[Sentence]:
    """The jobs and further tests of a cause, with up to `limit` names in each list."""
    lists = (
        ("In ", _job_links(entry.verdicts)),
        ("Same error in ", [Span(test) for test in entry.other_tests]),
        ("Failed as a result: ", _job_links(echo for echo in entry.echoes if not echo.job.cancelled)),
        ("Cancelled as a result: ", _job_links(echo for echo in entry.echoes if echo.job.cancelled)),
    )
    return [(lead, *listed(names, limit)) for lead, names in lists if names]


def details(entry: Entry, limit: int) -> list[Sentence]:
    """The evidence for a cause's category, and what to do about it."""
    finding = entry.finding
    found = [finding.reason, _other_pulls(finding), *finding.advice, _packages(finding)]
    if finding.category is Category.NEW or finding.basis is Basis.UNCONFIRMED:
        found += [_changes_file(finding, entry.noun), _rerun(finding)]
    if finding.category.excused and finding.basis is not Basis.ALLOWED:
        found += _cut_short(entry, limit)
    return [sentence for sentence in (*found, _other_failures(entry)) if sentence]


def rebase_advice(section: Section, trunk: str, branch: str) -> Sentence:
    """What a rebase onto `branch` does for a section. It promises nothing for a break that lasts."""
    if section.category is not Category.BROKEN_TRUNK:
        return ()
    fixed = [each.finding.fixed_in is not None for each in section.entries if not each.verdicts[0].in_queue]
    if not fixed:
        return ()
    if all(fixed):
        return "Rebase onto ", Span(branch), " to avoid these failures."
    if any(fixed):
        return "Rebase onto ", Span(branch), " to avoid those that are fixed. The others will remain."
    return "No fix is known on ", Span(trunk), " yet. Once there is one, rebase onto ", Span(branch), "."


def _job_links(verdicts: Iterable[Verdict]) -> list[Span]:
    return [Span(_label(verdict), verdict.job.url) for verdict in verdicts]


def _label(verdict: Verdict) -> str:
    notes = [*["required"] * verdict.required, *["merge queue"] * verdict.in_queue]
    return f"{verdict.job.full_name} [{', '.join(notes)}]" if notes else verdict.job.full_name


def _packages(finding: Finding) -> Sentence:
    changes = [Span(f"{name} {old or 'absent'} → {new or 'absent'}") for name, old, new in finding.package_changes]
    return ("Installed differently from the last green run: ", *listed(changes, PACKAGES_SHOWN)) if changes else ()


def _other_pulls(finding: Finding) -> Sentence:
    others = listed(finding.other_pulls, PULLS_SHOWN)
    return ("Other open PRs fail alike, which excuses nothing: ", *others) if others else ()


def _changes_file(finding: Finding, noun: str) -> Sentence:
    if finding.touches_file is None or not finding.failure.file:
        return ()
    verb = "changes" if finding.touches_file else "does not change"
    return f"This {noun} {verb} ", *_file(finding.failure.file, finding.failure.test), "."


def _file(file: str, test: str | None) -> Sentence:
    """An absolute path is the runner's. A test's id may begin with the repository's own."""
    if not PureWindowsPath(file).anchor:
        return (Span(file),)
    own = (test or "").partition("::")[0]
    return (Span(own),) if file.endswith(f"/{own}") else ("the file that the log calls ", Span(file))


def _rerun(finding: Finding) -> Sentence:
    """A command is shown exactly or not at all: a shortened one would run something else."""
    command = finding.failure.command
    return ("To run it: ", Span(command)) if command and command == one_line(command, COMMAND_LIMIT) else ()


def _cut_short(entry: Entry, limit: int) -> Iterator[Sentence]:
    stopped = [verdict for verdict in entry.decided if verdict.cut_short]
    verb = "ran" if entry.finding.failure.kind is Kind.BUILD else "finished"
    if len(stopped) == len(entry.verdicts):
        subject = "The job" if len(stopped) == 1 else "Each job"
        yield (f"{subject} stopped before its tests {verb}, so it says nothing about this {entry.noun}.",)
    elif stopped:
        yield f"Stopped before its tests {verb}: ", *listed(_job_links(stopped), limit)


def _other_failures(entry: Entry) -> Sentence:
    """A mention of the failures that a job's own section does not show."""
    others = {
        cause(finding.failure): finding.category
        for verdict in entry.decided
        for finding in verdict.findings
        if finding.category is not verdict.category
    }
    counts = Counter(others.values())
    kinds = [counted(counts[kind], f"{kind.replace('_', ' ')} failure") for kind in Category if kind in counts]
    return (f"Also there: {', '.join(kinds)}.",) if kinds else ()
