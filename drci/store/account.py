"""Stores each trunk's account: the past of every failure, and how often each job ran.

Writers only log what they changed (`rows.log_changes`). `catch_up` turns that log into stale pasts, which
`history.account` works out again. The caller holds the repository's account lock while it does either.
"""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Float, Text, bindparam, case, func, literal, select, type_coerce, update

from drci.model.ci import JobKey
from drci.model.history import Extent, History, JobRecord, StoredPast
from drci.model.trunk import FailureSummary
from drci.store.database import upsert
from drci.store.repository import RepoStore
from drci.store.rows import GREEN_RUN, parts
from drci.store.tables import (
    Moment,
    accounts,
    commits,
    dump,
    executions,
    failures,
    history_changes,
    job_days,
    load,
    past_spans,
    pasts,
)

NO_START, NO_END = datetime(1971, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)
COMPLETE = (Extent.PASSED.value, Extent.FAILED.value, GREEN_RUN)
_DAY_SECONDS = 86_400

Span = tuple[datetime, datetime]

_REPO, _BRANCH = bindparam("of_repo", type_=BigInteger), bindparam("of_branch", type_=Text)
_KEYS = bindparam("keys", type_=Text, expanding=True)
_PASTS = pasts.c.repo == _REPO, pasts.c.branch == _BRANCH
_HAS_CHANGES = select(history_changes.c.id).where(history_changes.c.repo == _REPO).limit(1)
_ACCOUNT = select(*accounts.c["root", "tip", "basis"]).where(accounts.c.repo == _REPO, accounts.c.branch == _BRANCH)
_SOME_PASTS = select(*pasts.c["identity", "stale", "past"]).where(*_PASTS, pasts.c.identity.in_(_KEYS))
_AT_COMMITS = select(executions.c.id).where(executions.c.repo == _REPO, executions.c.sha.in_(_KEYS))
_FAILED_AT = select(failures.c.identity).where(failures.c.repo == _REPO, failures.c.execution.in_(_AT_COMMITS))
_BREAKS_AT = select(*pasts.c["identity", "breaks"]).where(
    *_PASTS, pasts.c.identity.in_(_FAILED_AT), pasts.c.breaks.is_not(None)
)
_MAKE_STALE = update(pasts).where(*_PASTS, pasts.c.identity.in_(_KEYS)).values(stale=True)


class Account(NamedTuple):
    """What a trunk's pasts were worked out for."""

    root: str | None
    tip: str | None
    basis: str


class WorkedOut(NamedTuple):
    """One failure's entry in an account."""

    past: StoredPast
    summary: FailureSummary
    spans: Sequence[Span]  # a change to a run on good code within one of these may change the past


class JobDays(NamedTuple):
    """How one job ran on good code."""

    on_trunk: frozenset[int]  # the numbers of the days on which it ran on the trunk
    last_on_trunk: datetime | None
    complete: int  # how many of its executions ran to their end, within the window


def is_current(store: RepoStore, branch: str, account: Account) -> bool:
    """Tells whether nothing has been written since the last `catch_up`, and the trunk is still that one."""
    values = _of(store, branch)
    with store.database.transaction() as connection:
        return not connection.scalar(_HAS_CHANGES, values) and connection.execute(_ACCOUNT, values).first() == account


def catch_up(store: RepoStore, branch: str, chain: Sequence[tuple[str, datetime]], account: Account) -> None:
    """Marks as stale each past that the logged changes may have changed. `chain` is the trunk, oldest commit first."""
    repo = store.repo.id
    with store.database.transaction() as connection:
        changes = connection.execute(select(history_changes).filter_by(repo=repo)).all()
        for part in parts([change.id for change in changes]):
            connection.execute(history_changes.delete().where(history_changes.c.id.in_(part)))
        times = {change.time for change in changes if change.time}
        for part in parts({change.sha for change in changes if change.sha}):
            times.update(connection.scalars(select(commits.c.time).filter_by(repo=repo).where(commits.c.sha.in_(part))))
        _make_stale_at(connection, repo, sorted(times))
        identities = {change.identity for change in changes if change.identity}
        for name in connection.scalars(select(accounts.c.branch).filter_by(repo=repo)).all() if identities else ():
            _add_stale(connection, repo, name, identities)
        for day in sorted({(one.branch, one.workflow, _midnight(one.time)) for one in changes if one.branch}):
            _count_day(connection, repo, *day)
        if (stored := connection.execute(_ACCOUNT, _of(store, branch)).first()) != account:
            _follow_chain(connection, repo, branch, chain, stored if stored and stored.basis == account.basis else None)
            upsert(connection, accounts, [{"repo": repo, "branch": branch, **account._asdict()}])


def stored_pasts(store: RepoStore, branch: str, identities: Collection[str]) -> tuple[dict[str, StoredPast], list[str]]:
    """Returns those failures' pasts, and the identities whose past is stale. One that has none is in neither."""
    values = ({**_of(store, branch), "keys": part} for part in parts(identities))
    rows = [row for of_part in values for row in store.database.rows(_SOME_PASTS, of_part)]
    fresh = {row.identity: load(StoredPast, row.past) for row in rows if not row.stale}
    return fresh, [row.identity for row in rows if row.stale]


def stale(store: RepoStore, branch: str, most: int) -> list[str]:
    query = select(pasts.c.identity).filter_by(repo=store.repo.id, branch=branch, stale=True)
    return store.database.values(query.limit(most))


def save(store: RepoStore, branch: str, entries: Mapping[str, WorkedOut | None]) -> None:
    """A failure with None, which only PRs have had, gets no row."""
    key, rows, spans = {"repo": store.repo.id, "branch": branch}, [], []
    for identity, entry in entries.items():
        if entry:
            past, summary = dump(entry.past, brief=True), dump(entry.summary, brief=True)
            version = hashlib.sha256(f"{past}{summary}".encode()).hexdigest()[:16]
            breaks = " ".join(f"{part.first_bad} {part.state} {part.ended_in}" for part in entry.summary.breaks)
            documents = {"version": version, "breaks": breaks or None, "past": past, "summary": summary}
            rows.append(key | {"identity": identity, "stale": False} | documents)
            spans += [key | {"identity": identity, "first": first, "last": last} for first, last in entry.spans]
    with store.database.transaction() as connection:
        for table, made in ((pasts, rows), (past_spans, spans)):
            for part in parts(entries):
                connection.execute(table.delete().filter_by(**key).where(table.c.identity.in_(part)))
            if made:
                connection.execute(table.insert(), made)


def versions(store: RepoStore, branch: str) -> dict[str, str]:
    """Returns a short text for each failure, which changes whenever its past does."""
    query = select(pasts.c.identity, pasts.c.version).where(*_PASTS, pasts.c.version.is_not(None))
    return dict(map(tuple, store.database.rows(query, _of(store, branch))))


def breaks_at(store: RepoStore, branch: str, shas: Collection[str]) -> dict[str, str]:
    """Says in short how the trunk's breaks stand, for each failure at those commits that has any."""
    return dict(map(tuple, store.database.rows(_BREAKS_AT, _of(store, branch) | {"keys": list(shas)})))


def summaries(store: RepoStore, branch: str, identities: Collection[str]) -> dict[str, tuple[str, FailureSummary]]:
    """Returns each with its version."""
    query = select(*pasts.c["identity", "version", "summary"]).where(*_PASTS, pasts.c.identity.in_(_KEYS))
    rows = (
        row for part in parts(identities) for row in store.database.rows(query, _of(store, branch) | {"keys": part})
    )
    return {row.identity: (row.version, load(FailureSummary, row.summary)) for row in rows if row.summary}


def job_spans(store: RepoStore, branches: Collection[str], until: datetime | None = None) -> list[JobRecord]:
    """Returns each job that has run on one of those trunks, with the times of its first and its latest execution."""
    query = select(*job_days.c["workflow", "job"], func.min(job_days.c.first), func.max(job_days.c.last))
    query = query.where(job_days.c.repo == store.repo.id, job_days.c.branch.in_(branches), job_days.c.on_trunk)
    rows = store.database.rows(query.where(job_days.c.first <= (until or NO_END)).group_by("workflow", "job"))
    return [JobRecord((workflow, job), first_run=first, last_run=last) for workflow, job, first, last in rows]


def days_of_jobs(store: RepoStore, trunk: History) -> dict[JobKey, JobDays]:
    """Sums up how each job ran. Times stay numbers until the end, since there are rows for every job and day."""
    query = select(*job_days.c["workflow", "job", "on_trunk", "complete"], type_coerce(job_days.c.last, Float))
    rows, since = store.database.rows(query.filter_by(repo=store.repo.id, branch=trunk.branch)), trunk.since.timestamp()
    times, complete = defaultdict[JobKey, list[float]](list), Counter[JobKey]()
    for workflow, name, on_trunk, count, last in rows:
        complete[workflow, name] += count if last >= since else 0
        times[workflow, name] += [last] if on_trunk else []
    return {
        job: JobDays(
            frozenset(int(time // _DAY_SECONDS) for time in lasts),
            datetime.fromtimestamp(max(lasts), UTC) if lasts else None,
            complete[job],
        )
        for job, lasts in times.items()
    }


def _of(store: RepoStore, branch: str) -> dict[str, Any]:
    return {"of_repo": store.repo.id, "of_branch": branch}


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _add_stale(connection: Connection, repo: int, branch: str, identities: Iterable[str]) -> None:
    upsert(connection, pasts, [{"repo": repo, "branch": branch, "identity": key, "stale": True} for key in identities])


def _make_stale_at(connection: Connection, repo: int, times: Sequence[datetime], *, between: bool = False) -> None:
    """`times` are in order. With `between`, every moment from the first to the last counts."""
    if not times:
        return
    query = select(*past_spans.c["branch", "identity", "first", "last"]).filter_by(repo=repo)
    query = query.where(past_spans.c.last >= times[0], past_spans.c.first <= times[-1])
    by_branch = defaultdict(set)
    for branch, identity, first, last in connection.execute(query):
        if between or times[bisect_left(times, first)] <= last:
            by_branch[branch].add(identity)
    for branch, identities in by_branch.items():
        for part in parts(identities):
            connection.execute(_MAKE_STALE, {"of_repo": repo, "of_branch": branch, "keys": part})


def _follow_chain(
    connection: Connection, repo: int, branch: str, chain: Sequence[tuple[str, datetime]], stored: Any
) -> None:
    """Commits that joined either end of the trunk bring their runs with them. Any other change starts afresh."""
    places = {sha: place for place, (sha, _) in enumerate(chain)}
    if stored is None or stored.tip not in places:
        everything = connection.scalars(select(failures.c.identity).filter_by(repo=repo).distinct()).all()
        connection.execute(update(pasts).filter_by(repo=repo, branch=branch).values(stale=True))
        _add_stale(connection, repo, branch, everything)
        return
    newer, older = chain[places[stored.tip] + 1 :], chain[: places.get(stored.root, 0) + 1]
    if newer:
        _make_stale_at(connection, repo, [min(time for _, time in newer), NO_END], between=True)
    if stored.root != chain[0][0]:
        _make_stale_at(connection, repo, [NO_START, max(time for _, time in older)], between=True)
    for part in parts([sha for sha, _ in (*newer, *older[:-1])]):
        _add_stale(connection, repo, branch, set(connection.scalars(_FAILED_AT, {"of_repo": repo, "keys": part})))


def _count_day(connection: Connection, repo: int, branch: str, workflow: str, day: datetime) -> None:
    key = {"repo": repo, "branch": branch, "workflow": workflow}
    counted = select(
        *executions.c["repo", "branch", "workflow", "job", "on_trunk"],
        literal(day, Moment),
        func.count(case((executions.c.extent.in_(COMPLETE), 1))),
        func.min(executions.c.time),
        func.max(executions.c.time),
        func.max(executions.c.id),
    ).filter_by(**key)
    # Every extent is named, since the index by which a workflow's day is found begins with it.
    in_day = executions.c.time >= day, executions.c.time < day + timedelta(days=1)
    counted = counted.where(executions.c.extent.in_({*COMPLETE, *(extent.value for extent in Extent)}), *in_day)
    columns = ("repo", "branch", "workflow", "job", "on_trunk", "day", "complete", "first", "last", "execution")
    connection.execute(job_days.delete().filter_by(**key, day=day))
    connection.execute(job_days.insert().from_select(columns, counted.group_by(*executions.c[columns[:5]])))
