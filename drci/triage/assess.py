"""Builds the report on a whole PR from its evidence."""

from dataclasses import dataclass, field, replace

from drci.model.ci import Job, Run
from drci.model.current import SIDE_EVENTS
from drci.model.evidence import Evidence
from drci.model.failure import Kind
from drci.model.history import Need, identity
from drci.model.queue import QueueRuns
from drci.model.report import Basis, Category, Finding, QueueResult, Report, Status, Verdict
from drci.model.triggers import PULL_EVENTS
from drci.triage.case import Case
from drci.triage.declarations import named
from drci.triage.edits import with_changed_lines
from drci.triage.fixes import effects
from drci.triage.new_tests import new_flakes, with_new_flakes
from drci.triage.outside import external_verdict
from drci.triage.unstarted import as_job, cannot_start_on_trunk
from drci.triage.untested import any_test_ran, steps, untested, wait_for_the_trunk
from drci.triage.verdicts import run_verdicts, with_skipped_failures

JOBS_TO_SETTLE = 3  # a failure in this many jobs, and in all that ran it, is assumed not to be a flake
_OPEN_TO_DOUBT = (
    Basis.NEVER_SEEN,
    Basis.CAME_BACK,
    Basis.TOO_OFTEN,
    Basis.UNCONFIRMED,
    Basis.NO_CONTROL,
    Basis.NO_SECRETS,
    Basis.MISSING_DATA,
)


@dataclass(frozen=True, slots=True)
class Assessment:
    report: Report
    needs: tuple[Need, ...]  # unread history that bears on it, the most important first
    doubts: frozenset[tuple[str, str]]  # the workflow and identity of each failure that more history might excuse


@dataclass(slots=True)
class _Results:
    """What CI has shown on one commit."""

    jobs: list[Job]  # the jobs, less ignored ones and those of runs that do not test the commit
    verdicts: list[Verdict] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    awaiting_approval: list[Run] = field(default_factory=list)
    not_started: list[Run] = field(default_factory=list)
    broken_workflows: list[Run] = field(default_factory=list)


def assess(evidence: Evidence) -> Assessment:
    case = Case(evidence)
    report = _report(case)
    if evidence.queue:
        in_queue = Case(replace(evidence, runs=evidence.queue.runs, external=evidence.queue.external, expected=None))
        in_queue.needs = case.needs
        report = _with_queue(report, _report(in_queue), evidence.queue)
    doubts = frozenset(
        (verdict.job.workflow, key)
        for verdict in report.verdicts
        for finding in verdict.findings
        if finding.basis in _OPEN_TO_DOUBT and verdict.job.has_log and (key := identity(finding.failure))
        if not _is_settled(case, verdict.job, finding)
    )
    return Assessment(report, tuple(sorted(case.needs, key=lambda need: not case.needs[need])), doubts)


def _is_settled(case: Case, job: Job, finding: Finding) -> bool:
    """Tells whether a search of older history and of other PRs is not worth its requests.

    A search may show a flake, which neither a compiler's error nor one in every job is. Or it may show a break from
    outside the code, which the trunk would have had in a later run.
    """
    failure = finding.failure
    if failure.kind is Kind.LINT:
        return True
    in_every_job = finding.siblings_failed + 1 >= JOBS_TO_SETTLE and not finding.times_passed
    if finding.category is not Category.NEW or failure.transient or not (in_every_job or failure.kind is Kind.BUILD):
        return False
    results = case.timeline.results(job.key, failure).values()
    later = [result for result in results if result.began > case.started(job)]
    return bool(later) and not any(case.timeline.shows(result, failure) for result in later)


def _report(case: Case) -> Report:
    evidence, results = case.evidence, _results(case)
    verdicts = with_new_flakes(case, results.jobs, results.verdicts)
    verdicts = [replace(verdict, required=case.is_required(verdict.job)) for verdict in verdicts]
    verdicts.sort(key=lambda verdict: (verdict.job.full_name, verdict.job.id))
    cut_short, skipped_jobs = untested(case, results.jobs, verdicts)
    never_ran = results.broken_workflows if results.broken_workflows and not any_test_ran(case, results.jobs) else []
    mended = effects(case, results.jobs)
    report = Report(
        repo=evidence.repo,
        pull=evidence.pull,
        trunk=evidence.history.branch,
        merge_base=evidence.changes.merge_base if evidence.changes else None,
        status=Status.PENDING,
        verdicts=tuple(with_changed_lines(verdicts, evidence.changes)),
        conflicts=evidence.conflicts,
        passed=sum(job.passed for job in results.jobs),
        pending=tuple(results.pending),
        awaiting_approval=tuple(results.awaiting_approval),
        not_started=tuple(results.not_started),
        untested=(*(verdict.job.full_name for verdict in cut_short), *(run.name for run in never_ran)),
        skipped_jobs=tuple(skipped_jobs),
        to_get_tested=tuple(
            dict.fromkeys([*steps(case, cut_short, verdicts), *(wait_for_the_trunk(case) for _ in never_ran)])
        ),
        warnings=evidence.warnings,
        unseen=evidence.unseen,
        sevs=evidence.issues.sevs,
        depth=evidence.history.depth,
        awaited=tuple(_awaited(case)),
        broken_workflows=tuple(results.broken_workflows),
        fixes=mended.fixes,
        silences=mended.silences,
        silences_own=mended.silences_own,
        new_flakes=new_flakes(verdicts),
    )
    report = replace(report, no_ci_applies=evidence.expected == () and report.no_ci)
    return replace(report, status=_status(report, evidence))


def _results(case: Case) -> _Results:
    ignored = case.evidence.policy.ignore
    external = [job for job in case.evidence.external if not named(job, ignored)]
    results = _Results(list(external))
    for run in (run for run in case.runs.values() if not named(as_job(run), ignored)):
        current = with_skipped_failures(run)
        shown = [job for job in current if not named(job, ignored)]
        results.verdicts += run_verdicts(case, current, shown)
        results.jobs += (job for job in shown if run.event not in SIDE_EVENTS or case.is_required(job))
        if run.event in SIDE_EVENTS:
            continue
        if run.conclusion == "action_required":
            results.awaiting_approval.append(run)
        elif run.conclusion is None and not any(job.pending for job in current):
            results.pending.append(run.name)
        elif as_job(run).red and not any(job.red for job in current):
            (results.broken_workflows if cannot_start_on_trunk(case, run) else results.not_started).append(run)
    results.pending[:0] = (job.full_name for job in results.jobs if job.pending)
    results.verdicts += [external_verdict(case, job, results.verdicts) for job in external if job.red]
    return results


def _awaited(case: Case) -> list[str]:
    evidence = case.evidence
    reported = {job.name for job in (*evidence.external, *(job for run in evidence.runs for job in run.jobs or ()))}
    required = [] if evidence.unseen else [name for name in evidence.rules.required if name not in reported]
    required += [
        path for path in evidence.rules.workflows if not any(run.workflow.endswith(path) for run in evidence.runs)
    ]
    started = {run.name for run in evidence.runs if run.event in PULL_EVENTS}
    workflows = {trigger.workflow for trigger in evidence.expected or () if trigger.event == "pull_request"} - started
    return [
        *(name for name in required if not named(Job(0, name, "", None), evidence.policy.ignore)),
        *(name for name in sorted(workflows) if not named(Job(0, "", "", None, "", name), evidence.policy.ignore)),
    ]


def _status(report: Report, evidence: Evidence) -> Status:
    if any(verdict.blocking for verdict in report.verdicts) or report.not_started:
        return Status.BLOCKED
    if report.pending or report.awaiting_approval or report.awaited or (report.no_ci and not report.no_ci_applies):
        return Status.PENDING  # an unfinished job may yet run the tests that another did not
    if report.untested:
        return Status.BLOCKED if evidence.policy.block_untested else Status.PENDING
    if evidence.unseen and not evidence.unseen.all_passed:
        # "unstable" means a check that has not passed. "blocked" may as well mean a missing review.
        is_hidden = evidence.unseen.merge_state == "unstable" and _all_seen_passed(evidence)
        return Status.BLOCKED if is_hidden else Status.PENDING
    return Status.CLEAR


def _all_seen_passed(evidence: Evidence) -> bool:
    """Tells whether every visible result passed. Ignored jobs count here, since GitHub counts them."""
    jobs = [*evidence.external, *(job for run in evidence.runs for job in (as_job(run), *with_skipped_failures(run)))]
    return not any(job.red or job.pending for job in jobs)


def _with_queue(head: Report, queued: Report, queue: QueueRuns) -> Report:
    """Joins the reports on the head and on its commit in the merge queue.

    A queue cancels its runs whenever the PRs ahead change, so a cancelled job alone says nothing of this one.
    """
    stopped = {verdict.job.id for verdict in queued.verdicts if verdict.decisive.basis is Basis.CANCELLED}
    verdicts = [
        replace(verdict, in_queue=True)
        for verdict in queued.verdicts
        if (verdict.echo_of or verdict.job.id) not in stopped
    ]
    was_cancelled = bool(stopped) or any(run.conclusion == "cancelled" for run in queued.not_started)
    has_left = queue.state is not None and not queue.state.queued
    is_under_way = bool(queued.pending or ((queued.awaited or queued.no_ci) and not verdicts))
    running = is_under_way and not has_left
    own = (
        Status.BLOCKED if any(verdict.blocking for verdict in verdicts) else Status.PENDING if running else Status.CLEAR
    )
    if unstarted := tuple(run for run in queued.not_started if run.conclusion != "cancelled"):
        own = Status.BLOCKED
    # The queue's commit lands if its check passes, and nothing there can be rerun.
    of_commit = Status.BLOCKED if own is Status.CLEAR and (queued.untested or was_cancelled or is_under_way) else own
    if own is Status.CLEAR and any(verdict.decisive.basis is Basis.AHEAD_IN_QUEUE for verdict in verdicts):
        of_commit = Status.BLOCKED
    state = (queue.state.queued, queue.state.reason * has_left) if queue.state else (None, "")
    return replace(
        head,
        status=min(head.status, own, key=(Status.BLOCKED, Status.PENDING, Status.CLEAR).index),
        verdicts=(*head.verdicts, *verdicts),
        not_started=(*head.not_started, *unstarted),
        queue=QueueResult(queue.entry.sha, of_commit, head.status, running, *state),
    )
