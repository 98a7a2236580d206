"""Which jobs to rerun: those whose rerun can change the PR's status, or let GitHub merge it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from drci.model.ci import Job, Run
from drci.model.current import current_jobs, current_runs
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Finding, Report, Verdict
from drci.triage.echoes import without_twins
from drci.triage.untested import helped_by_rerun

WORTH_A_RERUN = 0.05  # the least chance of a flake for which a runner is spent, unless the failure was seen only once
MAY_FLAKE = (Kind.TEST, Kind.CRASH, Kind.TIMEOUT)


@dataclass(frozen=True, slots=True)
class Rerun:
    """GitHub takes one request for a run at a time: for one job, or for all that did not pass."""

    run: Run
    jobs: tuple[Job, ...]  # those worth a rerun, the likeliest to be the PR's first
    all_failed: tuple[Job, ...] | None  # every red job of the run, where most of them are worth it or echo those


def worth_rerunning(report: Report, runs: Sequence[Run], per_job: int, asked_at: datetime | None = None) -> list[Rerun]:
    """`asked_at` is when the PR's author asked for the excused and the doubtful jobs to be rerun."""
    current = [
        run for run in without_twins(current_runs(runs)) if run.event != "dynamic"
    ]  # GitHub reruns none of those
    attempts = Counter(job.key for run in current for job in run.executions)
    standing = {job.id for run in current for job in current_jobs(run)}
    causes = [verdict for verdict in report.verdicts if verdict.echo_of is None]
    allowed = [each for each in causes if each.job.id in standing and attempts[each.job.key] <= per_job]
    wanted = [each for each in allowed if _may_change(each, report, attempts[each.job.key])]
    if report.not_started or any(each.blocking and each not in wanted for each in causes):
        wanted = []  # it stays blocked whatever the others do
    if asked_at:
        wanted += (each for each in allowed if each not in wanted and may_be_asked_for(each, asked_at))
    wanted.sort(key=lambda verdict: -(verdict.own_chance or 0))
    found = []
    for run in (run for run in current if run.conclusion is not None):
        jobs = tuple(verdict.job for verdict in wanted if verdict.job.run_id == run.id)
        ids = {job.id for job in jobs}
        ids |= {verdict.job.id for verdict in report.verdicts if verdict.echo_of in ids}
        red = tuple(job for job in current_jobs(run) if job.red)
        if jobs:
            found.append(Rerun(run, jobs, red if 2 * len(ids) > len(red) else None))
    return found


def may_be_asked_for(verdict: Verdict, asked_at: datetime) -> bool:
    """Never the rerun that was asked for, and no job that someone has cancelled."""
    began_before = verdict.job.started_at is not None and verdict.job.started_at <= asked_at
    return began_before and (verdict.category.excused or verdict.category is Category.UNCLASSIFIED)


def _may_change(verdict: Verdict, report: Report, attempts: int) -> bool:
    if verdict.blocking:
        blocking = [finding for finding in verdict.findings if not finding.category.excused]
        lost = all(finding.failure.kind is Kind.INFRA for finding in blocking)
        return all(_is_open(finding, verdict.job, attempts) for finding in blocking) and (lost or not report.pending)
    stopped = {each.echo_of or each.job.id for each in report.verdicts if each.job.full_name in report.untested}
    if verdict.job.id in stopped:
        return helped_by_rerun(verdict)
    if verdict.category is Category.FLAKY and verdict.job.id in {
        each.echo_of or each.job.id for each in report.refused_by
    }:
        return True
    # A PR that makes a flake fail always looks just like that flake, until the test has passed somewhere.
    flakes = (each for each in verdict.findings if each.basis in (Basis.COMES_AND_GOES, Basis.ONE_OFF))
    return any(not finding.times_passed for finding in flakes) and not report.pending


def _is_open(finding: Finding, job: Job, attempts: int) -> bool:
    """Whether another attempt could excuse it, or be rid of it."""
    if finding.own_chance is None:
        return finding.category is Category.UNCLASSIFIED and job.reading is not None and job.reading.gap is not None
    kind = finding.failure.kind
    seen_once = attempts == 1 and (kind is Kind.INFRA or (kind in MAY_FLAKE and not finding.siblings_failed))
    return seen_once or finding.flake_chance > WORTH_A_RERUN
