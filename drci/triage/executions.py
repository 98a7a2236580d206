"""One execution of a job, and what it can tell about a failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from drci.model.ci import Job, Run
from drci.model.failure import Failure, Kind


@dataclass(frozen=True, eq=False, slots=True)
class Execution:
    job: Job
    sha: str
    time: datetime
    signatures: frozenset[str]
    complete: bool  # it ran to its end, and every failure that it had is known
    position: int | None = None  # on trunk: its commit's place in the chain

    def shows(self, failure: Failure) -> bool:
        return failure.signature in self.signatures

    def clears(self, failure: Failure) -> bool:
        """It got as far as the failure would have struck, and did not have it."""
        if self.shows(failure):
            return False
        return self.complete or (failure.kind is Kind.BUILD and any(other.test for other in self.job.failures))

    def hides(self, failure: Failure) -> bool:
        """The same test failed with another error, behind which this one may still be."""
        return failure.test is not None and any(other.test == failure.test for other in self.job.failures)

    def tells(self, failure: Failure) -> bool:
        return self.shows(failure) or self.clears(failure)


def executions(run: Run, position: int | None = None) -> Iterator[Execution]:
    """Those that have finished, oldest attempt first."""
    for job in run.executions:
        if job.passed or job.red:
            signatures = frozenset(failure.signature for failure in job.failures if failure.signature)
            yield Execution(
                job, run.head_sha, job.started_at or run.created_at, signatures, _is_complete(job), position
            )


def assumed_pass(run: Run, name: str, position: int | None) -> Execution:
    """A job of a green run whose jobs have not been listed."""
    job = Job(0, name, run.url, "success", run.workflow)
    return Execution(job, run.head_sha, run.created_at, frozenset(), True, position)


def _is_complete(job: Job) -> bool:
    if job.passed:
        return True
    if job.cancelled or not job.failures or job.reading is None or job.reading.cut_short or job.reading.gap:
        return False
    return all(failure.kind not in (Kind.UNKNOWN, Kind.GATE, Kind.INFRA) for failure in job.failures)


def passed_on_rerun(run: Run) -> Iterator[tuple[Failure, Execution]]:
    """The failures that a later attempt of the same job, on the same code, did not have."""
    if run.attempt == 1:
        return
    done = list(executions(run))
    for early in (execution for execution in done if execution.signatures):
        later = [other for other in done if other.job.name == early.job.name and other.job.attempt > early.job.attempt]
        for failure in early.job.failures:
            if failure.signature and any(other.clears(failure) for other in later):
                yield failure, early
