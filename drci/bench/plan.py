"""Decides which commits get benchmarked on the runners, and how a run goes from state to state. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from drci.model.bench import BenchRow, BenchSection, BenchState, Comparison
from drci.model.ci import Pull, Run

# These stand for a PR's number in the trunk's runs.
TIP = 0  # the tip against the commit timed before it
DRIFT = -1  # the tip against a commit of weeks before
BISECTION = -2  # a commit within a tip's run against that run's base
RECHECK = -3  # the tip against the commit before a slowdown that only its issue still tells of
TRUNK_TICKETS = {TIP: "trunk", DRIFT: "drift", BISECTION: "bisection", RECHECK: "recheck"}
LAG = timedelta(minutes=10)  # a run or an artifact that GitHub does not show after this long will not come


@dataclass(frozen=True, slots=True)
class BenchRun:
    """Tracks the timing of one commit on one device, through all its attempts."""

    number: int
    head_sha: str
    device: str
    base_sha: str
    base_time: datetime
    created_at: datetime
    state: BenchState | None = None  # None while nobody wants it
    attempt: int = 0  # the number of the latest attempt that was dispatched
    last_attempt: int = 0  # the number of the last attempt that is allowed
    dispatched_at: datetime | None = None  # set from an attempt's dispatch until it ends
    run_id: int | None = None
    asked_at: datetime | None = None  # the time of the latest maintainer's request that was acted on
    failure: str = ""  # why the latest attempt to end gave no results
    # The rest is for the trunk's runs.
    head_time: datetime | None = None
    commits: tuple[str, ...] = ()  # the commits after the base, up to the head
    only: tuple[str, ...] = ()  # the benchmarks to time, if not all
    findings: tuple[BenchRow, ...] = ()  # the rows that changed, and the rows of the benchmarks in `only`

    @property
    def key(self) -> dict[str, int | str]:
        return {"number": self.number, "head_sha": self.head_sha, "device": self.device}

    @property
    def due(self) -> bool:
        """Says whether an attempt is waiting to be dispatched."""
        waiting = self.state in (BenchState.QUEUED, BenchState.FAILED) and self.dispatched_at is None
        return waiting and self.attempt < self.last_attempt

    @property
    def open(self) -> bool:
        return self.due or self.dispatched_at is not None


def qualifies(pull: Pull, files: Iterable[str], *, label: str, paths: Sequence[str], always: bool) -> bool:
    labelled = label.lower() in map(str.lower, pull.labels)
    return always or labelled or any(fnmatchcase(file, pattern) for file in files for pattern in paths)


def wanted(run: BenchRun, retries: int, *, fork: bool = False, asked_at: datetime | None = None) -> BenchRun:
    """Only a request for this very commit lets a fork's code run. A new request brings fresh retries."""
    if run.state is BenchState.DONE:
        return replace(run, asked_at=asked_at)
    if run.dispatched_at:
        return run if asked_at == run.asked_at else replace(run, asked_at=asked_at, last_attempt=run.attempt + retries)
    if fork and asked_at is None:
        return replace(run, state=BenchState.AWAITING_APPROVAL)
    if run.state in (None, BenchState.AWAITING_APPROVAL) or asked_at != run.asked_at:
        last = run.attempt + 1 + retries
        return replace(run, state=BenchState.QUEUED, last_attempt=last, run_id=None, asked_at=asked_at, failure="")
    return run


def withdrawn(run: BenchRun) -> BenchRun:
    return replace(run, state=None, dispatched_at=None)


def dispatched(run: BenchRun, now: datetime) -> BenchRun:
    return replace(run, state=BenchState.QUEUED, attempt=run.attempt + 1, dispatched_at=now, run_id=None)


def failed(run: BenchRun, why: str) -> BenchRun:
    return replace(run, state=BenchState.FAILED, dispatched_at=None, failure=why)


def done(run: BenchRun, comparison: Comparison) -> BenchRun:
    """A trunk's run keeps the few rows that slowdowns are worked out from, which spares reading every comparison."""
    rows = comparison.rows if run.number in TRUNK_TICKETS else ()
    findings = tuple(row for row in rows if row.changed or row.name in run.only)
    return replace(run, state=BenchState.DONE, dispatched_at=None, failure="", findings=findings)


def ticket(run: BenchRun) -> str:
    """Returns the workflow input that tells this attempt from all others on the commit and device."""
    return f"{TRUNK_TICKETS.get(run.number, f'#{run.number}')}, attempt {run.attempt}"


def title(run: BenchRun) -> str:
    """Returns the title that the workflow's `run-name` gives this attempt."""
    return f"Benchmark {run.head_sha} against {run.base_sha} on {run.device}: {ticket(run)}"


def recognised(run: BenchRun, listed: Iterable[Run]) -> tuple[BenchRun, Run] | None:
    """Finds an attempt that GitHub has and drci lost track of, through a lost reply or a lost database."""
    stem, first = title(run).removesuffix(str(run.attempt)), run.attempt + (run.dispatched_at is None)
    numbered = (
        (candidate.title.removeprefix(stem), candidate) for candidate in listed if candidate.title.startswith(stem)
    )
    attempts = {int(number): candidate for number, candidate in numbered if number.isdecimal()}
    if not attempts or (attempt := max(attempts)) < first:
        return None
    workflow_run = attempts[attempt]
    return replace(run, attempt=attempt, dispatched_at=workflow_run.created_at, run_id=workflow_run.id), workflow_run


def without_results(run: BenchRun, workflow_run: Run | None, timeout: timedelta, now: datetime) -> BenchRun:
    """Decides whether an attempt that has given no results is still awaited, or has failed."""
    began = run.dispatched_at or now
    if workflow_run is None:
        return run if now - began < LAG else failed(run, "GitHub shows no workflow run for it.")
    if workflow_run.conclusion == "success":
        return (
            run if now - workflow_run.updated_at < LAG else failed(run, "The workflow run has no results to download.")
        )
    if (workflow_run.updated_at if workflow_run.conclusion else now) - began > timeout:
        return failed(run, f"It was overdue after {timeout / timedelta(minutes=1):g} minutes.")
    if workflow_run.conclusion == "cancelled":  # by someone, who would not want it back
        return replace(failed(run, "The workflow run was cancelled."), last_attempt=run.attempt)
    return failed(run, "The workflow run failed.") if workflow_run.conclusion else run


def shown(runs: Sequence[BenchRun], head_sha: str) -> BenchRun | None:
    """Picks the head's run, or else the latest with results, from one device's runs, given oldest first."""
    current = [run for run in runs if run.head_sha == head_sha and run.state]
    return next(reversed(current or [run for run in runs if run.state is BenchState.DONE]), None)


def url(run: BenchRun, repo_url: str) -> str | None:
    return f"{repo_url}/actions/runs/{run.run_id}" if run.run_id else None


def section(run: BenchRun, repo_url: str, comparison: Comparison | None) -> BenchSection:
    link = url(run, repo_url)
    state = run.state or BenchState.QUEUED
    needs_a_word = state is BenchState.AWAITING_APPROVAL or (state is BenchState.FAILED and not run.due)
    command = f"/drci benchmark {run.head_sha}" if needs_a_word else ""
    return BenchSection(
        run.device, state, run.head_sha, run.base_sha, link, run.attempt or 1, _detail(run), comparison, command
    )


def _detail(run: BenchRun) -> str:
    if run.state is BenchState.AWAITING_APPROVAL:
        return "This is a fork's code. A maintainer who has read it can start the run by commenting:"
    if run.state is BenchState.FAILED:
        outlook = "It will be tried again." if run.due else "A maintainer can try again by commenting:"
        return f"{run.failure} {outlook}"
    return f"The attempt before gave no results. {run.failure}" if run.failure else ""
