"""A merged PR's evidence as it stood at the moment of the merge."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from drci.model.ci import Job, Run
from drci.model.evidence import Evidence, History, Issues


def before_merge(evidence: Evidence, moment: datetime) -> Evidence:
    """Issues and labels are left out altogether: what GitHub lists is how they stand today."""
    return replace(
        evidence,
        pull=replace(evidence.pull, open=True, labels=(), merged_at=None, merge_commit=None),
        history=_history(evidence.history, moment, evidence.pull.merge_commit),
        now=moment,
        runs=runs_at(evidence.runs, moment),
        external=tuple(_job(job, moment) for job in evidence.external if _began(job, moment)),
        issues=Issues(),
    )


def runs_at(runs: Iterable[Run], moment: datetime) -> tuple[Run, ...]:
    return tuple(_run(run, moment) for run in runs if run.created_at < moment)


def _history(history: History, moment: datetime, merge_commit: str | None) -> History:
    # A merge queue makes the merge's commits ahead of time, and a rebase makes several at once.
    made = min([moment, *(commit.time for commit in history.commits if commit.sha == merge_commit)])
    commits = tuple(takewhile(lambda commit: commit.time < made, history.commits))
    merged = tuple(pull for pull in history.merged if pull.merged_at and pull.merged_at < moment)
    good = {commit.sha for commit in commits} | {pull.head_sha for pull in merged}
    later = {commit.sha for commit in history.commits[len(commits) :]}
    return replace(
        history,
        commits=commits,
        merged=merged,
        runs={sha: runs_at(runs, moment) for sha, runs in history.runs.items() if sha in good},
        reruns=tuple(run for run in runs_at(history.reruns, moment) if run.attempt > 1 and run.head_sha not in later),
    )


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
