"""Values without the parts that a page would parse in vain."""

from dataclasses import replace

from drci.model.bench import BenchSection, Comparison
from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.report import Finding, Report, Verdict


def without_readings(report: Report) -> Report:
    """Its findings hold all that is shown of the logs."""
    return replace(report, verdicts=tuple(replace(verdict, job=_bare_job(verdict.job)) for verdict in report.verdicts))


def _bare_job(job: Job) -> Job:
    return replace(job, reading=None, steps=tuple(job.steps_with("failure")))


def outline(report: Report) -> Report:
    """Keeps what a list of PRs shows: each job's category, and the benchmarks that got worse."""
    verdicts = tuple(map(_bare_verdict, without_readings(report).verdicts))
    benchmarks = tuple(map(_only_regressions, report.benchmarks))
    return replace(report, pull=replace(report.pull, body=""), verdicts=verdicts, benchmarks=benchmarks)


def _only_regressions(section: BenchSection) -> BenchSection:
    rows = section.comparison.rows if section.comparison else ()
    return replace(section, comparison=Comparison(tuple(replace(row, hot_spots=()) for row in rows if row.regressed)))


def _bare_verdict(verdict: Verdict) -> Verdict:
    finding = Finding(_bare(verdict.decisive.failure), verdict.category, verdict.decisive.basis, ())
    return replace(verdict, findings=(finding,))


def _bare(failure: Failure) -> Failure:
    return Failure(failure.kind, "", failure.signature, failure.test)
