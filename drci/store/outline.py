"""Values without the parts that a page would parse in vain."""

from dataclasses import replace

from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.report import Finding, Report, Verdict


def without_readings(report: Report) -> Report:
    """Its findings hold all that is shown of the logs."""
    return replace(report, verdicts=tuple(replace(verdict, job=_bare_job(verdict.job)) for verdict in report.verdicts))


def _bare_job(job: Job) -> Job:
    return replace(job, reading=None, steps=tuple(job.steps_with("failure")))


def outline(report: Report) -> Report:
    """Enough for its headline: each job's category, with no logs, evidence or benchmarks."""
    verdicts = tuple(map(_bare_verdict, without_readings(report).verdicts))
    return replace(report, pull=replace(report.pull, body=""), verdicts=verdicts, benchmarks=())


def _bare_verdict(verdict: Verdict) -> Verdict:
    finding = Finding(_bare(verdict.decisive.failure), verdict.category, verdict.decisive.basis, ())
    return replace(verdict, findings=(finding,))


def _bare(failure: Failure) -> Failure:
    return Failure(failure.kind, "", failure.signature, failure.test)
