"""Where one test, one error or one job has failed, and how its jobs did at some commits. All of it goes by an index."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from drci.model.ci import JobKey
from drci.model.failure import Failure, Kind, groups_of
from drci.model.history import Execution, Extent
from drci.model.subjects import Sighting, Subject
from drci.store import rosters
from drci.store.repository import RepoStore
from drci.store.rows import GREEN_RUN, LONGEST_KEY, load_failures
from drci.store.tables import executions, failures, job_rosters, load, pulls, roster_tests

MOST = 3000  # sightings that are read of one subject, the newest first
RECENT = 30  # so many of a job's newest executions are searched for one whose log was read
_OF_EXECUTION = (failures.c.repo == executions.c.repo) & (failures.c.execution == executions.c.id)


def of_subject(store: RepoStore, subject: Subject, most: int = MOST) -> list[Sighting]:
    """Finds the subject's sightings on any commit, newest first."""
    at_head = pulls.c.repo == failures.c.repo, pulls.c.head_sha == failures.c.sha
    query = select(
        *failures.c["execution", "place", "identity", "test", "kind", "workflow", "job", "sha", "branch"],
        *failures.c["time", "url", "retried"],
        failures.c.passed_at.is_not(None),
        select(pulls.c.number).where(*at_head).limit(1).scalar_subquery(),
    ).where(failures.c.repo == store.repo.id, *_conditions(subject))
    newest = query.order_by(failures.c.time.desc(), failures.c.execution.desc(), failures.c.place).limit(most)
    return [Sighting(*row) for row in store.database.rows(newest)]


def failures_of(store: RepoStore, found: Collection[Sighting]) -> dict[Sighting, Failure]:
    """Loads the sightings' failures, without their excerpts. One that has been deleted meanwhile is left out."""
    wanted = {(each.execution, each.place): each for each in found}
    with store.database.transaction() as connection:
        return {wanted[place]: failure for place, failure in load_failures(connection, store.repo.id, wanted).items()}


def on_trunk_at(store: RepoStore, shas: Collection[str], jobs: Collection[JobKey]) -> list[Execution]:
    """Loads those jobs' executions at those trunk commits, with their workflows' unlisted runs, oldest first."""
    query = select(executions.c.data).where(
        executions.c.repo == store.repo.id,
        executions.c.sha.in_(shas),
        executions.c.workflow.in_({workflow for workflow, _ in jobs}),
        # As an expression, so that the database goes by commit and not through each job's whole history.
        (executions.c.job + "").in_({"", *(name for _, name in jobs)}),
    )
    found = (load(Execution, data) for data in store.database.values(query))
    wanted = (each for each in found if each.on_trunk and (each.job in jobs or not each.name))
    return sorted(wanted, key=lambda each: (each.time, each.id))


def any_execution(store: RepoStore, job: JobKey) -> Execution | None:
    query = select(executions.c.data).filter_by(repo=store.repo.id, workflow=job[0], job=job[1]).limit(1)
    data = store.database.value(query)
    return load(Execution, data) if data else None


def count_since(store: RepoStore, branch: str, jobs: Collection[JobKey], time: datetime) -> int:
    """Counts those jobs' complete executions on good code after a time."""
    query = select(func.count()).select_from(executions).filter_by(repo=store.repo.id, branch=branch)
    query = query.where(
        executions.c.time > time, executions.c.extent.in_((Extent.PASSED.value, Extent.FAILED.value, GREEN_RUN))
    )
    of_jobs = (query.where(executions.c.workflow == key[0], executions.c.job.in_((key[1], ""))) for key in jobs)
    return sum(store.database.value(each) for each in of_jobs)


def left_out_by(store: RepoStore, branch: str, job: JobKey, tests: Collection[str]) -> tuple[bool, Execution | None]:
    """Tells whether the job's newest log that was read on good code shows that it ran none of the tests.

    Also returns the job's newest execution there, if its log is unread.
    """
    query = select(executions.c.data).filter_by(repo=store.repo.id, workflow=job[0], branch=branch)
    query = query.where(executions.c.job.in_((job[1], ""))).order_by(executions.c.time.desc()).limit(RECENT)
    recent = [execution for data in store.database.values(query) if (execution := load(Execution, data)).complete]
    read = [execution for execution in recent if execution.log_read][:1]
    last_failure = select(executions.c.data).join(failures, _OF_EXECUTION).where(failures.c.test.in_(tests))
    last_failure = last_failure.where(
        failures.c.repo == store.repo.id, failures.c.workflow == job[0], failures.c.job == job[1]
    )
    failed_in = store.database.value(last_failure.order_by(failures.c.time.desc()).limit(1))
    with store.database.transaction() as connection:
        results = rosters.what_ran(connection, store.repo.id, read, tests, failed_in and load(Execution, failed_in))
    unread = recent[0] if recent and recent[0].parser is None and not recent[0].log_gone else None
    return bool(results) and all(ran.left_out for ran in results.values()), unread


def jobs_that_run(store: RepoStore, test: str) -> list[JobKey]:
    """Finds the jobs whose roster has the test."""
    names = groups_of(test[:LONGEST_KEY])
    listed = select(roster_tests.c.test).where(
        roster_tests.c.repo == job_rosters.c.repo,
        roster_tests.c.roster == job_rosters.c.roster,
        roster_tests.c.test.in_(names),
    )
    query = select(*job_rosters.c["workflow", "job"]).where(job_rosters.c.repo == store.repo.id, listed.exists())
    return sorted((workflow, job) for workflow, job in store.database.rows(query))


def _conditions(subject: Subject) -> list[ColumnElement[bool]]:
    if subject.job:  # every kind is named, since the index of jobs begins with it
        kinds = failures.c.kind.in_([kind.value for kind in Kind])
        return [kinds, failures.c.workflow == subject.job[0], failures.c.job == subject.job[1]]
    if subject.test:
        return [failures.c.test == subject.test[:LONGEST_KEY]]
    return [failures.c.identity == subject.identity]
