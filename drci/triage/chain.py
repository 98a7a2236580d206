"""A trunk's commits in order, and the one that a PR's job was tested on. A commit's place is its index there."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate

from drci.model.ci import Commit, Job, Run
from drci.model.evidence import Evidence
from drci.model.queue import QueueRuns, entry_of

CLOCK_SLACK = timedelta(minutes=10)
MERGE_EVENTS = ("pull_request",)  # GitHub tests these merged into the base branch, unless the workflow says otherwise
_PULL_IN_TITLE = re.compile(r"\(#(\d{1,9})\)$|^Merge pull request #(\d{1,9})")


class Chain:
    def __init__(self, commits: Sequence[Commit]) -> None:
        self.commits = commits
        self.places = {commit.sha: place for place, commit in enumerate(commits)}
        self._landed = list(accumulate((commit.time for commit in commits), max))

    def tip_at(self, time: datetime) -> int | None:
        """Returns the place of the newest commit at that time."""
        place = bisect_right(self._landed, time) - 1
        return place if place >= 0 else None

    def tested(self, evidence: Evidence, run: Run, job: Job) -> int | None:
        """Returns the place of the commit whose code the job ran, or None if that is unknown or out of reach."""
        if evidence.queue and entry_of(run):
            return self._under_the_queue(evidence.queue)
        pull, changes = evidence.pull, evidence.changes
        merge_base = self.places.get(changes.merge_base.sha) if changes else None
        if run.event not in MERGE_EVENTS or pull.base_ref != evidence.history.branch:
            return merge_base
        readings = (each.reading for each in (job, *(run.jobs or ())))
        checkouts = (reading.checkout for reading in readings if reading and reading.checkout)
        checkout = next((each for each in checkouts if pull.head_sha.startswith(each.head)), None)
        if checkout is None:
            return self.tip_at(run.created_at)
        if checkout.merged_into is None:
            return merge_base
        # The PR can write its own log, so the commit that it names must be one that GitHub could have used.
        place = self.places.get(checkout.merged_into)
        if place is None or self.commits[place].time > run.created_at + CLOCK_SLACK:
            return None
        return place if merge_base is None or place >= merge_base else None

    def _under_the_queue(self, queue: QueueRuns) -> int | None:
        parents = (each.entry.parent for each in (queue, *queue.ahead))
        return next((self.places[sha] for sha in parents if sha in self.places), None)


def is_revert(commit: Commit) -> bool:
    return commit.title.lower().lstrip("[").startswith(("revert", "back out", "backout"))


def pull_in_title(commit: Commit) -> int | None:
    """Returns the number of the PR that GitHub named in the commit's title when it merged it."""
    match = _PULL_IN_TITLE.search(commit.title)
    return int(match[1] or match[2]) if match else None
