"""Brings runs, jobs and what their logs say from GitHub into the store."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from http import HTTPStatus

from drci import logs
from drci.github import Forbidden, LogUnavailable, NotFound
from drci.model.ci import Job, Run
from drci.model.errors import DrciError
from drci.model.failure import Kind, Reading
from drci.project import Project

LOG_DELAY = timedelta(minutes=30)  # a log that is missing after this long will not come

log = logging.getLogger(__name__)


def list_runs(project: Project, sha: str) -> None:
    project.store.save_runs(project.api.runs_at(sha), [sha], project.now(), history=True)


def list_jobs(project: Project, run: Run, *, history: bool) -> None:
    try:
        jobs = project.api.jobs(run)
    except NotFound:  # the run was deleted
        jobs = []
    keep_jobs(project, run, jobs, history=history)


def keep_jobs(project: Project, run: Run, jobs: Sequence[Job], *, history: bool) -> None:
    listed = [(job.id, job.conclusion) for job in sorted(jobs, key=lambda job: job.id)]
    if run.jobs is None or listed != [(job.id, job.conclusion) for job in run.jobs]:
        project.store.save_jobs(run, jobs, history=history)


def is_unfinished(run: Run) -> bool:
    return run.conclusion is None or any(job.pending for job in run.jobs or () if job.attempt == run.attempt)


def unread_jobs(run: Run) -> list[Job]:
    return [job for job in run.executions if job.red and job.reading is None]


def read_job(project: Project, job: Job, *, history: bool, skim: bool = False) -> None:
    """Stores what the job's log and annotations say. A log that may yet come leaves the job unread.

    With `skim`, a cancelled job's log is read only if the job hit its time limit.
    """
    annotations = _annotations(project, job) if job.cancelled else None
    if skim and annotations is not None:
        reading = logs.with_annotations(Reading(cut_short=True, gap="it was cancelled"), annotations)
        if not any(failure.kind is Kind.TIMEOUT for failure in reading.failures):
            project.store.save_reading(job, reading, project.parser, history=history)
            return
    reading, final = _read_log(project, job)
    if job.red and annotations is None and (job.conclusion == "timed_out" or not _has_cause(reading)):
        annotations = _annotations(project, job)
    if annotations:
        reading = logs.with_annotations(reading, annotations)
    if final or (_has_cause(reading) and not reading.gap):
        project.store.save_reading(job, reading, project.parser, history=history)


def _read_log(project: Project, job: Job) -> tuple[Reading, bool]:
    """The reading, and whether asking again would give the same."""
    try:
        return project.api.read_log(job, partial(logs.read, rules=project.rules, passed=job.passed)), True
    except LogUnavailable as error:
        overdue = job.completed_at is None or project.now() - job.completed_at > LOG_DELAY
        never_coming = error.status == HTTPStatus.NOT_FOUND and (overdue or job.cancelled)
        gap = "the log has expired" if error.expired else "GitHub has no log of it"
        return Reading(gap=gap), error.expired or never_coming
    except DrciError:
        raise
    except Exception as error:  # one log that trips the reader must not hide a PR's other jobs
        log.warning("could not read the log of %s: %s", job.url, type(error).__name__)
        return Reading(gap=f"drci failed to read the log ({type(error).__name__})"), True


def _has_cause(reading: Reading) -> bool:
    return any(failure.kind is not Kind.UNKNOWN for failure in reading.failures)


def _annotations(project: Project, job: Job) -> list[str]:
    with suppress(Forbidden):  # a fine-grained token cannot have the Checks permission
        return project.api.annotations(job)
    return []
