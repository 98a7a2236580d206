"""Finds a job's test reports among its run's artifacts, and adds them to the reading of its log."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from drci import logs
from drci.github import Forbidden, NotFound, Rejected, RepoApi, Unreachable
from drci.model.ci import Artifact, Job, Run
from drci.model.errors import DrciError
from drci.model.failure import Reading, Upload
from drci.project import Project

MAX_DOWNLOAD = 50 << 20  # bytes of one artifact
MAX_ARTIFACTS = 5  # that are downloaded for one job
CLOCK_SKEW = timedelta(seconds=30)
RUNS_SAMPLED = 10
NOT_FETCHED = "its test report could not be fetched yet"

_WORD = re.compile(r"[a-z]+|\d+")

log = logging.getLogger(__name__)


def with_reports(project: Project, run: Run, job: Job, reading: Reading) -> Reading:
    """Adds the job's reports. One that is needed but out of reach leaves a gap, NOT_FETCHED if a retry may work."""
    needed = logs.needs_a_report(reading)
    uploads = [each for each in reading.uploads if needed or _is_likely(each)]
    reading = replace(reading, uploads=())
    if not uploads and not logs.points_to_a_report(reading):
        return reading
    try:
        artifacts = project.api.artifacts(run.id)
    except (Forbidden, NotFound):
        artifacts = []
    except Unreachable:
        return logs.with_reports(reading, [Reading(gap=NOT_FETCHED)])
    uploads = uploads or [Upload(each.name, each.id) for each in artifacts if uploader(each, run.executions) == job]
    uploads.sort(key=lambda upload: not _is_likely(upload))
    reports = [report for upload in uploads[:MAX_ARTIFACTS] if (report := _report(project, job, upload, artifacts))]
    if any(map(_is_likely, uploads[MAX_ARTIFACTS:])):
        reports.append(Reading(gap=f"it uploaded over {MAX_ARTIFACTS} test reports"))
    return logs.with_reports(reading, reports)


def uploader(artifact: Artifact, jobs: Sequence[Job]) -> Job | None:
    """Picks the job that was running when the artifact was made or, of several, the one whose name fits best."""

    def fit(job: Job) -> tuple[int, int]:
        words = _words(job.name)
        shared = len(words & _words(artifact.name))
        return shared, shared and -len(words)

    running = sorted((job for job in jobs if _was_running(job, artifact)), key=fit, reverse=True)
    return running[0] if running and all(fit(job) < fit(running[0]) for job in running[1:]) else None


def recent_report(api: RepoApi) -> str | None:
    """Returns the name of an artifact with a test report, from the newest finished run of each of a few workflows."""
    newest = {run.workflow: run for run in reversed(api.recent_runs()) if run.conclusion}
    runs = sorted(newest.values(), key=lambda run: run.created_at, reverse=True)[:RUNS_SAMPLED]
    listed = (each for run in runs for each in api.artifacts(run.id))
    likely = sorted((each for each in listed if logs.sounds_like_a_report(each.name)), key=lambda each: each.size)
    reports = ((each.name, _download(api, each)) for each in likely[:MAX_ARTIFACTS])
    return next((name for name, report in reports if report and report.tests), None)


def _report(project: Project, job: Job, upload: Upload, artifacts: Sequence[Artifact]) -> Reading | None:
    """An artifact of the same name may be another attempt's, so without an id its time must fit the job."""
    named = (each for each in artifacts if each.name == upload.name and _was_running(job, each))
    artifact = next((each for each in artifacts if each.id == upload.id) if upload.id else named, None)
    report = _download(project.api, artifact) if artifact else Reading(gap="its test report is gone")
    is_one = report and (report.tests or report.failures or report.gap == NOT_FETCHED or _is_likely(upload))
    return report if is_one else None


def _download(api: RepoApi, artifact: Artifact) -> Reading | None:
    """Downloads and reads an artifact. Returns None if it holds no report."""
    if artifact.expired:
        return Reading(gap="its test report has expired")
    if artifact.size > MAX_DOWNLOAD:
        return Reading(gap=f"its test report is in an artifact of over {MAX_DOWNLOAD >> 20} MB")
    try:
        content = api.download(artifact, MAX_DOWNLOAD)
    except Unreachable:
        return Reading(gap=NOT_FETCHED)
    except (Forbidden, NotFound, Rejected):
        return Reading(gap="its test report could not be downloaded")
    try:
        return logs.read_report(content, "its test report")
    except DrciError as error:
        return Reading(gap=str(error))
    except Exception as error:  # one report that trips the reader must not hide a PR's other jobs
        log.warning("could not read artifact %d: %s", artifact.id, type(error).__name__)
        return Reading(gap=f"drci failed to read its test report ({type(error).__name__})")


def _is_likely(upload: Upload) -> bool:
    return logs.sounds_like_a_report(upload.name, *upload.paths)


def _was_running(job: Job, artifact: Artifact) -> bool:
    if job.started_at is None or job.conclusion == "skipped" or artifact.created_at < job.started_at:
        return False
    return job.completed_at is None or artifact.created_at <= job.completed_at + CLOCK_SKEW


def _words(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))
