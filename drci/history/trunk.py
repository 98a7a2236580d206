"""A trunk as a whole: its breaks, its flaky tests, its commits against its jobs, and the commit to rebase onto."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import StrEnum
from itertools import accumulate

from drci.history.breaks import Break, BrokenEpisode, broken_episodes, find_breaks
from drci.history.evidence import with_failures
from drci.history.flakes import Flake, rank
from drci.history.losses import Loss, minutes_lost
from drci.history.outline import searching
from drci.history.pasts import all_pasts
from drci.history.suspects import BreakEvidence, compared
from drci.model.ci import Commit, Job, JobKey, Pull, Run
from drci.model.current import current_jobs
from drci.model.failure import Kind
from drci.model.history import Execution, History, identity
from drci.store import RepoStore
from drci.store.pull_commits import pulls_by_commit
from drci.triage.declarations import named
from drci.triage.timeline import Timeline

CANDIDATES = 60  # commits that are tried for the one to rebase onto, the least broken and newest first
RECENT_COMMITS, RECENT = 30, timedelta(days=2)  # no one rebases onto a commit that is further back than both
AT_ONCE = 10


class CellResult(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # or infrastructure
    FAILED = "failed"
    CANCELLED = "cancelled"
    RUNNING = "running"


@dataclass(frozen=True, slots=True)
class GridCell:
    result: CellResult
    job: Job


@dataclass(frozen=True, slots=True)
class GridRow:
    commit: Commit
    cells: Mapping[JobKey, GridCell]  # of the jobs known to have run
    breaks: int
    finished: bool  # CI ran to its end, and every failure is known

    @property
    def good(self) -> bool:
        return self.finished and not (self.breaks or self.count(CellResult.FAILED))

    def count(self, result: CellResult) -> int:
        return sum(cell.result is result for cell in self.cells.values())


@dataclass(frozen=True, slots=True)
class Trunk:
    outline: History
    left_out: tuple[str, ...]  # patterns of the jobs that do not count
    breaks: tuple[Break, ...]
    flakes: tuple[Flake, ...]
    flaky: frozenset[str | None]  # the identities of their failures
    lost: Mapping[tuple[date, Loss], float]  # the minutes of failed jobs, by day and cause
    rebase_onto: GridRow | None = None  # of the recent commits: the newest good one, or else the newest least broken

    @property
    def lasting(self) -> list[Break]:
        return [each for each in self.breaks if not each.fixed_in]

    @property
    def places(self) -> list[int]:
        """Of the window's commits, newest first."""
        commits = self.outline.commits
        return [place for place in range(len(commits) - 1, -1, -1) if commits[place].time >= self.outline.since]


def study(store: RepoStore, outline: History, left_out: Collection[str] = (), since: datetime | None = None) -> Trunk:
    """It reads every failure in the window, so it is slow on a large repository. Flakes are counted from `since`."""
    timeline = Timeline(with_failures(store, outline))
    pasts = all_pasts(timeline)
    episodes = list(broken_episodes(timeline, pasts, lambda each: not (left_out and named(each, left_out))))
    evidence = _evidence(store, timeline, episodes)
    breaks, flakes = find_breaks(evidence, episodes), rank(timeline, pasts, evidence.on_pulls, evidence.pulls, since)
    flaky = frozenset(identity(failure) for failures, past in pasts if past.flakes for failure in failures)
    trunk = Trunk(outline, tuple(left_out), tuple(breaks), tuple(flakes), flaky, minutes_lost(timeline, breaks, flaky))
    return replace(trunk, rebase_onto=_least_broken(store, trunk))


def break_at(trunk: Trunk, key: str | None, place: int) -> Break | None:
    """The one that covers a commit, and has a failure of that identity."""
    return next((each for each in trunk.breaks if place in each.places and key in map(identity, each.failures)), None)


def rows(store: RepoStore, trunk: Trunk, places: Sequence[int]) -> list[GridRow]:
    commits = trunk.outline.commits
    runs = store.good_runs([commits[place].sha for place in places])
    usual = {job.key: job for each in runs.values() for run in each for job in run.jobs or () if job.passed}
    unread = {need.sha for need in trunk.outline.unread}
    return [
        _row(trunk, place, runs.get(commits[place].sha, []), usual, commits[place].sha in unread) for place in places
    ]


def columns(found: Sequence[GridRow]) -> dict[JobKey, str]:
    """The full names of those rows' jobs. The ones that failed most recently come first."""
    names = {key: cell.job.full_name for row in reversed(found) for key, cell in row.cells.items()}
    failing = [key for row in found for key, cell in sorted(row.cells.items()) if cell.result is CellResult.FAILED]
    return {key: names[key] for key in (*failing, *sorted(names, key=lambda key: (names[key], key)))}


def _evidence(store: RepoStore, timeline: Timeline, episodes: Sequence[BrokenEpisode]) -> BreakEvidence:
    history = timeline.history
    on_pulls: dict[str | None, list[Execution]] = defaultdict(list)
    off_trunk = [each for each in history.executions if each.failures and not each.on_trunk]
    pulls = pulls_by_commit(store, history.since, {each.sha for each in off_trunk})
    for each in off_trunk:
        # A run at a merge commit is some trunk's, and no PR's.
        if each.sha in pulls and each.sha != pulls[each.sha].merge_commit and each.time >= history.since:
            for key in set(map(identity, each.failures)):
                on_pulls[key].append(each)
    ends = (compared(timeline, broken.failures[0], broken.episode) for broken in episodes)
    hit = (each for broken in episodes for each in on_pulls.get(identity(broken.failures[0]), ()))
    unmerged = {each: pulls[each.sha] for each in hit if each.merged_into is None and pulls[each.sha].open}
    with searching(store, history) as search:
        readings = search.readings({each.id for group in (*ends, unmerged) for each in group if each})
        files = search.files(timeline.chain.places)
    bare = {each: pull for each, pull in unmerged.items() if each.id in readings and readings[each.id].checkout}
    return BreakEvidence(store.repo, timeline, pulls, on_pulls, readings, files, dict(_merge_bases(store, bare)))


def _merge_bases(store: RepoStore, pulls: Mapping[Execution, Pull]) -> Iterator[tuple[int, str]]:
    heads = {number: store.head(number) for number in {pull.number for pull in pulls.values()}}
    for execution, pull in pulls.items():
        if (head := heads[pull.number]) and head.sha == execution.sha and head.changes:
            yield execution.id, head.changes.merge_base.sha


def _least_broken(store: RepoStore, trunk: Trunk) -> GridRow | None:
    changes = [0] * (len(trunk.outline.commits) + 1)
    for each in trunk.breaks:
        changes[each.places.start] += 1
        changes[each.places.stop] -= 1
    broken = list(accumulate(changes))
    unfinished = store.commits_with_unfinished_runs() | {need.sha for need in trunk.outline.unread}
    commits = trunk.outline.commits
    places = [place for place in range(len(commits) - 1, -1, -1) if commits[place].sha not in unfinished]
    places = [p for n, p in enumerate(places) if n < RECENT_COMMITS or commits[-1].time - commits[p].time < RECENT]
    places, finished = sorted(places, key=broken.__getitem__)[:CANDIDATES], list[GridRow]()
    for start in range(0, len(places), AT_ONCE):
        finished += (row for row in rows(store, trunk, places[start : start + AT_ONCE]) if row.finished)
        if any(row.good for row in finished):
            break
    return min(finished, key=lambda row: (not row.good, row.breaks, row.count(CellResult.FAILED)), default=None)


def _row(trunk: Trunk, place: int, runs: Sequence[Run], usual: Mapping[JobKey, Job], unread: bool) -> GridRow:
    runs, jobs = [run for run in runs if run.conclusion != "skipped"], dict[JobKey, Job]()
    for run in sorted(runs, key=lambda run: run.created_at):
        if run.jobs is None and run.conclusion == "success":  # a pass of the jobs that its workflow usually runs
            jobs |= {key: replace(job, url=run.url) for key, job in usual.items() if key[0] == run.workflow}
        jobs |= {job.key: job for job in current_jobs(run) if job.conclusion != "skipped"}
    counted = [job for job in jobs.values() if not (trunk.left_out and named(job, trunk.left_out))]
    breaks = [each for each in trunk.breaks if place in each.places]
    broken = {identity(failure) for each in breaks for failure in each.failures}
    excused = {key for job in counted for key in map(identity, job.failures) if key in trunk.flaky} - broken
    cells = {job.key: GridCell(_result(job, counted, excused), job) for job in counted}
    ended = bool(runs) and all(run.conclusion == "success" or (run.conclusion and run.jobs) for run in runs)
    cut_short = any(cell.result in (CellResult.RUNNING, CellResult.CANCELLED) for cell in cells.values())
    return GridRow(trunk.outline.commits[place], cells, len(breaks), ended and not cut_short and not unread)


def _result(job: Job, beside: Collection[Job], flaky: Collection[str | None]) -> CellResult:
    if not job.red:
        return CellResult.PASSED if job.passed else CellResult.RUNNING
    if _is_gate(job):  # it follows the jobs that it waited for
        causes = [other for other in beside if other.run_id == job.run_id and other.red and not _is_gate(other)]
        return (
            CellResult.FLAKY
            if {_result(other, (), flaky) for other in causes} == {CellResult.FLAKY}
            else CellResult.FAILED
        )
    if job.failures and all(failure.kind is Kind.INFRA or identity(failure) in flaky for failure in job.failures):
        return CellResult.FLAKY
    timed_out = any(failure.kind is Kind.TIMEOUT for failure in job.failures)
    return CellResult.CANCELLED if job.cancelled and not timed_out else CellResult.FAILED


def _is_gate(job: Job) -> bool:
    return {failure.kind for failure in job.failures} == {Kind.GATE}
