"""CI history as rows: each execution of a job, and the failures in it. A History holds what one question needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from drci.model.ci import Commit, Job, JobKey, Pull, Run
from drci.model.failure import Counts, Failure, Kind, Reading


def identity(failure: Failure) -> str | None:
    """Returns the key that repeats of a failure share, and that history is searched by. None if it has no cause."""
    return failure.coarse_signature or failure.signature


class Extent(StrEnum):
    """How far an execution got."""

    PASSED = "passed"
    FAILED = "failed"  # it ran to its end, and all of its failures are known
    STOPPED = "stopped"  # it was cut short, or not all of its failures are known
    UNREAD = "unread"  # it did not pass, and its log has not been read


@dataclass(frozen=True, slots=True)
class ListedTests:
    """The tests that one execution's log and reports name. A file or a package may stand for its tests."""

    passed: frozenset[str] = frozenset()
    failed: frozenset[str] = frozenset()
    skipped: frozenset[str] = frozenset()
    # The id styles (`ran.styles_of`) of the passed tests; the log would name any test of such a style that ran.
    styles: frozenset[str] = frozenset()
    parametrised: frozenset[str] = frozenset()  # the passed tests that have parameters, named without them


@dataclass(frozen=True, eq=False, slots=True)
class Execution:
    """One attempt of one job. A job with no name stands for all the jobs of a run that have not been listed."""

    id: int  # GitHub's id of the job
    run_id: int
    job: JobKey
    sha: str
    time: datetime  # when its run was created, which is the order of a trunk's commits; later attempts just after
    extent: Extent
    url: str = ""
    workflow_name: str = ""
    started_at: datetime | None = None
    minutes: float = 0
    branch: str | None = None  # the trunk for which its commit is good code, if any
    on_trunk: bool = False  # the commit is on that trunk, and not the last commit of a PR that was merged into it
    merged_into: str | None = None  # for a PR's job, the trunk commit that it was tested with
    tolerated: bool = False  # it failed, and its run passed all the same
    parser: str | None = None  # the version of the log reader; None if the log is unread
    log_gone: bool = False
    kinds: frozenset[Kind] = frozenset()  # the kinds of all its failures
    stray_errors: frozenset[int] = frozenset()  # fingerprints of its `Reading.stray_errors`
    failures: tuple[Failure, ...] = ()  # in a History, only those that were asked about
    passed_later: tuple[Failure, ...] = ()  # failures that a rerun, or a retry within the job, did not have
    log_read: bool = False  # all of its log was there, and was searched for tests
    listed: str | None = None  # the key of its ListedTests; None where its log is unread or names no test
    counts: Counts | None = None
    step_counts: tuple[Counts, ...] = ()
    test_steps: int = 0  # how many of its steps ran tests, by its log
    failed_steps: frozenset[str] = frozenset()  # the names of the steps that failed
    skipped_steps: frozenset[str] = frozenset()  # the names of skipped steps, unless a step that ran shares one
    failure_count: int = 0  # how many failures it had, including those not in `failures`
    bare: bool = False  # it failed, and had checked out the commit itself and not a merge with the trunk

    @property
    def name(self) -> str:
        return self.job[1]

    @property
    def full_name(self) -> str:
        return f"{self.workflow_name} / {self.name}" if self.workflow_name else self.name

    @property
    def began(self) -> datetime:
        return self.started_at or self.time

    @property
    def ended(self) -> datetime:
        return self.began + timedelta(minutes=self.minutes)

    @property
    def complete(self) -> bool:
        return self.extent in (Extent.PASSED, Extent.FAILED)


@dataclass(frozen=True, slots=True)
class Need:
    """A piece of history that has not been read: a commit's runs, or one workflow's jobs, or one job's log."""

    sha: str
    workflow: str | None = None
    job: str | None = None
    green: bool = False  # read the job's log even though it passed
    own: bool = False  # the commit is the head that is being judged, and not good code
    files: bool = False  # read nothing but the names of the files that the commit changes
    checks: bool = False  # read nothing but other services' checks and statuses


@dataclass(frozen=True, slots=True)
class Depth:
    """How much history was read for the verdicts."""

    commits: int = 0  # trunk commits whose results were read
    known_commits: int = 0  # trunk commits within the window
    merged_pulls: int = 0
    since: datetime | None = None  # the time of the oldest commit read


@dataclass(frozen=True, slots=True)
class JobRecord:
    """One job's totals and habits over the whole history window."""

    job: JobKey
    on_trunk: int = 0  # its complete executions on trunk commits
    on_merged: int = 0  # its complete executions on the last commits of merged PRs
    roster: str | None = None  # the key of its tests in `History.rosters`; None if its log lists none
    roster_time: datetime | None = None  # the time of the execution that the roster was read from
    last_pass: Execution | None = None  # its latest pass on good code
    roster_from: Execution | None = None  # the execution whose log was read for the roster
    has_failed_a_test: bool = False
    linter: bool = False  # it has failed with a lint error, and had no steps left to run
    gate: bool = False  # on good code it fails only after another job of its run has
    tolerated: bool = False  # the last time that it failed on good code, its run passed all the same
    first_run: datetime | None = None  # the time of its first stored execution on the trunk
    last_run: datetime | None = None  # the time of its latest one


class BreakState(StrEnum):
    """What has become of a break."""

    BROKEN = "broken"
    FIXED = "fixed"  # its test has run and passed
    SILENCED = "silenced"  # its test is skipped or quarantined, or was deleted
    GONE = "gone"  # its jobs no longer run, or have long run without its test


@dataclass(frozen=True, slots=True)
class StoredEpisode:
    """A `triage.episodes.Episode`, with ids in place of its executions."""

    seen: tuple[int, ...]
    before: int | None = None
    after: int | None = None
    longest: int = 1
    is_break: bool = False
    beyond_chance: bool = False
    state: BreakState = BreakState.BROKEN
    end: int | None = None
    unread: tuple[Need, ...] = ()


@dataclass(frozen=True, slots=True)
class StoredPast:
    """A `triage.episodes.Past`, with ids in place of its executions."""

    on_trunk: tuple[StoredEpisode, ...] = ()
    in_time: tuple[StoredEpisode, ...] = ()
    flakes: tuple[int, ...] = ()
    unread: tuple[Need, ...] = ()

    @property
    def ends(self) -> set[int]:
        """Returns the ids of the executions just before and just after its episodes."""
        episodes = (*self.on_trunk, *self.in_time)
        return {number for episode in episodes for number in (episode.before, episode.after, episode.end) if number}


@dataclass(frozen=True, slots=True)
class PassedRun:
    """The jobs that passed in one run on good code."""

    on_trunk: bool
    jobs: frozenset[str]  # the jobs' names


@dataclass(frozen=True, slots=True)
class OpenFailure:
    """A failure that the trunk still has, or that an earlier push of the PR had. The PR may fix or silence it."""

    failure: Failure
    latest: tuple[Execution, ...]  # for each job that had it, the newest execution that did
    first: Execution | None = None  # where the trunk began to have it; None for a failure of the PR's own
    is_break: bool = False  # it fails every PR that does not fix it, so a pass cannot be luck


@dataclass(frozen=True, slots=True)
class History:
    """A trunk's commits, and what CI did on good code: the trunk, and the last commit of each merged PR.

    It holds a part of the stored executions: those that have a failure asked about, those at each end of that
    failure's episodes, and the nearest ones around the moments asked about.
    """

    branch: str
    since: datetime  # the start of the window; older commits serve only as a baseline
    parser: str = ""  # the version of the log reader that is in use
    until: datetime | None = None  # if set, the history is as it stood at this time; an audit uses that
    commits: tuple[Commit, ...] = ()  # the trunk's first-parent chain, oldest first
    depth: Depth = field(default_factory=Depth)
    unread: tuple[Need, ...] = ()  # the runs and logs of those commits that have not been read
    green_runs: tuple[Execution, ...] = ()  # passed runs whose jobs have not been listed
    executions: tuple[Execution, ...] = ()
    pasts: Mapping[str, StoredPast] = field(default_factory=dict)  # by the identity of each failure asked about
    # The open PRs that fix a failure, by its identity.
    fixing_pulls: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    jobs: tuple[JobRecord, ...] = ()
    merged: tuple[Pull, ...] = ()  # the merged PRs that `executions` ran on
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # changed files by commit, where read
    rosters: Mapping[str, frozenset[str]] = field(default_factory=dict)  # usual tests by key; only those asked about
    listed: Mapping[str, ListedTests] = field(default_factory=dict)  # listed tests by key; only those asked about
    passed_in: Mapping[str, tuple[PassedRun, ...]] = field(default_factory=dict)  # by workflow, newest first
    open_failures: tuple[OpenFailure, ...] = ()  # lasting failures in the PR's workflows, which it may fix
    # The trunk's latest failed runs of the PR's workflows, where those are unread.
    unread_failures: tuple[Need, ...] = ()
    green_logs: Mapping[int, Reading] = field(default_factory=dict)  # by execution
    checks: Mapping[str, tuple[Job, ...]] = field(default_factory=dict)  # other services' checks, by commit
    # Trunk runs near the tested commit, of workflows that failed to start for the PR.
    runs_to_compare: tuple[Run, ...] = ()


def executions(run: Run) -> Iterator[tuple[Job, Execution]]:
    """Yields the run's finished jobs, oldest attempt first, each with its Execution."""
    finished = [job for job in run.executions if job.passed or job.red]
    for job in finished:
        reading = job.reading or Reading()
        later = later_attempts(job, finished)
        failures = tuple(failure for failure in job.failures if identity(failure))
        gone = tuple(failure for failure in failures if any(clears(other, failure) for other in later))
        execution = Execution(
            id=job.id,
            run_id=run.id,
            job=job.key,
            sha=run.head_sha,
            time=run.created_at + timedelta(milliseconds=job.attempt),
            extent=extent(job),
            url=job.url,
            workflow_name=job.workflow_name,
            started_at=job.started_at,
            minutes=job.duration.total_seconds() / 60,
            merged_into=reading.checkout.merged_into if reading.checkout else None,
            tolerated=job.red and run.conclusion == "success" and job.attempt == run.attempt,
            parser=reading.parser if job.reading else None,
            log_gone=reading.log_gone,
            kinds=frozenset(failure.kind for failure in job.failures),
            stray_errors=frozenset(line.mark for line in reading.stray_errors),
            failures=failures,
            passed_later=(*gone, *(failure for failure in reading.retried if identity(failure))),
            log_read=job.reading is not None and reading.whole and not reading.gap and reading.listed is not None,
            listed=reading.listed or None,
            counts=reading.counts,
            step_counts=reading.step_counts,
            test_steps=reading.test_steps,
            failed_steps=frozenset(step.name for step in job.steps_with("failure")),
            skipped_steps=skipped_steps(job),
            failure_count=len(failures),
            bare=reading.checkout is not None and reading.checkout.merged_into is None and bool(failures),
        )
        yield job, execution


def skipped_steps(job: Job) -> frozenset[str]:
    ran = {step.name for step in job.steps if step.conclusion != "skipped"}
    return frozenset(step.name for step in job.steps if step.name not in ran)


def steps_kept_from_running(job: Job) -> set[str]:
    """Returns the names of the steps that were skipped after one had failed, less the actions' clean-up steps."""
    first = min((step.number for step in job.steps_with("failure")), default=None)
    later = (step.name for step in job.steps_with("skipped") if first is not None and step.number > first)
    return {name for name in later if not name.startswith("Post ")}


def later_attempts(job: Job, jobs: Sequence[Job]) -> list[Job]:
    return [other for other in jobs if other.name == job.name and other.attempt > job.attempt] if job.red else []


def extent(job: Job) -> Extent:
    if job.passed:
        return Extent.PASSED
    if job.reading is None:
        return Extent.UNREAD
    understood = job.failures and all(each.kind not in (Kind.UNKNOWN, Kind.GATE, Kind.INFRA) for each in job.failures)
    whole = not (job.cancelled or job.reading.cut_short or job.reading.gap)
    if not (job.reading.test_steps or any(failure.test for failure in job.failures)) and steps_kept_from_running(job):
        return Extent.STOPPED  # as when a linter fails before the tests
    return Extent.FAILED if understood and whole else Extent.STOPPED


def clears(job: Job, failure: Failure) -> bool:
    """Whether a finished job got as far as the failure would have struck, and did not have it."""
    if any(identity(other) == identity(failure) for other in job.failures):
        return False
    if job.reading and failure.test in job.reading.skipped_tests:
        return False
    return got_past(job, failure.kind)


def got_past(job: Job, kind: Kind) -> bool:
    """Tells whether a finished job got as far as a failure of that kind would have struck."""
    return extent(job) in (Extent.PASSED, Extent.FAILED) or (
        kind is Kind.BUILD and any(other.kind is Kind.TEST for other in job.failures)
    )
