"""Whether a failure is the same as those that history holds under its identity."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.history import Execution, identity

_NUMBER = re.compile(r"(?<![\w.:/#@-])-?\d{1,15}(?:\.\d{1,20})?(?:e[-+]?\d{1,2})?(?![\d:/-]|\.\d|[a-z]*\d)")
_COMPARES = re.compile(r"(?i) [<>]=? |±|\b(less|greater|than|least|most|close|exceed\w*|limit|threshold|coverage)\b")
_FAR = 10  # a value is far if it is off by this many times the spread of the values in history
_FAR_FROM_FEW = 100  # the same factor on the value itself, where too few runs show its spread
_SLIGHT = 0.1  # a change by this share of a value is never far


class Details(Enum):
    """How the details of a failure compare with those of its sightings, with which it shares a coarse signature."""

    SAME = auto()  # they agree, or the sightings differ among themselves, so that the details are noise
    OTHER = auto()  # this is another failure
    UNSURE = auto()  # they differ, but too little is known of how they vary


def compare_details(job: Job, failure: Failure, seen: Sequence[Execution]) -> Details:
    """Compares a failure with its sightings in `seen`.

    Where the sightings agree on a detail, the PR must agree too, and a measured value must lie near theirs. Only
    sightings that the same version of the log reader made can be compared.
    """
    alike = [execution for execution in seen if job.reading and execution.parser == job.reading.parser]
    sightings = [
        [other for other in (*execution.failures, *execution.passed_later) if identity(other) == identity(failure)]
        for execution in alike
    ]
    if _measures_far_outside(failure, [other for failures in sightings for other in failures]):
        return Details.OTHER
    details = [{other.signature for other in failures} for failures in sightings]
    if not details or any(failure.signature in signatures for signatures in details):
        return Details.SAME
    if set.intersection(*details):
        return Details.OTHER if len(details) > 1 else Details.UNSURE
    # A figure such as coverage moves with each commit, and is substance all the same.
    varies_by_itself = failure.test is not None or len({execution.sha for execution in alike}) < len(alike)
    return Details.SAME if varies_by_itself else Details.UNSURE


def _measures_far_outside(failure: Failure, sightings: Sequence[Failure]) -> bool:
    """Whether a failed comparison has a value far from those that the sightings have in its place.

    How long a wait took says nothing about its cause, so transient errors are not compared.
    """
    if failure.transient or not _COMPARES.search(failure.message):
        return False
    values = _numbers(failure)
    history = [numbers for numbers in map(_numbers, sightings) if len(numbers) == len(values)]
    enough = 3 if failure.test else 1  # a check such as coverage gives one figure for one commit
    return bool(history) and any(
        _is_far(value, [numbers[place] for numbers in history], len(history) >= enough)
        for place, value in enumerate(values)
    )


def _numbers(failure: Failure) -> list[float]:
    return [float(number) for number in _NUMBER.findall(failure.message)]


def _is_far(value: float, known: Sequence[float], spread_is_known: bool) -> bool:
    low, high = min(known), max(known)
    distance, size = max(low - value, value - high), max(abs(low), abs(high))
    if spread_is_known:
        return distance > max(_FAR * (high - low), _SLIGHT * size)
    return distance > _FAR_FROM_FEW * size > 0
