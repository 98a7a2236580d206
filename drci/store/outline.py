"""Values without the parts that a page would parse in vain."""

from dataclasses import dataclass, field, replace

from drci.model.ci import Job
from drci.model.failure import Failure, Reading
from drci.model.report import Basis, Category, Finding, Report, Verdict


@dataclass(frozen=True, slots=True)
class BriefReading(Reading):
    """Loads a stored Reading without its long lists, which only triage needs."""

    packages: tuple[tuple[str, str], ...] = field(default=(), init=False)
    marks: frozenset[int] = field(default=frozenset(), init=False)


def without_readings(report: Report) -> Report:
    """Its findings hold all that is shown of the logs."""
    verdicts = tuple(replace(verdict, job=replace(verdict.job, reading=None)) for verdict in report.verdicts)
    return replace(report, verdicts=verdicts)


def outline(report: Report) -> Report:
    """Enough for its headline: each job's category, with no logs, evidence or benchmarks."""
    verdicts = tuple(map(_bare_verdict, without_readings(report).verdicts))
    return replace(report, pull=replace(report.pull, body=""), verdicts=verdicts, benchmarks=())


def flaked_jobs(report: Report) -> tuple[Job, ...]:
    """The jobs that only flakes failed, each with those failures alone."""
    found = []
    for verdict in report.verdicts:
        flakes = tuple(_bare(each.failure) for each in verdict.findings if each.basis is Basis.COMES_AND_GOES)
        if flakes and verdict.category is Category.FLAKY:
            found.append(replace(verdict.job, reading=Reading(flakes)))
    return tuple(found)


def _bare_verdict(verdict: Verdict) -> Verdict:
    finding = Finding(_bare(verdict.decisive.failure), verdict.category, verdict.decisive.basis, ())
    return replace(verdict, findings=(finding,))


def _bare(failure: Failure) -> Failure:
    return Failure(failure.kind, "", failure.signature, failure.test)
