"""The history of one test, one error or one job."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from drci.model.ci import Commit, JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import Execution
from drci.model.trunk import Break, Flake, Trunk

LATEST_COMMITS = 5  # the number of latest commits that are listed for a test, even if it passed there


@dataclass(frozen=True, slots=True)
class Subject:
    """What a history is about. Exactly one field is set."""

    test: str | None = None  # a test's id, whatever its error
    identity: str | None = None  # the identity of an error outside any test
    job: JobKey | None = None


class Sighting(NamedTuple):
    """One failure in one execution."""

    execution: int
    place: int  # its index among the execution's failures
    identity: str
    test: str | None
    kind: str
    workflow: str
    job_name: str
    sha: str
    branch: str | None  # the trunk for which its commit is good code
    time: datetime
    url: str
    retried: bool  # it passed on a retry within the job, so it did not fail the job
    passed_later: bool  # it passed on such a retry, or on a rerun
    pull: int | None  # the PR that this commit was pushed to

    @property
    def job(self) -> JobKey:
        return self.workflow, self.job_name


class Outcome(StrEnum):
    """What became of a test or a job at a trunk commit. Where a job has several, the first counts."""

    BROKEN = "broken"
    FAILED = "failed"  # neither in a break nor known as a flake
    FLAKY = "flaky"  # a known flake, or infrastructure
    STOPPED = "stopped"  # the job was cancelled or cut short, or it failed and its log is unread
    SKIPPED = "skipped"  # the job ran without the test
    ASSUMED = "assumed"  # the job got to its end, and no log that has been read says whether the test ran
    PASSED = "passed"


@dataclass(frozen=True, slots=True)
class Error:
    """One way in which the subject failed."""

    failure: Failure  # the failure as its latest sighting words it
    sightings: tuple[Sighting, ...]  # newest first


@dataclass(frozen=True, slots=True)
class JobResult:
    outcome: Outcome
    execution: Execution  # the one that had the failure, or else the last
    sightings: tuple[Sighting, ...]


@dataclass(frozen=True, slots=True)
class CommitResults:
    commit: Commit
    jobs: Mapping[JobKey, JobResult]  # only those that are known to have run there
    skipped: int  # how many commits without the failure lie between this one and the newer one that is listed


@dataclass(frozen=True, slots=True)
class StripCell:
    """One commit in the row that shows a failure's recent past on a PR's page."""

    commit: Commit
    failed: bool | None  # whether it failed in this very way; None where no job got far enough to tell
    url: str | None  # a job that had this failure
    tested: bool  # the PR was tested on this commit


@dataclass(frozen=True, slots=True)
class SubjectHistory:
    subject: Subject
    trunk: Trunk
    sightings: tuple[Sighting, ...]  # its sightings on any commit, newest first
    errors: tuple[Error, ...]  # the most frequent first
    jobs: tuple[JobKey, ...]  # where it failed, the most often first; then the other jobs that run the test
    pulls: Mapping[int, tuple[Sighting, ...]]  # its sightings by PR, the latest first
    on_trunk: Mapping[int, tuple[Sighting, ...]]  # its sightings by the commit's index on the trunk
    breaks: tuple[Break, ...]
    flakes: tuple[Flake, ...]

    @property
    def places(self) -> list[int]:
        """The trunk commits worth listing, newest first. For a test: the latest, and those at or beside a failure."""
        every = self.trunk.places
        if self.subject.job:
            return every
        near = {place + step for place in self.on_trunk for step in (-1, 0, 1)} | set(every[:LATEST_COMMITS])
        return sorted(near & set(range(len(self.trunk.outline.commits))), reverse=True)

    def outcome(self, sighting: Sighting, place: int) -> Outcome:
        """Tells whether a sighting at a trunk commit was a flake, a part of a break, or neither."""
        if sighting.kind == Kind.INFRA or (sighting.execution, sighting.identity) in self.trunk.flaky:
            return Outcome.FLAKY
        is_break = not sighting.retried and self.trunk.break_at(sighting.identity, place)
        return Outcome.BROKEN if is_break else Outcome.FAILED
