"""The latest failures of a trunk and of a PR's pushes, which a green job may have fixed or silenced."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import BigInteger, Text, bindparam, exists, select

from drci.model.ci import JobKey, Run
from drci.model.failure import Kind
from drci.model.history import Execution, Extent
from drci.store.history import Search
from drci.store.rows import GREEN_RUN, parts
from drci.store.tables import Moment, executions, failures, load, runs

MOST_EXECUTIONS = 60
FIRST_FAILURES = 100  # of each execution

_REPO = bindparam("repo", type_=BigInteger)
_other = executions.alias("other")
_OF_WORKFLOW = (
    executions.c.repo == _REPO,
    executions.c.branch == bindparam("branch", type_=Text),
    executions.c.workflow == bindparam("workflow", type_=Text),
    executions.c.time > bindparam("since", type_=Moment),
)
_RED = executions.c.extent.in_([Extent.FAILED.value, Extent.STOPPED.value, Extent.UNREAD.value])
_RUN = select(runs.c.data).where(runs.c.repo == _REPO, runs.c.id == executions.c.run_id).scalar_subquery()
_PASSED_SINCE = exists().where(
    *(_other.c[name] == executions.c[name] for name in ("repo", "workflow", "job", "branch", "on_trunk")),
    _other.c.time > executions.c.time,
    _other.c.extent + "" == Extent.PASSED.value,  # an expression, so that the index by job is the one used
)
# These run for each workflow of every PR, so they are built once.
_NEWEST = select(executions.c.id).where(*_OF_WORKFLOW, executions.c.on_trunk).order_by(executions.c.time.desc())
_LAST_PASS = (
    _NEWEST.with_only_columns(executions.c.time, _RUN).where(executions.c.extent == Extent.PASSED.value).limit(1)
)
_STILL_RED = select(executions.c.id, _RUN).where(
    executions.c.repo == _REPO,
    executions.c.id.in_(_NEWEST.where(_RED).limit(MOST_EXECUTIONS).correlate(None)),
    ~_PASSED_SINCE,
)


def red_workflows(search: Search) -> list[str]:
    """Returns the workflows that have ever failed on the trunk's good code."""
    query = select(executions.c.workflow).filter_by(repo=search.repo, branch=search.branches[0]).where(_RED)
    return sorted(search.connection.scalars(query.distinct()))


def red_on_trunk(search: Search, workflow: str, since: datetime) -> list[Execution]:
    """Returns the workflow's latest executions in failed runs whose jobs have not passed since, newest first.

    A failed run whose jobs are not listed is among them, as an execution with no name.
    """
    values = {"repo": search.repo, "branch": search.branches[0], "workflow": workflow, "since": since}
    for time, run in search.connection.execute(_LAST_PASS, values).all():
        if load(Run, run).conclusion == "success":
            values["since"] = time
    rows = search.connection.execute(_STILL_RED, values)
    # A run that is under way or was cancelled may have failed jobs too, but they are known only once it is listed.
    failed = [key for key, run in rows if key > 0 or load(Run, run).conclusion in ("failure", "timed_out")]
    return _with_failures(search, failed)


def red_at(search: Search, shas: Collection[str]) -> list[Execution]:
    """Returns the latest failed executions at those commits of a PR, newest first."""
    query = select(executions.c.time, executions.c.id).filter_by(repo=search.repo, branch=None)
    rows = (
        tuple(row) for part in parts(shas) for row in search.connection.execute(query.where(executions.c.sha.in_(part)))
    )
    return _with_failures(search, [key for _, key in sorted(rows, reverse=True)[:MOST_EXECUTIONS]])


def passed_on_a_pull(search: Search, job: JobKey, since: datetime, until: datetime) -> bool:
    """Tells whether the job passed on a PR that was tested after one time and merged before the other."""
    passed = (executions.c.extent == GREEN_RUN) | (executions.c.extent == Extent.PASSED.value)
    merged = ~executions.c.on_trunk, executions.c.known_at < until, executions.c.job.in_([job[1], ""])
    values = {"repo": search.repo, "branch": search.branches[0], "workflow": job[0], "since": since}
    return bool(search.connection.scalar(select(exists().where(*_OF_WORKFLOW, passed, *merged)), values))


def _with_failures(search: Search, ids: Collection[int]) -> list[Execution]:
    """Returns the executions, newest first. Failures are costly to load, so only each job's newest come with them."""
    if not ids:
        return []
    red = search.executions(ids)
    newest = {made.job: made.id for made in red if made.failure_count and made.kinds != {Kind.INFRA}}.values()
    query = select(*failures.c["execution", "place", "retried", "passed_at"]).filter_by(repo=search.repo)
    query = query.where(failures.c.execution.in_(list(newest)), failures.c.place < FIRST_FAILURES)
    loaded = {made.id: made for made in search.executions(newest, search.connection.execute(query).all())}
    return [loaded.get(made.id, made) for made in reversed(red)]
