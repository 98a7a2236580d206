"""Summaries that are quick to read, however many PRs there are."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from drci.model.ci import Pull, Run
from drci.model.report import Category, Report, Status
from drci.store.repository import RepoStore
from drci.store.tables import load, pulls, runs


def count_open(store: RepoStore) -> Counter[Status | None]:
    """Open PRs by the status of their last report; None for those that have none."""
    query = select(pulls.c.status, func.count()).where(_open(store)).group_by(pulls.c.status)
    return Counter({status and Status(status): count for status, count in store.database.rows(query)})


def count_verdicts(store: RepoStore) -> Counter[Category]:
    """The jobs of open PRs that did not pass."""
    query = select(pulls.c.outline).where(_open(store), pulls.c.outline.is_not(None))
    return Counter(each.category for text in store.database.values(query) for each in load(Report, text).verdicts)


def list_open(store: RepoStore, status: Status | None, part: slice) -> list[tuple[Pull, Report | None]]:
    """A part of the open PRs, the most recently active first, each with the outline of its last report."""
    order = pulls.c.updated_at.desc(), pulls.c.number.desc()
    numbers = select(pulls.c.number).where(_open(store)).order_by(*order).slice(part.start, part.stop).correlate(None)
    if status:
        numbers = numbers.where(pulls.c.status == status.value)
    # The numbers are chosen first, so that the sort does not carry every PR's documents.
    query = select(pulls.c.data, pulls.c.outline).where(_open(store), pulls.c.number.in_(numbers)).order_by(*order)
    return [(load(Pull, pull), outline and load(Report, outline)) for pull, outline in store.database.rows(query)]


def pull_numbers(store: RepoStore, since: datetime) -> dict[str, int]:
    """By head commit, of the PRs that were active since then."""
    query = select(pulls.c.head_sha, pulls.c.number).where(pulls.c.repo == store.repo.id, pulls.c.updated_at >= since)
    return {row.head_sha: row.number for row in store.database.rows(query)}


def runs_at(store: RepoStore, shas: Collection[str]) -> list[Run]:
    """Without their jobs."""
    query = select(runs.c.data).where(runs.c.repo == store.repo.id, runs.c.head_sha.in_(shas))
    return [load(Run, data) for data in store.database.values(query)]


def _open(store: RepoStore) -> ColumnElement[bool]:
    return (pulls.c.repo == store.repo.id) & pulls.c.open
