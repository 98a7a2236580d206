"""One failure's recent past on trunk, around the commit that a PR was tested on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from drci.model.ci import Commit, JobKey
from drci.model.failure import Failure
from drci.triage.executions import Execution
from drci.triage.index import Index

LENGTH = 40
BEFORE_TESTED = 10  # commits that stay in view, however far the trunk has moved on


@dataclass(frozen=True, slots=True)
class Mark:
    commit: Commit
    failed: bool | None  # in this very way; None where no job got far enough to tell
    url: str | None  # of a job that failed so
    tested: bool


class Strips:
    """Keeps only what strips need of an index. Most executions passed, and of those the commit is enough."""

    def __init__(self, index: Index) -> None:
        self._commits, self._position, self._sightings = index.commits, index.position, index.sightings
        self._passed: dict[JobKey, set[str]] = defaultdict(set)
        self._red: dict[JobKey, list[Execution]] = defaultdict(list)
        for lane in {job.key for runs in index.history.runs.values() for run in runs for job in run.jobs or ()}:
            for each in index.on_trunk(lane):
                if each.job.passed:
                    self._passed[lane].add(each.sha)
                else:
                    self._red[lane].append(each)

    def of(self, failure: Failure, lanes: Iterable[JobKey], tested: str | None) -> list[Mark]:
        """Oldest first, from the first result on. It covers those jobs, and any other that has had the failure."""
        count = len(self._commits)
        start = max(0, min(count - LENGTH, self._position.get(tested or "", count) - BEFORE_TESTED))
        commits, sightings = self._commits[start : start + LENGTH], self._sightings.get(failure.signature, ())
        failed = {each.sha: each.job.url for each in sightings}
        unknown = {commit.sha for commit in commits} - set(failed)
        for lane in {*lanes, *(each.job.key for each in sightings)}:
            unknown -= self._passed.get(lane, set())
            unknown -= {each.sha for each in self._red.get(lane, ()) if each.sha in unknown and each.clears(failure)}
        marks = [
            Mark(each, None if each.sha in unknown else each.sha in failed, failed.get(each.sha), each.sha == tested)
            for each in commits
        ]
        return list(dropwhile(lambda mark: mark.failed is None and not mark.tested, marks))
