"""The fake's objects as GitHub's REST API shows them."""

import hashlib
from base64 import encodebytes
from datetime import datetime
from typing import Any

from drci.fake.issues import Comment, Issue, Pull
from drci.fake.repo import FakeRepo
from drci.fake.runs import Artifact, Check, Job, Run, Workflow
from drci.fake.world import Commit

Json = dict[str, Any]

WEB = "https://github.example"
API = "https://api.github.example"  # only for addresses that name a thing, and are never fetched
FORK_ID = 1


def timestamp(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else None


def user(login: str | None) -> Json | None:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"} if login else None


def repository(repo: FakeRepo, fork_owner: str | None = None) -> Json:
    name = f"{fork_owner or repo.owner}/{repo.name.partition('/')[2]}"
    return {
        "id": FORK_ID if fork_owner else repo.id,
        "full_name": name,
        "owner": user(fork_owner or repo.owner),
        "html_url": f"{WEB}/{name}",
        "default_branch": repo.trunk,
        "private": repo.private,
        "has_issues": repo.has_issues,
    }


def commit(commit: Commit) -> Json:
    signature = {"name": commit.author, "date": timestamp(commit.time)}
    return {
        "sha": commit.sha,
        "commit": {"message": commit.title, "author": signature, "committer": signature},
        "author": user(commit.author),
        "parents": [{"sha": commit.parent.sha}] if commit.parent else [],
    }


def file(name: str, patch: str | None = None) -> Json:
    return {"filename": name, "status": "modified"} | ({"patch": patch} if patch else {})


def content(path: str, text: str) -> Json:
    sha = hashlib.sha256(text.encode()).hexdigest()[:40]
    return {"type": "file", "path": path, "sha": sha, "content": encodebytes(text.encode()).decode()}


def issue(issue: Issue) -> Json:
    return _topic(issue) | ({"pull_request": {"html_url": _page(issue)}} if isinstance(issue, Pull) else {})


def pull(pull: Pull) -> Json:
    merge = pull.merge_commit
    head_repo = repository(pull.repo, pull.fork_owner)
    return _topic(pull) | {
        "head": {"ref": pull.branch, "sha": pull.head.sha, "repo": head_repo},
        "base": {"ref": pull.base, "sha": pull.base_snapshot.sha, "repo": repository(pull.repo)},
        "node_id": f"PR_{pull.repo.id}_{pull.number}",
        "draft": pull.draft,
        "author_association": pull.association,
        "stack": {"base": {"ref": pull.stack_base}} if pull.stack_base else None,
        "merged_at": timestamp(merge.time) if merge else None,
        "merge_commit_sha": merge.sha if merge else pull.head.sha[::-1],  # until merged, a test merge
    }


def comment(comment: Comment) -> Json:
    return {
        "id": comment.id,
        "issue_url": f"{API}/repos/{comment.issue.repo.name}/issues/{comment.issue.number}",
        "html_url": f"{_page(comment.issue)}#issuecomment-{comment.id}",
        "user": user(comment.author),
        "body": comment.body,
        "created_at": timestamp(comment.created_at),
        "updated_at": timestamp(comment.updated_at),
    }


def workflow(workflow: Workflow) -> Json:
    return {"id": workflow.id, "name": workflow.name, "path": _path(workflow), "state": workflow.state}


def run(run: Run) -> Json:
    run_name = run.workflow.run_name.format_map(run.inputs) if run.inputs else run.workflow.run_name
    return _progress(run.conclusion) | {
        "id": run.id,
        "name": run_name or run.workflow.name,
        "display_title": run_name or (run.workflow.name if run.event == "workflow_dispatch" else run.commit.title),
        "path": _path(run.workflow),
        "workflow_id": run.workflow.id,
        "html_url": _run_page(run),
        "event": run.event,
        "head_sha": run.commit.sha,
        "head_branch": run.branch,
        "created_at": timestamp(run.created_at),
        "updated_at": timestamp(run.updated_at),
        "run_attempt": run.attempt,
        "check_suite_id": run.suite_id,
        "repository": repository(run.repo),
        "head_repository": repository(run.repo, run.fork_owner),
    }


def job(job: Job) -> Json:
    return _execution(job) | {
        "id": job.id,
        "run_id": job.run.id,
        "run_attempt": job.attempt,
        "check_run_url": f"{API}/repos/{job.run.repo.name}/check-runs/{job.check_run_id}",
    }


def check_run(check: Job | Check) -> Json:
    if isinstance(check, Job):
        app = {"slug": "github-actions", "name": "GitHub Actions"}
        return _execution(check) | {"id": check.check_run_id, "app": app, "check_suite": {"id": check.run.suite_id}}
    return _progress(check.conclusion) | {
        "id": check.id,
        "name": check.name,
        "html_url": f"{WEB}/runs/{check.id}",
        "started_at": timestamp(check.time),
        "completed_at": timestamp(check.time if check.conclusion else None),
        "app": {"slug": check.app, "name": check.app},
        "check_suite": {"id": check.id},
        "output": {"title": check.title or None, "summary": check.summary or None},
    }


def annotation(message: str) -> Json:
    return {"annotation_level": "failure", "path": ".github", "title": None, "message": message}


def status(status: Check) -> Json:
    return {
        "id": status.id,
        "context": status.name,
        "state": status.conclusion,
        "description": status.title or None,
        "target_url": f"https://ci.example/builds/{status.id}",
        "created_at": timestamp(status.time),
        "updated_at": timestamp(status.time),
    }


def artifact(artifact: Artifact) -> Json:
    return {
        "id": artifact.id,
        "name": artifact.name,
        "size_in_bytes": len(artifact.content),
        "created_at": timestamp(artifact.created_at),
        "expired": artifact.expired,
        "digest": artifact.digest or f"sha256:{hashlib.sha256(artifact.content).hexdigest()}",
    }


def _page(issue: Issue) -> str:
    return f"{WEB}/{issue.repo.name}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}"


def _run_page(run: Run) -> str:
    return f"{WEB}/{run.repo.name}/actions/runs/{run.id}"


def _path(workflow: Workflow) -> str:
    return f".github/workflows/{workflow.file}"


def _topic(issue: Issue) -> Json:
    return {
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "user": user(issue.author),
        "html_url": _page(issue),
        "state": "open" if issue.open else "closed",
        "state_reason": issue.state_reason,
        "created_at": timestamp(issue.created_at),
        "closed_at": timestamp(issue.closed_at),
        "locked": issue.locked,
        "labels": [{"name": label} for label in issue.labels],
        "updated_at": timestamp(issue.updated_at),
    }


def _progress(conclusion: str | None) -> Json:
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


def _execution(job: Job) -> Json:
    return _progress(job.outcome.conclusion) | {
        "name": job.name,
        "html_url": f"{_run_page(job.run)}/job/{job.id}",
        "started_at": timestamp(job.started_at),
        "completed_at": timestamp(job.completed_at),
    }
