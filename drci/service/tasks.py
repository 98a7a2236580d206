"""The units of work. A task says where to look, and GitHub says what is there, so doing one twice is harmless."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class TaskType(StrEnum):
    PULL = "pull"  # something happened to this PR
    COMMAND = "command"  # a comment on this PR gives drci an order
    COMMENT = "comment"  # drci's comment on this PR was deleted
    COMMIT = "commit"  # CI did something on this commit, which may be a PR's head
    BRANCH = "branch"  # this branch, which may be a trunk, moved or finished a run
    QUEUE = "queue"  # CI did something on a merge queue's commit for this PR
    SWEEP = "sweep"
    STALE = "stale"  # a sweep found this PR out of date


@dataclass(frozen=True, slots=True)
class CiNews:
    """An event's word that only CI did something. It decides how much is fetched, and never a verdict."""

    routine: bool = False  # it told of no failure and no rerun
    passed_run: int | None = None


@dataclass(frozen=True, slots=True)
class Task:
    kind: TaskType
    repo: str
    subject: str = ""  # a PR's number, a commit or a branch
    active_at: datetime | None = None  # the PR's last activity
    failures: int = 0  # so far
    ci: CiNews | None = None

    @property
    def key(self) -> str:
        """Tasks with one key do not run side by side."""
        return f"{self.kind} {self.repo} {self.subject}".rstrip()

    @property
    def identity(self) -> str:
        """A waiting task stands in for any other with its identity. A retry waits long, so it stands in for no news."""
        return f"{self.key} {self.ci} {self.failures}"

    @property
    def log_fields(self) -> dict[str, object]:
        return {"task": self.kind, "repository": self.repo, "subject": self.subject}
