"""A merge queue tests each PR on a commit of its own, which also holds the PRs ahead of it."""

import re
from dataclasses import dataclass
from datetime import datetime

from drci.model.ci import Job, Run

QUEUE_EVENT = "merge_group"
BRANCH_PREFIX = "gh-readonly-queue/"
_BRANCH = re.compile(BRANCH_PREFIX + r"(?P<base>.+)/pr-(?P<number>[1-9]\d{0,8})-(?P<parent>[0-9a-f]{40,64})")


@dataclass(frozen=True, slots=True)
class QueueEntry:
    sha: str
    number: int  # the PR's number
    base_ref: str
    parent: str  # the trunk's tip, or the entry ahead
    time: datetime  # when its runs were created


@dataclass(frozen=True, slots=True)
class QueueState:
    """What GitHub says about a PR and the merge queue. Runs cannot tell, since they go on after an entry is dropped."""

    queued: bool
    removed_at: datetime | None = None  # when the PR last left the queue
    reason: str = ""  # GitHub's word for why, such as "failed_checks"


@dataclass(frozen=True, slots=True)
class QueueRuns:
    """What CI did on one entry."""

    entry: QueueEntry
    runs: tuple[Run, ...] = ()
    external: tuple[Job, ...] = ()
    ahead: tuple["QueueRuns", ...] = ()  # the entries before it that have not landed, nearest first
    state: QueueState | None = None  # None where GitHub did not tell


def entry_of(run: Run) -> QueueEntry | None:
    """Returns the queue entry that a run tests, if any. Workflows on `push` run on the queue's branches too."""
    return entry_on(run.branch, run.head_sha, run.created_at) if run.event in (QUEUE_EVENT, "push") else None


def entry_on(branch: str, sha: str, time: datetime) -> QueueEntry | None:
    parts = _BRANCH.fullmatch(branch)
    return QueueEntry(sha, int(parts["number"]), parts["base"], parts["parent"], time) if parts else None


def pull_in_queue(branch: str) -> int | None:
    parts = _BRANCH.fullmatch(branch)
    return int(parts["number"]) if parts else None
