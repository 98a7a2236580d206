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
    """The jobs of one run to rerun. GitHub takes one request at a time: for one job, or for all that did not pass."""

    run: Run
    jobs: tuple[Job, ...]  # those worth a rerun, the likeliest to be the PR's first
    all_failed: tuple[Job, ...] | None  # every red job of the run, where most of them are worth it or echo those


def worth_rerunning(report: Report, runs: Sequence[Run], per_job: int, asked_at: datetime | None = None) -> list[Rerun]:
    """Chooses the reruns. `asked_at` is when the PR's author asked for the excused and the doubtful jobs."""
    # GitHub refuses to rerun the runs that it starts itself.
    current = [run for run in without_twins(current_runs(runs)) if run.event != "dynamic"]
    attempts = Counter(job.key for run in current for job in run.executions)
    standing = {job.id for run in current for job in current_jobs(run)}
    causes = [verdict for verdict in report.verdicts if verdict.echo_of is None]
    allowed = [verdict for verdict in causes if verdict.job.id in standing and attempts[verdict.job.key] <= per_job]
    wanted = [verdict for verdict in allowed if _may_change(verdict, report, attempts[verdict.job.key])]
    if report.not_started or any(verdict.blocking and verdict not in wanted for verdict in causes):
        wanted = []  # it stays blocked whatever the others do
    if asked_at:
        wanted += (verdict for verdict in allowed if verdict not in wanted and may_be_asked_for(verdict, asked_at))
    wanted.sort(key=lambda verdict: -(verdict.own_chance or 0))
    reruns = []
    for run in (run for run in current if run.conclusion is not None):
        jobs = tuple(verdict.job for verdict in wanted if verdict.job.run_id == run.id)
        ids = {job.id for job in jobs}
        ids |= {verdict.job.id for verdict in report.verdicts if verdict.echo_of in ids}
        red = tuple(job for job in current_jobs(run) if job.red)
        if jobs:
            reruns.append(Rerun(run, jobs, red if 2 * len(ids) > len(red) else None))
    return reruns


def may_be_asked_for(verdict: Verdict, asked_at: datetime) -> bool:
    """Tells whether an author's request covers the job. It covers no cancelled one, nor the rerun that it started."""
    began_before = verdict.job.started_at is not None and verdict.job.started_at <= asked_at
    return began_before and (verdict.category.excused or verdict.category is Category.UNCLASSIFIED)


def _may_change(verdict: Verdict, report: Report, attempts: int) -> bool:
    if verdict.blocking:
        blocking = [finding for finding in verdict.findings if not finding.category.excused]
        lost = all(finding.failure.kind is Kind.INFRA for finding in blocking)
        return all(_is_open(finding, verdict.job, attempts) for finding in blocking) and (lost or not report.pending)
    stopped = {other.echo_of or other.job.id for other in report.verdicts if other.job.full_name in report.untested}
    if verdict.job.id in stopped:
        return helped_by_rerun(verdict)
    required = {other.echo_of or other.job.id for other in report.refused_by}
    if verdict.category is Category.FLAKY and verdict.job.id in required:
        return True
    # A PR that makes a flake fail always looks just like that flake, until the test has passed somewhere.
    flakes = (finding for finding in verdict.findings if finding.basis in (Basis.COMES_AND_GOES, Basis.ONE_OFF))
    return any(not finding.times_passed for finding in flakes) and not report.pending


def _is_open(finding: Finding, job: Job, attempts: int) -> bool:
    """Tells whether another attempt could change the finding, by excusing the failure or by passing."""
    if finding.own_chance is None:
        return finding.category is Category.UNCLASSIFIED and job.reading is not None and job.reading.gap is not None
    kind = finding.failure.kind
    seen_once = attempts == 1 and (kind is Kind.INFRA or (kind in MAY_FLAKE and not finding.siblings_failed))
    return seen_once or finding.flake_chance > WORTH_A_RERUN
