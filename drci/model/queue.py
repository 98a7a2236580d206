"""A merge queue tests each PR on a commit of its own, which also holds the PRs ahead of it."""

import re
from dataclasses import dataclass
from datetime import datetime

from drci.model.ci import Job, Run

QUEUE_EVENT = "merge_group"
_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<number>[1-9]\d{0,8})-(?P<parent>[0-9a-f]{40,64})")


@dataclass(frozen=True, slots=True)
class QueueEntry:
    sha: str
    number: int  # of the PR
    base_ref: str
    parent: str  # the trunk's tip, or the entry ahead
    time: datetime  # when its runs were created


@dataclass(frozen=True, slots=True)
class QueueRuns:
    """What CI did on one entry."""

    entry: QueueEntry
    runs: tuple[Run, ...] = ()
    external: tuple[Job, ...] = ()
    ahead: tuple["QueueRuns", ...] = ()  # the entries before it that have not landed, nearest first


def entry_of(run: Run) -> QueueEntry | None:
    found = _BRANCH.fullmatch(run.branch) if run.event == QUEUE_EVENT else None
    return (
        QueueEntry(run.head_sha, int(found["number"]), found["base"], found["parent"], run.created_at)
        if found
        else None
    )


def pull_in_queue(branch: str) -> int | None:
    found = _BRANCH.fullmatch(branch)
    return int(found["number"]) if found else None
