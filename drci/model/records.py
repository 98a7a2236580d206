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
    progress: tuple[tuple[int, int], ...] = ()  # as in Checks
    warnings: tuple[str, ...] = ()
    runs_digest: str = ""  # of the runs as GitHub listed them
    finished: bool = False  # all ended long ago and was read, so unchanged runs mean an unchanged head
    checked_at: datetime | None = None  # when its CI was last read; None while a reading is under way or was cut off
    quiet_since: datetime | None = None  # when the CI of a finished head last did something
    unseen: Unseen | None = None
    expected: tuple[Trigger, ...] | None = None  # as in Evidence
    last_queued: str | None = None  # the commit of the PR's latest entry in a merge queue, whichever head that held
    queue: tuple[QueueEntry, ...] = ()  # that entry if it holds this head, and then those ahead of it
    queue_external: tuple[Job, ...] = ()
    queue_state: QueueState | None = None
    conflicts: bool = False  # the PR had a merge conflict with its base when its CI last stood still


@dataclass(frozen=True, slots=True)
class PostedCheck:
    id: int | None = None
    sha: str = ""
    digest: str = ""
    annotated: tuple[str, ...] = ()  # the lines that it annotates, each as "path:line"
    concluded: bool = False


@dataclass(frozen=True, slots=True)
class Publication:
    """What stands on GitHub."""

    fingerprint: str | None = None  # of the comment
    pull_updated_at: datetime | None = None  # the PR's last activity when its comments were last listed
    check: PostedCheck = field(default_factory=PostedCheck)
    queue_check: PostedCheck = field(default_factory=PostedCheck)  # on the merge queue's commit
    comment_id: int | None = None
    made_from: Mapping[str, str] = field(default_factory=dict)  # a digest of each input of the published report

    def in_doubt(self) -> "Publication":
        """Returns a record from which the PR is judged again, and its comments are listed again."""
        return replace(self, made_from={}, comment_id=None, pull_updated_at=None)


@dataclass(frozen=True, slots=True)
class CommitChecks:
    """A trunk commit's statuses, and its check runs that are no jobs."""

    found: tuple[Job, ...]
    read_at: datetime


@dataclass(frozen=True, slots=True)
class FailedRefresh:
    """Why a PR's comment could not be brought up to date."""

    since: datetime  # when the first of an unbroken series of tries failed
    error: str  # of the latest try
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
    """Someone's word that the verdicts on a PR are wrong."""

    id: int  # of their comment
    number: int
    head_sha: str
    author: str
    time: datetime
    note: str
    status: str  # that drci gave
    headline: str
