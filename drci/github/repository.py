"""Everything that drci asks of one repository."""

import hashlib
from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import Literal, TypeVar
from urllib.parse import quote

import httpx

from drci.github import payloads
from drci.github.auth import Author
from drci.github.errors import Forbidden, LogUnavailable, NotFound, Rejected, Unreachable, if_missing
from drci.github.limits import Quota
from drci.github.outages import Outages
from drci.github.payloads import Wrapped
from drci.github.session import PAGE_SIZE, Session, created
from drci.github.wire import StorageError
from drci.model.ci import (
    Annotation,
    Artifact,
    Changes,
    CheckOutput,
    Checks,
    Comment,
    Commit,
    Issue,
    Job,
    OwnIssue,
    Pull,
    Repo,
    Rules,
    Run,
)
from drci.model.queue import QueueState

T = TypeVar("T")

ACTIONS_APP = "github-actions"
COMPARE_FILE_LIMIT = 300
CHECK_TEXT_LIMIT = 65_535
MOST_ANNOTATIONS = 300
RECENT_PULLS = 300
EMPTY_WRITES = {  # for each permission, a route that takes it and does nothing with an empty body
    "actions": "actions/jobs/0/rerun",
    "checks": "check-runs",
    "contents": "git/refs",
    "issues": "issues",
    "pull_requests": "pulls",
}
TESTING_EVENTS = {"push", "schedule", "merge_group", "pull_request"}
BOT_EVENTS = {"workflow_run", "issue_comment", "issues"}  # their runs, drci's among them, pile up on the trunk's tip
REVERT_MUTATION = """mutation($input: RevertPullRequestInput!) {
  revertPullRequest(input: $input) { revertPullRequest { number } }
}"""
QUEUE_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pull: pullRequest(number: $number) {
      queued: isInMergeQueue
      removals: timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason createdAt } }
      }
    }
  }
}"""


class RepoApi:
    def __init__(self, session: Session, repo: Repo, author: Author) -> None:
        self.repo = repo
        self._session, self._author, self._root = session, author, f"/repos/{repo.name}"
        self._workflow_names: dict[int, str] = {}

    @property
    def quota(self) -> Quota | None:
        """As of the latest reply. None where the server has no rate limit."""
        return self._session.account.throttle.quota

    @property
    def counted(self) -> int:
        """The requests made through this object that cost quota."""
        return self._session.counted

    @property
    def outages(self) -> Outages:
        return self._session.outages

    @property
    def renews_token(self) -> bool:
        """Whether a token has had to be replaced, as an App's is every hour."""
        return self._session.account.renewed

    def login(self) -> str:
        """The author that our comments show."""
        return self._author.login()

    @property
    def is_workflow(self) -> bool:
        """Whether drci has a workflow's own token. What that token does sets off no other workflow."""
        return self.login() == f"{ACTIONS_APP}[bot]"

    def is_own(self, author: str) -> bool:
        """Whether that is drci's account, or one that drci used before."""
        return author.lower() in map(str.lower, (self.login(), *self._author.earlier_logins))

    def check_permission_to_write(self, permission: str) -> bool:
        """Raises Forbidden if drci lacks it. Returns True if GitHub confirms it, and False if only a write can tell.

        GitHub lists an App's permissions and a classic token's scopes. Any other token is tried with an empty request,
        which names no pull request and which GitHub must reject.
        """
        if (granted := self._author.permissions) is not None:
            if granted.get(permission) != "write":
                raise Forbidden(
                    f"The App may not do that in {self.repo.name}. Grant the permission {permission}: write."
                )
            return True
        if (
            scopes := self._session.request("GET", self._session.url(self._root)).headers.get("X-OAuth-Scopes")
        ) is not None:
            if {"repo", "repo" if self.repo.private else "public_repo"}.isdisjoint(scopes.replace(",", " ").split()):
                raise Forbidden(f"The token may not write in {self.repo.name}. Give it the scope repo.")
            if permission in ("pull_requests", "issues"):  # for these, the scope is enough
                return True
        with suppress(NotFound, Rejected):
            self._post(EMPTY_WRITES[permission], {})
        return False

    def can_write(self, login: str) -> bool:
        with suppress(NotFound):
            found = self._get(payloads.Permission, f"collaborators/{_segment(login)}/permission")
            return found.permission in ("admin", "write")
        return False

    # Pull requests and commits

    def pull(self, number: int) -> Pull:
        with if_missing(f"{self.repo.name} has no pull request #{number}. Check the number and the repository."):
            return self._get(payloads.Pull, f"pulls/{number}").value()

    def merge_state(self, pull: Pull) -> str:
        """GitHub's word for that head, such as "clean" or "unstable". It starts to work that out when first asked."""
        for _ in self._session.wire.attempts() if pull.open else ():
            found = self._get(payloads.MergeState, f"pulls/{pull.number}")
            if found.head.sha == pull.head_sha and found.mergeable_state != "unknown":
                return found.mergeable_state
        return "unknown"

    def has_conflict(self, pull: Pull) -> bool | None:
        """Returns None while GitHub works that out, which it does anew after each change to the base."""
        state = self._get(payloads.MergeState, f"pulls/{pull.number}")
        is_known = state.head.sha == pull.head_sha and state.mergeable_state != "unknown"
        return state.mergeable_state == "dirty" if is_known else None

    def pulls(self, state: Literal["open", "closed", "all"]) -> Iterator[Pull]:
        """Most recently updated first."""
        pulls = self._list(list[payloads.Pull], "pulls", state=state, sort="updated", direction="desc")
        return (pull.value() for pull in _unique(pulls, "number"))

    def idle_pulls(self, since: datetime) -> list[Pull]:
        """Lists the open pull requests on which nothing has happened since that time."""
        pulls = self._list(list[payloads.Pull], "pulls", state="open", sort="updated", direction="asc")
        return [pull.value() for pull in takewhile(lambda pull: pull.updated_at < since, _unique(pulls, "number"))]

    def pull_from(self, branch: str, owner: str | None = None) -> Pull | None:
        """The open pull request from this branch, of the repository itself unless `owner` names a fork's."""
        owner = owner or self.repo.name.partition("/")[0]
        for pull in self._list(list[payloads.Pull], "pulls", state="open", head=f"{owner}:{branch}"):
            head = pull.head
            if head.ref == branch and head.repo and payloads.login(head.repo.owner).lower() == owner.lower():
                return pull.value()
        return None

    def pull_at(self, sha: str) -> int | None:
        """The number of an open pull request with this head. For a fork's commit, GitHub may list none."""
        linked = (pull.value() for pull in self._list(list[payloads.Pull], f"commits/{sha}/pulls"))
        recent = islice(self.pulls("open"), RECENT_PULLS)
        return next((pull.number for pull in chain(linked, recent) if pull.open and pull.head_sha == sha), None)

    def open_revert(self, number: int, title: str, body: str) -> None:
        """Opens a pull request that reverts a merged one, as GitHub's Revert button does."""
        revert = {"pullRequestId": self._get(payloads.Node, f"pulls/{number}").node_id, "title": title, "body": body}
        self._session.graphql(payloads.Payload, REVERT_MUTATION, input=revert)

    def close_pull(self, number: int, body: str) -> None:
        self._session.request("PATCH", self._url(f"pulls/{number}"), {"state": "closed", "body": body})

    def changes(self, base: str, pull: Pull) -> Changes:
        """A renamed file is listed under both names."""
        comparison = self._get(payloads.Comparison, f"compare/{quote(base)}...{pull.head_sha}")
        files = comparison.files
        if len(files) >= COMPARE_FILE_LIMIT:
            files = [*files, *self._list(list[payloads.File], f"pulls/{pull.number}/files", appended=True)]
        names = dict.fromkeys(name for file in files for name in (file.filename, file.previous_filename) if name)
        commits = tuple(commit.sha for commit in comparison.commits)
        added = dict.fromkeys(file.filename for file in files if file.status == "added")
        lines = {file.filename: file.added_lines for file in files if file.added_lines}
        return Changes(comparison.merge_base_commit.value(), commits, tuple(names), tuple(added), lines)

    def commits(self, branch: str) -> Iterator[Commit]:
        """Newest first, with those of merged branches among them."""
        with if_missing(f"{self.repo.name} has no branch {branch!r}. Check its name."):
            for commit in _unique(self._list(list[payloads.Commit], "commits", sha=branch), "sha"):
                yield commit.value()

    def commit(self, ref: str) -> Commit:
        """By a branch, a tag or a SHA, which may be shortened."""
        return self._get(payloads.Commit, f"commits/{quote(ref)}").value()

    def rules(self, branch: str) -> Rules:
        """Older servers, and some plans, have no rulesets."""
        found, rules = self._get(payloads.Branch, f"branches/{quote(branch)}"), list[payloads.Rule]()
        with suppress(Forbidden, NotFound):
            rules += self._list(list[payloads.Rule], f"rules/branches/{quote(branch)}")
        ruled = (check.context for rule in rules if rule.parameters for check in rule.parameters.required_status_checks)
        has_queue = any(rule.type == "merge_queue" for rule in rules)
        workflows = {workflow.path for rule in rules if rule.parameters for workflow in rule.parameters.workflows}
        return Rules(tuple(sorted({*found.required, *ruled})), has_queue, workflows=tuple(sorted(workflows)))

    def branches_under(self, prefix: str) -> dict[str, str]:
        """The tip of each branch whose name starts with the prefix, by that name."""
        refs = self._get(list[payloads.Ref], f"git/matching-refs/heads/{quote(prefix.removesuffix('/'))}")
        return {ref.ref.removeprefix("refs/heads/"): ref.object.sha for ref in refs}

    def queue_state(self, number: int) -> QueueState:
        owner, _, name = self.repo.name.partition("/")
        answer = self._session.graphql(payloads.QueueAnswer, QUEUE_QUERY, owner=owner, name=name, number=number)
        return answer.repository.pull.value()

    def files_in(self, folder: str, ref: str) -> dict[str, str]:
        """The id of each file's content, by its path."""
        with suppress(NotFound):
            entries = self._get(list[payloads.FolderEntry], f"contents/{quote(folder)}", ref=ref)
            return {entry.path: entry.sha for entry in entries if entry.type == "file"}
        return {}

    def file(self, path: str, ref: str) -> bytes:
        return b64decode(self._get(payloads.Content, f"contents/{quote(path)}", ref=ref).content)

    def commit_files(self, sha: str) -> tuple[str, ...]:
        """The first 300 that it changes."""
        return tuple(file.filename for file in self._get(payloads.Changed, f"commits/{sha}").files)

    # Runs, jobs and checks

    def runs_at(self, sha: str) -> list[Run]:
        """Where runs that test no commit crowd the listing, they are left out."""
        listing = self._runs("actions/runs", head_sha=sha)
        page = list(islice(listing, PAGE_SIZE))
        if events := _events_to_list_apart(page):
            return [run for event in events for run in self._runs("actions/runs", head_sha=sha, event=event)]
        return [*page, *listing]

    def recent_runs(self, **filters: str) -> list[Run]:
        """The newest page, of a `branch` or an `event`. GitHub also counts a fork's branch of the same name."""
        page = self._newest_runs(**filters)
        if "event" in filters or not (events := _events_to_list_apart(page)):
            return page
        pages = [self._newest_runs(**filters, event=event) for event in events]
        ends = [each[-1].created_at for each in pages if len(each) == PAGE_SIZE]  # before which some are missing
        runs = (run for each in pages for run in each if all(run.created_at >= end for end in ends))
        return sorted(runs, key=attrgetter("created_at"), reverse=True)

    def workflow_runs(self, workflow_file: str, *, event: str, since: datetime) -> list[Run]:
        with if_missing(self._no_workflow(workflow_file)):
            return list(self._runs(f"{_workflow(workflow_file)}/runs", event=event, created=f">={_timestamp(since)}"))

    def run(self, run_id: int) -> Run:
        return self._named(self._get(payloads.Run, f"actions/runs/{run_id}", exclude_pull_requests="true"))

    def has_started(self, run_id: int) -> bool:
        """False while the run waits for a runner."""
        run = self._get(payloads.Run, f"actions/runs/{run_id}", exclude_pull_requests="true")
        return run.status in ("in_progress", "completed")

    def jobs(self, run: Run) -> list[Job]:
        """Of every attempt."""
        jobs = self._unwrap(Wrapped[payloads.Job], f"actions/runs/{run.id}/jobs", filter="all")
        return [job.value(run) for job in jobs]

    def checks(self, sha: str, runs: Collection[Run]) -> Checks:
        suites: defaultdict[int, list[payloads.CheckRun]] = defaultdict(list)
        others: dict[tuple[str, str], Job] = {}
        by_actions: dict[str, Job] = {}
        current = {run.suite_id for run in runs}
        for check in sorted(
            self._unwrap(Wrapped[payloads.CheckRun], f"commits/{sha}/check-runs"), key=attrgetter("id")
        ):
            job = check.value()
            if not check.app or check.app.slug != ACTIONS_APP:
                others[job.key] = job
            elif check.check_suite:
                suites[check.check_suite.id].append(check)
                if not check.has_job_address or (job.red and check.check_suite.id in current):
                    by_actions[job.name] = job
        progress = {run.suite_id: sum(bool(check.outcome) for check in suites[run.suite_id]) for run in runs}
        jobs = {run.id: [check.job_of(run) for check in suites[run.suite_id]] for run in runs}
        whole = ((run, tuple(filter(None, found))) for run, found in jobs.items() if found and all(found))
        return Checks(tuple(others.values()), tuple(by_actions.values()), tuple(sorted(progress.items())), tuple(whole))

    def statuses(self, sha: str) -> list[Job]:
        return [status.value() for status in self._unwrap(Wrapped[payloads.Status], f"commits/{sha}/status")]

    def annotations(self, job: Job) -> list[Annotation]:
        if job.check_run_id is not None:
            with suppress(NotFound):
                path = f"check-runs/{job.check_run_id}/annotations"
                notes = islice(self._list(list[payloads.Annotation], path, appended=True), MOST_ANNOTATIONS)
                return [note.value() for note in notes if note.message]
        return []

    def read_log(self, job: Job, reader: Callable[[Iterator[bytes]], T]) -> T:
        """Stream a job's log through `reader`, which is called afresh if the download breaks."""
        try:
            return self._session.download(self._url(f"actions/jobs/{job.id}/logs"), reader)
        except (NotFound, Unreachable) as error:
            if error.status == HTTPStatus.GONE:
                raise LogUnavailable("The log has expired. Rerun the job to get a new one.", error.status) from None
            if error.status == HTTPStatus.NOT_FOUND:
                raise LogUnavailable(
                    "GitHub has no log for this job. Try later, or rerun the job.", error.status
                ) from None
            if error.status or isinstance(error, StorageError):
                raise LogUnavailable(str(error)) from None
            raise

    def rerun_job(self, job_id: int) -> None:
        self._post(f"actions/jobs/{job_id}/rerun")

    def rerun_failed(self, run_id: int) -> None:
        self._post(f"actions/runs/{run_id}/rerun-failed-jobs")

    def cancel_run(self, run_id: int) -> None:
        """A run that has already ended is left as it is."""
        try:
            self._session.request("POST", self._url(f"actions/runs/{run_id}/cancel"))
        except Rejected as error:
            if error.status != HTTPStatus.CONFLICT:
                raise

    def create_check(self, sha: str, name: str, conclusion: str | None, output: CheckOutput) -> int:
        body = {"name": name, "head_sha": sha} | _check(conclusion, output)
        return created(payloads.Identified, self._post("check-runs", body)).id

    def update_check(self, check_id: int, conclusion: str | None, output: CheckOutput) -> None:
        """GitHub adds the annotations to those that the check has."""
        self._session.request("PATCH", self._url(f"check-runs/{check_id}"), _check(conclusion, output))

    # Workflows and artifacts

    def workflow_state(self, workflow_file: str) -> str:
        """GitHub's word, such as "active" or "disabled_manually"."""
        for workflow in self._workflows():
            if _workflow(workflow.path) == _workflow(workflow_file):
                return workflow.state
        raise NotFound(self._no_workflow(workflow_file), HTTPStatus.NOT_FOUND)

    def disabled_workflows(self) -> set[str]:
        """Their paths."""
        return {workflow.path for workflow in self._workflows() if workflow.state != "active"}

    def dispatch(self, workflow_file: str, ref: str, inputs: Mapping[str, str]) -> int | None:
        """Start a workflow. Older Enterprise servers do not tell the run's id."""
        path, body = f"{_workflow(workflow_file)}/dispatches", {"ref": ref, "inputs": dict(inputs)}
        with if_missing(self._no_workflow(workflow_file)):
            try:
                reply = self._post(path, body | {"return_run_details": True})
            except Rejected as error:
                if "return_run_details" not in str(error):
                    raise
                reply = self._post(path, body)
        return created(payloads.Dispatched, reply).workflow_run_id if reply.content else None

    def artifacts(self, run_id: int) -> list[Artifact]:
        return [item.value() for item in self._unwrap(Wrapped[payloads.Artifact], f"actions/runs/{run_id}/artifacts")]

    def download(self, artifact: Artifact, limit: int) -> bytes:
        """The artifact as it was stored, usually a zip, if it has at most `limit` bytes."""

        def collect(chunks: Iterator[bytes]) -> bytes:
            content = bytearray()
            for chunk in chunks:
                content += chunk
                if len(content) > limit:
                    raise Rejected(f"Artifact {artifact.name!r} is over the limit of {limit:,} bytes. Upload less.")
            return bytes(content)

        with if_missing(f"Artifact {artifact.name!r} is gone. Run its workflow again."):
            content = self._session.download(self._url(f"actions/artifacts/{artifact.id}/zip"), collect)
        if artifact.digest and artifact.digest.removeprefix("sha256:") != hashlib.sha256(content).hexdigest():
            raise Rejected(f"Artifact {artifact.name!r} does not match its digest. Run its workflow again.")
        return content

    # Issues and comments

    def issues(self, label: str, closed_since: datetime | None = None) -> list[Issue]:
        """The open ones, or else the closed ones that have changed since then."""
        which = {"state": "closed", "since": _timestamp(closed_since)} if closed_since else {"state": "open"}
        issues = self._list(list[payloads.Issue], "issues", False, labels=label, **which)
        return [issue.value() for issue in _unique(issues, "number") if issue.pull_request is None]

    def own_issues(self) -> list[OwnIssue]:
        """The open and closed issues of drci's account and its earlier ones, oldest first."""
        query = {"state": "all", "sort": "created", "direction": "asc"}
        listed = self._list(list[payloads.OwnIssue], "issues", True, creator=self.login(), **query)
        for login in self._author.earlier_logins:
            with suppress(NotFound, Rejected):  # the account has been deleted
                listed = chain(
                    listed, list(self._list(list[payloads.OwnIssue], "issues", True, creator=login, **query))
                )
        issues = (issue for issue in _unique(listed, "number") if issue.pull_request is None)
        return sorted(
            (issue.own() for issue in issues if self.is_own(payloads.login(issue.user))), key=attrgetter("number")
        )

    def create_issue(self, title: str, body: str, labels: Collection[str], assignees: Collection[str] = ()) -> OwnIssue:
        issue = {"title": title, "body": body, "labels": list(labels), "assignees": list(assignees)}
        return created(payloads.OwnIssue, self._post("issues", issue)).own()

    def edit_issue(self, number: int, **changes: str) -> None:
        self._session.request("PATCH", self._url(f"issues/{number}"), changes)

    def comments(self, number: int) -> list[Comment]:
        return self._comments(f"issues/{number}/comments")

    def comments_since(self, when: datetime) -> list[Comment]:
        """Those written or edited since then, on any issue or pull request, oldest change first."""
        return self._comments("issues/comments", since=_timestamp(when), sort="updated", direction="asc")

    def create_comment(self, number: int, body: str) -> Comment:
        return created(payloads.Comment, self._post(f"issues/{number}/comments", {"body": body})).value()

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._session.request("PATCH", self._url(f"issues/comments/{comment_id}"), {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        with suppress(NotFound):
            self._session.request("DELETE", self._url(f"issues/comments/{comment_id}"))

    def react(self, comment_id: int, content: str) -> bool:
        """Whether the reaction is new."""
        reply = self._post(f"issues/comments/{comment_id}/reactions", {"content": content})
        return reply.status_code == HTTPStatus.CREATED

    def _url(self, path: str) -> httpx.URL:
        return self._session.url(f"{self._root}/{path}")

    def _get(self, shape: type[T], path: str, /, **query: str | int) -> T:
        return self._session.get(shape, f"{self._root}/{path}", **query)

    def _list(self, shape: type[list[T]], path: str, /, appended: bool = False, **query: str) -> Iterator[T]:
        for page in self._session.pages(shape, f"{self._root}/{path}", query, appended=appended):
            yield from page

    def _unwrap(self, shape: type[Wrapped[T]], path: str, /, **query: str) -> Iterator[T]:
        pages = self._session.pages(shape, f"{self._root}/{path}", query)
        return _unique((item for page in pages for item in page.items), "id")

    def _post(self, path: str, body: object = None) -> httpx.Response:
        return self._session.request("POST", self._url(path), body, once=True)

    def _comments(self, path: str, **query: str) -> list[Comment]:
        return [comment.value() for comment in self._list(list[payloads.Comment], path, True, **query)]

    def _runs(self, path: str, **query: str) -> Iterator[Run]:
        runs = self._unwrap(Wrapped[payloads.Run], path, **query, exclude_pull_requests="true")
        return map(self._named, runs)

    def _newest_runs(self, **filters: str) -> list[Run]:
        page = self._get(
            Wrapped[payloads.Run], "actions/runs", **filters, exclude_pull_requests="true", per_page=PAGE_SIZE
        )
        return [self._named(run) for run in page.items]

    def _workflows(self) -> Iterator[payloads.Workflow]:
        return self._unwrap(Wrapped[payloads.Workflow], "actions/workflows")

    def _named(self, run: payloads.Run) -> Run:
        """Under `run-name:`, GitHub puts the run's title where the workflow's name belongs."""
        if run.name and run.name != run.display_title:
            return run.value(run.name)
        if run.workflow_id not in self._workflow_names:
            self._workflow_names.update({workflow.id: workflow.name for workflow in self._workflows()})
        return run.value(self._workflow_names.setdefault(run.workflow_id, run.name or run.path))

    def _no_workflow(self, workflow_file: str) -> str:
        return f"{self.repo.name} has no workflow {workflow_file!r}. Add it to the default branch."


def _events_to_list_apart(page: Collection[Run]) -> list[str]:
    """None, unless the page is full and mostly of bots' runs, which would push the others past GitHub's 1,000."""
    crowded = len(page) == PAGE_SIZE and sum(run.event in BOT_EVENTS for run in page) > PAGE_SIZE / 2
    return sorted((TESTING_EVENTS | {run.event for run in page}) - BOT_EVENTS) if crowded else []


def _unique(items: Iterable[T], key: str) -> Iterator[T]:
    """A list that shifts while it is being paged shows some items twice."""
    seen: set[Hashable] = set()
    for item in items:
        if (identity := getattr(item, key)) not in seen:
            seen.add(identity)
            yield item


def _segment(text: str) -> str:
    return quote(text, safe="")


def _workflow(file: str) -> str:
    return f"actions/workflows/{_segment(file.rpartition('/')[2])}"


def _timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _check(conclusion: str | None, output: CheckOutput) -> dict[str, object]:
    state = {"status": "completed", "conclusion": conclusion} if conclusion else {"status": "in_progress"}
    annotations = [
        {"path": note.path, "start_line": note.line, "end_line": note.line}
        | {"annotation_level": note.level, "title": note.title, "message": note.message}
        for note in output.annotations
    ]
    summary = output.summary.encode()[:CHECK_TEXT_LIMIT].decode(errors="ignore")
    optional = {key: value for key, value in (("text", output.text), ("annotations", annotations)) if value}
    return {**state, "output": {"title": output.title, "summary": summary, **optional}}
