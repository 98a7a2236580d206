"""The names of a repository's jobs and tests, for looking one up."""

from collections.abc import Sequence

from sqlalchemy import func, select

from drci.model.ci import JobKey
from drci.model.history import Execution
from drci.store.repository import RepoStore
from drci.store.rows import parts
from drci.store.tables import executions, failures, job_days, job_rosters, load, roster_tests

NEWEST_FAILURES = 10_000


def jobs(store: RepoStore) -> dict[JobKey, str]:
    """Returns the full name of each job that has run on good code or has failed."""
    own = executions.c.repo == store.repo.id
    ran = select(func.max(job_days.c.execution)).where(job_days.c.repo == store.repo.id, job_days.c.job != "")
    failed = select(func.max(failures.c.execution)).filter_by(repo=store.repo.id)
    ids = {number for newest in (ran, failed) for number in store.database.values(newest.group_by("workflow", "job"))}
    queries = (select(executions.c.data).where(own, executions.c.id.in_(part)) for part in parts(ids))
    found = (load(Execution, data) for query in queries for data in store.database.values(query))
    return {each.job: each.full_name for each in sorted(found, key=lambda each: (each.full_name, each.job))}


def tests(store: RepoStore, holding: str = "") -> list[str]:
    """Returns the tests that have failed, the latest failure first, and then the others on any job's roster.

    With `holding`, only the names that hold that text.
    """
    failed = select(failures.c.test).where(failures.c.repo == store.repo.id, failures.c.test.is_not(None))
    failed = failed.group_by(failures.c.test).order_by(func.max(failures.c.time).desc(), failures.c.test)
    in_use = select(job_rosters.c.roster).filter_by(repo=store.repo.id)
    listed = select(roster_tests.c.test).filter_by(repo=store.repo.id).where(roster_tests.c.roster.in_(in_use))
    if holding:
        failed = failed.where(failures.c.test.contains(holding, autoescape=True))
        listed = listed.where(roster_tests.c.test.contains(holding, autoescape=True))
    return list(dict.fromkeys((*store.database.values(failed), *sorted(store.database.values(listed.distinct())))))


def headlines(store: RepoStore) -> dict[str, str]:
    """Returns a headline for each failure among the newest ones, by its identity. The most recent comes first."""
    query = select(*failures.c["identity", "headline"]).filter_by(repo=store.repo.id)
    rows = store.database.rows(query.order_by(failures.c.execution.desc()).limit(NEWEST_FAILURES))
    return {row.identity: row.headline for row in rows}


def matching(names: Sequence[str], text: str) -> list[str]:
    """Returns the names that hold each word of the text, in any letter case."""
    found = list(names)
    for word in text.lower().split():
        found = [name for name in found if word in name.lower()]
    return found
