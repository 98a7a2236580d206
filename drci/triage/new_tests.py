"""Tests that a PR adds and that flake. Such a flake is the PR's own, however well a rerun goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from drci.model.ci import Job
from drci.model.failure import Failure, groups_of
from drci.model.history import Execution, Need, clears
from drci.model.ran import Ran, did_run
from drci.model.report import Basis, Category, Finding, Verdict
from drci.triage.case import Case
from drci.triage.declarations import declared_for_job
from drci.triage.edits import same_file
from drci.triage.rosters import record_of

LATER_COMMITS = 5  # how many commits after the tested one are searched for the trunk's log of a job
BY_CHANCE = (Basis.COMES_AND_GOES, Basis.ONE_OFF)


def with_new_flakes(case: Case, jobs: Sequence[Job], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Returns the verdicts with a blocking finding for each new flake, also in jobs that have passed since."""
    by_id = {verdict.job.id: verdict for verdict in verdicts}
    for job in (job for job in jobs if job.has_log and (job.passed or job.red)):
        verdict = by_id.get(job.id)
        flaked = {failure.test: (attempt, failure) for attempt, failure in _flakes(case, job, verdict)}
        new = [pair for pair in flaked.values() if is_added(case, *pair) and not _may_fail(case, *pair)]
        if new and verdict:
            tests = {failure.test for _, failure in new}
            others = [finding for finding in verdict.findings if finding.failure.test not in tests]
            findings = (*(_finding(case, failure) for _, failure in new), *others)
            by_id[job.id] = replace(verdict, findings=findings, echo_of=None, blocking=True)
        elif new:
            shown = new[0][0]  # the attempt whose log has the failure
            by_id[shown.id] = Verdict(shown, tuple(_finding(case, failure) for _, failure in new), blocking=True)
    return list(by_id.values())


def new_flakes(verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    findings = (finding for verdict in verdicts for finding in verdict.findings if finding.basis is Basis.NEW_FLAKE)
    return tuple(sorted({finding.failure.test for finding in findings if finding.failure.test}))


def _flakes(case: Case, job: Job, verdict: Verdict | None) -> Iterator[tuple[Job, Failure]]:
    """Yields the job's tests that passed on a rerun or a retry, or that were judged flaky, with where they failed."""
    for attempt in case.attempts[job.key]:
        gone = [failure for failure in attempt.failures if attempt.attempt < job.attempt and clears(job, failure)]
        retried = attempt.reading.retried if attempt.reading else ()
        yield from ((attempt, failure) for failure in (*gone, *retried) if failure.test)
    findings = verdict.findings if verdict else ()
    yield from ((job, finding.failure) for finding in findings if finding.failure.test and finding.basis in BY_CHANCE)


def _may_fail(case: Case, job: Job, failure: Failure) -> bool:
    """Tells whether the job is declared unstable, or is allowed to fail."""
    declared = declared_for_job(case, job, failure)
    if job.passed and declared and declared.basis is Basis.ALLOWED:
        return False  # its run passed because it did
    return record_of(case, job.key).tolerated or bool(declared and declared.category.excused)


def is_added(case: Case, job: Job, failure: Failure) -> bool:
    """Tells whether the PR edits the test's file, and the trunk that was tested does not have the test."""
    changes, history, test = case.evidence.changes, case.evidence.history, failure.test or ""
    if changes is None or not any(holds(path, failure) for path in changes.files):
        return False
    seen = (f for good in history.executions if good.branch for f in (*good.failures, *good.passed_later))
    if any(other.test == test for other in seen) or any(test in roster for roster in history.rosters.values()):
        return False
    if all(path in changes.added for path in changes.files if holds(path, failure)):
        return True
    shards = [key for key in case.attempts if key == job.key or case.matrix.are_shards(job.key, key)]
    on_trunk = [_on_the_trunk(case, job, key[1]) for key in shards]
    return all(trunk and trunk.log_read and did_run(trunk, test, history.listed) is Ran.ABSENT for trunk in on_trunk)


def holds(path: str, failure: Failure) -> bool:
    """Tells whether a file is the test's. Where the log gives no file, a class or module in the test's id names it."""
    if failure.file:
        return same_file(failure.file, path)
    stem = path.rpartition("/")[2].partition(".")[0]
    return bool(stem) and any(group.endswith(stem) for group in groups_of(failure.test or "")[1:])


def _on_the_trunk(case: Case, job: Job, name: str) -> Execution | None:
    """Returns the named job's execution at the tested commit or the first after it. Asks for what is unread of it."""
    history, tested, key = case.evidence.history, case.tested(job), (job.workflow, name)
    if tested is None:
        return None
    complete = {run.sha: run for run in history.executions if run.job == key and run.on_trunk and run.complete}
    unlisted = {run.sha for run in history.green_runs if run.job[0] == job.workflow and run.on_trunk}
    for commit in case.chain.commits[tested : tested + LATER_COMMITS + 1]:
        execution = complete.get(commit.sha)
        if execution and (execution.log_read or not case.timeline.can_read(execution)):
            return execution
        if execution or commit.sha in unlisted or Need(commit.sha) in history.unread:
            case.ask([Need(commit.sha, *key, green=True), Need(commit.sha, *key)], essential=True)
            return None
    return None


def _finding(case: Case, failure: Failure) -> Finding:
    reason = f"This {case.pull.noun} adds this test, and it is flaky: it does not fail every time."
    advice = "Make the test reliable, or it will fail other people's changes at random. A rerun will not help."
    return Finding(failure, Category.NEW, Basis.NEW_FLAKE, (reason,), ((advice,),), touches_file=True, own_chance=1.0)
