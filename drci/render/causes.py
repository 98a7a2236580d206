"""Failed jobs, grouped by category and then by cause."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from drci.model.report import Category, Finding, Report, Verdict, counted
from drci.render.grouping import Cause, causes
from drci.render.words import message

FAILURE_LIMIT = 10_000  # far more than a comment or a screen can name
HEADINGS = {
    Category.NEW: ("NEW FAILURES", "failed in a way that nothing outside this {noun} explains"),
    Category.UNCLASSIFIED: ("UNCLASSIFIED", "failed, and it is too soon to say whose failure that is"),
    Category.CANCELLED: ("CANCELLED", "did not run to the end"),
    Category.BROKEN_TRUNK: ("BROKEN TRUNK", "failed in a way that the trunk does too"),
    Category.FLAKY: ("FLAKY", "failed, most likely through flakiness or infrastructure"),
    Category.UNSTABLE: ("UNSTABLE", "failed while marked as unstable or allowed to fail"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One cause, and the jobs that it failed."""

    finding: Finding  # the one failure that is shown for the whole cause
    error: str  # the cause in one line, without any test's name
    shown_in: Verdict  # the job whose log `finding` quotes
    verdicts: tuple[Verdict, ...]  # every job that has one of its failures
    in_all_jobs: bool  # CI has finished, and every job that runs its test has failed it
    decided: tuple[Verdict, ...]  # the jobs whose category it decided
    echoes: tuple[Verdict, ...]  # the gates and fail-fast siblings that follow from the jobs in `decided`
    other_tests: tuple[str, ...]  # the tests that it fails, beside that of `finding`
    vague: bool  # the error is a failed assertion or a single word, which does not name the cause
    failures: int  # how many different failures it holds
    alike: int  # how many of those have `error`, in some wording
    other_errors: tuple[str, ...]  # the errors of the rest
    noun: str  # what is judged: "PR" or "commit"

    @property
    def tests(self) -> tuple[str, ...]:
        return (test, *self.other_tests) if (test := self.finding.failure.test) else self.other_tests


@dataclass(frozen=True, slots=True)
class Section:
    """The jobs of one category."""

    category: Category
    title: str
    meaning: str  # the rest of a sentence that begins "3 jobs"
    jobs: int
    blocking: bool
    entries: tuple[Entry, ...]  # the cause that explains the most comes first

    @property
    def urgent(self) -> bool:
        return self.blocking or self.category in (Category.NEW, Category.UNCLASSIFIED)

    @property
    def tests(self) -> int:
        return len({test for entry in self.entries for test in entry.tests})


def abridged(report: Report) -> Report:
    """Drops the last failures of the jobs with the most, down to the limit. Each keeps the one that decided it."""
    sizes = [len(verdict.findings) for verdict in report.verdicts]

    def total(most: int) -> int:
        return sum(min(size, most) for size in sizes)

    kept = max(1, bisect_right(range(1, FAILURE_LIMIT + 1), FAILURE_LIMIT, key=total))
    if not (dropped := sum(sizes) - total(kept)):
        return report
    verdicts = tuple(replace(verdict, findings=verdict.findings[:kept]) for verdict in report.verdicts)
    warning = f"This covers up to {counted(kept, 'failure')} of each job, and leaves out {dropped:,} more."
    return replace(report, verdicts=verdicts, warnings=(warning, *report.warnings))


def sections(report: Report) -> list[Section]:
    """Returns the sections that have any job, in order of precedence."""
    verdicts = sorted(report.verdicts, key=lambda verdict: (verdict.job.full_name, verdict.job.id))
    origin = origins(verdicts)
    echoes: dict[int, list[Verdict]] = defaultdict(list)
    leaders: dict[Category, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.job.id in origin:
            echoes[origin[verdict.job.id].job.id].append(verdict)
        else:
            leaders[verdict.category].append(verdict)
    return [_section(category, leaders[category], echoes, report) for category in Category if category in leaders]


def count_causes(report: Report) -> dict[Category, int]:
    return {section.category: len(section.entries) for section in sections(abridged(report))}


def origins(verdicts: Sequence[Verdict]) -> dict[int, Verdict]:
    """Maps each gate and each job cancelled by fail-fast, by id, to the job whose failure it follows from.

    A job that blocks is never put under one that does not.
    """
    by_id = {verdict.job.id: verdict for verdict in verdicts}
    origin_of = {}
    for verdict in verdicts:
        origin, seen = verdict, set()
        while origin.echo_of is not None and origin.echo_of in by_id and origin.job.id not in seen:
            seen.add(origin.job.id)
            origin = by_id[origin.echo_of]
        if seen and origin.job.id not in seen and (origin.blocking or not verdict.blocking):
            origin_of[verdict.job.id] = origin
    return origin_of


def _section(
    category: Category, verdicts: list[Verdict], echoes: Mapping[int, list[Verdict]], report: Report
) -> Section:
    hits = ((verdict, finding) for verdict in verdicts for finding in verdict.findings if finding.category is category)
    entries = [_entry(cause, echoes, report) for cause in causes(hits)]
    entries.sort(key=lambda entry: (-entry.failures * len(entry.verdicts), not entry.decided))
    gates = sum(echo.category is category for entry in entries for echo in entry.echoes)
    blocking = any(verdict.blocking for verdict in verdicts)
    title, meaning = HEADINGS[category]
    return Section(
        category, title, meaning.format(noun=report.pull.noun), len(verdicts) + gates, blocking, tuple(entries)
    )


def _entry(cause: Cause, echoes: Mapping[int, list[Verdict]], report: Report) -> Entry:
    first, finding, failure = cause[0], cause[0].finding, cause[0].failure
    hits = [hit for symptom in cause for hit in symptom.hits]
    verdicts = tuple({verdict.job.id: verdict for verdict, _ in hits}.values())
    decided = {verdict.job.id: verdict for verdict, its_own in hits if its_own is verdict.decisive}
    tests = dict.fromkeys(symptom.failure.test for symptom in cause)
    # Errors that say something are listed before failed assertions.
    unlike = sorted((symptom for symptom in cause if symptom.wording != first.wording), key=attrgetter("vague"))
    alike = len(cause) - len(unlike)
    error = first.error if alike > 1 else failure.message
    return Entry(
        finding=finding,
        error=message(error if failure.test and error else failure.headline),
        shown_in=next(verdict for verdict, its_own in first.hits if its_own is finding),
        verdicts=verdicts,
        in_all_jobs=not (report.pending or finding.siblings_passed) and finding.siblings_failed + 1 == len(verdicts),
        decided=tuple(decided.values()),
        echoes=tuple(echo for job_id in decided for echo in echoes.get(job_id, ())),
        other_tests=tuple(test for test in tests if test and test != failure.test),
        vague=first.vague,
        failures=len(cause),
        alike=alike,
        other_errors=tuple(
            dict.fromkeys(message(other.error if other.failure.test else other.failure.headline) for other in unlike)
        ),
        noun=report.pull.noun,
    )
