"""What drci remembers about a pull request from one look to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from drci.model.ci import Changes, Job, Unseen
from drci.model.queue import QueueEntry, QueueState
from drci.model.triggers import Trigger


@dataclass(frozen=True, slots=True)
class Head:
    """What was learnt about a PR's head commit, beside its runs."""

    sha: str
    base_ref: str
    trunk: str  # the base branch, or the one under the PR's whole stack
    changes: Changes | None = None
    external: tuple[Job, ...] = ()
    progress: tuple[tuple[int, int], ...] = ()  # a copy of `Checks.progress` from the last look
    warnings: tuple[str, ...] = ()
    runs_digest: str = ""  # a digest of GitHub's list of the head's runs
    finished: bool = False  # its CI ended long ago and is fully read, so only a change in the runs needs another look
    checked_at: datetime | None = None  # when its CI was last read; None while a reading is under way or was cut off
    quiet_since: datetime | None = None  # when its CI was last active; set once it is `finished`
    unseen: Unseen | None = None
    expected: tuple[Trigger, ...] | None = None  # the workflows that should have started; see `Evidence.expected`
    last_queued: str | None = None  # the commit of the PR's latest merge queue entry, even from an earlier head
    queue: tuple[QueueEntry, ...] = ()  # the queue entry that holds this head, then the entries ahead of it
    queue_external: tuple[Job, ...] = ()
    queue_state: QueueState | None = None
    conflicts: bool = False  # the PR had a merge conflict at the last look with no CI running


@dataclass(frozen=True, slots=True)
class PostedCheck:
    id: int | None = None
    sha: str = ""
    digest: str = ""
    annotated: tuple[str, ...] = ()  # the lines that it annotates, each as "path:line"
    concluded: bool = False


@dataclass(frozen=True, slots=True)
class Publication:
    """What drci has published on GitHub for one PR."""

    fingerprint: str | None = None  # the fingerprint in the posted comment
    pull_updated_at: datetime | None = None  # the PR's last activity when its comments were last listed
    check: PostedCheck = field(default_factory=PostedCheck)
    queue_check: PostedCheck = field(default_factory=PostedCheck)  # the check on the merge queue's commit
    comment_id: int | None = None
    made_from: Mapping[str, str] = field(default_factory=dict)  # a digest of each input of the published report

    def in_doubt(self) -> "Publication":
        """Returns a record from which the PR is judged again, and its comments are listed again."""
        return replace(self, made_from={}, comment_id=None, pull_updated_at=None)


@dataclass(frozen=True, slots=True)
class CommitChecks:
    """Other services' checks and statuses on one trunk commit."""

    found: tuple[Job, ...]
    read_at: datetime


@dataclass(frozen=True, slots=True)
class FailedRefresh:
    """Why a PR's comment could not be brought up to date."""

    since: datetime  # when the first of an unbroken series of tries failed
    error: str  # the error of the latest try
    status: int = 0  # the HTTP status of GitHub's reply, if that was the cause


@dataclass(frozen=True, slots=True)
class CommandEntry:
    """What became of one comment that gives drci commands."""

    id: int
    number: int
    author: str
    time: datetime
    granted: tuple[str, ...]  # the verbs of the commands that were allowed
    refused: bool  # whether any command was refused
    done: bool = False


@dataclass(frozen=True, slots=True)
class Dispute:
    """A maintainer's `/drci wrong`, which says that the verdicts on a PR are wrong."""

    id: int  # the id of the comment with the command
    number: int
    head_sha: str
    author: str
    time: datetime
    note: str
    status: str  # the status that drci had given the PR
    headline: str
