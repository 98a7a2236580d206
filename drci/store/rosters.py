"""The tests that each log names, and each job's roster: those of one recent execution on good code, indexed."""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, or_, select

from drci.model.ci import Job, JobKey
from drci.model.failure import Reading
from drci.model.history import Execution, Extent, ListedTests, extent, steps_kept_from_running
from drci.model.ran import Ran, cut_down, did_run, listed_in
from drci.store.database import upsert
from drci.store.rows import LONGEST_KEY, Row, parts
from drci.store.tables import executions, job_rosters, listed_tests, load, roster_tests

RENEW_AFTER = timedelta(days=1)  # so that reading a day's logs does not write a large roster again for each


def set_apart(reading: Reading) -> tuple[Reading, list[Row]]:
    """Splits a fresh reading into what is stored with its job, and the row of the tests that it names, if any."""
    if reading.listed is not None or reading.log_gone:  # it comes from the store, or from no log
        return reading, []
    if (listed := listed_in(reading)) is None:
        return replace(reading, listed=""), []
    text = json.dumps({field.name: sorted(getattr(listed, field.name)) for field in fields(listed)}).encode()
    key = hashlib.sha256(text).hexdigest()[:24]
    return replace(reading, tests=frozenset(), listed=key), [{"key": key, "data": zlib.compress(text, 3)}]


def listed_by(
    connection: Connection, repo: int, wanted: Iterable[Execution], tests: Collection[str]
) -> dict[str, ListedTests]:
    """What the logs of those executions say about those tests, in the form that `did_run` takes."""
    keys = {execution.listed for execution in wanted if execution.listed} if tests else set()
    query = select(listed_tests.c.key, listed_tests.c.data).filter_by(repo=repo)
    rows = (row for part in parts(keys) for row in connection.execute(query.where(listed_tests.c.key.in_(part))))
    return {key: cut_down(load(ListedTests, zlib.decompress(data)), tests) for key, data in rows}


def what_ran(
    connection: Connection,
    repo: int,
    wanted: Collection[Execution],
    tests: Collection[str],
    failed_in: Execution | None = None,
) -> dict[tuple[int, str], Ran]:
    """The answer of `did_run` for each of those executions and tests, by the execution's id and the test."""
    listed = listed_by(connection, repo, [*wanted, *filter(None, [failed_in])], tests)
    return {(execution.id, test): did_run(execution, test, listed, failed_in) for execution in wanted for test in tests}


def offer(connection: Connection, repo: int, job: Job) -> None:
    """Makes the tests in a fresh reading the job's roster, if it ran to its end on good code and the roster is older.

    A red execution may have skipped steps with tests, so it serves only until there is a green one.
    """
    if job.reading is None or job.reading.gap or job.reading.log_gone or extent(job) is Extent.STOPPED:
        return
    this = select(executions.c.time, executions.c.branch).filter_by(repo=repo, id=job.id)
    if not (ran := connection.execute(this).first()) or ran.branch is None:
        return
    # A quiet tool names only the tests that fail, which are no roster.
    names_passes = job.reading.tests.difference(f.test for f in (*job.reading.failures, *job.reading.retried))
    tests = job.reading.tests if names_passes else frozenset()
    key = {"repo": repo, "workflow": job.workflow, "job": job.name}
    source = select(executions.c.extent).filter_by(repo=repo, id=job_rosters.c.execution).scalar_subquery()
    held = connection.execute(select(job_rosters, source.label("extent")).filter_by(**key)).first()
    if not job.passed and (held or not tests or steps_kept_from_running(job)):
        return
    is_recent = held and held.extent == Extent.PASSED and ran.time < held.time + RENEW_AFTER
    if held and is_recent and held.execution != job.id and not (tests and held.roster is None):
        return
    listed = sorted(test for test in tests if len(test) <= LONGEST_KEY)
    roster = hashlib.sha256("\n".join(listed).encode()).hexdigest()[:16] if listed else None
    if roster and not connection.scalar(select(roster_tests.c.test).filter_by(repo=repo, roster=roster).limit(1)):
        upsert(connection, roster_tests, [{"repo": repo, "roster": roster, "test": test} for test in listed])
    upsert(connection, job_rosters, [key | {"roster": roster, "execution": job.id, "time": ran.time}])


def of_jobs(connection: Connection, repo: int, jobs: Collection[JobKey]) -> dict[JobKey, Any]:
    in_workflows = job_rosters.c.workflow.in_({workflow for workflow, _ in jobs})
    rows = connection.execute(select(job_rosters).where(job_rosters.c.repo == repo, in_workflows))
    return {key: row for row in rows if (key := (row.workflow, row.job)) in jobs}


def tests_in(
    connection: Connection,
    repo: int,
    rosters: Collection[str],
    tests: Collection[str],
    whole: Collection[str] = (),
    named: Collection[str] = (),
) -> dict[str, frozenset[str]]:
    """Returns each roster, cut down to `tests`, the tests of the `whole` rosters, and ids that hold a `named` text."""
    own = roster_tests.c.repo == repo
    of_whole = select(roster_tests.c.test).where(own, roster_tests.c.roster.in_(whole)).correlate(None)
    conditions: list[ColumnElement[bool]] = [roster_tests.c.test.in_(part) for part in parts(tests)]
    conditions += [roster_tests.c.test.in_(of_whole)] if whole else []
    conditions += [or_(*(roster_tests.c.test.contains(name, autoescape=True) for name in named))] if named else []
    query = select(roster_tests.c.roster, roster_tests.c.test).where(own, roster_tests.c.roster.in_(rosters))
    kept = defaultdict(set)
    for condition in conditions if rosters else ():
        for roster, test in connection.execute(query.where(condition)):
            kept[roster].add(test)
    return {roster: frozenset(kept[roster]) for roster in sorted(rosters)}
