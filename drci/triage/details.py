"""Whether a failure is the same as those that history holds under its identity."""

from collections.abc import Sequence
from enum import Enum, auto

from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.history import Execution, identity


class Details(Enum):
    """How the details of a failure compare with those of its sightings, with which it shares a coarse signature."""

    SAME = auto()  # or the sightings differ among themselves, so that the details are noise
    OTHER = auto()
    UNSURE = auto()


def compare_details(job: Job, failure: Failure, seen: Sequence[Execution]) -> Details:
    """Where repeats agree on a detail, the PR must agree too. Only one version of the log reader can be compared."""
    alike = [each for each in seen if job.reading and each.parser == job.reading.parser]
    details = [
        {other.signature for other in (*each.failures, *each.passed_later) if identity(other) == identity(failure)}
        for each in alike
    ]
    if not details or any(failure.signature in each for each in details):
        return Details.SAME
    if set.intersection(*details):
        return Details.OTHER if len(details) > 1 else Details.UNSURE
    # A figure such as coverage moves with each commit, and is substance all the same.
    varies_by_itself = failure.test is not None or len({each.sha for each in alike}) < len(alike)
    return Details.SAME if varies_by_itself else Details.UNSURE
