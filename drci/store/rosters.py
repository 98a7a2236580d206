"""Each job's roster: the tests that it runs, as one recent execution on good code listed them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, or_, select

from drci.model.ci import Job, JobKey
from drci.model.history import Extent, extent
from drci.store.database import upsert
from drci.store.rows import LONGEST_KEY, parts
from drci.store.tables import executions, job_rosters, roster_tests

RENEW_AFTER = timedelta(days=1)  # so that reading a day's logs does not write a large roster again for each


def offer(connection: Connection, repo: int, job: Job) -> None:
    """Takes the tests in a job's reading, if it ran to its end on good code and the roster is older."""
    if job.reading is None or job.reading.gap or extent(job) is Extent.STOPPED:
        return
    tests = job.reading.tests
    this = select(executions.c.time, executions.c.branch).filter_by(repo=repo, id=job.id)
    if not (ran := connection.execute(this).first()) or ran.branch is None:
        return
    key = {"repo": repo, "workflow": job.workflow, "job": job.name}
    held = connection.execute(select(job_rosters).filter_by(**key)).first()
    if held and ran.time < held.time + RENEW_AFTER and not (tests and held.roster is None):
        return
    listed = sorted(test for test in tests if len(test) <= LONGEST_KEY)
    roster = hashlib.sha256("\n".join(listed).encode()).hexdigest()[:16] if listed else None
    if roster and not connection.scalar(select(roster_tests.c.test).filter_by(repo=repo, roster=roster).limit(1)):
        upsert(connection, roster_tests, [{"repo": repo, "roster": roster, "test": test} for test in listed])
    upsert(connection, job_rosters, [key | {"roster": roster, "execution": job.id, "time": ran.time}])


def of_jobs(connection: Connection, repo: int, jobs: Collection[JobKey]) -> dict[JobKey, Any]:
    in_workflows = job_rosters.c.workflow.in_({workflow for workflow, _ in jobs})
    found = connection.execute(select(job_rosters).where(job_rosters.c.repo == repo, in_workflows))
    return {key: row for row in found if (key := (row.workflow, row.job)) in jobs}


def tests_in(
    connection: Connection,
    repo: int,
    rosters: Collection[str],
    tests: Collection[str],
    whole: Collection[str] = (),
    named: Collection[str] = (),
) -> dict[str, frozenset[str]]:
    """Each roster, cut down to those tests, to those of the `whole` rosters, and to any whose id holds such a name."""
    own = roster_tests.c.repo == repo
    of_whole = select(roster_tests.c.test).where(own, roster_tests.c.roster.in_(whole)).correlate(None)
    conditions: list[ColumnElement[bool]] = [roster_tests.c.test.in_(part) for part in parts(tests)]
    conditions += [roster_tests.c.test.in_(of_whole)] if whole else []
    conditions += [or_(*(roster_tests.c.test.contains(name, autoescape=True) for name in named))] if named else []
    query = select(roster_tests.c.roster, roster_tests.c.test).where(own, roster_tests.c.roster.in_(rosters))
    found = defaultdict(set)
    for condition in conditions if rosters else ():
        for roster, test in connection.execute(query.where(condition)):
            found[roster].add(test)
    return {roster: frozenset(found[roster]) for roster in sorted(rosters)}
