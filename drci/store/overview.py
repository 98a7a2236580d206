"""Summaries that are quick to read, however many PRs there are."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime

from sqlalchemy import ColumnElement, bindparam, func, select

from drci.model.ci import Pull, Run
from drci.model.report import Category, Report, Status
from drci.store import records
from drci.store.repository import RepoStore
from drci.store.tables import load, pulls, reports, runs

_WITH_REPORTS = pulls.outerjoin(reports, (reports.c.repo == pulls.c.repo) & (reports.c.number == pulls.c.number))
_STATUS = select(reports.c.status).where(reports.c.repo == bindparam("repo"), reports.c.number == bindparam("number"))


def count_open(store: RepoStore) -> Counter[Status | None]:
    """Counts the open PRs by the status of their last report, under None for those that have none."""
    query = select(reports.c.status, func.count()).select_from(_WITH_REPORTS).where(_open(store))
    rows = store.database.rows(query.group_by(reports.c.status))
    return Counter({status and Status(status): count for status, count in rows})


def count_verdicts(store: RepoStore) -> Counter[Category]:
    """Counts the open PRs' jobs that did not pass, by category."""
    query = select(reports.c.categories).select_from(_WITH_REPORTS).where(_open(store))
    return sum((Counter(load(dict[Category, int], text)) for text in store.database.values(query) if text), Counter())


def open_statuses(store: RepoStore) -> dict[int, Status | None]:
    """Maps each open PR's number to the status of its last report. The most recently active come first."""
    query = select(pulls.c.updated_at, pulls.c.number, reports.c.status).select_from(_WITH_REPORTS).where(_open(store))
    rows = [
        *map(tuple, store.database.rows(query)),
        *((pull.updated_at, pull.number, None) for pull in idle_pulls(store)),
    ]
    return {number: status and Status(status) for _, number, status in sorted(rows, reverse=True)}


def save_idle_pulls(store: RepoStore, idle: Iterable[Pull]) -> None:
    records.IDLE_PULLS.save(store, [replace(pull, body="") for pull in idle])


def idle_pulls(store: RepoStore) -> list[Pull]:
    """Returns the open PRs that have been quiet for so long that drci keeps nothing else about them."""
    if not (idle := records.IDLE_PULLS.get(store)):
        return []
    known = set(store.database.values(select(pulls.c.number).where(_own(store))))
    return [pull for pull in idle if pull.number not in known]


def with_reports(store: RepoStore, numbers: Sequence[int]) -> list[tuple[Pull, Report | None]]:
    """Returns those PRs in that order, each with its last report."""
    query = select(pulls.c.number, pulls.c.data, reports.c.data).select_from(_WITH_REPORTS)
    rows = store.database.rows(query.where(_own(store), pulls.c.number.in_(numbers)))
    by_number = {number: (load(Pull, pull), report and load(Report, report)) for number, pull, report in rows}
    if len(by_number) < len(numbers):
        by_number |= {pull.number: (pull, None) for pull in idle_pulls(store)}
    return [by_number[number] for number in numbers if number in by_number]


def has_report(store: RepoStore, number: int) -> bool:
    return bool(store.database.value(_STATUS, {"repo": store.repo.id, "number": number}))


def days_of_pulls(store: RepoStore, since: datetime) -> dict[int, date]:
    """Maps each PR whose runs have been listed to the day on which CI last ran on its head."""
    of_head = (runs.c.repo == pulls.c.repo) & (runs.c.head_sha == pulls.c.head_sha)
    query = select(pulls.c.number, func.max(runs.c.updated_at)).join_from(pulls, runs, of_head).where(_own(store))
    rows = store.database.rows(query.group_by(pulls.c.number))
    return {number: time.date() for number, time in rows if time >= since}


def runs_at(store: RepoStore, shas: Collection[str]) -> list[Run]:
    """Returns those commits' runs, without their jobs."""
    query = select(runs.c.data).where(runs.c.repo == store.repo.id, runs.c.head_sha.in_(shas))
    return [load(Run, data) for data in store.database.values(query)]


def _open(store: RepoStore) -> ColumnElement[bool]:
    return _own(store) & pulls.c.open


def _own(store: RepoStore) -> ColumnElement[bool]:
    return pulls.c.repo == store.repo.id
