"""Summaries that are quick to read, however many PRs there are."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select

from drci.model.ci import Pull, Run
from drci.model.report import Category, Report, Status
from drci.store.repository import RepoStore
from drci.store.tables import load, pulls, runs

_IDLE = "idle pulls"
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


def open_statuses(store: RepoStore) -> dict[int, Status | None]:
    """Maps each open PR's number to the status of its last report. The most recently active come first."""
    query = select(*pulls.c["updated_at", "number", "status"]).where(_open(store))
    rows = [
        *map(tuple, store.database.rows(query)),
        *((pull.updated_at, pull.number, None) for pull in idle_pulls(store)),
    ]
    return {number: status and Status(status) for _, number, status in sorted(rows, reverse=True)}


def save_idle_pulls(store: RepoStore, idle: Iterable[Pull]) -> None:
    store.save_note(_IDLE, [replace(pull, body="") for pull in idle], list[Pull])


def idle_pulls(store: RepoStore) -> list[Pull]:
    """Returns the open PRs that have been quiet for so long that drci keeps nothing else about them."""
    if not (idle := store.note(_IDLE, list[Pull])):
        return []
    known = set(store.database.values(select(pulls.c.number).where(_own(store))))
    return [pull for pull in idle if pull.number not in known]


def outlines(store: RepoStore, numbers: Sequence[int]) -> list[Listed]:
    query = select(*pulls.c["number", "data", "outline", "causes"]).where(_own(store), pulls.c.number.in_(numbers))
    rows = {
        number: Listed(load(Pull, pull), outline and load(Report, outline), load(dict[Category, int], causes or "{}"))
        for number, pull, outline, causes in store.database.rows(query)
    }
    if len(rows) < len(numbers):
        rows |= {pull.number: Listed(pull, None, {}) for pull in idle_pulls(store)}
    return [rows[number] for number in numbers if number in rows]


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
