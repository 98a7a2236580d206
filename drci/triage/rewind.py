"""A merged PR's evidence as it stood at the moment of the merge."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from drci.model.ci import Job, Run
from drci.model.evidence import Evidence, Issues


def before_merge(evidence: Evidence, moment: datetime) -> Evidence:
    """Rewinds the evidence, but for its history. Issues and labels are dropped, since only today's are known."""
    return replace(
        evidence,
        pull=replace(evidence.pull, open=True, labels=(), merged_at=None, merge_commit=None),
        now=moment,
        runs=runs_at(evidence.runs, moment),
        external=tuple(_job(job, moment) for job in evidence.external if _began(job, moment)),
        issues=Issues(),
        queue=None,
    )


def runs_at(runs: Iterable[Run], moment: datetime) -> tuple[Run, ...]:
    return tuple(_run(run, moment) for run in runs if run.created_at < moment)


def _run(run: Run, moment: datetime) -> Run:
    if run.updated_at <= moment:
        return run
    # A later attempt holds copies of the jobs that it did not repeat, and their logs are read under the copies.
    first_attempts = {_identity(job): job for job in sorted(run.jobs or (), key=lambda job: -job.attempt)}
    attempt = max((job.attempt for job in first_attempts.values() if _began(job, moment)), default=1)
    readings = {_identity(job): job.reading for job in run.executions}
    jobs = [replace(job, reading=readings[_identity(job)]) for job in run.jobs or () if job.attempt <= attempt]
    if not jobs or any(job.completed_at is None or job.completed_at > moment for job in jobs if job.attempt == attempt):
        conclusion = None
    elif attempt == run.attempt:
        conclusion = run.conclusion
    else:
        conclusion = "failure" if any(job.red for job in jobs if job.attempt == attempt) else "success"
    known = None if run.jobs is None else tuple(_job(job, moment) for job in jobs if _began(job, moment))
    return replace(run, conclusion=conclusion, attempt=attempt, updated_at=moment, jobs=known)


def _job(job: Job, moment: datetime) -> Job:
    if job.completed_at and job.completed_at <= moment:
        return job
    return replace(job, conclusion=None, completed_at=None, summary="", reading=None)


def _began(job: Job, moment: datetime) -> bool:
    start = job.started_at or job.completed_at
    return start is not None and start <= moment


def _identity(job: Job) -> tuple[object, ...]:
    return job.name, job.started_at, job.completed_at, job.conclusion
