"""Which of the trunk's failures a PR fixes, and which failing tests it only skips or deletes. Neither blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure
from drci.model.history import Execution, OpenFailure, clears, executions, identity
from drci.model.ran import Ran, did_run
from drci.triage.case import Case
from drci.triage.edits import is_prose
from drci.triage.new_tests import holds
from drci.triage.rosters import awaits_own_log

MOST_LOGS = 12  # the most logs of a PR's green jobs that are read
# A job that runs under this share of the tests that passed beside the failure is taken to select its tests by the
# change.
NEARLY_ALL = 0.9
# Where a test can be switched off from outside its own file.
_SETTINGS = re.compile(
    r"(?i)\.(ya?ml|toml|ini|cfg|json|txt|xml|gradle|kts|sh|cmake|bzl|bazel)$"
    r"|(^|/)(conftest\.py|makefile|build|[^/]*(config|skip|exclude|ignore|disable)[^/]*)$"
)


@dataclass(frozen=True, slots=True)
class Effects:
    fixes: tuple[Failure, ...]
    silences: tuple[Failure, ...]
    silences_own: tuple[Failure, ...]


def effects(case: Case, jobs: Sequence[Job]) -> Effects:
    """Compares the PR's current jobs with the failures of the trunk and of its own earlier pushes."""
    history, logs = case.evidence.history, _Logs(case, jobs)
    case.ask(history.unread_failures, essential=False)
    shown = {key for job in jobs for failure in job.failures for key in (identity(failure), failure.test) if key}
    fixes, silences, silences_own = list[Failure](), list[Failure](), list[Failure]()
    for known in history.open_failures:
        if not shown.isdisjoint((identity(known.failure), known.failure.test)):
            continue
        may_fix = known.is_break and _may_be_a_fix(case, known.failure)
        if not (may_fix or _may_switch_off(case, known.failure)) or not (results := _results(logs, known)):
            continue
        if any(_is_silenced(logs, known.failure, job, red, ran) for job, red, ran in results):
            (silences if known.first else silences_own).append(known.failure)
        elif may_fix and all(_has_passed(logs, known.failure, job, red, ran) for job, red, ran in results):
            fixes.append(known.failure)
    return Effects(tuple(fixes), tuple(silences), tuple(silences_own))


class _Logs:
    """The PR's jobs, and what their logs say about a test. A green log is asked for when it is first needed."""

    def __init__(self, case: Case, jobs: Sequence[Job]) -> None:
        self.case = case
        self.jobs: dict[JobKey, Job] = {job.key: job for job in jobs if job.has_log and not job.skipped}
        self._executions: dict[int, Execution] = {}
        self._used: set[int] = set()

    def ran(self, job: Job, failure: Failure, failed_in: Execution | None = None) -> Ran:
        if job.passed and job.id not in self._used and len(self._used) >= MOST_LOGS:
            return Ran.UNKNOWN
        self._used.update([job.id] * job.passed)
        if job.pending or (job.passed and awaits_own_log(self.case, job)):
            return Ran.UNKNOWN
        if job.id not in self._executions:
            self._executions |= {made.id: made for _, made in executions(self.case.runs[job.run_id])}
        return did_run(self._executions[job.id], failure.test, self.case.evidence.history.listed, failed_in)

    def in_other_shards(self, job: Job, failure: Failure) -> set[Ran]:
        shards = (other for key, other in self.jobs.items() if self.case.matrix.are_shards(job.key, key))
        return {self.ran(shard, failure) for shard in shards}


def _results(logs: _Logs, known: OpenFailure) -> list[tuple[Job, Execution, Ran]]:
    """Returns what became of the failure in those of its jobs that the PR ran on code that had it."""
    pairs = [(logs.jobs[red.job], red) for red in known.latest if red.job in logs.jobs]
    held = [(job, red) for job, red in pairs if known.first is None or _ran_during(logs.case, job, known.first)]
    return [(job, red, logs.ran(job, known.failure, red)) for job, red in held[: MOST_LOGS // 3]]


def _ran_during(case: Case, job: Job, first: Execution) -> bool:
    tested, began = case.tested(job), case.timeline.place(first)
    return tested is not None and began is not None and began <= tested and first.time <= case.started(job)


def _has_passed(logs: _Logs, failure: Failure, job: Job, red: Execution, ran: Ran) -> bool:
    if ran is Ran.ABSENT:
        return Ran.PASSED in logs.in_other_shards(job, failure)
    if ran is not Ran.ASSUMED:
        return ran is Ran.PASSED
    has_the_step = not job.steps or red.failed_steps <= {step.name for step in job.steps}
    return has_the_step and not _step_is_off(failure, job, red) and clears(job, failure)


def _step_is_off(failure: Failure, job: Job, red: Execution) -> bool:
    """Tells whether the step that failed in `red` was skipped, was allowed to fail, or is gone with all tests."""
    if job.reading and failure.step in job.reading.tolerated_steps:
        return True
    if any(step.name in red.failed_steps for step in job.steps_with("skipped")):
        return True
    is_gone = bool(job.steps) and not red.failed_steps <= {step.name for step in job.steps}
    return is_gone and bool(failure.test and job.reading and not job.reading.gap and not job.reading.test_steps)


def _is_silenced(logs: _Logs, failure: Failure, job: Job, red: Execution, ran: Ran) -> bool:
    """Tells whether the PR is why a test was left out. A PR may also lack secrets, or run only the tests it affects."""
    files = logs.case.evidence.changes.files if logs.case.evidence.changes else ()
    if ran not in (Ran.PASSED, Ran.UNKNOWN) and _step_is_off(failure, job, red):
        return job.passed and job.workflow in files
    if not ran.left_out:
        return False
    if ran is Ran.ABSENT and not logs.in_other_shards(job, failure).isdisjoint({Ran.PASSED, Ran.UNKNOWN}):
        return False
    if any(holds(path, failure) for path in files):
        return True
    if job.reading is None or job.reading.secrets_withheld or not _may_switch_off(logs.case, failure):
        return False
    now, then = job.reading.counts, red.counts
    return now.ran >= NEARLY_ALL * then.passed if now and then else ran is Ran.SKIPPED


def _may_switch_off(case: Case, failure: Failure) -> bool:
    files = case.evidence.changes.files if case.evidence.changes else ()
    return any(_SETTINGS.search(path) or holds(path, failure) for path in files)


def _may_be_a_fix(case: Case, failure: Failure) -> bool:
    """Tells whether the PR changes more than prose. If it does not, a pass means that an outside cause has gone."""
    changes = case.evidence.changes
    return changes is None or not failure.test or not all(map(is_prose, changes.files))
