"""Short summaries of stored rows, each of which differs from its last value when the rows have changed."""

import hashlib
from collections.abc import Collection
from typing import Any

from sqlalchemy import BigInteger, Select, Text, bindparam, case, exists, func, select, union_all

from drci.model.failure import Kind
from drci.store.repository import RepoStore
from drci.store.tables import executions, failures, jobs, pulls, runs

WELL_KNOWN = 16  # the commits on which a failure has been seen, from which its sightings count as a rate

# A sweep runs these for every PR, so they are built once.
_REPO, _SHAS = bindparam("repo", type_=BigInteger), bindparam("shas", type_=Text, expanding=True)
_RUNS = select(runs.c.id).where(runs.c.repo == _REPO, runs.c.head_sha.in_(_SHAS))
_RUNS_AND_JOBS = union_all(
    _RUNS.with_only_columns(runs.c.data + func.coalesce(runs.c.jobs_stamp, "")),
    select(jobs.c.data + func.coalesce(jobs.c.reading, "")).where(jobs.c.repo == _REPO, jobs.c.run_id.in_(_RUNS)),
)


def _sightings_by(column: str) -> Select[Any, int, int, int]:
    """Counts, for each identity or test that the commits fail: commits, commits whose rerun passed, and open PRs."""
    own, sha = failures.alias("own"), failures.c.sha
    at_commits = select(executions.c.id).where(executions.c.repo == _REPO, executions.c.sha.in_(_SHAS))
    wanted = select(own.c[column]).where(own.c.repo == _REPO, own.c.execution.in_(at_commits))
    wanted = wanted.where(own.c.kind != Kind.GATE.value)  # a gate fails alike on every red PR
    is_open_head = exists().where(pulls.c.repo == failures.c.repo, pulls.c.head_sha == sha, pulls.c.open)
    kinds = sha, case((failures.c.passed_at.is_not(None), sha)), case((is_open_head, sha))
    seen, passed, on_open_pulls = (func.count(commit.distinct()) for commit in kinds)
    query = select(failures.c[column], seen, passed, on_open_pulls).where(failures.c.repo == _REPO)
    return query.where(failures.c[column].in_(wanted)).group_by(failures.c[column])


_SIGHTINGS = union_all(_sightings_by("identity"), _sightings_by("test"))


def of_jobs(store: RepoStore, shas: Collection[str]) -> str:
    """Summarises the runs at those commits, their jobs, and what their logs said. Nothing is parsed for it."""
    documents = sorted(text for (text,) in store.database.rows(_RUNS_AND_JOBS, {"repo": store.repo.id, "shas": shas}))
    return hashlib.sha256("".join(documents).encode()).hexdigest()


def of_sightings(store: RepoStore, shas: Collection[str]) -> list[tuple[str, list[int]]]:
    """Summarises where else the failures and the failed tests of those commits were seen.

    It changes when one is seen on another commit, when a rerun passes it, and when a PR that had it is pushed to or
    closed. One more sighting of a failure that is well known only moves its rate, so then it takes a doubling.
    """
    rows = store.database.rows(_SIGHTINGS, {"repo": store.repo.id, "shas": shas})
    return sorted((key, _rounded(counts)) for key, *counts in rows)


def _rounded(counts: list[int]) -> list[int]:
    return counts if max(counts) < WELL_KNOWN else [1 << count.bit_length() for count in counts]
