"""The units of work. A task says where to look, and GitHub says what is there, so doing one twice is harmless."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class TaskType(StrEnum):
    # From events. The subject is a PR's number, but for COMMIT and BRANCH.
    PULL = "pull"  # something happened to the PR
    COMMAND = "command"  # a comment on the PR gives drci a command
    COMMENT = "comment"  # drci's comment on the PR was deleted
    QUEUE = "queue"  # CI did something on the PR's commit in a merge queue
    COMMIT = "commit"  # CI did something on the commit, which may be a PR's head
    BRANCH = "branch"  # the branch, which may be a trunk, moved or finished a run

    SWEEP = "sweep"
    READ = "read"  # a sweep found that the PR's CI has to be read
    STALE = "stale"  # a sweep found that the PR has to be judged


@dataclass(frozen=True, slots=True)
class CiNews:
    """What an event said that CI did. It decides how much is read from GitHub, and never a verdict."""

    routine: bool = False  # the event told of no failure and no rerun
    passed_run: int | None = None  # the id of the run that it said had passed


@dataclass(frozen=True, slots=True)
class Task:
    kind: TaskType
    repo: str
    subject: str = ""  # a PR's number, a commit or a branch
    active_at: datetime | None = None  # the PR's last activity, which orders the backlog
    failures: int = 0  # how many tries have failed
    ci: CiNews | None = None
    minor: bool = False  # it comes from a job that was only queued or started, so it can wait

    @property
    def key(self) -> str:
        return f"{self.kind} {self.repo} {self.subject}".rstrip()

    @property
    def target(self) -> tuple[str, str]:
        return self.repo, self.subject

    @property
    def identity(self) -> str:
        """A waiting task stands in for any other with its identity. One that waits long never stands in for news."""
        return f"{self.key} {self.ci} {self.minor} {self.failures}"

    @property
    def log_fields(self) -> dict[str, object]:
        return {"task": self.kind, "repository": self.repo, "subject": self.subject}
