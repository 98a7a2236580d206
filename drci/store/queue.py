"""The commits that a merge queue has tested."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import ColumnElement, Exists, exists, select, update

from drci.model.queue import QueueEntry
from drci.store import rows
from drci.store.repository import RepoStore
from drci.store.tables import commits, pulls, queue_entries

_FIELDS = queue_entries.c["sha", "number", "base_ref", "parent", "time"]


def save(store: RepoStore, entries: Iterable[QueueEntry]) -> None:
    by_sha = {entry.sha: entry for entry in entries}
    known = {entry.sha for entry in _entries(store, queue_entries.c.sha.in_(list(by_sha)))}
    store.write(queue_entries, [asdict(entry) for sha, entry in by_sha.items() if sha not in known])


def is_used(store: RepoStore) -> bool:
    return bool(store.database.value(select(queue_entries.c.sha).filter_by(repo=store.repo.id).limit(1)))


def latest(store: RepoStore, number: int) -> QueueEntry | None:
    return max(_entries(store, queue_entries.c.number == number), key=lambda entry: entry.time, default=None)


def waiting_at(store: RepoStore, sha: str) -> QueueEntry | None:
    """Returns the entry with that commit, unless it has landed."""
    return next(iter(_entries(store, queue_entries.c.sha == sha, ~_has_landed(queue_entries.c.sha))), None)


def left_behind(store: RepoStore, since: datetime) -> list[tuple[QueueEntry, str, datetime]]:
    """Returns entries that did not land though their parent and later their PR did, with its head and merge time."""
    of_pull = (pulls.c.repo == queue_entries.c.repo) & (pulls.c.number == queue_entries.c.number)
    query = select(*_FIELDS, pulls.c.head_sha, pulls.c.merged_at).join_from(queue_entries, pulls, of_pull)
    query = query.where(
        queue_entries.c.repo == store.repo.id,
        queue_entries.c.merged_at.is_(None),
        pulls.c.merged_at >= since,
        ~_has_landed(queue_entries.c.sha),
        _has_landed(queue_entries.c.parent),
    )
    return [
        (QueueEntry(*row[:-2]), row.head_sha, row.merged_at)
        for row in store.database.rows(query.order_by(queue_entries.c.time.desc()))
    ]


def count_as_good_code(store: RepoStore, sha: str, merged_at: datetime) -> None:
    with store.database.transaction() as connection:
        connection.execute(update(queue_entries).filter_by(repo=store.repo.id, sha=sha).values(merged_at=merged_at))
        rows.rebuild(connection, store.repo.id, rows.runs_at(connection, store.repo.id, [sha]))
        store.touch(connection, trunk=True)


def forget(store: RepoStore, shas: Collection[str]) -> None:
    if shas:
        store.database.execute(
            queue_entries.delete().filter_by(repo=store.repo.id).where(queue_entries.c.sha.in_(shas))
        )


def _entries(store: RepoStore, *conditions: ColumnElement[bool]) -> list[QueueEntry]:
    query = select(*_FIELDS).where(queue_entries.c.repo == store.repo.id, *conditions)
    return [QueueEntry(*row) for row in store.database.rows(query)]


def _has_landed(sha: ColumnElement[str]) -> Exists:
    return exists().where(commits.c.repo == queue_entries.c.repo, commits.c.sha == sha)
