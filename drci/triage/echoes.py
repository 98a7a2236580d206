"""Jobs that are red only because another one is: gates, siblings that fail-fast cancelled, and cancelled twins."""

from collections.abc import Sequence
from datetime import timedelta

from drci.model.ci import Job, Run
from drci.model.current import current_jobs, did_work
from drci.model.failure import Kind
from drci.triage.matrix import family

QUICK = timedelta(minutes=3)  # a gate only looks at other jobs' results
FAIL_FAST_DELAY = timedelta(minutes=6)  # a runner has five minutes to stop a cancelled job


def awaited(job: Job, run_jobs: Sequence[Job]) -> list[Job]:
    """If the job is a gate, the red jobs that it waited for. GitHub does not tell a job's `needs`."""
    if job.cancelled or job.reading is None or job.reading.gap or job.started_at is None:
        return []
    kinds, start = {failure.kind for failure in job.failures}, job.started_at
    earlier = [each for each in run_jobs if each is not job and each.started_at and each.started_at <= start]
    ended = [each for each in earlier if each.completed_at and each.completed_at <= start]
    says_so = Kind.GATE in kinds and kinds <= {Kind.GATE, Kind.UNKNOWN}
    silent = kinds <= {Kind.UNKNOWN} and not any(failure.signature for failure in job.failures)
    last = all(each in ended or each.started_at == start for each in earlier)
    return [each for each in ended if each.red] if says_so or (silent and last and job.duration <= QUICK) else []


def stopped_by(job: Job, failed: Sequence[Job]) -> list[Job]:
    """The failed jobs of its run that may have stopped a cancelled job. Fail-fast acts at once."""
    if job.reading is None or job.reading.cancelled_on_purpose:  # unread, it may as well have hit its time limit
        return []
    delays = {
        each.id: job.completed_at - each.completed_at for each in failed if job.completed_at and each.completed_at
    }
    in_time = [each for each in failed if each.id in delays and delays[each.id] <= FAIL_FAST_DELAY]
    just_before = [each for each in in_time if delays[each.id] >= timedelta()]
    # Only an annotation shows a time limit. Without one to read, the timing must fit exactly.
    candidates = just_before if job.reading.annotations_refused else in_time
    return [each for each in candidates if family(each.key) == family(job.key)] or just_before


def without_twins(runs: Sequence[Run]) -> list[Run]:
    """Two events can start one workflow, and its `concurrency` then cancels one of the runs."""
    return [run for run in runs if not any(_is_twin(run, other) for other in runs)]


def _is_twin(run: Run, other: Run) -> bool:
    if run.conclusion != "cancelled" or other.workflow != run.workflow or not did_work(other):
        return False
    jobs = current_jobs(run)
    stopped = [job for job in jobs if job.red and not awaited(job, jobs)]
    if not all(job.cancelled and all(each.kind is Kind.UNKNOWN for each in job.failures) for job in stopped):
        return False
    ran = {job.name for job in current_jobs(other) if job.conclusion != "skipped"}

    def ran_there(name: str) -> bool:
        """A job that was cancelled before it began has no matrix values in its name."""
        start, expression, _ = name.partition("${{")
        return name in ran or any(each.startswith(start if expression else (f"{name} (", f"{name} / ")) for each in ran)

    return other.conclusion is None or all(ran_there(job.name) for job in stopped)
