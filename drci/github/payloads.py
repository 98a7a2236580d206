"""GitHub's replies, cut down to the fields that drci uses, and the values that they stand for."""

import re
import zlib
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, AliasChoices, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from drci.model import ci
from drci.model.queue import QueueState
from drci.secrets import without_secrets

T = TypeVar("T")

Time = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]
FirstLine = Annotated[str, AfterValidator(lambda text: text.partition("\n")[0].rstrip())]
# Replies are stored with their ETags, so text that may quote a log loses its credentials here.
Quoted = Annotated[str, AfterValidator(lambda text: without_secrets(text[:5000])[:4000])]
_HUNK = re.compile(r"@@ -[\d,]+ \+(\d+)")
LONGEST_NAME = 1000  # bytes
WRAPPERS = ("workflow_runs", "workflows", "jobs", "check_runs", "statuses", "artifacts", "repositories")


def _shortened(name: str) -> str:
    """A job's name is a key in the database, and PostgreSQL limits a key's size. Different names stay different."""
    return name if len(name.encode()) <= LONGEST_NAME else f"{name[:200]}… {zlib.crc32(name.encode()):08x}"


JobName = Annotated[str, AfterValidator(_shortened)]


class Payload(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Wrapped(Payload, Generic[T]):
    items: list[T] = Field(validation_alias=AliasChoices("items", *WRAPPERS))


class Identified(Payload):
    id: int


class Node(Payload):
    node_id: str


class Named(Payload):
    name: str


class Revision(Payload):
    sha: str


class User(Payload):
    login: str = ""


def login(user: User | None) -> str:
    return user.login if user else ""


class Message(Payload):
    message: str | None = None


class Problem(Payload):
    message: str
    errors: list[Message | str] | str = []

    @property
    def text(self) -> str:
        errors = [self.errors] if isinstance(self.errors, str) else self.errors
        details = (error if isinstance(error, str) else error.message for error in errors)
        return ": ".join(filter(None, (self.message, *details)))


class Viewer(Payload):
    viewer: User


class GraphQLError(Message):
    type: str | None = None


class GraphQLErrors(Payload):
    errors: list[GraphQLError] = []


class GraphQLData(Payload, Generic[T]):
    data: T


class App(Payload):
    slug: str = ""
    name: str = ""


class Installation(Identified):
    suspended_at: str | None = None
    permissions: dict[str, str] | None = None


class NewApp(Identified):
    slug: str
    html_url: str
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)


class AccessToken(Payload):
    token: str = Field(repr=False, pattern="^[!-~]+$")
    expires_at: Time


class Permission(Payload):
    permission: str


class Dispatched(Payload):
    workflow_run_id: int | None = None


class Repo(Identified):
    full_name: str
    html_url: str
    default_branch: str
    private: bool = False
    archived: bool = False
    has_issues: bool = True

    def value(self) -> ci.Repo:
        return ci.Repo(self.id, self.full_name, self.html_url, self.default_branch, self.private, self.has_issues)


class Signature(Payload):
    name: str = ""
    date: Time


class GitCommit(Payload):
    message: FirstLine
    author: Signature | None = None
    committer: Signature


class Commit(Revision):
    commit: GitCommit
    parents: list[Revision]
    author: User | None = None

    def value(self) -> ci.Commit:
        git = self.commit
        author = login(self.author) or (git.author or git.committer).name
        return ci.Commit(
            self.sha, self.parents[0].sha if self.parents else None, git.committer.date, git.message, author
        )


def _added_lines(patch: object) -> object:
    """Returns the first and the last line of each stretch that a patch adds, as numbered in the new file."""
    if not isinstance(patch, str):
        return patch or ()
    stretches: list[tuple[int, int]] = []
    line = 0
    for text in patch.split("\n"):
        if hunk := _HUNK.match(text):
            line = int(hunk[1])
        elif text.startswith("+"):
            first = stretches.pop()[0] if stretches and stretches[-1][1] == line - 1 else line
            stretches.append((first, line))
            line += 1
        elif not text.startswith(("-", "\\")):
            line += 1
    return tuple(stretches)


class File(Payload):
    filename: str
    previous_filename: str | None = None
    status: str = ""
    # Replies are stored with their ETags, so the patch itself is not kept.
    added_lines: Annotated[tuple[tuple[int, int], ...], BeforeValidator(_added_lines)] = Field(
        (), validation_alias=AliasChoices("added_lines", "patch")
    )


class Changed(Payload):
    files: list[File] = []


class Comparison(Changed):
    merge_base_commit: Commit
    commits: list[Revision]


class OwnedRepo(Identified):
    owner: User | None = None


class Side(Revision):
    ref: str
    repo: OwnedRepo | None = None  # None once a fork is deleted


class Topic(Payload):
    """What issues and pull requests share."""

    number: int
    title: str
    html_url: str
    body: str | None = None
    labels: list[Named] = []

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)


class StackBase(Payload):
    ref: str | None = None


class Stack(Payload):
    base: StackBase | None = None


class MergeState(Payload):
    head: Side
    mergeable_state: str = "unknown"


class Pull(Topic):
    state: str
    user: User | None = None
    head: Side
    base: Side
    updated_at: Time
    draft: bool = False
    locked: bool = False
    merged_at: Time | None = None
    merge_commit_sha: str | None = None
    stack: Stack | None = None
    author_association: str = "NONE"

    def value(self) -> ci.Pull:
        return ci.Pull(
            number=self.number,
            title=self.title,
            author=login(self.user),
            url=self.html_url,
            head_sha=self.head.sha,
            head_ref=self.head.ref,
            base_ref=self.base.ref,
            base_sha=self.base.sha,
            updated_at=self.updated_at,
            open=self.state == "open",
            draft=self.draft,
            locked=self.locked,
            fork=_is_fork(self.head.repo, self.base.repo),
            body=self.body or "",
            labels=self.label_names,
            merged_at=self.merged_at,
            merge_commit=self.merge_commit_sha if self.merged_at else None,
            stack_base=self.stack.base.ref if self.stack and self.stack.base else None,
            newcomer=self.author_association not in ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"),
        )


class Issue(Topic):
    pull_request: Payload | None = None
    state_reason: str | None = None
    user: User | None = None
    created_at: Time
    closed_at: Time | None = None

    def value(self) -> ci.Issue:
        closed_at = self.closed_at if self.state_reason in (None, "completed") else None
        body, author = self.body or "", login(self.user)
        return ci.Issue(
            self.number, self.title, self.html_url, body, self.label_names, closed_at, author, self.created_at
        )


class OwnIssue(Issue):
    state: str
    updated_at: Time

    def own(self) -> ci.OwnIssue:
        closed_at = None if self.state == "open" else self.closed_at or self.updated_at
        dismissed = closed_at is not None and self.state_reason not in (None, "completed")
        return ci.OwnIssue(
            self.number,
            self.html_url,
            self.body or "",
            self.created_at,
            closed_at,
            dismissed,
            self.label_names,
            self.title,
        )


class Comment(Identified):
    issue_url: str = Field(pattern="/[0-9]+$")
    html_url: str
    user: User | None = None
    body: str | None = None
    created_at: Time
    updated_at: Time

    def value(self) -> ci.Comment:
        number, on_pull = int(self.issue_url.rpartition("/")[2]), self.html_url.split("/")[-2:-1] == ["pull"]
        return ci.Comment(self.id, number, login(self.user), self.body or "", self.created_at, self.updated_at, on_pull)


class RequiredCheck(Payload):
    context: JobName


class RequiredChecks(Payload):
    enforcement_level: str | None = None
    contexts: list[str] = []
    checks: list[RequiredCheck] = []


class Protection(Payload):
    required_status_checks: RequiredChecks | None = None


class Branch(Payload):
    protection: Protection | None = None

    @property
    def required(self) -> list[str]:
        found = self.protection.required_status_checks if self.protection else None
        if found is None or found.enforcement_level == "off":
            return []
        return [*found.contexts, *(check.context for check in found.checks)]


class RequiredWorkflow(Payload):
    path: str


class RuleParameters(Payload):
    required_status_checks: list[RequiredCheck] = []
    workflows: list[RequiredWorkflow] = []


class Rule(Payload):
    type: str
    parameters: RuleParameters | None = None


class Ref(Payload):
    ref: str
    object: Revision


class Removal(Payload):
    reason: str | None = None
    created_at: Time = Field(alias="createdAt")


class Removals(Payload):
    nodes: list[Removal]


class QueuedPull(Payload):
    queued: bool
    removals: Removals

    def value(self) -> QueueState:
        last = self.removals.nodes[-1] if self.removals.nodes else None
        return (
            QueueState(self.queued, last.created_at, (last.reason or "").lower()) if last else QueueState(self.queued)
        )


class WithPull(Payload):
    pull: QueuedPull


class QueueAnswer(Payload):
    repository: WithPull


class FolderEntry(Revision):
    type: str
    path: str


class Content(Payload):
    content: str = ""  # in base64; empty for a file of over 1 MB


class Annotation(Payload):
    message: Quoted | None = None
    annotation_level: str | None = None
    title: Quoted | None = None
    path: str | None = None
    start_line: int | None = None

    def value(self) -> ci.Annotation:
        level, line = self.annotation_level or "failure", self.start_line or 0
        return ci.Annotation(self.message or "", level, self.title or "", self.path or "", line)


class Workflow(Identified):
    name: str
    path: str
    state: str


class Progressing(Identified):
    """What runs, jobs and check runs share."""

    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None

    @property
    def outcome(self) -> str | None:
        return self.conclusion if self.status == "completed" else None


class Run(Progressing):
    name: str | None = None
    display_title: str = ""
    path: str
    workflow_id: int
    event: str
    head_sha: str
    head_branch: str | None = None
    created_at: Time
    updated_at: Time
    run_attempt: int = 1
    check_suite_id: int = 0
    repository: Identified
    head_repository: Identified | None = None

    def value(self, workflow_name: str) -> ci.Run:
        return ci.Run(
            id=self.id,
            workflow=self.path.partition("@")[0],
            name=workflow_name,
            url=self.html_url or "",
            event=self.event,
            head_sha=self.head_sha,
            conclusion=self.outcome,
            created_at=self.created_at,
            updated_at=self.updated_at,
            attempt=self.run_attempt,
            branch=self.head_branch or "",
            title=self.display_title,
            from_fork=_is_fork(self.head_repository, self.repository),
            suite_id=self.check_suite_id,
        )


class Timed(Progressing):
    name: JobName
    started_at: Time | None = None
    completed_at: Time | None = None

    def as_job(self, run: ci.Run, job_id: int, attempt: int, check_run_id: int | None) -> ci.Job:
        return ci.Job(
            id=job_id,
            name=self.name,
            url=self.html_url or run.url,
            conclusion=self.outcome,
            workflow=run.workflow,
            workflow_name=run.name,
            run_id=run.id,
            attempt=attempt,
            started_at=self.started_at,
            completed_at=self.completed_at,
            check_run_id=check_run_id,
        )


class Step(Payload):
    number: int
    name: str = ""
    conclusion: str | None = None
    started_at: datetime | None = None


class Job(Timed):
    steps: list[Step] = []
    run_attempt: int = 1
    check_run_url: str = ""

    def value(self, run: ci.Run) -> ci.Job:
        check_run = self.check_run_url.rpartition("/")[2]
        job = self.as_job(run, self.id, self.run_attempt, int(check_run) if check_run.isdecimal() else None)
        steps = tuple(ci.Step(step.number, step.name, step.conclusion) for step in self.steps)
        failed = (step.started_at for step in self.steps if step.conclusion not in ("success", "skipped"))
        return replace(job, steps=steps, failed_step_at=next(failed, None))


class Output(Payload):
    title: Quoted | None = None
    summary: Quoted | None = None


class CheckRun(Timed):
    app: App | None = None
    check_suite: Identified | None = None
    output: Output | None = None

    def value(self) -> ci.Job:
        app = self.app or App()
        return ci.Job(
            id=self.id,
            name=self.name,
            url=self.html_url or "",
            conclusion=self.outcome,
            workflow=app.slug,
            workflow_name=app.name,
            started_at=self.started_at,
            completed_at=self.completed_at,
            source=ci.Source.CHECK,
            check_run_id=self.id,
            summary=(self.output.title if self.output else None) or "",
            text=(self.output.summary if self.output else None) or "",
        )

    @property
    def has_job_address(self) -> bool:
        return "/job/" in (self.html_url or "")

    def job_of(self, run: ci.Run) -> ci.Job | None:
        """The job behind a check of GitHub Actions, whose address gives its id. A step can make checks with none."""
        address = re.search(rf"/actions/runs/{run.id}/job/(\d{{1,18}})$", self.html_url or "")
        return self.as_job(run, int(address[1]), run.attempt, self.id) if address else None


class Status(Identified):
    context: JobName
    state: str
    target_url: str | None = None
    description: Quoted | None = None
    created_at: Time
    updated_at: Time

    def value(self) -> ci.Job:
        conclusion = {"pending": None, "error": "failure"}.get(self.state, self.state)
        return ci.Job(
            id=self.id,
            name=self.context,
            url=self.target_url or "",
            conclusion=conclusion,
            started_at=self.created_at,
            completed_at=self.updated_at if conclusion else None,
            source=ci.Source.STATUS,
            summary=self.description or "",
        )


class Artifact(Identified):
    name: str
    size_in_bytes: int
    created_at: Time | None = None
    expired: bool = False
    digest: str | None = None

    def value(self) -> ci.Artifact:
        created_at = self.created_at or datetime.fromtimestamp(0, UTC)
        return ci.Artifact(self.id, self.name, self.size_in_bytes, created_at, self.expired, self.digest)


def _is_fork(head: Identified | None, base: Identified | None) -> bool:
    return head is None or base is None or head.id != base.id
