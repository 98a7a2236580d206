"""Summaries that are quick to read, however many PRs there are."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select

from drci.model.ci import Pull, Run
from drci.model.report import Category, Report, Status
from drci.store.repository import RepoStore
from drci.store.tables import load, pulls, runs

_STATUS = select(pulls.c.status).where(pulls.c.repo == bindparam("repo"), pulls.c.number == bindparam("number"))


class Listed(NamedTuple):
    pull: Pull
    report: Report | None  # the outline of its last one
    causes: dict[Category, int]


def count_open(store: RepoStore) -> Counter[Status | None]:
    """Open PRs by the status of their last report; None for those that have none."""
    query = select(pulls.c.status, func.count()).where(_open(store)).group_by(pulls.c.status)
    return Counter({status and Status(status): count for status, count in store.database.rows(query)})


def count_verdicts(store: RepoStore) -> Counter[Category]:
    """The jobs of open PRs that did not pass."""
    query = select(pulls.c.outline).where(_open(store), pulls.c.outline.is_not(None))
    return Counter(each.category for text in store.database.values(query) for each in load(Report, text).verdicts)


def list_open(store: RepoStore, status: Status | None, words: str = "") -> list[int]:
    """The open PRs' numbers, the most recently active first. Each word must be in the number, title or author."""
    query = select(pulls.c.number, pulls.c.updated_at, *([pulls.c.data] if words else [])).where(_open(store))
    found = store.database.rows(query.where(pulls.c.status == status.value) if status else query)
    if words:
        found = [row for row in found if _fits(load(Pull, row.data), words.lower().split())]
    return [row.number for row in sorted(found, key=lambda row: (row.updated_at, row.number), reverse=True)]


def _fits(pull: Pull, words: Sequence[str]) -> bool:
    text = f"{pull.title} @{pull.author}".lower()
    return all(word in text or word.removeprefix("#") == str(pull.number) for word in words)


def outlines(store: RepoStore, numbers: Sequence[int]) -> list[Listed]:
    query = select(*pulls.c["number", "data", "outline", "causes"]).where(_own(store), pulls.c.number.in_(numbers))
    found = {
        number: Listed(load(Pull, pull), outline and load(Report, outline), load(dict[Category, int], causes or "{}"))
        for number, pull, outline, causes in store.database.rows(query)
    }
    return [found[number] for number in numbers if number in found]


def has_report(store: RepoStore, number: int) -> bool:
    return bool(store.database.value(_STATUS, {"repo": store.repo.id, "number": number}))


def days_of_pulls(store: RepoStore, since: datetime) -> dict[int, date]:
    """The day on which CI last ran on each PR's head, of those whose runs have been listed."""
    of_head = (runs.c.repo == pulls.c.repo) & (runs.c.head_sha == pulls.c.head_sha)
    query = select(pulls.c.number, func.max(runs.c.updated_at)).join_from(pulls, runs, of_head).where(_own(store))
    found = store.database.rows(query.group_by(pulls.c.number))
    return {number: time.date() for number, time in found if time >= since}


def runs_at(store: RepoStore, shas: Collection[str]) -> list[Run]:
    """Without their jobs."""
    query = select(runs.c.data).where(runs.c.repo == store.repo.id, runs.c.head_sha.in_(shas))
    return [load(Run, data) for data in store.database.values(query)]


def _open(store: RepoStore) -> ColumnElement[bool]:
    return _own(store) & pulls.c.open


def _own(store: RepoStore) -> ColumnElement[bool]:
    return pulls.c.repo == store.repo.id
