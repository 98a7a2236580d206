"""One failure's recent past on trunk, around the commit that a PR was tested on."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from drci.model.ci import Commit, Lane
from drci.model.failure import Failure
from drci.triage.index import Index

LENGTH = 40
BEFORE_TESTED = 10  # commits that stay in view, however far the trunk has moved on


@dataclass(frozen=True, slots=True)
class Mark:
    commit: Commit
    failed: bool | None  # in this very way; None where no job got far enough to tell
    url: str | None  # of a job that failed so
    tested: bool


def strip(index: Index, failure: Failure, lanes: Iterable[Lane], tested: str | None) -> list[Mark]:
    """Oldest first, from the first result on. It covers those jobs, and any other that has had the failure."""
    start = max(
        0, min(len(index.commits) - LENGTH, index.position.get(tested or "", len(index.commits)) - BEFORE_TESTED)
    )
    commits, sightings = index.commits[start : start + LENGTH], index.sightings.get(failure.signature, ())
    failed = {each.sha: each.job.url for each in sightings}
    unknown = {commit.sha for commit in commits} - set(failed)
    for lane in {*lanes, *(each.job.lane for each in sightings)}:
        if unknown:
            unknown -= {each.sha for each in index.lane(lane) if each.sha in unknown and each.clears(failure)}
    marks = [
        Mark(each, None if each.sha in unknown else each.sha in failed, failed.get(each.sha), each.sha == tested)
        for each in commits
    ]
    return list(dropwhile(lambda mark: mark.failed is None and not mark.tested, marks))
