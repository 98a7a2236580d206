"""What history shows a job to be: a test job, a linter or a gate, and beside which other jobs it passes."""

from dataclasses import replace

from sqlalchemy import BigInteger, Text, bindparam, exists, select

from drci.model.ci import JobKey
from drci.model.failure import Kind
from drci.model.history import Execution, Extent, JobRecord, PassedRun
from drci.store.history import Search
from drci.store.tables import executions, failures

LATEST_PASSES = 1000  # of a workflow's jobs
LATEST_RUNS = 30
LATEST_FAILURES = 5  # of a job that may be a gate

_RED = [Extent.FAILED.value, Extent.STOPPED.value, Extent.UNREAD.value]
_OF_JOB = (
    failures.c.repo == bindparam("repo", type_=BigInteger),
    failures.c.workflow == bindparam("workflow", type_=Text),
    failures.c.job == bindparam("job", type_=Text),
)
_TO_ITS_END = exists().where(
    executions.c.repo == failures.c.repo,
    executions.c.id == failures.c.execution,
    executions.c.extent == Extent.FAILED.value,
)
_FAILURES_SEEN = select(
    exists().where(*_OF_JOB, failures.c.kind == Kind.TEST.value),
    exists().where(*_OF_JOB, failures.c.kind == Kind.LINT.value, _TO_ITS_END),
)


def with_failures_seen(search: Search, record: JobRecord) -> JobRecord:
    """Fills in `has_failed_a_test` and `linter`, from the job's failures on any commit."""
    values = {"repo": search.repo, "workflow": record.job[0], "job": record.job[1]}
    test, lint = search.connection.execute(_FAILURES_SEEN, values).one()
    return replace(record, has_failed_a_test=bool(test), linter=bool(lint))


def passed_in(search: Search, workflow: str) -> tuple[PassedRun, ...]:
    """Returns the workflow's latest runs on good code whose jobs are listed, newest first."""
    query = select(*executions.c["run_id", "on_trunk", "job"]).where(executions.c.known_at <= search.until)
    query = query.filter_by(repo=search.repo, branch=search.branches[0], extent=Extent.PASSED.value, workflow=workflow)
    rows = search.connection.execute(query.order_by(executions.c.time.desc()).limit(LATEST_PASSES)).all()
    names: dict[tuple[int, bool], set[str]] = {}
    for run_id, on_trunk, job in rows:
        names.setdefault((run_id, on_trunk), set()).add(job)
    runs = [PassedRun(on_trunk, frozenset(jobs)) for (_, on_trunk), jobs in names.items()]
    return tuple((runs[:-1] if len(rows) == LATEST_PASSES else runs)[:LATEST_RUNS])  # the last may be cut off


def is_gate(search: Search, job: JobKey) -> bool:
    """Tells whether the job has failed on good code, and lately only after another job of its run had failed."""
    red = select(executions.c.id).filter_by(repo=search.repo, workflow=job[0]).where(executions.c.extent.in_(_RED))
    own = red.filter_by(job=job[1]).where(executions.c.branch.in_(search.branches))
    own = own.where(executions.c.known_at <= search.until).order_by(executions.c.time.desc()).limit(LATEST_FAILURES)
    latest = search.executions(search.connection.scalars(own).all())
    beside = red.where(executions.c.sha.in_({execution.sha for execution in latest}), executions.c.job != job[1])
    others = search.executions(search.connection.scalars(beside).all())
    return bool(latest) and all(any(_followed(execution, other) for other in others) for execution in latest)


def _followed(execution: Execution, other: Execution) -> bool:
    return other.run_id == execution.run_id and other.ended <= execution.began
