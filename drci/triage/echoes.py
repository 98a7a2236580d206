"""Jobs that are red only because another one is: gates, and siblings that fail-fast cancelled."""

import re
from collections.abc import Sequence
from datetime import timedelta

from drci.model.ci import Job
from drci.model.failure import Kind
from drci.triage.head import family

QUICK = timedelta(minutes=3)  # a gate only looks at other jobs' results
FAIL_FAST_DELAY = timedelta(minutes=6)  # a runner has five minutes to stop a cancelled job
_GATE_NAME = re.compile(
    r"\b(?:alls?|ci|checks?|tests?|jobs?|builds?)[ _-]+(?:green|ok|pass(?:ed)?|success(?:ful)?|status|results?|done)\b"
    r"|\b(?:gate|required|conclusion)\b",
    re.IGNORECASE,
)


def awaited(job: Job, run_jobs: Sequence[Job]) -> list[Job]:
    """If the job is a gate, the red jobs that it waited for. GitHub does not tell a job's `needs`."""
    if job.cancelled or job.reading is None or job.reading.gap or job.started_at is None:
        return []
    kinds, start = {failure.kind for failure in job.failures}, job.started_at
    if not kinds <= {Kind.GATE, Kind.UNKNOWN} or (Kind.GATE not in kinds and job.duration > QUICK):
        return []
    earlier = [each for each in run_jobs if each is not job and each.started_at and each.started_at <= start]
    ended = [each for each in earlier if each.completed_at and each.completed_at <= start]
    silent = not any(failure.signature for failure in job.failures)
    overlaps = any(each not in ended and each.started_at != start for each in earlier)
    if Kind.GATE in kinds or _GATE_NAME.search(job.name) or (silent and not overlaps):
        return [each for each in ended if each.red]
    return []


def stopped_by(job: Job, failed: Sequence[Job]) -> list[Job]:
    """The failed jobs of its run that may have stopped a cancelled job."""
    if job.reading and job.reading.cancelled_on_purpose:
        return []
    siblings = [each for each in failed if family(each) == family(job)]
    return siblings or [each for each in failed if _just_before(each, job)]


def _just_before(cause: Job, job: Job) -> bool:
    """Where a matrix names its jobs freely, only the timing shows fail-fast."""
    if cause.completed_at is None or job.completed_at is None:
        return False
    return timedelta() <= job.completed_at - cause.completed_at <= FAIL_FAST_DELAY
