"""Reruns the jobs that are in doubt, within caps that outlive the process."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from drci.github import Forbidden, GitHubError, NotFound, RateLimited, Rejected, Uncertain
from drci.model.ci import Job, Run
from drci.model.report import Report
from drci.project import Project
from drci.store import reruns
from drci.triage.reruns import Rerun, worth_rerunning

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
RERUNNABLE = timedelta(days=30)  # GitHub's limit
LAG = timedelta(minutes=10)  # a job that still stands this long after its rerun was asked for: the request was lost

log = logging.getLogger(__name__)


def wanted_reruns(project: Project, report: Report, runs: Sequence[Run]) -> list[Rerun]:
    options = project.settings.rerun
    if not options.enabled:
        return []
    asked = reruns.asked(project.store, report.pull.number, project.now() - LAG)
    return [
        each
        for each in worth_rerunning(report, runs, options.per_job)
        if project.now() - each.run.created_at < RERUNNABLE and asked.isdisjoint(job.id for job in each.jobs)
    ]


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
