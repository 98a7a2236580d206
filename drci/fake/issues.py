"""Issues, pull requests and their comments."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from drci.fake.world import NOW, Commit

if TYPE_CHECKING:
    from drci.fake.repo import FakeRepo


@dataclass(eq=False)
class Comment:
    id: int
    issue: "Issue" = field(repr=False)
    author: str | None  # None for a deleted account
    body: str
    created_at: datetime
    updated_at: datetime
    reactions: set[tuple[str, str]] = field(default_factory=set)  # login and content

    def edit(self, body: str) -> None:
        self.body, self.updated_at = body, self.issue.touch()

    def delete(self) -> None:
        self.issue.comments.remove(self)
        del self.issue.repo.comments[self.id]


@dataclass(eq=False, kw_only=True)
class Issue:
    repo: "FakeRepo" = field(repr=False)
    number: int
    title: str
    author: str
    body: str
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None
    state_reason: str | None = None
    locked: bool = False
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)

    @property
    def open(self) -> bool:
        return self.closed_at is None

    def touch(self, ago: timedelta = NOW) -> datetime:
        time = self.repo.world.now(ago)
        self.updated_at = max(self.updated_at, time)
        return time

    def comment(self, author: str | None, body: str, *, ago: timedelta = NOW) -> Comment:
        time = self.touch(ago)
        comment = Comment(self.repo.world.next_id(), self, author, body, time, time)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        return comment

    def label(self, name: str) -> None:
        self.labels.append(name)
        self.touch()

    def unlabel(self, name: str) -> None:
        self.labels.remove(name)
        self.touch()

    def reopen(self) -> None:
        self.closed_at, self.state_reason = None, "reopened"
        self.touch()

    def close(self, *, ago: timedelta = NOW, reason: str = "completed") -> None:
        self.closed_at, self.state_reason = self.touch(ago), reason


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head: Commit
    branch: str
    base: str
    base_snapshot: Commit  # lags behind the base branch, as on GitHub
    fork: bool = False
    draft: bool = False
    association: str = "CONTRIBUTOR"  # of its author with the repository
    stack_base: str | None = None
    merge_commit: Commit | None = None
    queued: bool = False
    removals: list[tuple[str, datetime]] = field(default_factory=list)  # from the merge queue: why, and when

    @property
    def fork_owner(self) -> str | None:
        return self.author if self.fork else None

    @property
    def files(self) -> list[str]:
        return changed_files(self.head.since(self.repo.branches[self.base]))

    def push(
        self,
        title: str = "Address review",
        *,
        files: Iterable[str] = (),
        onto: Commit | None = None,
        ago: timedelta = NOW,
    ) -> Commit:
        """Add a commit; or, with `onto`, rebase the whole change onto that one."""
        files = [*self.files, *files] if onto else files
        self.head = self.repo.new_commit(onto or self.head, title, self.author, self.branch, files, ago)
        if not self.fork:
            self.repo.branches[self.branch] = self.head
        self.touch(ago)
        return self.head

    def merge(self, *, ago: timedelta = NOW) -> Commit:
        """Squash it onto its base."""
        title = f"{self.title} (#{self.number})"
        self.merge_commit = self.repo.commit(title, branch=self.base, author=self.author, files=self.files, ago=ago)
        self.close(ago=ago)
        return self.merge_commit


def changed_files(commits: Iterable[Commit]) -> list[str]:
    return sorted({file for commit in commits for file in commit.files})
