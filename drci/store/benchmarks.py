"""Benchmark runs and their results, maintainers' requests for them, and the trunk's timings."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from sqlalchemy import Exists, Table, exists, select

from drci.model.bench import Comparison
from drci.store.repository import RepoStore
from drci.store.tables import bench_requests, bench_runs, bench_times, dump, load, pulls

T = TypeVar("T")
RECENT_COMMITS = 50  # that tell how noisy a benchmark is today
TRUNK_KEPT_LONGER = timedelta(days=60)  # than the rest: drift is judged over a month, and slowdowns last for weeks


class Record(Protocol):
    """The fields of a benchmark run that have columns of their own."""

    @property
    def key(self) -> dict[str, int | str]: ...  # its number, head_sha and device
    @property
    def open(self) -> bool: ...
    @property
    def created_at(self) -> datetime: ...


def save_run(store: RepoStore, run: Record, comparison: Comparison | None = None) -> None:
    row = {**run.key, "open": run.open, "created_at": run.created_at, "data": dump(run)}
    store.write(bench_runs, [row | {"comparison": dump(comparison)} if comparison else row])


def runs(store: RepoStore, numbers: Collection[int], kind: type[T]) -> list[T]:
    """Returns those PRs' benchmark runs, oldest first."""
    query = select(bench_runs.c.data).filter_by(repo=store.repo.id).where(bench_runs.c.number.in_(numbers))
    return [load(kind, data) for data in store.database.values(query.order_by(bench_runs.c.created_at))]


def comparison(store: RepoStore, run: Record) -> Comparison | None:
    data = store.database.value(select(bench_runs.c.comparison).filter_by(repo=store.repo.id, **run.key))
    return load(Comparison, data) if data else None


def open_numbers(store: RepoStore) -> list[int]:
    """Returns the numbers of the PRs that have a benchmark run under way."""
    query = select(bench_runs.c.number).filter_by(repo=store.repo.id, open=True).distinct()
    return sorted(store.database.values(query))


def save_request(store: RepoStore, number: int, sha: str, by: str, now: datetime) -> None:
    row = {"number": number, "head_sha": sha, "asked_by": by, "asked_at": now}
    store.write(bench_requests, [row])


def requests(store: RepoStore, number: int) -> dict[str, datetime]:
    """Maps each of the PR's commits to when a benchmark of it was last asked for."""
    query = select(bench_requests).filter_by(repo=store.repo.id, number=number)
    return {row.head_sha: row.asked_at for row in store.database.rows(query)}


def save_times(store: RepoStore, device: str, sha: str, time: datetime, seconds: Mapping[str, float]) -> None:
    commit = {"device": device, "sha": sha, "time": time}
    store.write(bench_times, [commit | {"name": name, "seconds": each} for name, each in seconds.items()])


def history(store: RepoStore, device: str, name: str) -> list[tuple[str, datetime, float]]:
    """Returns one benchmark's trunk results, oldest first: the commit, its time, and the seconds a call."""
    query = select(bench_times).filter_by(repo=store.repo.id, device=device, name=name).order_by(bench_times.c.time)
    return [(row.sha, row.time, row.seconds) for row in store.database.rows(query)]


def recent_history(store: RepoStore, device: str) -> dict[str, list[float]]:
    """Returns every benchmark's seconds on the latest trunk commits, oldest first."""
    time, own = bench_times.c.time, {"repo": store.repo.id, "device": device}
    recent = select(time).filter_by(**own).distinct().order_by(time.desc()).limit(RECENT_COMMITS).correlate(None)
    found: dict[str, list[float]] = {}
    for row in store.database.rows(select(bench_times).filter_by(**own).where(time.in_(recent)).order_by(time)):
        found.setdefault(row.name, []).append(row.seconds)
    return found


def names(store: RepoStore) -> list[tuple[str, str]]:
    """Returns the device and name of every benchmark that has a history."""
    query = select(bench_times.c.device, bench_times.c.name).filter_by(repo=store.repo.id).distinct()
    return sorted((row.device, row.name) for row in store.database.rows(query))


def with_history(store: RepoStore, device: str) -> set[str]:
    """Returns the benchmarks that have been timed on the trunk."""
    query = select(bench_times.c.name).filter_by(repo=store.repo.id, device=device).distinct()
    return set(store.database.values(query))


def prune(store: RepoStore, before: datetime) -> None:
    """Deletes old rows, but for unfinished runs and an open PR's head, which would otherwise be measured again."""
    trunk_before, created_at = before - TRUNK_KEPT_LONGER, bench_runs.c.created_at
    expired = (created_at < trunk_before) | ((created_at < before) & (bench_runs.c.number > 0))
    old = {
        bench_runs: expired & ~bench_runs.c.open & ~_is_open_head(bench_runs),
        bench_requests: (bench_requests.c.asked_at < before) & ~_is_open_head(bench_requests),
        bench_times: bench_times.c.time < trunk_before,
    }
    with store.database.transaction() as connection:
        for table, condition in old.items():
            connection.execute(table.delete().where(table.c.repo == store.repo.id, condition))


def _is_open_head(table: Table) -> Exists:
    return exists().where(pulls.c.open, *(pulls.c[name] == table.c[name] for name in ("repo", "number", "head_sha")))
