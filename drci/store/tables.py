"""The tables, as migrations/ leaves them. What is queried has a column; the rest of a value is a JSON document."""

from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

T = TypeVar("T")
metadata = MetaData()


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(value: object, kind: Any = None, *, brief: bool = False) -> str:
    """Returns a value as JSON. A field that is added later needs a default, so that stored documents still load.

    A `brief` one leaves out the fields that have their default.
    """
    kind = kind or type(value)
    return _adapter(kind).dump_json(value, exclude_defaults=brief).decode()


def load(kind: type[T], text: str | bytes) -> T:
    value: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return value


class Moment(TypeDecorator[datetime]):
    """An aware time, kept as seconds since the epoch, which every database compares alike."""

    impl = Float(53)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


def _repo_key() -> Column[int]:
    return Column("repo", BigInteger, primary_key=True, autoincrement=False)


def _records(*names: str) -> list[Column[str]]:
    """Returns columns for records. The module `records` gives each its type and says what it holds."""
    return [Column(name, Text) for name in names]


def _record_table(name: str, key: type[Text | BigInteger]) -> Table:
    """Returns a table that holds one kind of record."""
    data, written_at = Column("data", Text, nullable=False), Column("written_at", Moment, nullable=False)
    return Table(name, metadata, _repo_key(), Column("key", key, primary_key=True), data, written_at)


repos = Table(
    "repos",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("data", Text, nullable=False),
    Column("revision", BigInteger, nullable=False, server_default="0"),  # counts changes to its history
    Column("trunk_revision", BigInteger, nullable=False, server_default="0"),  # counts those that are news of a trunk
)

repo_records = Table(  # apart from `repos`, whose rows are rewritten with every change to the history
    "repo_records",
    metadata,
    _repo_key(),
    *_records(
        "swept_at",
        "pulls_listed",
        "queue_listed",
        "pushes_listed",
        "commands_listed",
        "trunk_watched",
        "trunk_examined",
        "progress_refreshes",
    ),
    *_records("pruned_before", "idle_pulls_listed", "issues", "idle_pulls"),
)

branches = Table(
    "branches",
    metadata,
    _repo_key(),
    Column("name", Text, primary_key=True),
    *_records("tip", "rules", "rules_read_at", "paths", "former_name"),
)

pulls = Table(
    "pulls",
    metadata,
    _repo_key(),
    Column("number", Integer, primary_key=True),
    Column("open", Boolean, nullable=False),
    Column("head_sha", Text, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("merged_at", Moment),
    Column("base_ref", Text),
    Column("merge_commit", Text),
    Column("data", Text, nullable=False),
    Column("head", Text),
    Column("publication", Text),
    *_records("searched", "rerun_request", "passed_runs"),
    Index("pulls_by_head", "repo", "head_sha"),
    Index("pulls_by_merge", "repo", "merge_commit"),
    Index("pulls_by_base", "repo", "base_ref", "merged_at", "head_sha"),
)

reports = Table(  # each PR's latest report
    "reports",
    metadata,
    _repo_key(),
    Column("number", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("categories", Text, nullable=False),  # how many of its jobs are in each, for /metrics
    Column("fixes", Text),  # the identities of the trunk's failures that its head mends, if any
    Column("data", Text, nullable=False),
)

pushes = Table(  # the commits that are, or once were, the head of a PR
    "pushes",
    metadata,
    _repo_key(),
    Column("sha", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("merge_base", Text),
    Index("pushes_by_pull", "repo", "number"),
)

commits = Table(
    "commits",
    metadata,
    _repo_key(),
    Column("sha", Text, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("data", Text, nullable=False),
    Column("files", Text),  # the files that it changes, if a verdict has needed them
    *_records("checks"),
)

listings = Table(  # the commits whose runs have been listed
    "listings",
    metadata,
    _repo_key(),
    Column("sha", Text, primary_key=True),
    Column("listed_at", Moment, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    _repo_key(),
    Column("id", BigInteger, primary_key=True),
    Column("head_sha", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("data", Text, nullable=False),
    Column("jobs_stamp", Text),  # the run's state when its jobs were listed
    Column("finished", Boolean),  # whether the run and all of its jobs have ended
    Index("runs_by_head", "repo", "head_sha"),
    Index("runs_by_state", "repo", "finished"),
)

jobs = Table(
    "jobs",
    metadata,
    _repo_key(),
    Column("id", BigInteger, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("data", Text, nullable=False),
    Column("reading", Text),
    Column("listed", Text),  # the key of its row in `listed_tests`
    Index("jobs_by_run", "repo", "run_id"),
)

listed_tests = Table(  # the tests that a log names; logs that name the same ones share a row
    "listed_tests",
    metadata,
    _repo_key(),
    Column("key", Text, primary_key=True),  # a hash of the content
    Column("data", LargeBinary, nullable=False),  # compressed JSON
)

# The next two are made from the runs and jobs above, by store/rows.py.
executions = Table(  # those on good code and on PRs, and any other that has a failure
    "executions",
    metadata,
    _repo_key(),
    Column("id", BigInteger, primary_key=True),  # the job's id, or minus the id of a run with unlisted jobs
    Column("run_id", BigInteger, nullable=False),
    Column("sha", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("job", Text, nullable=False),
    Column("branch", Text),  # the trunk for which it is good code
    Column("on_trunk", Boolean, nullable=False),
    Column("time", Moment, nullable=False),
    Column("known_at", Moment, nullable=False),  # when it had ended and, on a PR, the PR had been merged
    Column("extent", Text, nullable=False),
    Column("parser", Text),  # the reader's version, unless the log has expired
    Column("data", Text, nullable=False),
    Index("executions_by_commit", "repo", "sha", "workflow"),
    Index("executions_by_job", "repo", "workflow", "job", "branch", "on_trunk", "time", "extent", "known_at"),
    Index("executions_by_extent", "repo", "branch", "extent", "workflow", "time", "known_at"),
)

failures = Table(
    "failures",
    metadata,
    _repo_key(),
    Column("execution", BigInteger, primary_key=True),
    Column("place", Integer, primary_key=True),  # its index among the execution's failures
    Column("identity", Text, nullable=False),
    Column("test", Text),
    Column("suite", Text),
    Column("error", Text),  # its error signature
    Column("kind", Text, nullable=False),
    Column("retried", Boolean, nullable=False),  # it passed on a retry within the job, so it did not fail the job
    Column("passed_at", Moment),  # when a rerun or a retry ended without it
    # As in its execution:
    Column("sha", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("job", Text, nullable=False),
    Column("branch", Text),
    Column("time", Moment, nullable=False),
    Column("known_at", Moment, nullable=False),
    Column("url", Text, nullable=False),
    Column("headline", Text),  # for searching by words
    Column("reading", BigInteger),  # the id of the job whose reading holds the failure itself
    Index("failures_by_identity", "repo", "identity", "time"),
    Index("failures_by_test", "repo", "test", "time"),
    Index("failures_by_suite", "repo", "suite", "time"),
    Index("failures_by_error", "repo", "error", "time"),
    Index("failures_by_kind", "repo", "kind", "workflow", "job"),
)

# The next five hold the account of each trunk, which store/account.py keeps in step with the two above.
history_changes = Table(  # what has been written since the accounts last caught up
    "history_changes",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("identity", Text),  # a failure whose rows changed; any other change has the columns below
    Column("sha", Text),
    Column("time", Moment),  # these three are set where a run on good code changed
    Column("workflow", Text),
    Column("branch", Text),
    Index("history_changes_by_repo", "repo"),
)

accounts = Table(  # what each trunk's pasts were worked out for
    "accounts",
    metadata,
    _repo_key(),
    Column("branch", Text, primary_key=True),
    Column("root", Text),  # the oldest stored commit that its tip leads back to
    Column("tip", Text),
    Column("basis", Text, nullable=False),  # the version of the rules, and the default branch
)

pasts = Table(  # each failure's episodes, breaks and flakes
    "pasts",
    metadata,
    _repo_key(),
    Column("branch", Text, primary_key=True),
    Column("identity", Text, primary_key=True),
    Column("stale", Boolean, nullable=False),
    Column("version", Text),  # a hash of the two documents
    Column("breaks", Text),  # where each of its breaks began and how it ended, if it has any
    Column("past", Text),  # for verdicts
    Column("summary", Text),  # for the views of the trunk
    Index("pasts_by_state", "repo", "branch", "stale", "identity", "version"),
)

past_spans = Table(  # the times within which a change to any run on good code makes a past stale
    "past_spans",
    metadata,
    _repo_key(),
    Column("branch", Text, primary_key=True),
    Column("identity", Text, primary_key=True),
    Column("first", Moment, primary_key=True),
    Column("last", Moment, nullable=False),
    Index("past_spans_by_time", "repo", "last"),
)

job_days = Table(  # how often each job ran on good code on each day
    "job_days",
    metadata,
    _repo_key(),
    Column("branch", Text, primary_key=True),
    Column("workflow", Text, primary_key=True),
    Column("day", Moment, primary_key=True),
    Column("job", Text, primary_key=True),  # empty for the workflow's runs whose jobs are not listed
    Column("on_trunk", Boolean, primary_key=True),
    Column("complete", Integer, nullable=False),  # how many of its executions ran to their end
    Column("first", Moment, nullable=False),
    Column("last", Moment, nullable=False),
    Column("execution", BigInteger, nullable=False),  # one of them
)

job_rosters = Table(  # each job's roster, from one recent execution on good code
    "job_rosters",
    metadata,
    _repo_key(),
    Column("workflow", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("roster", Text),  # None where the log lists no tests
    Column("execution", BigInteger, nullable=False),
    Column("time", Moment, nullable=False),
)

roster_tests = Table(  # jobs that run the same tests share a roster
    "roster_tests",
    metadata,
    _repo_key(),
    Column("roster", Text, primary_key=True),
    Column("test", Text, primary_key=True),
)

queue_entries = Table(  # the commits that a merge queue has tested
    "queue_entries",
    metadata,
    _repo_key(),
    Column("sha", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("base_ref", Text, nullable=False),
    Column("parent", Text, nullable=False),
    Column("time", Moment, nullable=False),
    Column("merged_at", Moment),  # set where it did not land, and all of its code did later
    Index("queue_entries_by_pull", "repo", "number", "time"),
)

disputes = Table(
    "disputes",
    metadata,
    _repo_key(),
    Column("id", BigInteger, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("data", Text, nullable=False),
    Column("evidence", Text, nullable=False),  # as in a saved file
)

workflow_files = _record_table("workflow_files", Text)
commands = _record_table("commands", BigInteger)
announcements = _record_table("announcements", BigInteger)
issue_writes = _record_table("issue_writes", Text)
failed_refreshes = _record_table("failed_refreshes", BigInteger)

reruns = Table(  # the jobs that drci has asked GitHub to rerun
    "reruns",
    metadata,
    _repo_key(),
    Column("job_id", BigInteger, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("asked_at", Moment, nullable=False),
)

bench_runs = Table(
    "bench_runs",
    metadata,
    _repo_key(),
    Column("number", Integer, primary_key=True),
    Column("head_sha", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("open", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("data", Text, nullable=False),
    Column("comparison", Text),
)

bench_requests = Table(
    "bench_requests",
    metadata,
    _repo_key(),
    Column("number", Integer, primary_key=True),
    Column("head_sha", Text, primary_key=True),
    Column("asked_by", Text, nullable=False),
    Column("asked_at", Moment, nullable=False),
)

bench_times = Table(
    "bench_times",
    metadata,
    _repo_key(),
    Column("device", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("time", Moment, nullable=False),  # the commit's time
    Column("seconds", Float(53), nullable=False),
)

replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    Column("etag", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen_at", Moment, nullable=False),
)

pauses = Table(  # times before which an account must not call GitHub
    "pauses",
    metadata,
    Column("account", Text, primary_key=True),
    Column("until", Moment, primary_key=True),
    Column("held_at", Moment, nullable=False),
)

sweeps = Table(
    "sweeps",
    metadata,
    Column("name", Text, primary_key=True),
    Column("asked_at", Moment),
    Column("succeeded_at", Moment),
    Column("seconds", Float(53)),
    Column("error", Text),
)
