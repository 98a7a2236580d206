"""Jobs that are red only because another one is: gates, siblings that fail-fast cancelled, and cancelled twins."""

from collections.abc import Sequence
from datetime import timedelta

from drci.model.ci import Job, Run
from drci.model.current import current_jobs, did_work, stands_for
from drci.model.failure import Kind
from drci.triage.matrix import family

QUICK = timedelta(minutes=3)  # a gate only looks at other jobs' results
FIRST_OWN_STEP = 2  # the position in a log of the first step after the runner's set-up
FAIL_FAST_DELAY = timedelta(minutes=6)  # a runner has five minutes to stop a cancelled job


def is_gate(job: Job) -> bool:
    """Tells whether a red job's log shows that it only looked at the results of other jobs."""
    kinds = {failure.kind for failure in job.failures}
    return _was_read(job) and Kind.GATE in kinds and kinds <= {Kind.GATE, Kind.UNKNOWN}


def is_silent(job: Job) -> bool:
    """Tells whether a red job ended quickly and gave no cause, as a gate does, but so does `git diff --quiet`."""
    no_cause = all(failure.kind is Kind.UNKNOWN and not failure.signature for failure in job.failures)
    return _was_read(job) and no_cause and job.duration <= QUICK


def awaited(job: Job, run_jobs: Sequence[Job], *, known_gate: bool = False) -> list[Job]:
    """Returns the red jobs that a gate waited for, and nothing for any other job. GitHub does not tell `needs`.

    A silent job is a gate only if history says so (`known_gate`), or if it began last and did nothing but `exit 1`.
    """
    if not is_gate(job) and not (is_silent(job) and (known_gate or _only_exits_last(job, run_jobs))):
        return []
    return [other for other in run_jobs if other.red and other.ended_before(job)]


def _was_read(job: Job) -> bool:
    return not job.cancelled and job.reading is not None and not job.reading.gap


def _only_exits_last(job: Job, run_jobs: Sequence[Job]) -> bool:
    start = job.started_at
    earlier = (other for other in run_jobs if start and other.started_at and other.started_at < start)
    only_exits = [(failure.step, failure.step_number) for failure in job.failures] == [("exit 1", FIRST_OWN_STEP)]
    return only_exits and all(other.ended_before(job) for other in earlier)


def stopped_by(job: Job, failed: Sequence[Job]) -> list[Job]:
    """Returns the failed jobs of its run that may have stopped a cancelled job. Fail-fast acts at once."""
    if job.reading is None or job.reading.cancelled_on_purpose:  # unread, it may as well have hit its time limit
        return []
    delays = {
        other.id: job.completed_at - other.completed_at for other in failed if job.completed_at and other.completed_at
    }
    in_time = [other for other in failed if other.id in delays and delays[other.id] <= FAIL_FAST_DELAY]
    just_before = [other for other in in_time if delays[other.id] >= timedelta()]
    # Only an annotation shows a time limit. Without one to read, the timing must fit exactly.
    candidates = just_before if job.reading.annotations_refused else in_time
    return [other for other in candidates if family(other.key) == family(job.key)] or just_before


def without_twins(runs: Sequence[Run]) -> list[Run]:
    """Leaves out each run that `concurrency` cancelled in favour of one that another event had started."""
    return [run for run in runs if not any(_is_twin(run, other) for other in runs)]


def _is_twin(run: Run, other: Run) -> bool:
    if run.conclusion != "cancelled" or other.workflow != run.workflow or not did_work(other):
        return False
    jobs = current_jobs(run)
    stopped = [job for job in jobs if job.red and not awaited(job, jobs, known_gate=True)]
    if not all(job.cancelled and all(failure.kind is Kind.UNKNOWN for failure in job.failures) for job in stopped):
        return False
    ran = {job.name for job in current_jobs(other) if not job.skipped}
    return other.conclusion is None or all(any(stands_for(job.name, name) for name in ran) for job in stopped)
