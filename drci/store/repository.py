"""One repository's share of the database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Table, and_, bindparam, select, update

from drci.model.ci import Commit, Job, Pull, Repo, Run
from drci.model.failure import Reading
from drci.model.records import Head, Publication
from drci.model.report import Report
from drci.store.database import Database, upsert
from drci.store.outline import flaked_jobs, outline, without_readings
from drci.store.tables import commits, dump, jobs, listings, load, notes, pulls, repos, runs

T = TypeVar("T")
IN_LIMIT = 5000  # values in one IN (...), well within what either database binds

# An idle sweep asks these once for each PR, so they are built once.
_PULL_ROW = (pulls.c.repo == bindparam("repo")) & (pulls.c.number == bindparam("number"))
_PULL_COLUMN = {name: select(pulls.c[name]).where(_PULL_ROW) for name in ("data", "head", "publication", "report")}
_REVISION = select(repos.c.revision).where(repos.c.id == bindparam("repo"))


class RepoStore:
    """Writes that pass `history=True` move `revision`, which tells every process to load the history again."""

    def __init__(self, database: Database, repo: Repo, reading: type[Reading] = Reading) -> None:
        self.database, self.repo, self._reading = database, repo, reading

    @classmethod
    def all(cls, database: Database) -> list["RepoStore"]:
        return [cls(database, load(Repo, data)) for data in database.values(select(repos.c.data))]

    def register(self) -> None:
        self.database.upsert(repos, [{"id": self.repo.id, "data": dump(self.repo)}])

    def revision(self) -> int:
        return int(self.database.value(_REVISION, {"repo": self.repo.id}) or 0)

    def write(self, table: Table, rows: Sequence[dict[str, Any]], *, history: bool = False) -> None:
        if rows:
            with self.database.transaction() as connection:
                upsert(connection, table, [row | {"repo": self.repo.id} for row in rows])
                self.touch(connection, history=history)

    def touch(self, connection: Connection, *, history: bool) -> None:
        if history:
            connection.execute(update(repos).where(repos.c.id == self.repo.id).values(revision=repos.c.revision + 1))

    # Pull requests

    def save_pulls(self, found: Iterable[Pull]) -> None:
        fresh = {pull.number: pull for pull in found}
        stored = {pull.number: pull for pull in self._documents(Pull, pulls, pulls.c.number.in_(list(fresh)))}
        changed = [pull for number, pull in fresh.items() if _is_news(pull, stored.get(number))]
        columns = ("number", "open", "head_sha", "updated_at", "merged_at")
        rows = [{name: getattr(pull, name) for name in columns} | {"data": dump(pull)} for pull in changed]
        self.write(pulls, rows, history=any(pull.merged_at for pull in changed))

    def pull(self, number: int) -> Pull | None:
        return self._about_pull(Pull, "data", number)

    def open_pulls(self, head_sha: str | None = None) -> list[Pull]:
        at_head = [pulls.c.head_sha == head_sha] if head_sha else []
        return self._documents(Pull, pulls, pulls.c.open, *at_head)

    def merged_pulls(self, since: datetime) -> list[Pull]:
        return sorted(self._documents(Pull, pulls, pulls.c.merged_at >= since), key=lambda pull: pull.number)

    def head(self, number: int) -> Head | None:
        return self._about_pull(Head, "head", number)

    def save_head(self, number: int, head: Head) -> None:
        self._update_pull(number, head=dump(head))

    def publication(self, number: int) -> Publication:
        return self._about_pull(Publication, "publication", number) or Publication()

    def save_publication(self, number: int, publication: Publication) -> None:
        self._update_pull(number, publication=dump(publication))

    def report(self, number: int) -> Report | None:
        return self._about_pull(Report, "report", number)

    def save_report(self, report: Report) -> None:
        self._update_pull(
            report.pull.number,
            report=dump(without_readings(report)),
            status=report.status.value,
            outline=dump(outline(report)),
            flaked=dump(flaked_jobs(report), tuple[Job, ...]),
        )

    # Commits

    def save_commits(self, found: Iterable[Commit]) -> None:
        rows = {commit.sha: {"sha": commit.sha, "time": commit.time, "data": dump(commit)} for commit in found}
        self.write(commits, list(rows.values()))

    def commits(self) -> dict[str, Commit]:
        return {commit.sha: commit for commit in self._documents(Commit, commits)}

    def tip(self, branch: str) -> str | None:
        return self.note(f"tip:{branch}", str)

    def save_tip(self, branch: str, sha: str) -> None:
        self.save_note(f"tip:{branch}", sha, history=True)

    # Runs and jobs

    def save_runs(self, found: Iterable[Run], listed: Collection[str], now: datetime, *, history: bool) -> None:
        """`listed` names the commits of which `found` holds all the runs."""
        fresh = {run.id: run for run in found}
        stored = {run.id: run for run in self._documents(Run, runs, runs.c.id.in_(list(fresh)))}
        changed = [run for run in fresh.values() if _supersedes(run, stored.get(run.id))]
        columns = ("id", "head_sha", "attempt", "updated_at")
        rows = [{name: getattr(run, name) for name in columns} | {"data": dump(run)} for run in changed]
        self.write(runs, rows, history=history)
        first_time = len(self.listed_at(listed)) < len(listed)
        self.write(listings, [{"sha": sha, "listed_at": now} for sha in listed], history=history and first_time)

    def listed_at(self, shas: Collection[str]) -> dict[str, datetime]:
        query = select(listings.c.sha, listings.c.listed_at).where(listings.c.repo == self.repo.id)
        found = (self.database.rows(query.where(listings.c.sha.in_(part))) for part in _parts(shas))
        return {row.sha: row.listed_at for rows in found for row in rows}

    def save_jobs(self, run: Run, found: Sequence[Job], *, history: bool) -> None:
        rows = {job.id: {"repo": self.repo.id, "id": job.id, "run_id": run.id, "data": dump(job)} for job in found}
        this_run = (runs.c.repo == self.repo.id) & (runs.c.id == run.id)
        with self.database.transaction() as connection:
            upsert(connection, jobs, list(rows.values()))
            gone = (jobs.c.repo == self.repo.id) & (jobs.c.run_id == run.id) & jobs.c.id.not_in(list(rows))
            connection.execute(jobs.delete().where(gone))
            connection.execute(update(runs).where(this_run).values(jobs_stamp=_stamp(run)))
            self.touch(connection, history=history)

    def save_reading(self, job: Job, reading: Reading, parser: str, *, history: bool) -> None:
        this_job = (jobs.c.repo == self.repo.id) & (jobs.c.id == job.id)
        with self.database.transaction() as connection:
            connection.execute(update(jobs).where(this_job).values(reading=dump(reading), parser=parser))
            self.touch(connection, history=history)

    def runs(self, shas: Collection[str], parser: str | None) -> dict[str, tuple[Run, ...]]:
        """The runs of those commits whose runs have been listed, with the readings of that parser (None: of any)."""
        found: dict[str, list[Run]] = {sha: [] for sha in self.listed_at(shas)}
        for part in _parts(found):
            for run in self._runs(runs.c.head_sha.in_(part), parser):
                found[run.head_sha].append(run)
        return {sha: tuple(of_commit) for sha, of_commit in found.items()}

    def reruns(self, since: datetime, parser: str | None) -> list[Run]:
        return self._runs((runs.c.attempt > 1) & (runs.c.updated_at >= since), parser)

    # Notes: small values under a name

    def note(self, key: str, kind: type[T]) -> T | None:
        return next(iter(self._documents(kind, notes, notes.c.key == key)), None)

    def save_note(self, key: str, value: object, kind: Any = None, *, history: bool = False) -> None:
        row = {"key": key, "data": dump(value, kind), "written_at": datetime.now(UTC)}
        self.write(notes, [row], history=history)

    def _runs(self, condition: ColumnElement[bool], parser: str | None) -> list[Run]:
        """Sorted here, and with no join: either would tempt SQLite to walk all of the repository's rows."""
        wanted = and_(runs.c.repo == self.repo.id, condition)
        of_them = and_(jobs.c.repo == self.repo.id, jobs.c.run_id.in_(select(runs.c.id).where(wanted)))
        # Stamps first: a rival's write in between can then only make the jobs newer than their stamp says.
        run_rows = self.database.rows(select(runs.c.id, runs.c.data, runs.c.jobs_stamp).where(wanted))
        job_rows = self.database.rows(select(*jobs.c["id", "run_id", "data", "parser", "reading"]).where(of_them))
        by_run: dict[int, list[Job]] = defaultdict(list)
        for _, run_id, data, read_by, reading in sorted(job_rows, key=itemgetter(0)):
            job, current = load(Job, data), reading and parser in (None, read_by)
            by_run[run_id].append(replace(job, reading=load(self._reading, reading)) if current else job)
        stamped = ((load(Run, data), stamp) for _, data, stamp in sorted(run_rows, key=itemgetter(0)))
        return [replace(run, jobs=tuple(by_run[run.id])) if stamp == _stamp(run) else run for run, stamp in stamped]

    def _documents(self, kind: type[T], table: Table, *conditions: ColumnElement[bool]) -> list[T]:
        query = select(table.c.data).where(table.c.repo == self.repo.id, *conditions)
        return [load(kind, data) for data in self.database.values(query)]

    def _about_pull(self, kind: type[T], column: str, number: int) -> T | None:
        data = self.database.value(_PULL_COLUMN[column], {"repo": self.repo.id, "number": number})
        return load(kind, data) if data else None

    def _update_pull(self, number: int, **values: str) -> None:
        self.database.execute(update(pulls).where(pulls.c.repo == self.repo.id, pulls.c.number == number), values)


def _is_news(pull: Pull, stored: Pull | None) -> bool:
    return stored is None or (pull != stored and pull.updated_at >= stored.updated_at)


def _stamp(run: Run) -> str:
    return f"{run.attempt} {run.conclusion} {run.updated_at.timestamp():.0f}"


def _supersedes(run: Run, stored: Run | None) -> bool:
    """GitHub's filtered lists come from an index that can lag, and must not turn a run back."""
    if stored is None:
        return True
    behind = run.attempt < stored.attempt or (
        run.attempt == stored.attempt and run.conclusion is None and run.updated_at < stored.updated_at
    )
    return run != stored and not behind


def _parts(values: Collection[str]) -> list[list[str]]:
    listed = list(values)
    return [listed[start : start + IN_LIMIT] for start in range(0, len(listed), IN_LIMIT)]
