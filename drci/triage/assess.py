"""The report on a whole PR."""

from dataclasses import dataclass, replace

from drci.model.ci import Job, Run
from drci.model.evidence import Evidence
from drci.model.failure import Kind
from drci.model.history import Need, identity
from drci.model.report import Basis, Report, Status
from drci.triage.case import Case
from drci.triage.marks import named
from drci.triage.untested import steps, untested
from drci.triage.verdicts import external_verdict, run_verdicts, with_skipped_failures

_OPEN_TO_DOUBT = (Basis.NEVER_SEEN, Basis.CAME_BACK, Basis.TOO_OFTEN, Basis.UNCONFIRMED, Basis.MISSING_DATA)


@dataclass(frozen=True, slots=True)
class Assessment:
    report: Report
    needs: tuple[Need, ...]  # unread history that bears on it, the most important first

    @property
    def doubts(self) -> frozenset[tuple[str, str]]:
        """The workflow and identity of each failure that a deeper look at history might yet excuse."""
        return frozenset(
            (verdict.job.workflow, key)
            for verdict in self.report.verdicts
            for finding in verdict.findings
            if finding.basis in _OPEN_TO_DOUBT and finding.failure.kind is not Kind.LINT
            if (key := identity(finding.failure))
        )


def assess(evidence: Evidence) -> Assessment:
    case, ignored = Case(evidence), evidence.policy.ignore
    jobs = [job for job in evidence.external if not named(job, ignored)]
    verdicts = [external_verdict(case, job) for job in jobs if job.red]
    pending, awaiting, not_started = [job.full_name for job in jobs if job.pending], [], []
    for run in (run for run in case.runs.values() if not named(_as_job(run), ignored)):
        current = with_skipped_failures(run)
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
    verdicts.sort(key=lambda verdict: (verdict.job.full_name, verdict.job.id))
    cut_short = untested(case, jobs, verdicts)
    report = Report(
        repo=evidence.repo,
        pull=evidence.pull,
        trunk=evidence.history.branch,
        merge_base=evidence.changes.merge_base if evidence.changes else None,
        status=Status.PENDING,
        verdicts=tuple(verdicts),
        passed=sum(job.passed for job in jobs),
        pending=tuple(pending),
        awaiting_approval=tuple(awaiting),
        not_started=tuple(not_started),
        untested=tuple(verdict.job.full_name for verdict in cut_short),
        to_get_tested=tuple(steps(case, cut_short, verdicts)),
        warnings=evidence.warnings,
        unseen=evidence.unseen,
        sevs=evidence.issues.sevs,
        depth=evidence.history.depth,
    )
    needs = sorted(case.needs, key=lambda need: not case.needs[need])
    return Assessment(replace(report, status=_status(report, evidence)), tuple(needs))


def _as_job(run: Run) -> Job:
    """A run as a job with no name, which a pattern for all of a workflow's jobs fits."""
    return Job(run.id, "", run.url, run.conclusion, run.workflow, run.name)


def _status(report: Report, evidence: Evidence) -> Status:
    if any(verdict.blocking for verdict in report.verdicts) or report.not_started:
        return Status.BLOCKED
    if report.pending or report.awaiting_approval or report.no_ci:
        return Status.PENDING  # an unfinished job may yet run the tests that another did not
    if report.untested:
        return Status.BLOCKED if evidence.policy.block_untested else Status.PENDING
    if evidence.unseen and not evidence.unseen.all_passed:
        # "unstable" means a check that has not passed. "blocked" may as well mean a missing review.
        is_hidden = evidence.unseen.merge_state == "unstable" and _all_seen_passed(evidence)
        return Status.BLOCKED if is_hidden else Status.PENDING
    return Status.CLEAR


def _all_seen_passed(evidence: Evidence) -> bool:
    """Ignored jobs too, since GitHub counts them."""
    jobs = [*evidence.external, *(job for run in evidence.runs for job in (_as_job(run), *with_skipped_failures(run)))]
    return not any(job.red or job.pending for job in jobs)
