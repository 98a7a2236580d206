"""A trunk's commits against its jobs, and the newest commit that is good to rebase onto."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from enum import StrEnum

from drci.history.breaks import Break, find_breaks
from drci.model.ci import Commit, Job, JobKey
from drci.model.current import current_jobs
from drci.model.failure import Kind
from drci.triage.index import Index, is_read
from drci.triage.marks import named


class Result(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # or infrastructure
    FAILED = "failed"
    CANCELLED = "cancelled"
    RUNNING = "running"


@dataclass(frozen=True, slots=True)
class Cell:
    result: Result
    job: Job


@dataclass(frozen=True, slots=True)
class Row:
    commit: Commit
    cells: Mapping[JobKey, Cell]  # of the jobs known to have run
    breaks: int
    finished: bool  # CI ran to its end, and every failure is known

    @property
    def good(self) -> bool:
        return self.finished and not (self.breaks or self.count(Result.FAILED))

    def count(self, result: Result) -> int:
        return sum(cell.result is result for cell in self.cells.values())


@dataclass(frozen=True, slots=True)
class Trunk:
    jobs: Mapping[JobKey, str]  # their full names; those that failed most recently come first
    rows: tuple[Row, ...]  # newest first
    breaks: tuple[Break, ...]
    rebase_onto: Row | None  # the newest good commit, or else the newest of the least broken


def survey(index: Index, flaky: Set[str | None], left_out: Collection[str] = ()) -> Trunk:
    """`flaky` holds the signatures of known flakes, and `left_out` the patterns of jobs that do not count."""
    runs = (run for commit in index.commits for run in index.history.runs.get(commit.sha, ()))
    every = {job.key: job for run in runs for job in run.jobs or () if job.conclusion != "skipped"}
    counted = {lane: job for lane, job in every.items() if not named(job, left_out)}
    breaks = find_breaks(index, counted, flaky)
    jobs = _jobs_by_place(index, counted)
    window = [place for place, commit in enumerate(index.commits) if commit.time >= index.history.since]
    rows = [_row(index, place, jobs[place].values(), breaks, flaky) for place in reversed(window)]
    failing = [lane for row in rows for lane, cell in sorted(row.cells.items()) if cell.result is Result.FAILED]
    ran = sorted({lane for row in rows for lane in row.cells}, key=lambda lane: (counted[lane].full_name, lane))
    finished = (row for row in rows if row.finished)
    best = min(finished, key=lambda row: (not row.good, row.breaks, row.count(Result.FAILED)), default=None)
    return Trunk({lane: counted[lane].full_name for lane in (*failing, *ran)}, tuple(rows), tuple(breaks), best)


def _jobs_by_place(index: Index, lanes: Mapping[JobKey, Job]) -> dict[int | None, dict[JobKey, Job]]:
    """Each job's newest result. Where a green run's jobs were never listed, the index vouches for them."""
    found: dict[int | None, dict[JobKey, Job]] = defaultdict(dict)
    for lane, usual in lanes.items():
        for unlisted in (each for each in index.on_trunk(lane) if not each.job.id):
            found[unlisted.position][lane] = replace(unlisted.job, workflow_name=usual.workflow_name)
    for place, commit in enumerate(index.commits):
        for run in sorted(index.history.runs.get(commit.sha, ()), key=lambda run: run.created_at):
            ran = (job for job in current_jobs(run) if job.key in lanes and job.conclusion != "skipped")
            found[place] |= {job.key: job for job in ran}
    return found


def _row(index: Index, place: int, jobs: Collection[Job], breaks: Sequence[Break], flaky: Set[str | None]) -> Row:
    commit, lasting = index.commits[place], [each for each in breaks if place in each.places]
    excused = flaky - {failure.signature for each in lasting for failure in each.failures}
    cells = {job.key: Cell(_result(job, jobs, excused), job) for job in jobs}
    runs = [run for run in index.history.runs.get(commit.sha, ()) if run.conclusion != "skipped"]
    ended = bool(runs) and all(run.conclusion == "success" or (run.conclusion and run.jobs) for run in runs)
    cut_short = any(cell.result in (Result.RUNNING, Result.CANCELLED) for cell in cells.values())
    return Row(commit, cells, len(lasting), ended and not cut_short and is_read(index.history, commit.sha))


def _result(job: Job, beside: Collection[Job], flaky: Set[str | None]) -> Result:
    if not job.red:
        return Result.PASSED if job.passed else Result.RUNNING
    if _is_gate(job):  # it follows the jobs that it waited for
        causes = [other for other in beside if other.run_id == job.run_id and other.red and not _is_gate(other)]
        return Result.FLAKY if {_result(other, (), flaky) for other in causes} == {Result.FLAKY} else Result.FAILED
    if job.failures and all(failure.kind is Kind.INFRA or failure.signature in flaky for failure in job.failures):
        return Result.FLAKY
    timed_out = any(failure.kind is Kind.TIMEOUT for failure in job.failures)
    return Result.CANCELLED if job.cancelled and not timed_out else Result.FAILED


def _is_gate(job: Job) -> bool:
    return {failure.kind for failure in job.failures} == {Kind.GATE}
