"""Turns the findings about a job's failures into a verdict on the job."""

from collections.abc import Sequence
from dataclasses import replace

from drci.model.ci import Job, Run
from drci.model.current import current_jobs
from drci.model.failure import HEADLINE_LIMIT, Failure, Kind
from drci.model.history import Need, identity
from drci.model.report import Basis, Category, Finding, Span, Verdict
from drci.triage.case import Case
from drci.triage.declarations import declared_for_job, with_quarantine_note
from drci.triage.echoes import awaited, stopped_by
from drci.triage.judge import judge, read_again, unclassified
from drci.triage.rosters import record_of
from drci.triage.untested import skipped_its_tests

_PRECEDENCE = {category: rank for rank, category in enumerate(Category)}
_GATE = "It only reports on the jobs that it waits for, among them "


def with_skipped_failures(run: Run) -> list[Job]:
    """Returns the run's current jobs. A failed test that the rerun skipped has not passed, so its failure stands."""
    jobs = []
    for job in current_jobs(run):
        skipped = job.reading.skipped_tests if job.reading else ()
        earlier = (
            [other for other in run.executions if other.name == job.name and other.attempt < job.attempt]
            if skipped
            else []
        )
        for attempt in reversed(earlier):
            known = {failure.test for failure in job.failures}
            if left := tuple(old for old in attempt.failures if old.test in skipped and old.test not in known):
                shown = attempt if job.passed else job
                assert shown.reading is not None
                job = replace(shown, reading=replace(shown.reading, failures=(*job.failures, *left)))
        jobs.append(job)
    return jobs


def run_verdicts(case: Case, jobs: Sequence[Job], shown: Sequence[Job]) -> list[Verdict]:
    """Judges the red jobs among `shown`, which are those of one run's current `jobs` that are not ignored."""
    red = [job for job in shown if job.red]
    gates = {job.id: waited for job in red if (waited := awaited(job, jobs, known_gate=record_of(case, job.key).gate))}
    cancelled = [job for job in red if job.cancelled and not _causes(job)]
    verdicts = {job.id: _on_its_own(case, job) for job in red if job.id not in gates and job not in cancelled}
    failed = [verdict.job for verdict in verdicts.values()]
    for job in cancelled:
        verdicts[job.id] = _cancelled(case, job, [verdicts[other.id] for other in stopped_by(job, failed)])
    for job in sorted((job for job in red if job.id in gates), key=case.started):
        causes = [verdicts[other.id] for other in gates[job.id] if other.id in verdicts]
        verdicts[job.id] = echo(case, job, causes, _GATE) if causes else _on_its_own(case, job)
    return [verdicts[job.id] for job in red]


def _causes(job: Job) -> list[Failure]:
    """Returns the job's failures, less the error with which the log of every cancelled job ends."""
    return [failure for failure in job.failures if not (job.cancelled and failure.kind is Kind.UNKNOWN)]


def _on_its_own(case: Case, job: Job) -> Verdict:
    reading = job.reading
    gap = reading.gap if reading else "its log could not be fetched"
    causes = _causes(job)
    failures = causes or [placeholder("No cause could be read")]
    if declared_for_job(case, job, failures[0]):
        findings = [finding for failure in failures if (finding := declared_for_job(case, job, failure))]
    else:
        findings = [with_quarantine_note(case, finding) for finding in judge(case, job, causes if gap else failures)]
        rerun = case.how_to_rerun(job)
        if gap and all(finding.category.excused for finding in findings):
            findings.append(unclassified(failures[0], ("Not every failure is known: ", Span(gap), "."), rerun))
        elif all(finding.category.excused for finding in findings):
            findings += _stray_error(case, job, findings)
    findings.sort(key=lambda finding: _rank(case, finding))
    is_excused = findings[0].category.excused
    cut_short = (reading is not None and reading.cut_short) or (is_excused and skipped_its_tests(case, job))
    return Verdict(job, tuple(findings), cut_short, blocking=not is_excused)


def _stray_error(case: Case, job: Job, excused: Sequence[Finding]) -> list[Finding]:
    """Returns an unclassified finding if an excused job has an error line that no excusing or green run has."""
    lines, timeline = job.reading.stray_errors if job.reading else (), case.timeline
    last_pass, bases = timeline.last_pass(job.key), {finding.basis for finding in excused}
    if (
        not lines
        or Basis.DECLARED in bases
        or (Basis.INFRASTRUCTURE in bases and (last_pass is None or last_pass.log_gone))
    ):
        return []
    keys = {identity(finding.failure) for finding in excused}
    seen = [run for key in keys for run in (*timeline.sightings.get(key, ()), *timeline.passed_later.get(key, ()))]
    seen = [run for run in seen if not case.is_own_work(run.sha)]
    known = {mark for run in seen for mark in run.stray_errors}
    known.update(*(one.stray_errors for finding in excused for one in case.others.sightings(job, finding.failure)))
    known.update(case.evidence.controls.usual_errors, *(green.marks for green in timeline.history.green_logs.values()))
    if (line := next((stray for stray in lines if stray.mark not in known), None)) is None:
        return []
    if seen:
        read_again(case, max(seen, key=lambda run: (run.job == job.key, run.time)))
    if last_pass and timeline.can_read(last_pass):
        case.ask([Need(last_pass.sha, *job.key, green=True)], essential=True)
    reason = ("Its other failures are excused, but no run that excuses them has this line, nor does a green run.",)
    return [unclassified(placeholder(line.text), reason, ("Read the log around this line.",))]


def _rank(case: Case, finding: Finding) -> tuple[int, int, float]:
    """Orders by category, then by chance. Of breaks, the one fixed last comes first: a rebase must get past all."""
    fixed_at = case.chain.places.get(finding.fixed_in or "", len(case.chain.commits))
    return _PRECEDENCE[finding.category], -fixed_at, -round(1 if finding.own_chance is None else finding.own_chance, 2)


def _worst(case: Case, verdicts: Sequence[Verdict]) -> Verdict:
    return min(verdicts, key=lambda one: (not one.blocking, one.echo_of is not None, _rank(case, one.decisive)))


def _cancelled(case: Case, job: Job, causes: Sequence[Verdict]) -> Verdict:
    failure = placeholder("Cancelled before it finished")
    declared = declared_for_job(case, job, failure)
    if declared and declared.category.excused:
        return Verdict(job, (declared,), cut_short=True)
    if not causes:
        reason = ("It was cancelled, and no other job's failure explains that.",)
        finding = Finding(failure, Category.CANCELLED, Basis.CANCELLED, reason, (case.how_to_rerun(job),))
        return Verdict(job, (finding,), cut_short=True, blocking=True)
    cause = _worst(case, causes)
    finding = Finding(failure, Category.CANCELLED, Basis.ECHO, ("Cancelled when ", _link(cause.job), " failed."))
    return Verdict(job, (finding,), cut_short=True, echo_of=cause.job.id, blocking=cause.blocking or bool(declared))


def echo(case: Case, job: Job, causes: Sequence[Verdict], words: str) -> Verdict:
    """Gives a job or a check the category of the worst of the jobs that it reports on."""
    cause = _worst(case, causes)
    reason = (words, _link(cause.job), ".")
    declared = declared_for_job(case, job, cause.decisive.failure)
    finding = declared or replace(cause.decisive, basis=Basis.ECHO, reason=reason)
    if declared:
        return Verdict(job, (declared,), blocking=not declared.category.excused)
    return Verdict(job, (finding,), echo_of=cause.echo_of or cause.job.id, blocking=cause.blocking)


def _link(job: Job) -> Span:
    return Span(job.name, job.url)


def placeholder(text: str) -> Failure:
    return Failure(Kind.UNKNOWN, " ".join(text.split())[:HEADLINE_LIMIT], None)
