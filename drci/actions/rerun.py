"""Reruns the jobs that are in doubt, within caps that outlive the process."""

import logging
import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from drci.github import Forbidden, GitHubError, NotFound, RateLimited, Rejected, Uncertain
from drci.model.ci import NO_PULL, Job, JobKey, Pull, Run
from drci.model.current import current_jobs
from drci.model.report import Report
from drci.model.trunk import Origin, Trunk
from drci.project import Project
from drci.store import records, reruns
from drci.sync.jobs import list_runs
from drci.triage.reruns import Rerun, worth_rerunning

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
RERUNNABLE = timedelta(days=30)  # GitHub's limit
LAG = timedelta(minutes=10)  # a job that still stands this long after its rerun was asked for: the request was lost
_PUBLISHES = re.compile(r"(?i)deploy|publish|release|upload|promote|rollout|push")

log = logging.getLogger(__name__)


def wanted_reruns(project: Project, report: Report, runs: Sequence[Run]) -> list[Rerun]:
    options = project.settings.rerun
    if not options.enabled:
        return []
    asked = reruns.asked(project.store, report.pull.number, project.now() - LAG)
    sha, asked_at = records.RERUN_REQUEST.get(project.store, report.pull.number) or ("", None)
    return [
        each
        for each in worth_rerunning(report, runs, options.per_job, asked_at if sha == report.pull.head_sha else None)
        if project.now() - each.run.created_at < RERUNNABLE and asked.isdisjoint(job.id for job in each.jobs)
    ]


def request(project: Project, pull: Pull, time: datetime) -> None:
    """For the PR's author. The next refresh starts the reruns."""
    project.store.save_pulls([pull])
    records.RERUN_REQUEST.save(project.store, (pull.head_sha, time), pull.number)


def narrow_suspects(project: Project, trunk: Trunk) -> None:
    """For each lasting break, reruns the cancelled job of the middle one of its suspects."""
    for found in (each for each in trunk.lasting if each.origin is Origin.SEVERAL_COMMITS):
        shas = [suspect.commit.sha for suspect in found.suspects[:-1]]
        going = project.store.good_runs(project.store.commits_with_unfinished_runs()).values()
        busy = {run.workflow for runs in going for run in runs if run.conclusion is None}
        stored, jobs = project.store.good_runs(shas), {each.job for each in found.jobs if each.job[0] not in busy}
        options = [
            next(filter(None, (_cancelled(project, run, jobs) for run in stored.get(sha, ()))), None) for sha in shas
        ]
        if wanted := list(filter(None, options)):
            middle = wanted[len(wanted) // 2]
            if start_reruns(project, NO_PULL, [middle]):
                list_runs(project, middle.run.head_sha)


def _cancelled(project: Project, run: Run, keys: Collection[JobKey]) -> Rerun | None:
    """GitHub also reruns the jobs that wait for it, and one of those must not publish an old commit."""
    jobs = current_jobs(run)
    if run.attempt > project.settings.rerun.per_job or project.now() - run.created_at > RERUNNABLE:
        return None
    if any(_PUBLISHES.search(job.name) for job in jobs if job.key not in keys):
        return None
    return next((Rerun(run, (job,), None) for job in jobs if job.key in keys and job.cancelled), None)


def start_reruns(project: Project, number: int, wanted: Sequence[Rerun]) -> bool:
    """Whether it started any. Each is recorded before it is asked for, so none is ever started twice.

    One that GitHub refuses stops no other. If it refuses them all, that is an error.
    """
    started, refusals = False, list[GitHubError]()
    for rerun in wanted:
        jobs = _reserve(project, number, rerun)
        try:
            if len(jobs) > 1:
                project.api.rerun_failed(rerun.run.id)
            elif jobs:
                project.api.rerun_job(jobs[0].id)
        except Uncertain:
            pass
        except (Forbidden, NotFound, RateLimited, Rejected) as error:
            reruns.forget(project.store, [job.id for job in jobs])
            if isinstance(error, RateLimited):
                raise
            refusals.append(error)
            continue
        started = started or bool(jobs)
    if refusals and not started:
        raise refusals[0]
    for refusal in refusals:
        log.warning("a rerun for #%d was refused: %s", number, refusal)
    return started


def _reserve(project: Project, number: int, rerun: Rerun) -> Sequence[Job]:
    store, options, now = project.store, project.settings.rerun, project.now()
    with store.database.lock(f"reruns {project.repo.id}"):
        if not reruns.asked(store, number, now - LAG).isdisjoint(job.id for job in rerun.jobs):
            return ()  # by a rival, since a database's restart frees the PR's lock
        room = min(
            options.per_hour - reruns.count(store, now - HOUR),
            options.per_pull - reruns.count(store, now - DAY, number),
        )
        jobs = rerun.all_failed if rerun.all_failed and len(rerun.all_failed) <= room else rerun.jobs[: int(room > 0)]
        reruns.record(store, number, [job.id for job in jobs], now)
    return jobs
