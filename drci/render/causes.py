"""Failed jobs, grouped by category and then by cause."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from drci.model.failure import Failure
from drci.model.history import identity
from drci.model.report import Category, Finding, Report, Verdict
from drci.render.words import counted

FAILURE_LIMIT = 10_000  # far more than a comment or a screen can name
HEADINGS = {
    Category.NEW: ("NEW FAILURES", "failed in a way that nothing outside this {noun} explains"),
    Category.UNCLASSIFIED: ("UNCLASSIFIED", "failed, and it is too soon to say whose failure that is"),
    Category.CANCELLED: ("CANCELLED", "did not run to the end"),
    Category.BROKEN_TRUNK: ("BROKEN TRUNK", "failed in a way that the trunk does too"),
    Category.FLAKY: ("FLAKY", "failed, most likely through flakiness or infrastructure"),
    Category.UNSTABLE: ("UNSTABLE", "failed while marked as unstable or allowed to fail"),
}

Hit = tuple[Verdict, Finding]
"""One failure in one job."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One cause, and the jobs that it failed."""

    finding: Finding  # speaks for the rest
    verdicts: tuple[Verdict, ...]
    decided: tuple[Verdict, ...]  # those whose category this cause decided
    echoes: tuple[Verdict, ...]  # the gates and fail-fast siblings that follow from those
    other_tests: tuple[str, ...]  # that fail with the same message in the same jobs
    noun: str  # for what is judged: a PR, or a commit

    @property
    def shown_in(self) -> Verdict:
        """The job whose log `finding` quotes."""
        return next(each for each in self.verdicts if any(finding is self.finding for finding in each.findings))


@dataclass(frozen=True, slots=True)
class Section:
    """The jobs of one category."""

    category: Category
    title: str
    meaning: str  # continues "3 jobs ..."
    jobs: int
    blocking: bool
    entries: tuple[Entry, ...]  # the causes that decided a job come first, the widest foremost

    @property
    def urgent(self) -> bool:
        return self.blocking or self.category in (Category.NEW, Category.UNCLASSIFIED)


def abridged(report: Report) -> Report:
    """Past the limit, the jobs with the most failures lose their last ones. None loses the one that decided it."""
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
    """The sections that have any job, in order of precedence."""
    verdicts = sorted(report.verdicts, key=lambda verdict: (verdict.job.full_name, verdict.job.id))
    origin = origins(verdicts)
    echoes: dict[int, list[Verdict]] = defaultdict(list)
    leaders: dict[Category, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.job.id in origin:
            echoes[origin[verdict.job.id].job.id].append(verdict)
        else:
            leaders[verdict.category].append(verdict)
    return [
        _section(category, leaders[category], echoes, report.pull.noun) for category in Category if category in leaders
    ]


def count_causes(report: Report) -> dict[Category, int]:
    return {section.category: len(section.entries) for section in sections(abridged(report))}


def origins(verdicts: Sequence[Verdict]) -> dict[int, Verdict]:
    """For each echo's id, the job at the start of its chain. One that blocks never hides under one that does not."""
    by_id = {verdict.job.id: verdict for verdict in verdicts}
    found = {}
    for verdict in verdicts:
        origin, seen = verdict, set()
        while origin.echo_of is not None and origin.echo_of in by_id and origin.job.id not in seen:
            seen.add(origin.job.id)
            origin = by_id[origin.echo_of]
        if seen and origin.job.id not in seen and (origin.blocking or not verdict.blocking):
            found[verdict.job.id] = origin
    return found


def cause(failure: Failure) -> str:
    return identity(failure) or failure.headline


def _section(category: Category, verdicts: list[Verdict], echoes: Mapping[int, list[Verdict]], noun: str) -> Section:
    entries = [_entry(causes, echoes, noun) for causes in _alike(_by_cause(category, verdicts))]
    entries.sort(key=lambda entry: (not entry.decided, -len(entry.verdicts)))
    gates = sum(echo.category is category for entry in entries for echo in entry.echoes)
    blocking = any(verdict.blocking for verdict in verdicts)
    title, meaning = HEADINGS[category]
    return Section(category, title, meaning.format(noun=noun), len(verdicts) + gates, blocking, tuple(entries))


def _by_cause(category: Category, verdicts: list[Verdict]) -> Iterable[list[Hit]]:
    causes: dict[str, list[Hit]] = defaultdict(list)
    for verdict in verdicts:
        for finding in verdict.findings:
            if finding.category is category:
                causes[cause(finding.failure)].append((verdict, finding))
    return causes.values()


def _alike(causes: Iterable[list[Hit]]) -> Iterable[list[list[Hit]]]:
    """Gathers the tests that fail with one message in the same jobs, and are judged alike."""
    groups: dict[Hashable, list[list[Hit]]] = defaultdict(list)
    for hits in causes:
        finding = _speaker(hits)
        failure = finding.failure
        key: Hashable = cause(failure)
        if failure.test and failure.message:
            jobs = frozenset(verdict.job.id for verdict, _ in hits)
            key = failure.message, jobs, finding.basis, finding.advice, finding.fixed_in
        groups[key].append(hits)
    return groups.values()


def _speaker(hits: list[Hit]) -> Finding:
    """A break that lasts in any job speaks before one that is fixed, so that no rebase is promised in vain."""
    return next((finding for _, finding in hits if finding.fixed_in is None), hits[0][1])


def _entry(causes: list[list[Hit]], echoes: Mapping[int, list[Verdict]], noun: str) -> Entry:
    speaker = _speaker(causes[0])
    hits = [hit for hits in causes for hit in hits]
    decided = {verdict.job.id: verdict for verdict, finding in hits if finding is verdict.decisive}
    tests = dict.fromkeys(finding.failure.test for _, finding in hits)
    return Entry(
        finding=speaker,
        verdicts=tuple({verdict.job.id: verdict for verdict, _ in hits}.values()),
        decided=tuple(decided.values()),
        echoes=tuple(echo for job_id in decided for echo in echoes.get(job_id, ())),
        other_tests=tuple(test for test in tests if test and test != speaker.failure.test),
        noun=noun,
    )
