"""What GitHub knows: repositories, pull requests, commits, runs and jobs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from drci.model.failure import Failure, Reading

JobKey = tuple[str, str]
"""A workflow's key and a job's name: the same job from one commit to the next."""

NO_PULL = 0  # the number of the Pull that stands in for a commit that is judged by itself


@dataclass(frozen=True, slots=True)
class Repo:
    id: int
    name: str  # OWNER/NAME as GitHub spells it
    url: str  # the address of its web page
    default_branch: str
    private: bool = False
    has_issues: bool = True

    def commit_url(self, sha: str) -> str:
        return f"{self.url}/commit/{sha}"


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    parent: str | None  # its first parent's SHA
    time: datetime  # when it was committed
    title: str = ""
    author: str = ""  # a login, or else git's author name


@dataclass(frozen=True, slots=True)
class Pull:
    number: int
    title: str
    author: str
    url: str
    head_sha: str
    head_ref: str
    base_ref: str
    base_sha: str  # a lagging snapshot: neither the trunk's tip nor the merge base
    updated_at: datetime
    open: bool = True
    draft: bool = False
    locked: bool = False
    fork: bool = False
    body: str = ""
    labels: tuple[str, ...] = ()
    merged_at: datetime | None = None
    merge_commit: str | None = None  # set only once merged
    stack_base: str | None = None  # the branch under its stack, where GitHub knows it as part of one
    newcomer: bool = False  # its author has never had a change merged here

    @property
    def gets_secrets(self) -> bool:
        """GitHub withholds the repository's secrets from the CI of a fork's PRs, and of Dependabot's."""
        return not self.fork and self.author != "dependabot[bot]"

    @property
    def target(self) -> str:
        """The branch whose required checks, filters and queue GitHub holds it to: its stack's base, or its own."""
        return self.stack_base or self.base_ref

    @property
    def noun(self) -> str:
        """The word for it in a sentence: "PR", or "commit" for a commit that is judged by itself."""
        return "commit" if self.number == NO_PULL else "PR"


@dataclass(frozen=True, slots=True)
class Changes:
    """What a PR's head adds to its trunk."""

    merge_base: Commit
    commits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # those of the files that the trunk does not have
    # For each file, the first and last line of every stretch that the PR adds or rewrites, as numbered in its head.
    lines: Mapping[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Unseen:
    """The kinds of result on a PR's head that the token may not read, and GitHub's summary of all results."""

    kinds: tuple[str, ...]  # "check runs", "commit statuses"
    merge_state: str = "unknown"  # the PR's `mergeable_state`

    @property
    def all_passed(self) -> bool:
        return self.merge_state in ("clean", "has_hooks")


@dataclass(frozen=True, slots=True)
class Rules:
    """What a branch asks of a PR, by its protection and its rulesets."""

    required: tuple[str, ...] = ()  # names of checks and statuses
    queue: bool = False  # the branch has a merge queue; only a ruleset shows that
    known: bool = True  # false where they could not be read
    workflows: tuple[str, ...] = ()  # the paths of the workflows that a ruleset requires to pass as a whole


class Source(StrEnum):
    ACTIONS = "actions"
    CHECK = "check"  # a check run made by another app, or published by a step
    STATUS = "status"  # a commit status


class Step(NamedTuple):
    """One step of a job, as the jobs API gives it. It is a tuple because that is stored in half the space."""

    number: int  # as on the job's page
    name: str
    conclusion: str | None  # a step that failed under `continue-on-error` is given as a success


@dataclass(frozen=True, slots=True)
class Job:
    """One job of a workflow run, or another app's check run or commit status."""

    id: int
    name: str
    url: str
    conclusion: str | None  # GitHub's word, None until completed; a status's `error` is "failure"
    workflow: str = ""  # the workflow file's path without any @ref; for a check, its app's slug
    workflow_name: str = ""
    run_id: int = 0
    attempt: int = 1
    started_at: datetime | None = None
    completed_at: datetime | None = None
    source: Source = Source.ACTIONS
    check_run_id: int | None = None  # the id under which GitHub lists its annotations
    summary: str = ""  # a check's title or a status's description
    reading: Reading | None = None  # None until the log has been read
    steps: tuple[Step, ...] = ()  # empty where the job is known only from its check run
    failed_step_at: datetime | None = None  # when the first step that did not pass began
    text: str = ""  # a check's summary, until it has been read

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """What a job shares with its copies. GitHub copies a job, under a new id, into each attempt that skips it."""
        return self.name, self.started_at, self.completed_at, self.conclusion

    @property
    def key(self) -> JobKey:
        return self.workflow, self.name

    @property
    def full_name(self) -> str:
        return f"{self.workflow_name} / {self.name}" if self.workflow_name else self.name

    @property
    def has_log(self) -> bool:
        """Whether drci can read its source's logs. A check without one is judged by its history alone."""
        return self.source is Source.ACTIONS

    @property
    def skipped(self) -> bool:
        return self.conclusion == "skipped"

    @property
    def pending(self) -> bool:
        return self.conclusion is None

    @property
    def passed(self) -> bool:
        return self.conclusion in ("success", "neutral")

    @property
    def cancelled(self) -> bool:
        return self.conclusion in ("cancelled", "stale")

    @property
    def red(self) -> bool:
        """Whether it finished, and neither passed nor was skipped. Conclusions that GitHub may add count as red."""
        return not (self.pending or self.passed or self.skipped)

    @property
    def failures(self) -> tuple[Failure, ...]:
        return self.reading.failures if self.reading and self.red else ()

    def ended_before(self, other: "Job") -> bool:
        """Tells whether it had ended when the other job began."""
        return self is not other and bool(
            self.completed_at and other.started_at and self.completed_at <= other.started_at
        )

    def steps_with(self, conclusion: str) -> list[Step]:
        return [step for step in self.steps if step.conclusion == conclusion]

    @property
    def duration(self) -> timedelta:
        return self.completed_at - self.started_at if self.completed_at and self.started_at else timedelta()


@dataclass(frozen=True, slots=True)
class Run:
    """A workflow run, in its newest attempt."""

    id: int
    workflow: str  # the workflow file's path without any @ref
    name: str
    url: str
    event: str
    head_sha: str
    conclusion: str | None  # None until completed
    created_at: datetime
    updated_at: datetime
    attempt: int = 1
    branch: str = ""
    title: str = ""  # GitHub's display_title
    from_fork: bool = False
    suite_id: int = 0
    jobs: tuple[Job, ...] | None = None  # the jobs of every attempt; None until they have been listed

    @property
    def unfinished(self) -> bool:
        """Whether it is still running. GitHub can list a run as completed a little before all of its jobs."""
        return self.conclusion is None or any(job.pending for job in self.jobs or () if job.attempt == self.attempt)

    @property
    def executions(self) -> list[Job]:
        """Lists its jobs, oldest attempt first. A job that GitHub copied into a later attempt appears only there."""
        jobs: list[Job] = []
        places: dict[tuple[object, ...], int] = {}
        for job in sorted(self.jobs or (), key=lambda job: job.attempt):
            key = job.fingerprint
            if key in places and (original := jobs[places[key]]).attempt < job.attempt:
                jobs[places[key]] = replace(job, reading=job.reading or original.reading)
            else:
                places[key] = len(jobs)
                jobs.append(job)
        return jobs


@dataclass(frozen=True, slots=True)
class Checks:
    """A commit's check runs, sorted by who made them."""

    others: tuple[Job, ...] = ()  # the checks of apps other than GitHub Actions
    by_actions: tuple[Job, ...] = ()  # checks that a step may have published; only the run's job list can tell
    progress: tuple[tuple[int, int], ...] = ()  # each Actions check suite's id and count of completed jobs
    jobs: tuple[tuple[int, tuple[Job, ...]], ...] = ()  # each run's id and jobs, where its checks all name their job


@dataclass(frozen=True, slots=True)
class Annotation:
    message: str
    level: str = "failure"  # or "warning", or "notice"
    title: str = ""
    path: str = ""
    line: int = 0


@dataclass(frozen=True, slots=True)
class CheckOutput:
    """What drci's own check run shows."""

    title: str
    summary: str
    text: str = ""
    annotations: tuple[Annotation, ...] = ()


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    title: str
    url: str
    body: str = ""
    labels: tuple[str, ...] = ()
    closed_at: datetime | None = None  # set only if it was closed as completed
    author: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class OwnIssue:
    """An issue that drci's account has opened."""

    number: int
    url: str
    body: str
    created_at: datetime
    closed_at: datetime | None = None
    dismissed: bool = False  # closed as not planned, or as a duplicate
    labels: tuple[str, ...] = ()
    title: str = ""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    number: int  # the number of the issue or PR that it is on
    author: str  # empty for a deleted account
    body: str
    created_at: datetime
    updated_at: datetime
    on_pull: bool = True


@dataclass(frozen=True, slots=True)
class Artifact:
    id: int
    name: str
    size: int
    created_at: datetime
    expired: bool = False
    digest: str | None = None
