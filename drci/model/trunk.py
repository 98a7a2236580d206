"""A trunk as a whole: its breaks, its flaky tests and its commits. Pages, commands and issues all show these values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from drci.model.ci import Commit, Job, JobKey
from drci.model.failure import Failure
from drci.model.history import BreakState, Execution, History, Need, identity
from drci.model.quarantine import Quarantine

PackageChange = tuple[str, str, str]
"""A package's name, its version in the last good run, and its version in the first bad one."""


# What is stored about one failure. It follows from runs and commits alone.


@dataclass(frozen=True, slots=True)
class Onset:
    """The evidence about how one episode of a failure began."""

    last_good: str | None = None  # the commit at which the test last ran and passed before it
    passed_at: datetime | None = None  # when that run began
    earlier_sighting: str | None = None  # the newest commit up to `last_good` that had the failure
    by_itself: bool = False  # one job both had it and did not have it at one commit
    package_changes: tuple[PackageChange, ...] = ()
    error: str = ""  # the failure's headline and excerpt, kept only where packages changed
    unread: tuple[Need, ...] = ()  # the logs that must be read to be sure of all this


@dataclass(frozen=True, slots=True)
class PullSighting:
    """A PR's commit that had a failure."""

    sha: str
    merged_into: str | None  # the trunk commit that it was tested with
    bare: bool  # it was tested as it is, so its merge base tells which of the trunk's commits it holds
    began: datetime
    passed_later: bool


@dataclass(frozen=True, slots=True)
class BreakPart:
    """One failure of a break, with its own start and end."""

    first_bad: str
    last_bad: str
    since: datetime  # when the first job that had it began
    jobs: tuple[Execution, ...]  # the first execution of each job that had it
    onset: Onset
    is_break: bool  # false while it has been seen only once
    may_be_flake: bool  # the failure is known as a flake, and chance could explain this episode too
    state: BreakState
    ended_in: str | None  # the commit at which it was fixed, silenced or gone; None while it lasts
    ended_at: datetime | None
    clean_before: datetime | None  # the time of the last clean run before it
    clean_after: datetime | None  # the time of the first clean run after it
    unread: tuple[Need, ...] = ()  # what must be read to be sure of the state


@dataclass(frozen=True, slots=True)
class FlakeHit:
    """An execution that a flaky failure struck."""

    execution: Execution  # the execution, with its list of failures left empty
    failed: bool  # false if the test passed on a retry within the job
    proven: bool  # it went away on good code or on a rerun; otherwise it is only presumed to be this flake

    @property
    def minutes(self) -> float:
        """A failed job's time is split evenly among its failures."""
        return self.execution.minutes / self.execution.failure_count if self.failed else 0


@dataclass(frozen=True, slots=True)
class FailureSummary:
    """What the views of a trunk need to know about one failure."""

    failure: Failure  # the failure as its latest sighting words it
    breaks: tuple[BreakPart, ...] = ()
    on_pulls: tuple[PullSighting, ...] = ()  # its sightings on PRs; kept only if it has a break
    flakes: tuple[FlakeHit, ...] = ()
    minutes: tuple[tuple[date, float], ...] = ()  # the CI minutes lost to it on each day, as a break or an outage


# What the views show


class Origin(StrEnum):
    """What the evidence says about the start of a break. The strongest evidence comes first."""

    OUTSIDE = "outside"  # no commit began it, as after a dependency's release
    COMMIT_OR_OUTSIDE = "commit_or_outside"  # something outside the code may have changed at the same time
    ONE_COMMIT = "one_commit"
    BEING_READ = "being_read"  # there is one suspect so far, but history that bears on it is unread
    SEVERAL_COMMITS = "several_commits"  # the test did not run at the commits in between
    BEFORE_HISTORY = "before_history"  # no earlier run without it is known
    KNOWN_FLAKE = "known_flake"  # it also fails by chance, which may be all that happened
    SEEN_ONCE = "seen_once"  # it may turn out to be a flake


@dataclass(frozen=True, slots=True)
class Suspect:
    commit: Commit
    pull: int | None  # the PR that it was merged from
    author: str  # the author of that PR, or else of the commit
    merged: bool = False  # GitHub says that this PR made the commit; otherwise only the commit's title does


@dataclass(frozen=True, slots=True)
class Break:
    """Failures that began together and ended together."""

    failures: tuple[Failure, ...]
    jobs: tuple[Execution, ...]  # the first execution of each job that had them
    last_good: Commit | None  # None where the history holds no earlier run without them
    first_bad: Commit
    last_bad: Commit
    since: datetime  # when CI first showed it
    state: BreakState
    ended_in: Commit | None  # the commit that fixed or silenced it
    ended_at: datetime | None  # when CI stopped showing it
    # The indexes of the commits that may have it, including those at either end where its tests did not run.
    places: range
    origin: Origin
    suspects: tuple[Suspect, ...]  # every commit that may have begun it, oldest first; none where no commit did
    pulls: tuple[int, ...]  # the open PRs that it is known to have failed, newest first
    fixing_pulls: tuple[int, ...] = ()  # the open PRs on which its tests ran and passed, newest first
    # Packages that differ between the last good run and the first bad one.
    package_changes: tuple[PackageChange, ...] = ()
    unread: tuple[Need, ...] = ()  # unread history that could tell more about its start or its end
    end_is_assumed: bool = False  # the run that ended it is green, and its log has yet to be read
    quarantine: Quarantine | None = None  # the quarantine that silenced it, if any; its tests still run and fail

    @property
    def headline(self) -> str:
        return self.failures[0].headline

    @property
    def lasts(self) -> bool:
        return self.state is BreakState.BROKEN

    @property
    def fixed_in(self) -> Commit | None:
        return self.ended_in if self.state is BreakState.FIXED else None

    @property
    def culprit(self) -> Suspect | None:
        return self.suspects[0] if self.origin is Origin.ONE_COMMIT else None

    @property
    def confirmed(self) -> bool:
        """Whether it has been seen more than once."""
        return self.origin is not Origin.SEEN_ONCE

    def has(self, key: str | None) -> bool:
        """Tells whether one of its failures has that identity."""
        return key in map(identity, self.failures)


@dataclass(frozen=True, slots=True)
class Flake:
    """A flaky test, whatever its errors, or a flaky error outside any test."""

    errors: tuple[tuple[Failure, int], ...]  # each with the number of times that it struck, the most frequent first
    executions: tuple[Execution, ...]  # the executions that it struck, newest first
    retries: int  # the number of executions in which it passed on a retry within the job
    first: Execution
    pulls: tuple[int, ...]  # the PRs that it failed, at any of their commits; newest first
    minutes: float  # its share of the failed jobs' time
    good_runs: int  # how many complete executions its jobs had on good code
    good_runs_struck: int

    @property
    def failure(self) -> Failure:
        return self.errors[0][0]

    @property
    def name(self) -> str:
        return self.failure.test or self.failure.headline

    @property
    def failed_jobs(self) -> int:
        return len(self.executions) - self.retries

    @property
    def latest(self) -> Execution:
        return self.executions[0]

    @property
    def jobs(self) -> dict[JobKey, Execution]:
        """Each job that it struck, with the latest execution in which it did."""
        return {execution.job: execution for execution in reversed(self.executions)}

    @property
    def rate(self) -> float | None:
        """The share of executions on good code that it struck. None where it was seen only on open PRs."""
        return self.good_runs_struck / self.good_runs if self.good_runs_struck else None


class Loss(StrEnum):
    """What CI time was lost to."""

    BREAKS = "breaks"
    FLAKES = "flakes"
    OUTAGES = "outages"


class CellResult(StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # a known flake, or infrastructure
    FAILED = "failed"
    CANCELLED = "cancelled"
    RUNNING = "running"


@dataclass(frozen=True, slots=True)
class GridCell:
    result: CellResult
    job: Job


@dataclass(frozen=True, slots=True)
class GridRow:
    """How one commit's jobs did."""

    commit: Commit
    cells: Mapping[JobKey, GridCell]  # only the jobs that are known to have run
    breaks: int
    finished: bool  # CI ran to its end, and every failure is known
    tested: bool  # the jobs that the trunk usually runs ran here, unless their filters rule the commit out
    lacks: frozenset[str] = frozenset()  # the workflows in which one of the usual jobs did not run
    unread: tuple[Need, ...] = ()  # unread history that could show it to be untested after all

    @property
    def good(self) -> bool:
        return self.finished and self.tested and not (self.breaks or self.count(CellResult.FAILED))

    def count(self, result: CellResult) -> int:
        return sum(cell.result is result for cell in self.cells.values())


@dataclass(frozen=True, slots=True)
class Trunk:
    outline: History
    left_out: tuple[str, ...]  # patterns of the jobs that do not count
    breaks: tuple[Break, ...]  # the lasting breaks and then the ended ones, each newest first
    flakes: tuple[Flake, ...]  # the costliest first
    flaky: frozenset[tuple[int, str | None]]  # each sighting that is a flake: its execution's id and its identity
    lost: Mapping[tuple[date, Loss], float]  # the minutes of failed jobs, by day and cause
    usual_jobs: frozenset[JobKey] = frozenset()  # jobs that ran on at least half of the recent commits
    test_jobs: frozenset[JobKey] = frozenset()  # jobs that are known to run tests
    paths: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each workflow's path filter for pushes
    rebase_onto: GridRow | None = None  # the newest good commit, or else the newest with the fewest breaks

    @property
    def lasting(self) -> list[Break]:
        return [one for one in self.breaks if one.lasts]

    @property
    def places(self) -> list[int]:
        """The indexes in `outline.commits` of the window's commits, newest first."""
        commits = self.outline.commits
        return [place for place in range(len(commits) - 1, -1, -1) if commits[place].time >= self.outline.since]

    def is_read_from(self, place: int) -> bool:
        """Tells whether the results of the commits from that place on have been read. The tip's may still be coming."""
        commits = [commit for commit in self.outline.commits[place:] if commit.time >= self.outline.since]
        unread = {need.sha for need in self.outline.unread}
        return bool(commits) and not any(commit.sha in unread for commit in commits[:-1])

    def break_at(self, key: str | None, place: int) -> Break | None:
        """Returns the break that has a failure of that identity, and that a commit had or may have had."""
        sha = self.outline.commits[place].sha if place >= 0 else None
        covering = (one for one in self.breaks if place in one.places or one.last_bad.sha == sha)
        return next((one for one in covering if one.has(key)), None)
