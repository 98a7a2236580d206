"""How a job went on trunk around a given commit, and what must still be read to know."""

from dataclasses import dataclass

from drci.model.ci import JobKey
from drci.model.evidence import Need
from drci.model.failure import Failure, Kind
from drci.triage.case import Case
from drci.triage.executions import Execution

REACH = 20  # commits on each side that are read in search of the nearest run; a daily job needs several


@dataclass(frozen=True, slots=True)
class Baseline:
    nearest: Execution | None  # the closest that tells about the failure: at the commit, or else before, or else after
    known: bool  # nothing unread lies closer


def baseline(case: Case, lane: JobKey, failure: Failure, place: int) -> Baseline:
    before, known = nearest(case, lane, failure, range(place, -1, -1))
    if before is not None and before.position == place:
        return Baseline(before, known)
    after, known_after = nearest(case, lane, failure, range(place + 1, len(case.index.commits)))
    return Baseline(before or after, known and known_after)


def nearest(case: Case, lane: JobKey, failure: Failure, places: range) -> tuple[Execution | None, bool]:
    """The first of those trunk commits where the job tells about the failure, and whether all before it were read."""
    index, telling = case.index, case.index.telling(lane, failure)
    known = True
    for distance, place in enumerate(places):
        # A green run may have tolerated this job's failure, or left the job out: the closest ones are listed.
        trust_green = place in telling and distance > 0
        if known and distance < REACH and (need := index.lacks(place, lane, trust_green=trust_green)):
            whole_workflow = distance == 0 and failure.kind is not Kind.LINT  # another shard may hold the test there
            case.ask(Need(need.sha, need.workflow) if whole_workflow else need, essential=True)
            known = False
        if place in telling:
            return telling[place], known
    return None, known
