"""Searches the history's rows. Every query goes by an index, so its cost follows what it finds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import product
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Exists,
    ScalarSelect,
    Select,
    Text,
    bindparam,
    exists,
    func,
    or_,
    select,
    tuple_,
)

from drci.model.ci import JobKey, Pull
from drci.model.failure import Failure, Reading
from drci.model.history import Execution, Extent, JobRecord, Need, identity
from drci.store import rosters
from drci.store.account import COMPLETE, NO_END
from drci.store.repository import RepoStore
from drci.store.rows import GREEN_RUN, LONGEST_KEY, load_failures, parts
from drci.store.tables import (
    Moment,
    commits,
    executions,
    failures,
    job_days,
    jobs,
    listings,
    load,
    pulls,
    queue_entries,
    runs,
)

_COMPLETE = (Extent.PASSED.value, Extent.FAILED.value)
_READ = (*_COMPLETE, Extent.STOPPED.value)
_REPO = bindparam("repo", type_=BigInteger)
_UNTIL, _MOMENT = bindparam("until", type_=Moment), bindparam("moment", type_=Moment)
_BRANCH, _WORKFLOW, _JOB = (bindparam(name, type_=Text) for name in ("branch", "workflow", "job"))
_other = executions.alias("other")


def _of_job(workflow: Any, job: Any, branch: Any, on_trunk: bool, extents: Collection[str]) -> Select[Any]:
    # An OR, where IN would be expanded anew at each call.
    reached = or_(*(_other.c.extent == extent for extent in extents))
    same = _other.c.repo == _REPO, _other.c.workflow == workflow, _other.c.job == job, _other.c.branch == branch
    return select(_other.c.id).where(*same, _other.c.on_trunk == on_trunk, reached, _other.c.known_at <= _UNTIL)


def _around(query: Select[Any], moment: Any) -> list[ScalarSelect[Any]]:
    before = query.where(_other.c.time < moment).order_by(_other.c.time.desc())
    after = query.where(_other.c.time > moment).order_by(_other.c.time)
    return [side.limit(1).scalar_subquery() for side in (before, after)]


def _count(query: Select[Any]) -> ScalarSelect[Any]:
    return query.with_only_columns(func.count(), maintain_column_froms=True).scalar_subquery()


_NEIGHBOURS = select(
    executions.c.id,
    *(
        side
        for on_trunk in (True, False)
        for side in _around(
            _of_job(executions.c.workflow, executions.c.job, executions.c.branch, on_trunk, _COMPLETE),
            executions.c.time,
        )
    ),
).where(executions.c.repo == _REPO, executions.c.id.in_(bindparam("ids", expanding=True)))
_AROUND_MOMENT = select(
    *(
        side
        for on_trunk, extents in ((True, _COMPLETE), (True, _READ), (True, [Extent.PASSED]), (False, _COMPLETE))
        for side in _around(_of_job(_WORKFLOW, _JOB, _BRANCH, on_trunk, extents), _MOMENT)
    )
)
_COUNT = select(
    *(
        _count(query.where(_other.c.time.between(bindparam("first", type_=Moment), _MOMENT)))
        for query in (_of_job(_WORKFLOW, _JOB, _BRANCH, on_trunk, COMPLETE) for on_trunk in (True, False))
    )
)
_RED = (Extent.FAILED.value, Extent.STOPPED.value, Extent.UNREAD.value)
_LAST_FAILURES = select(*(_around(_of_job(_WORKFLOW, _JOB, _BRANCH, each, _RED), _UNTIL)[0] for each in (True, False)))
_LAST_PASSES = select(
    *(_around(_of_job(_WORKFLOW, _JOB, _BRANCH, on_trunk, [Extent.PASSED]), _UNTIL)[0] for on_trunk in (True, False)),
)


class FailureRow(NamedTuple):
    """One failure in one execution, without its words."""

    execution: int
    place: int  # its index among the execution's failures
    identity: str
    test: str | None
    kind: str
    workflow: str
    job: str
    time: datetime
    retried: bool  # it passed on a retry within the job, so it did not fail the job
    passed_later: bool  # it passed on such a retry, or on a rerun
    good: bool  # it struck good code


@dataclass(frozen=True)
class Search:
    """The queries over the good code of some branches, as it was known at one time."""

    connection: Connection
    repo: int
    branches: tuple[str, ...]
    since: datetime
    until: datetime

    # What is still to be read

    def unlisted(self) -> set[str]:
        """Finds the commits whose runs have not been listed."""
        query = select(commits.c.sha).where(commits.c.repo == self.repo, ~self._is_listed(commits.c.sha))
        return set(self.connection.scalars(query))

    def unread(self) -> list[Need]:
        """Finds the runs that did not pass and whose jobs are not listed, and red jobs whose logs are not read."""
        query = select(*executions.c["sha", "workflow", "job"]).where(*self._good(Extent.UNREAD))
        return [Need(sha, workflow, job or None) for sha, workflow, job in self.connection.execute(query)]

    def read_by_others(self, parser: str, workflows: Collection[str]) -> list[Need]:
        """Finds the red jobs whose logs another version read and which may still be there, newest first."""
        query = select(*executions.c["time", "sha", "workflow", "job"]).where(
            *self._good(Extent.FAILED, Extent.STOPPED),
            executions.c.workflow.in_(workflows),
            executions.c.time >= self.since,
            executions.c.parser != parser,
        )
        return [Need(*row[1:]) for row in sorted(map(tuple, self.connection.execute(query)), reverse=True)]

    def merged_heads(self) -> list[tuple[str, bool]]:
        """Finds the commits that tested the PRs merged within the window, and whether their runs are listed.

        First a merge queue's, which mostly failed, and then the PRs' last commits. Each the latest first.
        """
        query = select(pulls.c.head_sha, self._is_listed(pulls.c.head_sha)).where(*self._merged())
        queued = select(queue_entries.c.sha, self._is_listed(queue_entries.c.sha)).where(
            queue_entries.c.repo == self.repo,
            queue_entries.c.base_ref == self.branches[0],
            queue_entries.c.merged_at >= self.since,
        )
        queries = queued.order_by(queue_entries.c.time.desc()), query.order_by(pulls.c.merged_at.desc())
        return [(sha, listed) for each in queries for sha, listed in self.connection.execute(each)]

    def count_listed_merges(self, besides: Collection[str]) -> int:
        query = select(func.count()).where(*self._merged(), self._is_listed(pulls.c.head_sha))
        total: int = self.connection.scalar(query) or 0
        found = (self.connection.scalar(query.where(pulls.c.head_sha.in_(part))) or 0 for part in parts(besides))
        return total - sum(found)

    def green_runs(self) -> list[Execution]:
        query = select(executions.c.data).where(*self._good(GREEN_RUN), executions.c.known_at <= self.until)
        return sorted((load(Execution, data) for data in self.connection.scalars(query)), key=lambda each: each.id)

    # Executions and their failures

    def failure_rows(self, since: datetime, wanted: Collection[Failure], until: datetime = NO_END) -> list[Any]:
        """Finds the rows on good code, or gone on a rerun, that are the same as a wanted failure or are of its test."""
        query = select(*failures.c["execution", "place", "identity", "retried", "passed_at"])
        query = query.where(failures.c.repo == self.repo, failures.c.time.between(since, until))
        query = query.where(self._on_good_code(failures) | (failures.c.passed_at <= self.until))
        identities = set(map(identity, wanted)) - {None}
        tests = {failure.test[:LONGEST_KEY] for failure in wanted if failure.test}
        conditions = [*map(failures.c.identity.in_, parts(identities)), *map(failures.c.test.in_, parts(tests))]
        rows = (row for condition in conditions for row in self.connection.execute(query.where(condition)))
        return list({(row.execution, row.place): row for row in rows}.values())

    def rows_of(self, identities: Collection[str] = (), tests: Collection[str] = ()) -> list[FailureRow]:
        """Finds every stored row of those failures or tests, on any commit but another trunk's."""
        passed_later = func.coalesce(failures.c.passed_at <= self.until, False)
        on_a_pull = failures.c.branch.is_(None) & (failures.c.known_at <= self.until)
        good = func.coalesce(self._on_good_code(failures), False)
        query = select(*failures.c[FailureRow._fields[:-2]], passed_later, good).filter_by(repo=self.repo)
        query = query.where(good | passed_later | on_a_pull)
        conditions = [*map(failures.c.identity.in_, parts(identities)), *map(failures.c.test.in_, parts(tests))]
        return [FailureRow(*row) for one in conditions for row in self.connection.execute(query.where(one))]

    def failures_in(self, rows: Collection[FailureRow]) -> dict[FailureRow, Failure]:
        wanted = {(row.execution, row.place): row for row in rows}
        return {wanted[place]: failure for place, failure in load_failures(self.connection, self.repo, wanted).items()}

    def executions(self, ids: Collection[int], failure_rows: Iterable[Any] = ()) -> list[Execution]:
        """Loads those executions, oldest first, each with the failures that the rows give it."""
        failed, passed_later = defaultdict(list), defaultdict(list)
        rows = {(row.execution, row.place): row for row in failure_rows}
        for place, failure in sorted(load_failures(self.connection, self.repo, rows).items(), key=itemgetter(0)):
            row = rows[place]
            if not row.retried:
                failed[row.execution].append(failure)
            if row.passed_at and row.passed_at <= self.until:
                passed_later[row.execution].append(failure)
        query = select(executions.c.data, executions.c.known_at > self.until).where(executions.c.repo == self.repo)
        found = []
        for part in parts(ids):
            for data, known_later in self.connection.execute(query.where(executions.c.id.in_(part))):
                each = load(Execution, data)
                if each.id in failed or each.id in passed_later:
                    each = replace(each, failures=tuple(failed[each.id]), passed_later=tuple(passed_later[each.id]))
                is_good = each.branch in self.branches and not known_later
                found.append(each if is_good else replace(each, branch=None, on_trunk=False))
        return sorted(found, key=lambda each: (each.time, each.id))

    def neighbours(self, ids: Collection[int]) -> dict[int, tuple[int | None, ...]]:
        """Finds, for each of those executions, its job's nearest complete ones before and after it.

        The two on the trunk come first, and then the two on merged PRs.
        """
        return {row[0]: tuple(row[1:]) for part in parts(ids) for row in self._run(_NEIGHBOURS, ids=part)}

    def beside(self, execution: Execution, earlier: int, later: int) -> tuple[list[int], list[int]]:
        """Finds so many more of its job's executions of the same sort on each side of it, the nearest first."""
        query = _of_job(*execution.job, execution.branch, execution.on_trunk, _READ)
        before = query.where(_other.c.time < execution.time).order_by(_other.c.time.desc()).limit(earlier)
        after = query.where(_other.c.time > execution.time).order_by(_other.c.time).limit(later)
        return [row.id for row in self._run(before)], [row.id for row in self._run(after)]

    def first_on_trunk(self, job: JobKey, most: int) -> list[int]:
        """Finds a job's earliest executions on the trunk, in runs that have finished."""
        finished = select(runs.c.finished).where(runs.c.repo == _REPO, runs.c.id == _other.c.run_id).scalar_subquery()
        query = _of_job(*job, self.branches[0], True, _READ).where(finished).order_by(_other.c.time)
        return [row.id for row in self._run(query.limit(most))]

    def stopped(self, workflows: Collection[str]) -> list[tuple[JobKey, datetime, int]]:
        """Finds the job, time and id of those workflows' executions on good code that did not get to their end."""
        query = select(*executions.c["workflow", "job", "time", "id"]).where(*self._good(Extent.STOPPED))
        query = query.where(executions.c.workflow.in_(workflows), executions.c.known_at <= self.until)
        return [((workflow, job), time, number) for workflow, job, time, number in self.connection.execute(query)]

    def count_executions(self, keys: Collection[JobKey], first: datetime, last: datetime) -> dict[JobKey, int]:
        """Counts each job's complete executions on good code between two times. Unlisted green runs count too."""

        @cache
        def count(workflow: str, job: str) -> int:
            values = {"workflow": workflow, "job": job, "first": first, "moment": last}
            return sum(sum(row) for branch in self.branches for row in self._run(_COUNT, branch=branch, **values))

        return {(workflow, job): count(workflow, job) + count(workflow, "") for workflow, job in keys}

    def around_moment(self, job: JobKey, moment: datetime) -> set[int]:
        """Finds the job's nearest executions on each side of a moment: complete, passed, and stopped early."""
        values = {"workflow": job[0], "job": job[1], "moment": moment}
        rows = (row for branch in self.branches for row in self._run(_AROUND_MOMENT, branch=branch, **values))
        return {found for row in rows for found in row if found}

    def at_commit(self, sha: str, keys: Collection[JobKey]) -> dict[int, datetime]:
        """Finds those jobs' executions at a commit, and returns the time of each by its id."""
        query = select(*executions.c["id", "workflow", "job", "time"]).filter_by(repo=self.repo, sha=sha)
        rows = self.connection.execute(query.where(executions.c.workflow.in_({workflow for workflow, _ in keys})))
        return {row.id: row.time for row in rows if (row.workflow, row.job) in keys}

    def results_at(
        self, shas: Collection[str], failure: Failure, keys: Collection[JobKey]
    ) -> tuple[dict[str, str], set[str]]:
        """Returns a link for each of those commits that had the failure, and the commits where such a job finished."""
        query = select(*failures.c["sha", "url", "workflow", "job"]).filter_by(
            repo=self.repo, identity=identity(failure)
        )
        query = query.where(failures.c.sha.in_(shas), ~failures.c.retried, self._on_good_code(failures))
        seen = self.connection.execute(query).all()
        wanted = {*keys, *((row.workflow, row.job) for row in seen)}
        # As expressions, so that the database goes by commit and not through each job's whole history.
        job, extent = tuple_(executions.c.workflow + "", executions.c.job), executions.c.extent + ""
        finished = select(executions.c.sha).where(
            executions.c.repo == self.repo,
            executions.c.sha.in_(shas),
            executions.c.workflow.in_({workflow for workflow, _ in wanted}),
            executions.c.on_trunk,
            (extent == GREEN_RUN) | (extent.in_(_COMPLETE) & job.in_(wanted)),
        )
        return {row.sha: row.url for row in seen}, set(self.connection.scalars(finished.distinct()))

    def jobs_at(self, shas: Collection[str]) -> list[tuple[str, JobKey]]:
        """Finds the jobs that ran at each of those trunk commits. One with no name stands for an unlisted run."""
        query = select(*executions.c["sha", "workflow", "job"]).filter_by(repo=self.repo)
        query = query.where(executions.c.sha.in_(shas), (executions.c.branch + "").in_(self.branches))
        return [
            (sha, (workflow, job)) for sha, workflow, job in self.connection.execute(query.where(executions.c.on_trunk))
        ]

    def job_records(self, keys: Collection[JobKey]) -> tuple[list[JobRecord], dict[JobKey, int]]:
        """Returns each job's record, and the execution that its roster was read from."""
        held, counts, passes = rosters.of_jobs(self.connection, self.repo, keys), self._counts(keys), {}
        for workflow, job in sorted(keys):
            rows = (self._run(_LAST_PASSES, workflow=workflow, job=job, branch=branch) for branch in self.branches)
            passes[workflow, job] = next(
                (number for of_branch in rows for row in of_branch for number in row if number), 0
            )
        last_pass = {each.id: each for each in self.executions(set(passes.values()))}
        records = [
            JobRecord(
                job=key,
                on_trunk=counts[(*key, True)],
                on_merged=counts[(*key, False)],
                roster=held[key].roster if key in held else None,
                roster_time=held[key].time if key in held else None,
                last_pass=last_pass.get(passes[key]),
            )
            for key in passes
        ]
        return records, {key: row.execution for key, row in held.items()}

    def _counts(self, keys: Collection[JobKey]) -> Counter[tuple[str, str, bool]]:
        """Counts the jobs' complete executions in the window, on the trunk and off it. A look back must count rows."""
        counts: Counter[tuple[str, str, bool]] = Counter()
        if keys and self.until == NO_END:
            columns = job_days.c["workflow", "job", "on_trunk"]
            query = select(*columns, func.sum(job_days.c.complete)).filter_by(repo=self.repo).group_by(*columns)
            query = query.where(
                job_days.c.branch.in_(self.branches),
                job_days.c.workflow.in_({workflow for workflow, _ in keys}),
                job_days.c.job.in_({job for _, job in keys}),
                job_days.c.last >= self.since,
            )
            counts.update({(row[0], row[1], row[2]): row[3] for row in self.connection.execute(query)})
            return counts
        for (workflow, job), branch in product(keys, self.branches):
            values = {"workflow": workflow, "job": job, "branch": branch, "first": self.since, "moment": NO_END}
            for on_trunk, on_merged in self._run(_COUNT, **values):
                counts.update({(workflow, job, True): on_trunk, (workflow, job, False): on_merged})
        return counts

    def tolerated(self, keys: Collection[JobKey]) -> set[JobKey]:
        """Finds those jobs whose latest failure on good code left their run green."""
        ids = (self._run(_LAST_FAILURES, workflow=workflow, job=job, branch=self.branches[0]) for workflow, job in keys)
        found = self.executions({each for rows in ids for row in rows for each in row if each})
        return {key for key, each in {each.job: each for each in found}.items() if each.tolerated}

    def readings(self, ids: Collection[int]) -> dict[int, Reading]:
        query = select(jobs.c.id, jobs.c.reading).where(jobs.c.repo == self.repo, jobs.c.reading.is_not(None))
        rows = (row for part in parts(ids) for row in self.connection.execute(query.where(jobs.c.id.in_(part))))
        return {job_id: load(Reading, reading) for job_id, reading in rows}

    # Commits and merged PRs

    def merged_pulls(self, shas: Collection[str]) -> list[Pull]:
        """Loads the merged PRs whose last commit or merge commit is among those."""
        query = select(pulls.c.number, pulls.c.merged_at, pulls.c.data).where(pulls.c.repo == self.repo)
        conditions = (column.in_(part) for column in (pulls.c.head_sha, pulls.c.merge_commit) for part in parts(shas))
        rows = {row.number: row for each in conditions for row in self.connection.execute(query.where(each))}
        return [load(Pull, row.data) for _, row in sorted(rows.items()) if row.merged_at and row.merged_at < self.until]

    def files(self, shas: Collection[str]) -> dict[str, tuple[str, ...]]:
        query = select(commits.c.sha, commits.c.files).where(commits.c.repo == self.repo, commits.c.files.is_not(None))
        rows = (row for part in parts(shas) for row in self.connection.execute(query.where(commits.c.sha.in_(part))))
        return {sha: load(tuple[str, ...], files) for sha, files in rows}

    def _run(self, query: Select[Any], **values: object) -> Iterable[Any]:
        return self.connection.execute(query, {"repo": self.repo, "until": self.until, **values})

    def _good(self, *extents: str) -> tuple[ColumnElement[bool], ...]:
        return executions.c.repo == self.repo, executions.c.branch.in_(self.branches), executions.c.extent.in_(extents)

    def _on_good_code(self, table: Any) -> ColumnElement[bool]:
        condition: ColumnElement[bool] = table.c.branch.in_(self.branches) & (table.c.known_at <= self.until)
        return condition

    def _merged(self) -> tuple[ColumnElement[bool], ...]:
        into_trunk = pulls.c.repo == self.repo, pulls.c.base_ref == self.branches[0]
        return *into_trunk, pulls.c.merged_at >= self.since, pulls.c.merged_at < self.until

    def _is_listed(self, sha: ColumnElement[str]) -> Exists:
        return exists().where(listings.c.repo == self.repo, listings.c.sha == sha)


@contextmanager
def search(store: RepoStore, branches: Iterable[str], since: datetime, until: datetime | None) -> Iterator[Search]:
    """Opens a connection for the queries. The trunk comes first among the branches."""
    with store.database.transaction() as connection:
        yield Search(connection, store.repo.id, tuple(dict.fromkeys(branches)), since, until or NO_END)
