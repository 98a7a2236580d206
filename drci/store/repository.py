"""Reads and writes one repository's pull requests, commits, runs and jobs."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, select, update

from drci.model.ci import Commit, Job, Pull, Repo, Run
from drci.model.failure import Reading
from drci.model.history import identity
from drci.model.records import Head, Publication
from drci.model.report import Category, Report, Status
from drci.store import records, rosters, rows
from drci.store.database import Database, upsert
from drci.store.tables import (
    commits,
    dump,
    executions,
    jobs,
    listed_tests,
    listings,
    load,
    pulls,
    pushes,
    reports,
    repos,
    runs,
)

T = TypeVar("T")

# An idle sweep asks these once for each PR, so they are built once.
_PULL_ROW = (pulls.c.repo == bindparam("repo")) & (pulls.c.number == bindparam("number"))
_PULL_COLUMN = {name: select(pulls.c[name]).where(_PULL_ROW) for name in ("data", "head", "publication")}
_REVISION = select(repos.c.revision).where(repos.c.id == bindparam("repo"))
_TRUNK_REVISION = _REVISION.with_only_columns(repos.c.trunk_revision)


@dataclass(frozen=True)
class RepoStore:
    """The part of the database that belongs to one repository."""

    database: Database
    repo: Repo

    @classmethod
    def all(cls, database: Database) -> list["RepoStore"]:
        return [cls(database, load(Repo, data)) for data in database.values(select(repos.c.data))]

    def register(self) -> None:
        self.database.upsert(repos, [{"id": self.repo.id, "data": dump(self.repo)}])

    def revision(self) -> int:
        """Returns a count that moves with every change to the history. Each process keys its caches on it."""
        return int(self.database.value(_REVISION, {"repo": self.repo.id}) or 0)

    def trunk_revision(self) -> int:
        """Returns a count that moves when good code gets a commit, a run or a failure.

        It stands still while drci only looks closer at what passed, as by listing a green run's jobs.
        """
        return int(self.database.value(_TRUNK_REVISION, {"repo": self.repo.id}) or 0)

    def write(self, table: Table, table_rows: Sequence[rows.Row], *, history: bool = False) -> None:
        if table_rows:
            with self.database.transaction() as connection:
                self._upsert(connection, table, table_rows)
                self.touch(connection, history=history)

    def touch(self, connection: Connection, *, history: bool = False, trunk: bool = False) -> None:
        """Moves `revision` for a change to the history, and `trunk_revision` as well for news of a trunk."""
        if history or trunk:
            counts = {"revision": repos.c.revision + 1, "trunk_revision": repos.c.trunk_revision + int(trunk)}
            connection.execute(update(repos).where(repos.c.id == self.repo.id).values(counts))

    def announce(self, *, trunk: bool = False) -> None:
        """Moves the revisions in a transaction of its own, after a record that is part of the history was saved."""
        with self.database.transaction() as connection:
            self.touch(connection, history=True, trunk=trunk)

    # Pull requests

    def save_pulls(self, listed: Iterable[Pull]) -> None:
        fresh = {pull.number: pull for pull in listed}
        stored = {pull.number: pull for pull in self._documents(Pull, pulls, pulls.c.number.in_(list(fresh)))}
        changed = [pull for number, pull in fresh.items() if _is_news(pull, stored.get(number))]
        columns = ("number", "open", "head_sha", "updated_at", "merged_at", "base_ref", "merge_commit")
        heads = {pull.head_sha: pull.number for pull in changed}
        merged = {pull.head_sha for pull in changed if pull.merged_at and not _was_merged(stored.get(pull.number))}
        pushed = [pull.number for pull in changed if pull.head_sha != stored.get(pull.number, pull).head_sha]
        with self.database.transaction() as connection:
            self._upsert(connection, pulls, [_row(pull, columns) for pull in changed])
            if pushed:  # their reports are about earlier commits
                outdated = update(reports).filter_by(repo=self.repo.id).where(reports.c.number.in_(pushed))
                connection.execute(outdated.values(status=Status.PENDING.value, fixes=None))
            self._upsert(connection, pushes, [{"sha": sha, "number": number} for sha, number in heads.items()])
            self._rebuild_at(connection, merged)
            self.touch(connection, trunk=bool(merged))

    def pull(self, number: int) -> Pull | None:
        return self._about_pull(Pull, "data", number)

    def open_pulls(self, head_sha: str | None = None) -> list[Pull]:
        at_head = [pulls.c.head_sha == head_sha] if head_sha else []
        return self._documents(Pull, pulls, pulls.c.open, *at_head)

    def merged_pulls(self, since: datetime) -> list[Pull]:
        return sorted(self._documents(Pull, pulls, pulls.c.merged_at >= since), key=lambda pull: pull.number)

    def count_merged_into(self, branch: str) -> int:
        query = select(func.count()).where(pulls.c.repo == self.repo.id, pulls.c.merged_at.is_not(None))
        return int(self.database.value(query.where(pulls.c.base_ref == branch)))

    def head(self, number: int) -> Head | None:
        return self._about_pull(Head, "head", number)

    def save_head(self, number: int, head: Head) -> None:
        self._update_pull(number, head=dump(head))
        if head.changes:
            self.write(pushes, [{"sha": head.sha, "number": number, "merge_base": head.changes.merge_base.sha}])

    def publication(self, number: int) -> Publication:
        return self._about_pull(Publication, "publication", number) or Publication()

    def save_publication(self, number: int, publication: Publication) -> None:
        self._update_pull(number, publication=dump(publication))

    def report(self, number: int) -> Report | None:
        data = self.database.value(select(reports.c.data).filter_by(repo=self.repo.id, number=number))
        return load(Report, data) if data else None

    def save_report(self, report: Report) -> None:
        """Stores a report without its jobs' readings, since the findings hold all that is shown of the logs."""
        verdicts = tuple(replace(verdict, job=_as_shown(verdict.job)) for verdict in report.verdicts)
        row = {
            "number": report.pull.number,
            "status": report.status.value,
            "categories": dump(Counter(verdict.category for verdict in verdicts), dict[Category, int]),
            "data": dump(replace(report, verdicts=verdicts)),
            "fixes": dump(sorted({*filter(None, map(identity, report.fixes))}), list[str]) if report.fixes else None,
        }
        earlier = self.database.value(select(reports.c.fixes).filter_by(repo=self.repo.id, number=report.pull.number))
        self.write(reports, [row], history=row["fixes"] != earlier)  # the trunk's breaks point to the PRs that fix them

    # Commits

    def save_commits(self, listed: Iterable[Commit]) -> None:
        """Stores trunk commits. Runs already stored for them, such as a merge queue's, become the trunk's."""
        by_sha = {commit.sha: _row(commit, ("sha", "time")) for commit in listed}
        with self.database.transaction() as connection:
            self._upsert(connection, commits, list(by_sha.values()))
            self._rebuild_at(connection, by_sha)
            self.touch(connection, trunk=bool(by_sha))

    def save_files(self, changed: Mapping[str, tuple[str, ...]]) -> None:
        """Stores the files that each of those commits changes."""
        statement = update(commits).filter_by(repo=self.repo.id, sha=bindparam("of"))
        with self.database.transaction() as connection:
            for sha, files in changed.items():
                connection.execute(statement, {"of": sha, "files": dump(files, tuple[str, ...])})
            rows.log_changes(connection, self.repo.id, shas=changed)
            self.touch(connection, history=True)

    def commits(self) -> dict[str, Commit]:
        return {commit.sha: commit for commit in self._documents(Commit, commits)}

    def count_commits(self) -> int:
        return int(self.database.value(select(func.count()).where(commits.c.repo == self.repo.id)))

    def tip(self, branch: str) -> str | None:
        return records.TIP.get(self, branch)

    def save_tip(self, branch: str, sha: str) -> None:
        records.TIP.save(self, sha, branch)
        self.announce(trunk=True)

    def save_former_name(self, branch: str, name: str, until: datetime) -> None:
        """Gives the branch the runs that were made under that name up to that time."""
        records.FORMER_NAME.save(self, (name, until), branch)
        renamed = select(executions.c.run_id).filter_by(repo=self.repo.id, branch=name).distinct()
        with self.database.transaction() as connection:
            self.touch(connection, trunk=True)
            rows.rebuild(connection, self.repo.id, connection.scalars(renamed).all())

    # Runs and jobs

    def save_runs(self, fetched: Iterable[Run], listed: Collection[str], now: datetime) -> None:
        """Stores runs without their jobs. `listed` names the commits of which these are all the runs."""
        fresh = {run.id: run for run in fetched}
        stored = {run.id: run for run in self._documents(Run, runs, runs.c.id.in_(list(fresh)))}
        changed = [run for run in fresh.values() if _supersedes(run, stored.get(run.id))]
        first_listed = set(listed) - self.listed_at(listed).keys()
        with self.database.transaction() as connection:
            self._upsert(connection, runs, list(map(_run_row, changed)))
            self._upsert(connection, listings, [{"sha": sha, "listed_at": now} for sha in listed])
            rows.log_changes(connection, self.repo.id, shas=first_listed)
            rebuilt = rows.rebuild(connection, self.repo.id, [run.id for run in changed])
            is_news = self._tests_good_code(connection, changed) or self._holds_good_code(connection, first_listed)
            self.touch(connection, history=rebuilt, trunk=is_news)

    def listed_at(self, shas: Collection[str]) -> dict[str, datetime]:
        query = select(listings.c.sha, listings.c.listed_at).where(listings.c.repo == self.repo.id)
        answers = (self.database.rows(query.where(listings.c.sha.in_(part))) for part in rows.parts(shas))
        return {row.sha: row.listed_at for answer in answers for row in answer}

    def save_jobs(self, run: Run, listed: Sequence[Job]) -> None:
        by_id = {job.id: _job_row(run, job) for job in listed}
        with self.database.transaction() as connection:
            state = {"jobs_stamp": rows.stamp(run), "finished": not replace(run, jobs=tuple(listed)).unfinished}
            connection.execute(update(runs).filter_by(repo=self.repo.id, id=run.id).values(state))
            self._upsert(connection, jobs, list(by_id.values()))
            of_run = jobs.delete().filter_by(repo=self.repo.id, run_id=run.id)
            connection.execute(of_run.where(jobs.c.id.not_in(list(by_id))))
            is_news = (run.conclusion != "success" or run.attempt > 1) and self._tests_good_code(connection, [run])
            self.touch(connection, history=rows.rebuild(connection, self.repo.id, [run.id]), trunk=is_news)

    def save_reading(self, job: Job, reading: Reading, skipped_failures: frozenset[str] | None = None) -> None:
        """`skipped_failures` names the tests that an earlier attempt failed and that this one did not run."""
        (kept, listed), repo = rosters.set_apart(reading), self.repo.id
        if skipped_failures is not None:
            kept = replace(kept, skipped_tests=skipped_failures)
        with self.database.transaction() as connection:
            # The run first, as in `save_jobs`, so that rival writers cannot deadlock.
            connection.execute(update(runs).filter_by(repo=repo, id=job.run_id).values(attempt=runs.c.attempt))
            connection.execute(update(jobs).filter_by(repo=repo, id=job.id).values(_reading_columns(kept)))
            self._upsert(connection, listed_tests, listed)
            rebuilt = rows.rebuild(connection, repo, [job.run_id], job.name)
            trunk = select(executions.c.branch).filter_by(repo=repo, id=job.id)
            self.touch(
                connection, history=rebuilt or job.passed, trunk=job.red and connection.scalar(trunk) is not None
            )
            rosters.offer(connection, repo, replace(job, reading=reading))

    def import_runs(self, imported: Iterable[Run]) -> None:
        """Stores runs with their jobs and readings in one go, as when a history is filled from a file or simulated."""
        by_id = {run.id: run for run in imported}
        every = [(run, job) for run in by_id.values() for job in run.jobs or ()]
        with self.database.transaction() as connection:
            self._upsert(connection, runs, [{"jobs_stamp": None} | _run_row(run) for run in by_id.values()])
            apart = {job.id: rosters.set_apart(job.reading) for _, job in every if job.reading}
            kept = {job_id: reading for job_id, (reading, _) in apart.items()}
            read = [_job_row(run, job) | _reading_columns(kept.get(job.id)) for run, job in every]
            self._upsert(connection, jobs, read)
            listed = {row["key"]: row for _, made in apart.values() for row in made}
            self._upsert(connection, listed_tests, list(listed.values()))
            self.touch(connection, trunk=rows.rebuild(connection, self.repo.id, list(by_id)))
            for _, job in every:
                if job.reading and job.reading.tests:
                    rosters.offer(connection, self.repo.id, job)

    def runs(self, shas: Collection[str]) -> dict[str, tuple[Run, ...]]:
        """Returns each commit's runs with their jobs. A commit whose runs were never listed is left out."""
        by_sha: dict[str, list[Run]] = {sha: [] for sha in self.listed_at(shas)}
        with self.database.transaction() as connection:
            for part in rows.parts(sorted(rows.runs_at(connection, self.repo.id, by_sha))):
                for run in rows.load_runs(connection, self.repo.id, part):
                    by_sha[run.head_sha].append(run)
        return {sha: tuple(of_commit) for sha, of_commit in by_sha.items()}

    def good_runs(self, shas: Collection[str]) -> dict[str, list[Run]]:
        """Returns only the runs that tested good code, and so not a fork's or a dispatched one at a trunk commit."""
        by_sha = self.runs(shas)
        with self.database.transaction() as connection:
            good = rows.good_code(connection, self.repo.id, [run for of_commit in by_sha.values() for run in of_commit])
        return {sha: [run for run in of_commit if run.id in good] for sha, of_commit in by_sha.items()}

    def commits_with_unfinished_runs(self) -> set[str]:
        query = select(runs.c.head_sha).filter_by(repo=self.repo.id, finished=False)
        return set(self.database.values(query))

    def _upsert(self, connection: Connection, table: Table, table_rows: Sequence[rows.Row]) -> None:
        upsert(connection, table, [row | {"repo": self.repo.id} for row in table_rows])

    def _rebuild_at(self, connection: Connection, shas: Collection[str]) -> None:
        rows.rebuild(connection, self.repo.id, rows.runs_at(connection, self.repo.id, shas))

    def _tests_good_code(self, connection: Connection, changed: Sequence[Run]) -> bool:
        return bool(changed and rows.good_code(connection, self.repo.id, changed))

    def _holds_good_code(self, connection: Connection, shas: Collection[str]) -> bool:
        on_trunk = select(commits.c.sha).where(commits.c.repo == self.repo.id, commits.c.sha.in_(shas))
        merged = select(pulls.c.merged_at).where(pulls.c.repo == self.repo.id, pulls.c.head_sha.in_(shas))
        return bool(shas) and any(value for query in (on_trunk, merged) for value in connection.scalars(query).all())

    def _documents(self, kind: type[T], table: Table, *conditions: ColumnElement[bool]) -> list[T]:
        query = select(table.c.data).where(table.c.repo == self.repo.id, *conditions)
        return [load(kind, data) for data in self.database.values(query)]

    def _about_pull(self, kind: type[T], column: str, number: int) -> T | None:
        data = self.database.value(_PULL_COLUMN[column], {"repo": self.repo.id, "number": number})
        return load(kind, data) if data else None

    def _update_pull(self, number: int, **values: str) -> None:
        self.database.execute(update(pulls).where(pulls.c.repo == self.repo.id, pulls.c.number == number), values)


def _as_shown(job: Job) -> Job:
    return replace(job, reading=None, steps=tuple(job.steps_with("failure")))


def _is_news(pull: Pull, stored: Pull | None) -> bool:
    return stored is None or (pull != stored and pull.updated_at >= stored.updated_at)


def _was_merged(stored: Pull | None) -> bool:
    return stored is not None and stored.merged_at is not None


def _row(value: object, columns: Iterable[str]) -> rows.Row:
    return {name: getattr(value, name) for name in columns} | {"data": dump(value)}


def _run_row(run: Run) -> rows.Row:
    listed = {} if run.jobs is None else {"jobs_stamp": rows.stamp(run)}
    columns = ("id", "head_sha", "attempt", "updated_at")
    return _row(replace(run, jobs=None), columns) | {"finished": not run.unfinished} | listed


def _job_row(run: Run, job: Job) -> rows.Row:
    return {"id": job.id, "run_id": run.id, "data": dump(replace(job, reading=None))}


def _reading_columns(reading: Reading | None) -> rows.Row:
    return {"reading": reading and dump(reading), "listed": reading and reading.listed}


def _supersedes(run: Run, stored: Run | None) -> bool:
    """Tells whether a run is newer than the stored one. GitHub's filtered lists can lag, and show an older state."""
    if stored is None:
        return True
    behind = run.attempt < stored.attempt or (
        run.attempt == stored.attempt and run.conclusion is None and run.updated_at < stored.updated_at
    )
    return run != stored and not behind
