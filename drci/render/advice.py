"""The sentences about one cause: where it struck, why it has its category, what to do, and the evidence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from drci.model.failure import Kind
from drci.model.report import Basis, Category, Finding, Report, Sentence, Span, Verdict, counted
from drci.render.causes import Entry, Section
from drci.render.grouping import failure_key
from drci.render.next_step import RERUN_SETTLES
from drci.render.words import diff_link, listed, log_link, one_line

COMMAND_LIMIT = 1000
NAME_LIMIT = 200
JOBS_NAMED, PACKAGES_SHOWN, PULLS_SHOWN = 2, 5, 5
_PACKAGE = re.compile(r"^(?:[a-z]\w*\.){2,}(?=[A-Z])")
_MATRIX = re.compile(r"(?P<stem>.+?) \((?P<values>.*)\).*")


def where(entry: Entry, *, link: bool = True) -> Sentence:
    """Says what failed and in which jobs. With `link`, a count of jobs is followed by a link to the log."""
    failure, jobs, total = entry.finding.failure, _jobs(entry, link), len(entry.tests)
    if not failure.test:
        more = entry.failures - 1
        return "In ", *jobs, f", with {counted(more, 'more error')}." if more else "."
    test = Span(one_line(failure.test, NAME_LIMIT))
    if not failure.message and total == 1:
        return "In ", *jobs, "."
    if total == 1:
        return test, " failed in ", *jobs, "."
    test = _short_name(failure.test)
    share = f", at least {entry.alike:,} with this error" if entry.alike < total else ""
    if entry.alike == 1:
        return test, " failed in ", *jobs, f", as did {counted(total - 1, 'more test')} with other errors."
    return f"{counted(total, 'test')} failed in ", *jobs, f"{share}, such as ", test, "."


def _short_name(test: str) -> Span:
    return Span(one_line(_PACKAGE.sub("", test), NAME_LIMIT))


def _jobs(entry: Entry, link: bool) -> Sentence:
    finding, verdicts = entry.finding, entry.verdicts
    log = log_link(entry.shown_in, finding.failure)
    if len(verdicts) <= JOBS_NAMED:
        links = [Span(_name(verdict), log if verdict is entry.shown_in else verdict.job.url) for verdict in verdicts]
        return (links[0],) if len(links) == 1 else (links[0], " and ", links[1])
    pattern = _pattern([verdict.job.name for verdict in verdicts])
    count = f"{'all ' if entry.in_all_jobs else ''}{len(verdicts):,} "
    to_log = (" (", Span("log", log, code=False), ")") if link and log else ()
    return count, *((Span(pattern), " ") if pattern else ()), "jobs", *to_log


def _name(verdict: Verdict) -> str:
    return one_line(verdict.job.name, NAME_LIMIT) + " [merge queue]" * verdict.in_queue


def _pattern(names: Sequence[str]) -> str | None:
    """Returns what the jobs of one matrix share, such as `test (windows, *)`, which often points to the cause."""
    parts = [match for name in names if (match := _MATRIX.fullmatch(one_line(name, NAME_LIMIT)))]
    if len(parts) < len(names) or len({part["stem"] for part in parts}) > 1:
        return None
    columns = zip(*(part["values"].split(", ") for part in parts), strict=False)
    shared = [values[0] if len(set(values)) == 1 else "*" for values in columns]
    return f"{parts[0]['stem']} ({', '.join(shared)})" if set(shared) != {"*"} else parts[0]["stem"]


def explanation(entry: Entry, report: Report, next_step: Sentence) -> list[Sentence]:
    """Gives the reason and the advice. A rerun is left to the next step, which knows if there is more to do first."""
    finding = entry.finding
    advice = () if finding.basis in RERUN_SETTLES else finding.advice
    in_diff = ("Changed line: ", diff_link(report, line)) if (line := finding.changed_line) else ()
    return [sentence for sentence in (finding.reason, in_diff, *advice) if sentence and sentence != next_step]


def command(entry: Entry) -> str | None:
    """Returns the command that reproduces a failure which may be the PR's. A shortened one would run something else."""
    finding = entry.finding
    text = finding.failure.command
    is_wanted = finding.category is Category.NEW or (finding.basis is Basis.UNCONFIRMED and finding.failure.test)
    is_exact = text and text.strip() and text.isprintable() and len(text) <= COMMAND_LIMIT and "`" * 80 not in text
    return text if is_wanted and is_exact else None


def evidence(entry: Entry, limit: int) -> list[Sentence]:
    """Gives what the reason rests on, for a reader who doubts it."""
    finding = entry.finding
    sentences = [*finding.evidence, _other_pulls(finding), _packages(finding), _changes_file(finding, entry.noun)]
    if finding.category.excused and finding.basis is not Basis.ALLOWED:
        sentences += _cut_short(entry, limit)
    return [sentence for sentence in (*sentences, _other_failures(entry)) if sentence]


def lists(entry: Entry, limit: int) -> list[Sentence]:
    """Lists the jobs, tests and errors that `where` only counts, with up to `limit` names in each list."""
    named = (
        ("In ", _job_links(entry.verdicts) if len(entry.verdicts) > JOBS_NAMED else []),
        ("Other tests: ", [*map(_short_name, entry.other_tests)]),
        ("Other errors: ", [Span(one_line(error, NAME_LIMIT)) for error in entry.other_errors]),
        ("Failed as a result: ", _job_links(echo for echo in entry.echoes if not echo.job.cancelled)),
        ("Cancelled as a result: ", _job_links(echo for echo in entry.echoes if echo.job.cancelled)),
    )
    return [(lead, *listed(names, limit)) for lead, names in named if names]


def places(entry: Entry, limit: int) -> list[Sentence]:
    """Gives all that is said of a cause's jobs and tests, for a template that lays out its own entries."""
    return [where(entry), *lists(entry, limit)]


def details(entry: Entry, limit: int) -> list[Sentence]:
    """Gives all of a cause's evidence and advice, for a template that lays out its own entries."""
    to_run = [("To run it: ", Span(text))] if (text := command(entry)) else []
    return [entry.finding.reason, *entry.finding.advice, *evidence(entry, limit), *to_run]


def rebase_advice(section: Section, trunk: str, branch: str) -> Sentence:
    """Says what a rebase onto `branch` does for a section. It promises nothing for a break that lasts."""
    if section.category is not Category.BROKEN_TRUNK:
        return ()
    entries = (entry for entry in section.entries if not entry.verdicts[0].in_queue)
    fixed = [bool(entry.finding.fixed_in or entry.finding.remedy) for entry in entries]
    if not fixed:
        return ()
    if not any(fixed):
        return "Once ", Span(trunk), " is fixed, rebase onto ", Span(branch), "."
    when = "" if branch == trunk else ", once it has the fix,"  # such a branch may trail the PR's own base
    what = "these failures." if all(fixed) else "those that are fixed. The others will remain."
    return "Rebase onto ", Span(branch), f"{when} to avoid {what}"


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
    return ("Other open PRs that fail alike: ", *others) if others else ()


def _changes_file(finding: Finding, noun: str) -> Sentence:
    """That a PR leaves the failing file alone is not said: most bugs break a test in another file."""
    if not finding.touches_file or finding.changed_line or finding.category.excused:
        return ()
    return (f"This {noun} changes the file that {'holds the test' if finding.failure.test else 'has the error'}.",)


def _cut_short(entry: Entry, limit: int) -> Iterator[Sentence]:
    stopped = [verdict for verdict in entry.decided if verdict.cut_short]
    verb = "ran" if entry.finding.failure.kind is Kind.BUILD else "finished"
    if len(stopped) == len(entry.verdicts):
        subject = "The job" if len(stopped) == 1 else "Each job"
        yield (f"{subject} stopped before its tests {verb}, so it says nothing about this {entry.noun}.",)
    elif stopped:
        yield f"Stopped before its tests {verb}: ", *listed(_job_links(stopped), limit)


def _other_failures(entry: Entry) -> Sentence:
    """Mentions the failures of other categories in the entry's jobs, which no section shows."""
    others = {
        failure_key(finding.failure): finding.category
        for verdict in entry.decided
        for finding in verdict.findings
        if finding.category is not verdict.category
    }
    counts = Counter(others.values())
    kinds = [counted(counts[kind], f"{kind.replace('_', ' ')} failure") for kind in Category if kind in counts]
    jobs = "The job also has" if len(entry.decided) == 1 else "These jobs also have"
    return (f"{jobs} {' and '.join(kinds)}.",) if kinds else ()
