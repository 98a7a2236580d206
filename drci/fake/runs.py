"""Workflows, their runs, jobs and artifacts, and the checks of other apps."""

import io
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from drci.fake.outcomes import RUNNING, Outcome, runner_log
from drci.fake.world import SECOND, Commit

if TYPE_CHECKING:
    from drci.fake.repo import FakeRepo


@dataclass(eq=False)
class Workflow:
    id: int
    name: str
    file: str
    inputs: Collection[str] | None = None  # None accepts any
    run_name: str = ""  # a format string over the inputs
    state: str = "active"


@dataclass(eq=False)
class Job:
    id: int
    check_run_id: int
    run: "Run" = field(repr=False)
    name: str
    attempt: int
    started_at: datetime
    outcome: Outcome = RUNNING
    completed_at: datetime | None = None

    @property
    def log(self) -> bytes:
        return runner_log(self.outcome, self.run.checked_out, self.started_at, secrets=not self.run.fork_owner)


@dataclass(eq=False)
class Artifact:
    id: int
    name: str
    content: bytes
    created_at: datetime
    digest: str | None = None  # None for the true one
    expired: bool = False


@dataclass(eq=False)
class Check:
    """Another app's check run, or a commit status."""

    id: int
    name: str
    conclusion: str | None
    time: datetime
    app: str = ""
    title: str = ""
    summary: str = ""
    text: str = ""
    annotations: list[dict[str, object]] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    repo: "FakeRepo" = field(repr=False)
    id: int
    suite_id: int
    workflow: Workflow
    commit: Commit
    branch: str
    event: str
    checked_out: str  # what follows "HEAD is now at"
    created_at: datetime
    updated_at: datetime
    fork_owner: str | None = None
    jobless_conclusion: str | None = None
    may_fail: Collection[str] = ()  # the jobs with `continue-on-error`
    attempt: int = 1
    inputs: dict[str, str] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)  # of every attempt
    artifacts: list[Artifact] = field(default_factory=list)

    @property
    def latest(self) -> list[Job]:
        return [job for job in self.jobs if job.attempt == self.attempt]

    @property
    def conclusion(self) -> str | None:
        found = {
            "success" if job.name in self.may_fail and job.completed_at else job.outcome.conclusion
            for job in self.latest
        }
        if not found:
            return self.jobless_conclusion
        return next((worst for worst in (None, "failure", "timed_out", "cancelled") if worst in found), "success")

    def job(self, name: str) -> Job:
        return {job.name: job for job in self.latest}[name]

    def start(self, outcomes: Mapping[str, Outcome], time: datetime) -> None:
        """Add jobs to the present attempt."""
        for name, outcome in outcomes.items():
            job = self._add(name, time)
            self._end(job, outcome, min(time + timedelta(minutes=outcome.minutes), self.repo.world.now()))

    def finish(self, outcomes: Mapping[str, Outcome] | Outcome) -> None:
        """End the named jobs, adding any that the run lacks; or end all running jobs alike."""
        jobs, now = {job.name: job for job in self.latest}, self._touch()
        if isinstance(outcomes, Outcome):
            outcomes = {name: outcomes for name, job in jobs.items() if not job.completed_at}
        for name, outcome in outcomes.items():
            self._end(jobs.get(name) or self._add(name, now), outcome, now)

    def rerun(self, outcomes: Mapping[str, Outcome]) -> None:
        """Repeat the named jobs in a new attempt. As on GitHub, the others are copied into it under new ids."""
        kept = [job for job in self.latest if job.name not in outcomes]
        self.attempt += 1
        for job in kept:
            copy = self._add(job.name, job.started_at)
            copy.outcome, copy.completed_at = job.outcome, job.completed_at
        self.start(outcomes, self._touch())

    def attach(self, name: str, content: bytes | Mapping[str, str | bytes]) -> Artifact:
        """Upload an artifact: bare bytes, or files to zip."""
        if not isinstance(content, bytes):
            with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for path, data in content.items():
                    archive.writestr(path, data)
            content = buffer.getvalue()
        artifact = Artifact(self.repo.world.next_id(), name, content, self.repo.world.now())
        self.artifacts.append(artifact)
        self.repo.artifacts[artifact.id] = artifact
        return artifact

    def _add(self, name: str, time: datetime) -> Job:
        job = Job(self.repo.world.next_id(), self.repo.world.next_id(), self, name, self.attempt, time)
        self.repo.jobs[job.id] = self.repo.jobs_by_check_run[job.check_run_id] = job
        self.jobs.append(job)
        return job

    def _end(self, job: Job, outcome: Outcome, time: datetime) -> None:
        job.completed_at = max(time, job.started_at) if outcome.conclusion else None
        job.outcome = outcome
        self.updated_at = max(self.updated_at, job.completed_at or job.started_at)

    def _touch(self) -> datetime:
        """Tests are quicker than runners: keep successive changes at least a second apart."""
        self.updated_at = max(self.repo.world.now(), self.updated_at + SECOND)
        return self.updated_at
