"""A merged PR's evidence as it stood at an earlier moment."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from drci.model.ci import Job, Run
from drci.model.evidence import Evidence, Issues

JUST_BEFORE = timedelta(seconds=1)


def last_shown(runs: Sequence[Run], end: datetime) -> dict[tuple[object, ...], datetime]:
    """Maps the fingerprint of each failed job of one push to the last moment at which a report would have listed it.

    That is just before it was run again, or else `end`: the next push or the merge. Jobs that were rerun together
    share one moment.
    """
    jobs = [job for run in runs for job in run.executions if job.started_at and job.started_at < end]
    failed = {job.fingerprint: job for job in jobs if job.red and job.completed_at and job.completed_at <= end}
    reruns = {}
    for fingerprint, job in failed.items():
        later = (other for other in jobs if other.key == job.key and not other.skipped and job.ended_before(other))
        reruns[fingerprint] = min(later, key=lambda other: other.started_at or end, default=None)

    def moment(job: Job, rerun: Job | None) -> datetime:
        if rerun is None:
            return end
        together = (
            one for one in reruns.values() if one and (one.run_id, one.attempt) == (rerun.run_id, rerun.attempt)
        )
        return min(one.started_at or end for one in together if job.ended_before(one)) - JUST_BEFORE

    return {fingerprint: moment(job, reruns[fingerprint]) for fingerprint, job in failed.items()}


def rewound(evidence: Evidence, head_sha: str, moment: datetime) -> Evidence:
    """Rewinds the evidence, but for its history. Issues and labels are dropped, since only today's are known."""
    return replace(
        evidence,
        pull=replace(evidence.pull, head_sha=head_sha, open=True, labels=(), merged_at=None, merge_commit=None),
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
    first_attempts = {job.fingerprint: job for job in sorted(run.jobs or (), key=lambda job: -job.attempt)}
    attempt = max((job.attempt for job in first_attempts.values() if _began(job, moment)), default=1)
    readings = {job.fingerprint: job.reading for job in run.executions}
    jobs = [replace(job, reading=readings[job.fingerprint]) for job in run.jobs or () if job.attempt <= attempt]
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
