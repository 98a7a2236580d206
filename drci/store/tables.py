"""The tables, as migrations/ leaves them. What is queried has a column; the rest of a value is a JSON document."""

from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Boolean, Column, Dialect, Float, Index, Integer, MetaData, Table, Text, TypeDecorator

T = TypeVar("T")
metadata = MetaData()


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(value: object, kind: Any = None) -> str:
    """A model's value as JSON. A field that is added later needs a default, so that stored documents still load."""
    kind = kind or type(value)
    return _adapter(kind).dump_json(value).decode()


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


repos = Table(
    "repos",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("data", Text, nullable=False),
    Column("revision", BigInteger, nullable=False, server_default="0"),  # counts changes to its history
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
    Column("data", Text, nullable=False),
    Column("head", Text),
    Column("publication", Text),
    Column("status", Text),
    Column("flaked", Text),
    Column("outline", Text),
    Column("report", Text),  # last: SQLite reads through a long value to reach the columns after it
    Index("pulls_by_head", "repo", "head_sha"),
)

commits = Table(
    "commits",
    metadata,
    _repo_key(),
    Column("sha", Text, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("data", Text, nullable=False),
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
    Index("runs_by_head", "repo", "head_sha"),
)

jobs = Table(
    "jobs",
    metadata,
    _repo_key(),
    Column("id", BigInteger, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("data", Text, nullable=False),
    Column("parser", Text),
    Column("reading", Text),
    Index("jobs_by_run", "repo", "run_id"),
)

notes = Table(
    "notes",
    metadata,
    _repo_key(),
    Column("key", Text, primary_key=True),
    Column("data", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
)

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
    Column("time", Moment, nullable=False),  # the commit's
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

brakes = Table(  # times before which an account must not call GitHub
    "brakes",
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
