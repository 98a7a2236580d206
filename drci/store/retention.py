"""Deletes what is old and no longer referred to."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock
from sqlalchemy import ColumnElement, Select, Table, select

from drci.model.records import Head
from drci.store import benchmarks, records, rows, tables
from drci.store.database import Database
from drci.store.repository import RepoStore
from drci.store.tables import (
    commits,
    job_rosters,
    jobs,
    listed_tests,
    listings,
    load,
    pulls,
    queue_entries,
    reports,
    reruns,
    roster_tests,
    runs,
)

DISPUTES_KEPT_LONGER = timedelta(days=365)  # nothing else holds their evidence
_KEPT_BY_AGE = tables.workflow_files, tables.commands, tables.issue_writes, tables.failed_refreshes


def trunks(store: RepoStore, since: datetime) -> set[str]:
    """Returns the branches that PRs active since then were compared with."""
    wanted = pulls.c.repo == store.repo.id, pulls.c.updated_at >= since, pulls.c.head.is_not(None)
    return {load(Head, head).trunk for head in store.database.values(select(pulls.c.head).where(*wanted))}


def prune_repo(store: RepoStore, before: datetime, branches: Collection[str], shas: Collection[str]) -> None:
    """Deletes what is older than `before`, but for those branches and commits and what a PR that stays needs."""

    def own(table: Table, column: str) -> Select[str]:
        return select(table.c[column]).where(table.c.repo == store.repo.id)

    def unneeded(sha: ColumnElement[str]) -> ColumnElement[bool]:
        return sha.not_in(shas) & sha.not_in(own(pulls, "head_sha"))

    targets = {pull.target for pull in store.open_pulls() if pull.updated_at >= before}
    old = {  # in this order, since each asks what is left of those before it
        pulls: pulls.c.updated_at < before,
        reports: reports.c.number.not_in(own(pulls, "number")),
        tables.pushes: tables.pushes.c.number.not_in(own(pulls, "number")),
        tables.branches: tables.branches.c.name.not_in({*branches, *targets}),
        queue_entries: queue_entries.c.time < before,
        commits: (commits.c.time < before) & unneeded(commits.c.sha),
        listings: (listings.c.listed_at < before) & unneeded(listings.c.sha),
        # A listing vouches for all of its commit's runs.
        runs: (runs.c.updated_at < before) & unneeded(runs.c.head_sha) & runs.c.head_sha.not_in(own(listings, "sha")),
        jobs: ~own(runs, "id").where(runs.c.id == jobs.c.run_id).exists(),
        listed_tests: listed_tests.c.key.not_in(own(jobs, "listed").where(jobs.c.listed.is_not(None))),
        job_rosters: ~own(jobs, "id").where(jobs.c.id == job_rosters.c.execution).exists(),
        **{table: table.c.branch.not_in(branches) for table in (tables.accounts, tables.pasts, tables.past_spans)},
        roster_tests: roster_tests.c.roster.not_in(own(job_rosters, "roster").where(job_rosters.c.roster != "")),
        tables.disputes: tables.disputes.c.time < before - DISPUTES_KEPT_LONGER,
        **{table: table.c.written_at < before for table in _KEPT_BY_AGE},
        reruns: reruns.c.asked_at < before,
    }
    with store.database.transaction() as connection:
        deleted = {
            table: connection.execute(table.delete().where(table.c.repo == store.repo.id, condition)).rowcount
            for table, condition in old.items()
        }
        rows.delete_orphans(connection, store.repo.id)
        # Commits past a trunk's chain are in no history.
        store.touch(connection, history=any(deleted[table] for table in (pulls, listings, runs)))
    benchmarks.prune(store, before)
    # One that is open stays, or the chat would hear of a lasting break again.
    announced = records.ANNOUNCEMENT.all(store).values()
    records.ANNOUNCEMENT.forget(store, [old.number for old in announced if old.closed_at and old.closed_at < before])
    records.PRUNED_BEFORE.save(store, before)


def prune_shared(database: Database, before: datetime) -> None:
    """Deletes what is old from the tables that belong to no repository."""
    times = tables.replies.c.written_at, tables.workers.c.seen_at, tables.pauses.c.held_at, tables.sweeps.c.asked_at
    with database.transaction() as connection:
        for time in times:
            connection.execute(time.table.delete().where(time < before))
    if database.sqlite:
        for path in database.lock_folder.iterdir():
            _remove_if_free(path)


def _remove_if_free(path: Path) -> None:
    """Deletes a lock file that nobody holds. A process that was about to take it makes another."""
    with suppress(OSError), FileLock(path, blocking=False):
        path.unlink()
