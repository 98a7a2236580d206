"""Short summaries of stored rows, each of which differs from its last value when the rows have changed."""

import hashlib
from collections.abc import Collection
from typing import Any

from sqlalchemy import BigInteger, Select, Text, bindparam, func, select, union_all

from drci.model.failure import Kind
from drci.store.repository import RepoStore
from drci.store.tables import executions, failures, jobs, pulls, runs

# A sweep runs these for every PR, so they are built once.
_REPO, _SHAS = bindparam("repo", type_=BigInteger), bindparam("shas", type_=Text, expanding=True)
_RUNS = select(runs.c.id).where(runs.c.repo == _REPO, runs.c.head_sha.in_(_SHAS))
_RUNS_AND_JOBS = union_all(
    _RUNS.with_only_columns(runs.c.data + func.coalesce(runs.c.jobs_stamp, "")),
    select(jobs.c.data + func.coalesce(jobs.c.reading, "")).where(jobs.c.repo == _REPO, jobs.c.run_id.in_(_RUNS)),
)


def _sightings_by(column: str) -> Select[Any, Any, Any, Any]:
    own = failures.alias("own")
    at_commits = select(executions.c.id).where(executions.c.repo == _REPO, executions.c.sha.in_(_SHAS))
    wanted = select(own.c[column]).where(own.c.repo == _REPO, own.c.execution.in_(at_commits))
    wanted = wanted.where(own.c.kind != Kind.GATE.value)  # a gate fails alike on every red PR
    at_open_head = pulls.c.repo == failures.c.repo, pulls.c.head_sha == failures.c.sha, pulls.c.open
    open_pull = select(pulls.c.number).where(*at_open_head).limit(1).scalar_subquery()
    totals = func.count(), func.max(failures.c.execution), func.count(failures.c.passed_at), func.count(open_pull)
    return select(*totals).where(failures.c.repo == _REPO, failures.c[column].in_(wanted))


_SIGHTINGS = union_all(_sightings_by("identity"), _sightings_by("test"))


def of_jobs(store: RepoStore, shas: Collection[str]) -> str:
    """Summarises the runs at those commits, their jobs, and what their logs said. Nothing is parsed for it."""
    documents = sorted(text for (text,) in store.database.rows(_RUNS_AND_JOBS, {"repo": store.repo.id, "shas": shas}))
    return hashlib.sha256("".join(documents).encode()).hexdigest()


def of_sightings(store: RepoStore, shas: Collection[str]) -> list[tuple[int | None, ...]]:
    """Summarises where else the failures and the failed tests of those commits were seen.

    It changes when one is seen again, when a rerun passes it, and when a PR that had it is pushed to or closed.
    """
    return [tuple(row) for row in store.database.rows(_SIGHTINGS, {"repo": store.repo.id, "shas": shas})]
