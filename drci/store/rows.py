"""Makes the history's rows from runs and their jobs. Whatever changes a run, or what its commit is, comes here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import itemgetter
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, Text, bindparam, exists, or_, select

from drci.model.ci import Job, Pull, Run
from drci.model.current import NOT_ABOUT_THE_COMMIT, SIDE_EVENTS
from drci.model.failure import Failure, Reading, suite_of
from drci.model.history import Execution, Extent, clears, executions, identity, later_attempts
from drci.model.queue import QUEUE_EVENT, entry_of
from drci.store import tables
from drci.store.tables import commits, dump, failures, history_changes, jobs, load, pulls, pushes, queue_entries, runs

GREEN_RUN = "green_run"  # in the column `extent`: a run that passed, and whose jobs have not been listed
LONGEST_KEY = 500  # characters of a test's id in an index, of which PostgreSQL limits the size
IN_LIMIT = 5000  # values in one IN (...), well within what either database binds
RUNS_AT_ONCE = 100
_OWN_EVENTS = ("push", "schedule", QUEUE_EVENT)  # a run that one of these starts tests its own commit

Row = dict[str, Any]

_OF_A_CHANGE = ("sha", "time", "workflow", "branch")

# These run for each run and each log that is stored, and building one takes longer than running it.
_REPO = bindparam("of_repo", type_=BigInteger)
_IDS, _SHAS = bindparam("ids", type_=BigInteger, expanding=True), bindparam("shas", type_=Text, expanding=True)
_RUNS_AT = select(runs.c.id).where(runs.c.repo == _REPO, runs.c.head_sha.in_(_SHAS))
_RUNS = select(runs.c.id, runs.c.data, runs.c.jobs_stamp).where(runs.c.repo == _REPO, runs.c.id.in_(_IDS))
_LOCK_RUNS = _RUNS.with_only_columns(runs.c.id).order_by(runs.c.id).with_for_update()
_JOBS = select(*jobs.c["id", "run_id", "data", "reading"]).where(jobs.c.repo == _REPO, jobs.c.run_id.in_(_IDS))
_READINGS_OF = (
    select(failures.c.execution, failures.c.retried, jobs.c.reading)
    .join_from(failures, jobs, (jobs.c.repo == failures.c.repo) & (jobs.c.id == failures.c.reading))
    .where(failures.c.repo == _REPO, failures.c.execution.in_(_IDS), failures.c.place == 0)
)
_LANDED = select(commits.c.sha).where(commits.c.repo == _REPO, commits.c.sha.in_(_SHAS))
_PULLS_AT = select(pulls.c.data, pulls.c.merged_at).where(pulls.c.repo == _REPO, pulls.c.head_sha.in_(_SHAS))
_GOOD_ENTRIES = select(*queue_entries.c["sha", "base_ref", "merged_at", "parent"]).where(
    queue_entries.c.repo == _REPO, queue_entries.c.sha.in_(_SHAS), queue_entries.c.merged_at.is_not(None)
)
_FORMER_NAMES = select(*tables.branches.c["name", "former_name"]).where(
    tables.branches.c.repo == _REPO, tables.branches.c.former_name.is_not(None)
)
_SOME_RUNS_ON_PULLS = (
    select(tables.executions.c.run_id)
    .limit(50)
    .where(
        tables.executions.c.repo == _REPO,
        tables.executions.c.workflow == bindparam("of_workflow"),
        exists().where(pushes.c.repo == _REPO, pushes.c.sha == tables.executions.c.sha),
        ~tables.executions.c.on_trunk,
    )
)
_OLD = (
    tables.executions.c.repo == _REPO,
    tables.executions.c.sha.in_(_SHAS),
    tables.executions.c.run_id.in_(_IDS),
    or_(bindparam("all_jobs", type_=Boolean), tables.executions.c.job == bindparam("of_job")),
)
_DELETE_EXECUTIONS = tables.executions.delete().where(*_OLD)
_OF_OLD = failures.c.repo == _REPO, failures.c.execution.in_(select(tables.executions.c.id).where(*_OLD))
_DELETE_FAILURES = failures.delete().where(*_OF_OLD)
_OLD_RUNS = select(*tables.executions.c[_OF_A_CHANGE]).where(*_OLD, tables.executions.c.branch.is_not(None)).distinct()
_OLD_IDENTITIES = select(failures.c.identity).where(*_OF_OLD).distinct()
_INSERT_CHANGES = history_changes.insert()
_INSERT_EXECUTIONS, _INSERT_FAILURES = tables.executions.insert(), failures.insert()


@dataclass(frozen=True, slots=True)
class GoodCode:
    """The trunk that a run tells about."""

    branch: str
    merged_at: datetime | None = None  # where it ran on a PR's last commit, or on that commit in a merge queue
    merged_into: str | None = None  # in a merge queue, the trunk commit that it was tested with


@dataclass(frozen=True, slots=True)
class _Failures:
    """The part of a Reading that the rows of failures point into."""

    failures: tuple[Failure, ...] = ()
    retried: tuple[Failure, ...] = ()


def parts(values: Collection[Any], size: int = IN_LIMIT) -> list[list[Any]]:
    listed = list(values)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def stamp(run: Run) -> str:
    """Returns a run's state as text. Jobs that were listed in another state are out of date."""
    return f"{run.attempt} {run.conclusion} {run.updated_at.timestamp():.0f}"


def runs_at(connection: Connection, repo: int, shas: Collection[str]) -> list[int]:
    return [i for part in parts(shas) for i in connection.scalars(_RUNS_AT, {"of_repo": repo, "shas": part})]


def load_runs(connection: Connection, repo: int, ids: Sequence[int]) -> list[Run]:
    """Loads runs with their jobs. A sort or a join in the query would make SQLite walk all of a repository's rows."""
    # Stamps first: a rival's write in between can then only make the jobs newer than their stamp says.
    run_rows = connection.execute(_RUNS, {"of_repo": repo, "ids": ids}).all()
    job_rows = connection.execute(_JOBS, {"of_repo": repo, "ids": ids}).all()
    by_run: dict[int, list[Job]] = defaultdict(list)
    for _, run_id, data, reading in sorted(job_rows, key=itemgetter(0)):
        job = load(Job, data)
        by_run[run_id].append(replace(job, reading=load(Reading, reading)) if reading else job)
    stamped = ((load(Run, data), state) for _, data, state in sorted(run_rows, key=itemgetter(0)))
    return [replace(run, jobs=tuple(by_run[run.id])) if state == stamp(run) else run for run, state in stamped]


def load_failures(
    connection: Connection, repo: int, wanted: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], Failure]:
    """Returns failures by their execution's id and their place, without excerpts. One that is gone is left out."""
    places, loaded, brief = defaultdict(list), {}, dict[Failure, Failure]()
    for execution, place in wanted:
        places[execution].append(place)
    for part in parts(places):
        for execution, only_retried, data in connection.execute(_READINGS_OF, {"of_repo": repo, "ids": part}):
            reading = load(_Failures, data)
            failed = () if only_retried else reading.failures  # a green job's are no failures
            held = [failure for failure in (*failed, *reading.retried) if identity(failure)]
            for place in (place for place in places[execution] if place < len(held)):
                if (failure := held[place]) not in brief:
                    brief[failure] = replace(failure, excerpt="", guesses=())
                loaded[execution, place] = brief[failure]
    return loaded


def good_code(connection: Connection, repo: int, found: Sequence[Run]) -> dict[int, GoodCode]:
    """Returns the trunk that each run tells about, by the run's id. Runs of other code are left out."""
    values = {"of_repo": repo, "shas": list({run.head_sha for run in found})}
    landed = set(connection.scalars(_LANDED, values))
    merged = [load(Pull, data) for data, merged_at in connection.execute(_PULLS_AT, values) if merged_at]
    by_head = {pull.head_sha: pull for pull in merged}
    told = {run.id: _good_code(run, run.head_sha in landed, by_head.get(run.head_sha)) for run in found}
    for run in found:
        if run.head_sha in landed and _is_dispatched_ci(connection, repo, run):
            told[run.id] = GoodCode(run.branch)
    if queued := [run for run in found if run.event == QUEUE_EVENT and not told[run.id]]:
        entries = {sha: GoodCode(*rest) for sha, *rest in connection.execute(_GOOD_ENTRIES, values)}
        told |= {run.id: entries.get(run.head_sha) for run in queued}
    good_runs = {run_id: good for run_id, good in told.items() if good}
    for branch, former in connection.execute(_FORMER_NAMES, {"of_repo": repo}) if good_runs else ():
        name, until = load(tuple[str, datetime], former)
        renamed = (run.id for run in found if run.id in good_runs and run.created_at <= until)
        good_runs |= {i: replace(good_runs[i], branch=branch) for i in renamed if good_runs[i].branch == name}
    return good_runs


def _is_dispatched_ci(connection: Connection, repo: int, run: Run) -> bool:
    """Some projects start their nightly runs by dispatch. But a dispatch may also deploy, or test another commit.

    So one counts only if its workflow also runs on PRs, has no other kind of run there, and checked out that commit.
    """
    if run.event != "workflow_dispatch" or run.from_fork:
        return False
    checkouts = (job.reading.checkout for job in run.jobs or () if job.reading and job.reading.checkout)
    tested_its_commit = all(run.head_sha.startswith(one.head) and not one.merged_into for one in checkouts)
    beside = load_runs(connection, repo, runs_at(connection, repo, [run.head_sha]))
    is_needed = not any(other.workflow == run.workflow and other.event in _OWN_EVENTS for other in beside)
    scope = {"of_repo": repo, "of_workflow": run.workflow}
    if not (tested_its_commit and is_needed):
        return False
    on_pulls = load_runs(connection, repo, list(set(connection.scalars(_SOME_RUNS_ON_PULLS, scope))))
    return any(other.event != "workflow_dispatch" for other in on_pulls)


def _good_code(run: Run, landed: bool, merged: Pull | None) -> GoodCode | None:
    if landed and not run.from_fork:
        if entry := entry_of(run):
            return GoodCode(entry.base_ref)
        if run.event in _OWN_EVENTS:
            return GoodCode(run.branch)
    if merged and run.event not in (*NOT_ABOUT_THE_COMMIT, *SIDE_EVENTS):
        return GoodCode(merged.base_ref, merged.merged_at)
    return None


def rebuild(connection: Connection, repo: int, ids: Sequence[int], job_name: str | None = None) -> bool:
    """Makes the rows of those runs again, or only those of one job in them. Returns whether there are or were any.

    The transaction must have written something already, so that SQLite lets no rival in between.
    """
    changed = False
    for part in parts(sorted(ids), RUNS_AT_ONCE):
        if connection.dialect.name != "sqlite":
            connection.execute(_LOCK_RUNS, {"of_repo": repo, "ids": part})
        found = load_runs(connection, repo, part)
        good = good_code(connection, repo, found)
        shas = list({run.head_sha for run in found})
        old = {"of_repo": repo, "ids": part, "shas": shas, "all_jobs": job_name is None, "of_job": job_name}
        good_runs = set(map(tuple, connection.execute(_OLD_RUNS, old)))
        identities = set(connection.scalars(_OLD_IDENTITIES, old))
        connection.execute(_DELETE_FAILURES, old)
        deleted = connection.execute(_DELETE_EXECUTIONS, old).rowcount
        made = [each for run in found for each in _run_rows(repo, run, good.get(run.id), job_name)]
        if made:
            connection.execute(_INSERT_EXECUTIONS, [execution for execution, _ in made])
        if failure_rows := [row for _, its_failures in made for row in its_failures]:
            connection.execute(_INSERT_FAILURES, failure_rows)
        good_runs.update(itemgetter(*_OF_A_CHANGE)(execution) for execution, _ in made if execution["branch"])
        log_changes(connection, repo, identities.union(row["identity"] for row in failure_rows), good_runs)
        changed = changed or bool(deleted or made)
    return changed


def log_changes(
    connection: Connection,
    repo: int,
    identities: Iterable[str] = (),
    good_runs: Iterable[Sequence[Any]] = (),
    shas: Iterable[str] = (),
) -> None:
    """Records what the trunks' accounts must catch up with: failures, runs on good code, and facts about commits."""
    blank = dict.fromkeys(("identity", *_OF_A_CHANGE)) | {"repo": repo}
    changes = [
        *(blank | {"identity": key} for key in identities),
        *(blank | dict(zip(_OF_A_CHANGE, run, strict=True)) for run in good_runs),
        *(blank | {"sha": sha} for sha in shas),
    ]
    if changes:
        connection.execute(_INSERT_CHANGES, changes)


def delete_orphans(connection: Connection, repo: int) -> None:
    """Deletes the executions whose run has been deleted, with their failures."""
    rows = tables.executions
    orphans = rows.c.repo == repo, ~select(runs.c.id).where(runs.c.repo == repo, runs.c.id == rows.c.run_id).exists()
    theirs = failures.c.repo == repo, failures.c.execution.in_(select(rows.c.id).where(*orphans))
    good_runs = select(*rows.c[_OF_A_CHANGE]).where(*orphans, rows.c.branch.is_not(None)).distinct()
    identities = select(failures.c.identity).where(*theirs).distinct()
    log_changes(connection, repo, connection.scalars(identities).all(), connection.execute(good_runs).all())
    connection.execute(failures.delete().where(*theirs))
    connection.execute(rows.delete().where(*orphans))


def rebuild_all(connection: Connection) -> None:
    """Makes all rows again, so that a migration need only bring the runs and jobs up to date."""
    for table in (tables.accounts, tables.pasts, tables.past_spans):
        connection.execute(table.delete())
    for repo in connection.scalars(select(runs.c.repo).distinct()).all():
        rebuild(connection, repo, connection.scalars(select(runs.c.id).filter_by(repo=repo)).all())


def _run_rows(repo: int, run: Run, good: GoodCode | None, job_name: str | None) -> Iterator[tuple[Row, list[Row]]]:
    """Yields each execution's row, with those of its failures."""
    counts = good or (
        run.event == "pull_request" and (run.jobs is not None or run.conclusion in ("success", "failure"))
    )
    if run.jobs is None:
        if counts and run.conclusion != "skipped" and job_name is None:
            green = run.conclusion == "success" and run.attempt == 1
            extent = Extent.PASSED if green else Extent.UNREAD
            whole_run = Execution(-run.id, run.id, (run.workflow, ""), run.head_sha, run.created_at, extent, run.url)
            row = _execution_row(repo, replace(whole_run, workflow_name=run.name), good, run.updated_at)
            yield row | ({"extent": GREEN_RUN} if green else {}), []
        return
    finished = list(executions(replace(run, jobs=tuple(job for job in run.jobs if job_name in (None, job.name)))))
    for job, execution in finished:
        if counts or execution.failures or execution.passed_later:
            ended = job.completed_at or run.updated_at
            row = _execution_row(repo, execution, good, ended)
            later = later_attempts(job, [other for other, _ in finished]) if execution.passed_later else []
            found = [(each, False, _passed_at(each, later, run)) for each in execution.failures]
            found += [(each, True, ended) for each in (job.reading.retried if job.reading else ()) if identity(each)]
            # A job that GitHub copied into a later attempt may have had its log read under the original.
            source = {"reading": next(one.id for one in run.jobs if one.reading is job.reading)} if found else {}
            yield row, [_failure_row(row, execution.url, place, *each) | source for place, each in enumerate(found)]


def _passed_at(failure: Failure, later: Sequence[Job], run: Run) -> datetime | None:
    return next((job.completed_at or run.updated_at for job in later if clears(job, failure)), None)


def _execution_row(repo: int, execution: Execution, good: GoodCode | None, ended: datetime) -> Row:
    branch, on_trunk = good.branch if good else None, good is not None and good.merged_at is None
    if good and good.merged_into:
        execution = replace(execution, merged_into=good.merged_into)
    return {
        "repo": repo,
        "id": execution.id,
        "run_id": execution.run_id,
        "sha": execution.sha,
        "workflow": execution.job[0],
        "job": execution.job[1],
        "branch": branch,
        "on_trunk": on_trunk,
        "time": execution.time,
        "known_at": max(ended, good.merged_at) if good and good.merged_at else ended,
        "extent": execution.extent.value,
        "parser": None if execution.log_gone else execution.parser,
        "data": dump(replace(execution, branch=branch, on_trunk=on_trunk, failures=(), passed_later=()), brief=True),
    }


def _failure_row(of: Row, url: str, place: int, failure: Failure, retried: bool, passed_at: datetime | None) -> Row:
    return {
        **{name: of[name] for name in ("repo", "sha", "workflow", "job", "branch", "time", "known_at")},
        "execution": of["id"],
        "place": place,
        "identity": identity(failure),
        "test": failure.test and failure.test[:LONGEST_KEY],
        "suite": failure.test and suite_of(failure.test)[:LONGEST_KEY],
        "error": failure.error_signature,
        "kind": failure.kind.value,
        "retried": retried,
        "passed_at": passed_at,
        "url": url,
        "headline": failure.headline,
    }
