"""The report on a whole PR."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from drci.model.ci import Job, Run
from drci.model.current import current_jobs
from drci.model.evidence import Evidence, Need
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Report, Status, Verdict
from drci.triage.case import Case
from drci.triage.marks import named
from drci.triage.matrix import family
from drci.triage.verdicts import external_verdict, run_verdicts

_OPEN_TO_DOUBT = (Basis.NEVER_SEEN, Basis.CAME_BACK, Basis.TOO_OFTEN, Basis.MISSING_DATA)


@dataclass(frozen=True, slots=True)
class Assessment:
    report: Report
    needs: tuple[Need, ...]  # unread history that bears on it, the most important first

    @property
    def doubts(self) -> frozenset[tuple[str, str]]:
        """The workflow and signature of each failure that a deeper look at history might yet excuse."""
        return frozenset(
            (verdict.job.workflow, finding.failure.signature)
            for verdict in self.report.verdicts
            for finding in verdict.findings
            if finding.basis in _OPEN_TO_DOUBT and finding.failure.signature and finding.failure.kind is not Kind.LINT
        )


def assess(evidence: Evidence) -> Assessment:
    case, ignored = Case(evidence), evidence.policy.ignore
    jobs = [job for job in evidence.external if not named(job, ignored)]
    verdicts = [external_verdict(case, job) for job in jobs if job.red]
    pending, awaiting, not_started = [job.full_name for job in jobs if job.pending], [], []
    for run in (run for run in case.runs.values() if not named(_as_job(run), ignored)):
        current = current_jobs(run)
        shown = [job for job in current if not named(job, ignored)]
        jobs += shown
        verdicts += run_verdicts(case, current, shown)
        pending += [job.full_name for job in shown if job.pending]
        if run.conclusion == "action_required":
            awaiting.append(run)
        elif run.conclusion is None and not any(job.pending for job in current):
            pending.append(run.name)
        elif _as_job(run).red and not any(job.red for job in current):
            not_started.append(run)
    report = Report(
        repo=evidence.repo,
        pull=evidence.pull,
        trunk=evidence.history.branch,
        merge_base=evidence.changes.merge_base if evidence.changes else None,
        status=Status.PENDING,
        verdicts=tuple(sorted(verdicts, key=lambda verdict: (verdict.job.full_name, verdict.job.id))),
        passed=sum(job.passed for job in jobs),
        pending=tuple(pending),
        awaiting_approval=tuple(awaiting),
        not_started=tuple(not_started),
        untested=_untested(jobs, verdicts),
        warnings=evidence.warnings,
        sevs=evidence.issues.sevs,
        depth=case.index.depth,
    )
    needs = sorted(case.needs, key=lambda need: not case.needs[need])
    return Assessment(replace(report, status=_status(report, evidence.policy.block_untested)), tuple(needs))


def _as_job(run: Run) -> Job:
    """A run as a job with no name, which a pattern for all of a workflow's jobs fits."""
    return Job(run.id, "", run.url, run.conclusion, run.workflow, run.name)


def _untested(jobs: Sequence[Job], verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    short = {verdict.job.id for verdict in verdicts if verdict.cut_short}
    tested = {family(job) for job in jobs if job.id not in short and job.conclusion != "skipped"}
    excused = (each for each in verdicts if not each.blocking and each.category is not Category.UNSTABLE)
    return tuple(sorted(each.job.full_name for each in excused if each.cut_short and family(each.job) not in tested))


def _status(report: Report, block_untested: bool) -> Status:
    if (
        any(verdict.blocking for verdict in report.verdicts)
        or report.not_started
        or (block_untested and report.untested)
    ):
        return Status.BLOCKED
    return Status.PENDING if report.pending or report.awaiting_approval or report.no_ci else Status.CLEAR
