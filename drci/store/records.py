"""The small records that drci keeps beside the history. Each has a type, and a place whose retention it shares.

To add one, give it a column or a table in `tables` and in a migration, and a line here.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sqlalchemy import Column, ColumnElement, Select, bindparam, select, update

from drci.model.ci import OwnIssue, Pull, Rules
from drci.model.evidence import Issues
from drci.model.records import CommandEntry, CommitChecks, FailedRefresh
from drci.model.triggers import Trigger
from drci.store import tables
from drci.store.tables import branches, commits, dump, load, pulls, repo_records

if TYPE_CHECKING:
    from drci.store.repository import RepoStore

T = TypeVar("T")
Key = str | int | None
"""Names a row within a repository: a PR's number, a branch, and so on. None for the repository's own row."""


@dataclass(frozen=True, eq=False)
class Record(Generic[T]):
    """A column whose values are of one type."""

    column: Column[str]
    kind: type[T]

    def get(self, store: "RepoStore", key: Key = None) -> T | None:
        data = store.database.value(self._one, _values(store, key))
        return None if data is None else load(self.kind, data)

    def all(self, store: "RepoStore") -> dict[Any, T]:
        """Returns the repository's values by their key."""
        repo, key = self.column.table.primary_key.columns
        query = select(key, self.column).where(repo == store.repo.id, self.column.is_not(None)).order_by(key)
        return {row_key: load(self.kind, data) for row_key, data in store.database.rows(query)}

    def save(self, store: "RepoStore", value: T, key: Key = None) -> None:
        """A record about a PR or a commit is dropped if that is not stored itself."""
        table, row = self.column.table, dict[str, object]({self.column.name: dump(value, self.kind)})
        if table in (pulls, commits):
            store.database.execute(update(table).where(*self._row).values(row), _values(store, key))
        else:
            written = {"written_at": datetime.now(UTC)} if "written_at" in table.c else {}
            keys = dict.fromkeys(table.primary_key.columns.keys()[1:], key)
            store.write(table, [row | written | keys])

    def forget(self, store: "RepoStore", keys: Collection[Key]) -> None:
        """Deletes rows, so it is for a record that has a table to itself."""
        for key in keys:
            store.database.execute(self.column.table.delete().where(*self._row), _values(store, key))

    @cached_property
    def _row(self) -> list[ColumnElement[bool]]:
        columns = self.column.table.primary_key.columns
        return [column == bindparam(name) for column, name in zip(columns, ("of_repo", "of_key"), strict=False)]

    @cached_property
    def _one(self) -> Select[str]:
        return select(self.column).where(*self._row)


def _values(store: "RepoStore", key: Key) -> dict[str, object]:
    return {"of_repo": store.repo.id} | ({} if key is None else {"of_key": key})


# About the repository
ISSUES = Record(repo_records.c.issues, Issues)
SWEPT_AT = Record(repo_records.c.swept_at, datetime)  # when the last sweep that ended had begun
PULLS_LISTED = Record(repo_records.c.pulls_listed, tuple[datetime, datetime])  # PRs of this period are stored
QUEUE_LISTED = Record(repo_records.c.queue_listed, tuple[datetime, datetime])  # so are the queue's runs of this one
PUSHES_LISTED = Record(repo_records.c.pushes_listed, tuple[datetime, datetime])  # and the PRs' runs of this one
COMMANDS_LISTED = Record(repo_records.c.commands_listed, datetime)  # earlier comments were searched for commands
TRUNK_WATCHED = Record(repo_records.c.trunk_watched, str)  # a digest of what drci's issues were last made from
TRUNK_EXAMINED = Record(repo_records.c.trunk_examined, str)  # a digest of the trunk when its breaks were last read
PROGRESS_REFRESHES = Record(repo_records.c.progress_refreshes, tuple[datetime, ...])  # see service/news.py
PRUNED_BEFORE = Record(repo_records.c.pruned_before, datetime)  # the cut-off of the last pruning
IDLE_PULLS = Record(repo_records.c.idle_pulls, list[Pull])  # open PRs that are too quiet for a sweep to cover
IDLE_PULLS_LISTED = Record(repo_records.c.idle_pulls_listed, date)

# By branch
TIP = Record(branches.c.tip, str)
RULES = Record(branches.c.rules, Rules)
RULES_READ_AT = Record(branches.c.rules_read_at, datetime)
PATH_FILTERS = Record(branches.c.paths, dict[str, tuple[str, ...]])  # for pushes, of each workflow that has one
FORMER_NAME = Record(branches.c.former_name, tuple[str, datetime])  # with the time up to which it had that name

# By a PR's number
SEARCHED = Record(pulls.c.searched, str)  # a digest of the failures for which history was last searched
RERUN_REQUEST = Record(pulls.c.rerun_request, tuple[str, datetime])  # the head whose rerun its author asked for
PASSED_RUNS = Record(pulls.c.passed_runs, tuple[int, ...])  # that an event said had passed, before they were read
FAILED_REFRESH = Record(tables.failed_refreshes.c.data, FailedRefresh)

COMMIT_CHECKS = Record(commits.c.checks, CommitChecks)  # by a trunk commit's SHA
WORKFLOW_TRIGGERS = Record(tables.workflow_files.c.data, tuple[Trigger, ...])  # by git's id of the file's content
COMMAND = Record(tables.commands.c.data, CommandEntry)  # by the comment's id
ANNOUNCEMENT = Record(tables.announcements.c.data, OwnIssue)  # stands in for an issue where only a chat is told
ISSUE_WRITE = Record(tables.issue_writes.c.data, datetime)  # when a write that must happen once was made, by its name
