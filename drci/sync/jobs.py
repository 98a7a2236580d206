"""Brings runs, jobs and what their logs say from GitHub into the store."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from http import HTTPStatus

from drci import logs
from drci.github import Forbidden, LogUnavailable, NotFound
from drci.model.ci import Job, Run
from drci.model.errors import DrciError
from drci.model.failure import Kind, Reading, groups_of
from drci.project import Project
from drci.sync.reports import NOT_FETCHED, with_reports

LOG_DELAY = timedelta(minutes=30)  # a log that is missing after this long will not come
BREAKS_OFF = "the log that GitHub has served so far breaks off"

log = logging.getLogger(__name__)


def list_runs(project: Project, sha: str) -> None:
    project.store.save_runs(project.api.runs_at(sha), [sha], project.now())


def list_jobs(project: Project, run: Run) -> None:
    try:
        jobs = project.api.jobs(run)
    except NotFound:  # the run was deleted
        jobs = []
    keep_jobs(project, run, jobs)


def keep_jobs(project: Project, run: Run, jobs: Sequence[Job]) -> None:
    """Stores a run's jobs, unless they say nothing new."""
    gains_steps = lacks_steps(run) and any(job.steps for job in jobs)
    listed = [(job.id, job.conclusion) for job in sorted(jobs, key=lambda job: job.id)]
    if run.jobs is None or gains_steps or listed != [(job.id, job.conclusion) for job in run.jobs]:
        project.store.save_jobs(run, jobs)


def lacks_steps(run: Run) -> bool:
    """Tells whether the run's jobs are known only from their check runs, which give no steps."""
    return not any(job.steps for job in run.jobs or ())


def is_unread(project: Project, job: Job) -> bool:
    """Tells whether the job's log is unread, or was read by an older reader and has not expired."""
    return job.reading is None or (job.reading.parser != project.parser and not job.reading.log_gone)


def unread_jobs(project: Project, run: Run) -> list[Job]:
    """Returns the unread red jobs, and green reruns of a failed test, which may have skipped it. Oldest first."""
    jobs = run.executions
    return [job for job in jobs if (job.red or (job.passed and _failed_earlier(job, jobs))) and is_unread(project, job)]


def read_runs(project: Project, runs: Callable[[], Sequence[Run]]) -> None:
    """Reads the unread jobs of the runs that a function loads. Logs that were not whole are read again."""
    tried: set[int] = set()
    while True:
        wanted = [
            (run, job)
            for run in runs()
            for job in (*unread_jobs(project, run), *filter(breaks_off, run.executions))
            if job.id not in tried
        ]
        if not wanted:
            return
        # A rerun is held against the attempts before it, so those are read first.
        first = min(job.attempt for _, job in wanted)
        batch = {job.id: (run, job) for run, job in wanted if job.attempt == first}
        project.each(lambda pair: read_job(project, *pair), list(batch.values()))
        tried.update(batch)


def breaks_off(job: Job) -> bool:
    """Tells whether more of the job's log, or its report, may yet come."""
    return job.reading is not None and job.reading.gap in (BREAKS_OFF, NOT_FETCHED) and not job.reading.log_gone


def read_job(project: Project, run: Run, job: Job, *, for_history: bool = False) -> None:
    """Stores what the job's log, annotations and JUnit reports say. A log that may yet come leaves the job unread.

    For history, a cancelled job's log is read only if the job hit its time limit.
    """
    annotations = annotations_of(project, job) if job.cancelled else []
    if for_history and job.cancelled and annotations is not None:
        reading = logs.with_annotations(Reading(cut_short=True, gap="it was cancelled"), annotations)
        if not any(failure.kind is Kind.TIMEOUT for failure in reading.failures):
            project.store.save_reading(job, replace(reading, parser=project.parser))
            return
    reading, final = _read_log(project, job)
    if reading.log_gone and job.reading:  # what was read before it expired stays
        project.store.save_reading(job, replace(job.reading, log_gone=True))
        return
    if job.red and not job.cancelled and (job.conclusion == "timed_out" or not (_has_cause(reading) and reading.whole)):
        annotations = annotations_of(project, job)
    reading = logs.with_annotations(reading, annotations or ())
    reading = with_reports(project, run, job, reading)
    may_be_whole = reading.whole or any(failure.rule == "runner" for failure in reading.failures)
    if not may_be_whole and (not reading.gap or logs.points_to_a_report(reading)):
        reading = replace(reading, gap=BREAKS_OFF)
    if reading.gap in (BREAKS_OFF, NOT_FETCHED):
        final = _is_overdue(project, job) or not for_history  # a PR's own logs are read again while they break off
    if final or (_has_cause(reading) and not reading.gap):
        skipped = _skipped(reading, _failed_earlier(job, run.executions))
        reading = replace(reading, annotations_refused=annotations is None, parser=project.parser)
        project.store.save_reading(job, reading, skipped)


def _read_log(project: Project, job: Job) -> tuple[Reading, bool]:
    """Reads a job's log. Also returns whether the result is final, so that asking again would give the same."""
    try:
        read = partial(logs.read, rules=project.rules, passed=job.passed, roster=True, of=job)
        return project.api.read_log(job, read), True
    except LogUnavailable as error:
        missing = error.status == HTTPStatus.NOT_FOUND and (_is_overdue(project, job) or job.cancelled)
        gap = "the log has expired" if error.expired else "GitHub has no log of it"
        return Reading(gap=gap, log_gone=error.expired or missing), error.expired or missing
    except DrciError:
        raise
    except Exception as error:  # one log that trips the reader must not hide a PR's other jobs
        log.warning("could not read the log of %s: %s", job.url, type(error).__name__)
        return Reading(gap=f"drci failed to read the log ({type(error).__name__})"), True


def _is_overdue(project: Project, job: Job) -> bool:
    return job.completed_at is None or project.now() - job.completed_at > LOG_DELAY


def _failed_earlier(job: Job, jobs: Sequence[Job]) -> set[str]:
    if job.attempt == 1:
        return set()
    earlier = (other for other in jobs if other.attempt < job.attempt and other.name == job.name)
    return {failure.test for attempt in earlier for failure in attempt.failures if failure.test}


def _skipped(reading: Reading, tests: set[str]) -> frozenset[str]:
    """Returns the tests that the log shows as skipped, or leaves out though it lists the others of their file."""

    def is_left_out(test: str) -> bool:
        _, *groups = names = groups_of(test)
        lists_others = groups and any(other.startswith(groups[0]) for other in reading.tests)
        return bool(lists_others) and reading.tests.isdisjoint(names) and not reading.cut_short

    return frozenset(test for test in tests if test in reading.skipped_tests or is_left_out(test))


def _has_cause(reading: Reading) -> bool:
    return any(failure.kind is not Kind.UNKNOWN for failure in reading.failures)


def annotations_of(project: Project, job: Job) -> list[str] | None:
    """Returns the job's annotations, or None if the token may not read them, as a fine-grained one never may."""
    try:
        return [annotation.message for annotation in project.api.annotations(job)]
    except Forbidden:
        return None
