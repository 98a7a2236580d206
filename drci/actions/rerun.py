"""Reruns the jobs that are in doubt, within caps that outlive the process."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta

from drci.github import Forbidden, GitHubError, NotFound, RateLimited, Rejected, Uncertain
from drci.model.ci import NO_PULL, Job, JobKey, Pull, Run
from drci.model.current import current_jobs
from drci.model.queue import QUEUE_EVENT
from drci.model.report import Basis, Report
from drci.model.trunk import Origin, Trunk
from drci.project import Project
from drci.store import records, reruns
from drci.sync.jobs import list_runs
from drci.triage.reruns import Rerun, worth_rerunning

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
RERUNNABLE = timedelta(days=30)  # GitHub's limit
LAG = timedelta(minutes=10)  # a job that still stands this long after its rerun was asked for: the request was lost
STALE_AFTER = timedelta(hours=3)  # a trunk job that began this long before a PR's may have missed an outside change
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
        jobs = {execution.job for execution in found.jobs}
        if wanted := _on_trunk(project, shas, lambda job: job.cancelled, jobs):
            _start_on_trunk(project, wanted[len(wanted) // 2])


def renew_controls(project: Project, report: Report) -> None:
    """Reruns the trunk's job at the tested commit, where a verdict is in doubt for want of a fresh result there.

    The new result serves every PR that was tested on that commit.
    """
    for verdict in report.verdicts if project.settings.rerun.enabled else ():
        tested = {finding.tested for finding in verdict.findings if finding.basis is Basis.NO_CONTROL}
        stale_before = (verdict.job.started_at or project.now()) - STALE_AFTER

        def is_stale(job: Job, stale_before: datetime = stale_before) -> bool:
            return job.cancelled or (not job.skipped and job.started_at is not None and job.started_at < stale_before)

        for rerun in _on_trunk(project, list(filter(None, tested)), is_stale, {verdict.job.key}):
            _start_on_trunk(project, rerun)


def _on_trunk(
    project: Project, shas: Sequence[str], is_wanted: Callable[[Job], bool], keys: Collection[JobKey]
) -> list[Rerun]:
    """Returns one safe rerun of those jobs for each trunk commit that has one.

    GitHub also reruns the jobs that wait for it, and none of those must publish an old commit. And while the workflow
    is running on the trunk, a rerun could cancel that run.
    """
    store, options = project.store, project.settings.rerun
    going = store.good_runs(store.commits_with_unfinished_runs()).values() if shas else ()
    busy = {run.workflow for runs in going for run in runs if run.conclusion is None}
    stored, safe = store.good_runs(shas), dict[str, Rerun]()
    for sha in shas:
        newest = {run.workflow: run for run in sorted(stored.get(sha, ()), key=lambda run: run.created_at)}
        for run in (run for run in newest.values() if run.workflow not in busy and run.event != QUEUE_EVENT):
            jobs = current_jobs(run)
            may_publish = any(_PUBLISHES.search(job.name) for job in jobs if job.key not in keys)
            is_allowed = run.attempt <= options.per_job and project.now() - run.created_at < RERUNNABLE
            if is_allowed and not may_publish and (wanted := [j for j in jobs if j.key in keys and is_wanted(j)]):
                safe.setdefault(sha, Rerun(run, (wanted[0],), None))
    return list(safe.values())


def _start_on_trunk(project: Project, rerun: Rerun) -> None:
    if start_reruns(project, NO_PULL, [rerun]):
        list_runs(project, rerun.run.head_sha)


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
