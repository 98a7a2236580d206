"""Searches the rows of all PRs' commits, and counts each job's surprises. Every query goes by an index."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Select,
    Text,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
)

from drci.model.ci import JobKey, Pull, Run
from drci.model.controls import JobRate, Push, Relative, Tally
from drci.model.failure import Failure, Kind, suite_of
from drci.model.history import Extent
from drci.model.records import Head
from drci.store.repository import RepoStore
from drci.store.rows import LONGEST_KEY, load_runs, parts
from drci.store.tables import Moment, executions, failures, load, pulls, pushes

SAMPLE = 150  # a job's latest executions that are counted, of each sort: on the trunk, on merged PRs, on other pushes
NEARBY = 12  # executions of a job that are fetched on each side of a moment, of each sort
RED = 40  # failed executions of a workflow, of each sort, among which its usual error lines are looked for
MOST_SIGHTINGS = 40  # of one failure on PRs, on each side of a moment

_REPO = bindparam("repo", type_=BigInteger)
_SINCE, _UNTIL, _MOMENT = (bindparam(name, type_=Moment) for name in ("since", "until", "moment"))
_BRANCH, _WORKFLOW, _JOB = (bindparam(name, type_=Text) for name in ("branch", "workflow", "job"))
_OWN = select(pushes.c.sha).where(pushes.c.repo == _REPO, pushes.c.number == bindparam("number"))
_ON_TRUNK = executions.c.branch == _BRANCH, executions.c.on_trunk == True  # noqa: E712
_MERGED = executions.c.branch == _BRANCH, executions.c.on_trunk == False  # noqa: E712
_PUSHED = executions.c.branch.is_(None), executions.c.on_trunk == False  # noqa: E712
_NO_SURPRISE = (Kind.INFRA, Kind.GATE, Kind.BUILD, Kind.LINT)


def _of_job(sort: tuple[ColumnElement[bool], ...], *columns: str, read: bool = True) -> Select[Any]:
    unread = executions.c.extent == Extent.UNREAD.value
    return select(*executions.c[columns]).where(
        executions.c.repo == _REPO,
        executions.c.workflow == _WORKFLOW,
        executions.c.job == _JOB,
        *sort,
        executions.c.time.between(_SINCE, _UNTIL),
        ~unread if read else unread,
    )


def _tally(sort: tuple[ColumnElement[bool], ...]) -> Executable:
    of_others = _of_job(sort, "id", "time", "extent").where(executions.c.sha.not_in(_OWN))
    sample = of_others.order_by(executions.c.time.desc()).limit(SAMPLE).subquery()
    earlier = failures.alias("earlier")
    is_surprise = (
        *(failures.c.kind != kind.value for kind in _NO_SURPRISE),
        ~exists().where(
            earlier.c.repo == _REPO, earlier.c.identity == failures.c.identity, earlier.c.time < failures.c.time
        ),
    )

    def count_with(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
        failed = exists().where(failures.c.repo == _REPO, failures.c.execution == sample.c.id, ~failures.c.retried)
        return func.count(case((sample.c.extent == Extent.PASSED.value, None), (failed.where(*conditions), 1)))

    return select(
        func.count(),
        count_with(*is_surprise),
        count_with(failures.c.passed_at <= _UNTIL, *is_surprise),
        count_with(failures.c.kind + "" == Kind.INFRA.value),  # as an expression, so that its index is not used
    ).select_from(sample)


def _nearby(sort: tuple[ColumnElement[bool], ...]) -> Iterator[Select[Any]]:
    query = _of_job(sort, "id").limit(NEARBY)
    yield query.where(executions.c.time <= _MOMENT).order_by(executions.c.time.desc())
    yield query.where(executions.c.time > _MOMENT).order_by(executions.c.time)


_GOOD_TALLIES, _PUSHED_TALLY = (_tally(_ON_TRUNK), _tally(_MERGED)), _tally(_PUSHED)
_PUSHED_COUNT = _of_job(_PUSHED, "id").with_only_columns(func.count(), maintain_column_froms=True)
_UNREAD = _of_job(_ON_TRUNK, "id", read=False).order_by(executions.c.time.desc()).limit(SAMPLE)
_NEARBY = (*_nearby(_MERGED), *_nearby(_PUSHED))


@dataclass(frozen=True)
class ControlRows:
    """The queries for one PR, over a span of time."""

    connection: Connection
    repo: int
    number: int
    branches: tuple[str, ...]  # the trunks whose good code counts
    since: datetime
    until: datetime

    def rate(self, job: JobKey) -> JobRate:
        """Counts the job's executions on good code, and those on other PRs' pushes."""
        good = [self._run(query, job, branch=branch)[0] for query in _GOOD_TALLIES for branch in self.branches]
        pushed = Tally(*self._run(_PUSHED_TALLY, job)[0])
        in_window = self._run(_PUSHED_COUNT, job)[0][0] if pushed.executions == SAMPLE else pushed.executions
        unread = len(self._run(_UNREAD, job, branch=self.branches[0]))
        return JobRate(job, Tally(*map(sum, zip(*good, strict=True))), pushed, in_window, unread)

    def nearby(self, job: JobKey, moment: datetime) -> set[int]:
        """Returns the ids of the job's executions on PRs that lie nearest to the moment."""
        return {row.id for query in _NEARBY for row in self._run(query, job, branch=self.branches[0], moment=moment)}

    def sightings(self, identities: Collection[str], moment: datetime) -> list[Any]:
        """Returns the latest rows of those failures off the trunk, both before the moment and after it."""
        side = failures.c.identity, failures.c.time > moment
        rank = func.row_number().over(partition_by=side, order_by=failures.c.time.desc())
        ranked = select(*failures.c["execution", "place", "retried", "passed_at"], rank.label("rank")).where(
            failures.c.repo == self.repo,
            failures.c.time.between(self.since, self.until),
            exists().where(pushes.c.repo == self.repo, pushes.c.sha == failures.c.sha),
        )
        subqueries = (ranked.where(failures.c.identity.in_(part)).subquery() for part in parts(identities))
        queries = (select(subquery).where(subquery.c.rank <= MOST_SIGHTINGS) for subquery in subqueries)
        return [row for query in queries for row in self.connection.execute(query)]

    def relatives(self, wanted: Collection[Failure]) -> set[Relative]:
        """Returns the failures that share a suite or an error with those, on code that was not to blame."""
        passed_later = func.coalesce(failures.c.passed_at <= self.until, False)
        # Repeats are dropped below, since DISTINCT would tempt SQLite to walk all of a repository's failures.
        query = select(*failures.c["identity", "test", "suite", "error"], passed_later)
        query = query.where(failures.c.repo == _REPO, or_(failures.c.branch.is_not(None), passed_later))
        query = query.where(failures.c.time.between(self.since, self.until), failures.c.sha.not_in(_OWN))
        suites = {suite_of(failure.test)[:LONGEST_KEY] for failure in wanted if failure.test}
        errors = {failure.error_signature for failure in wanted if failure.error_signature}
        conditions = [*map(failures.c.suite.in_, parts(suites)), *map(failures.c.error.in_, parts(errors))]
        scope = {"repo": self.repo, "number": self.number}
        rows: Iterator[Any] = (row for one in conditions for row in self.connection.execute(query.where(one), scope))
        return {Relative(*row) for row in rows}

    def latest_red(self, workflow: str) -> set[int]:
        """Returns the ids of the workflow's latest executions that failed, on other code."""
        query = select(executions.c.id).where(
            executions.c.repo == _REPO,
            executions.c.workflow == workflow,
            executions.c.time.between(self.since, self.until),
            executions.c.sha.not_in(_OWN),
        )
        query, scope = query.order_by(executions.c.time.desc()).limit(RED), {"repo": self.repo, "number": self.number}
        sorts = product((*self.branches, None), (Extent.FAILED.value, Extent.STOPPED.value))
        queries = (query.filter_by(branch=branch, extent=extent) for branch, extent in sorts)
        return {execution for one in queries for execution in self.connection.scalars(one, scope)}

    def pushes(self, shas: Collection[str]) -> dict[str, Push]:
        query = select(*pushes.c["sha", "number", "merge_base"]).filter_by(repo=self.repo)
        rows = (row for part in parts(shas) for row in self.connection.execute(query.where(pushes.c.sha.in_(part))))
        return {row.sha: Push(*row) for row in rows}

    def own_executions(self, workflows: Collection[str]) -> set[int]:
        """Returns the ids of those workflows' executions on all of the PR's pushes."""
        query = select(executions.c.id).where(
            executions.c.repo == _REPO, executions.c.sha.in_(_OWN), executions.c.workflow.in_(workflows)
        )
        query = query.where(executions.c.time <= self.until)
        return set(self.connection.scalars(query, {"repo": self.repo, "number": self.number}))

    def pulls(self, numbers: Collection[int]) -> Iterator[tuple[Pull, Head | None]]:
        query = select(pulls.c.data, pulls.c.head).filter_by(repo=self.repo)
        for part in parts(numbers):
            for data, head in self.connection.execute(query.where(pulls.c.number.in_(part))):
                yield load(Pull, data), load(Head, head) if head else None

    def _run(self, query: Executable, job: JobKey, **values: object) -> list[Any]:
        scope = {"repo": self.repo, "number": self.number, "since": self.since, "until": self.until}
        return list(self.connection.execute(query, {**scope, "workflow": job[0], "job": job[1], **values}))


def save_pushes(store: RepoStore, numbers: Mapping[str, int]) -> None:
    """Records the PR of each commit."""
    store.write(pushes, [{"sha": sha, "number": number} for sha, number in numbers.items()])


def unread_runs(
    store: RepoStore, since: datetime, workflows: Collection[str], besides: Collection[str]
) -> dict[int, int]:
    """Returns the unread failed runs on unmerged pushes, newest first, each with its PR's number."""
    number = select(pushes.c.number).filter_by(repo=store.repo.id, sha=executions.c.sha).scalar_subquery()
    query = select(executions.c.time, executions.c.run_id, executions.c.sha, number).where(
        executions.c.repo == store.repo.id,
        executions.c.branch.is_(None),
        executions.c.extent == Extent.UNREAD.value,
        executions.c.time >= since,
        *([executions.c.workflow.in_(workflows)] if workflows else []),
    )
    rows = sorted(filter(all, store.database.rows(query)), reverse=True)
    return {run: pull for _, run, sha, pull in rows if sha not in besides}


def runs_by_id(store: RepoStore, ids: Sequence[int]) -> list[Run]:
    with store.database.transaction() as connection:
        return load_runs(connection, store.repo.id, ids)


def pulls_by_branch(store: RepoStore, since: datetime) -> dict[tuple[str, bool], list[Pull]]:
    """Returns the PRs that were active since then, by the name of their branch and by whether it is a fork's."""
    by_branch = defaultdict(list)
    for data in store.database.values(
        select(pulls.c.data).filter_by(repo=store.repo.id).where(pulls.c.updated_at >= since)
    ):
        pull = load(Pull, data)
        by_branch[pull.head_ref, pull.fork].append(pull)
    return by_branch


def known_pushes(store: RepoStore, shas: Collection[str]) -> set[str]:
    return set(store.database.values(select(pushes.c.sha).filter_by(repo=store.repo.id).where(pushes.c.sha.in_(shas))))


def pushes_of(store: RepoStore, number: int) -> list[str]:
    """Returns the commits that are known to have been a PR's head."""
    return store.database.values(select(pushes.c.sha).filter_by(repo=store.repo.id, number=number))
