"""The REST routes that the demo needs."""

from collections.abc import Iterable
from typing import TypeVar

from drci.fake import views
from drci.fake.issues import Comment, Issue, changed_files
from drci.fake.routing import Call, Router
from drci.fake.runs import Check, Job, Run
from drci.fake.server import Reply, json_reply
from drci.fake.views import Json
from drci.fake.world import NOW

Listed = TypeVar("Listed", bound=Issue | Comment)
Topic = TypeVar("Topic", bound=Issue)

SEARCH_RESULTS, COMPARE_COMMITS, COMPARE_FILES, PULL_FILES = 1000, 250, 300, 3000

route = Router()


@route("GET /user")
def user(call: Call) -> Json:
    return {"login": call.login}


@route("GET ~")
def repository(call: Call) -> Json:
    return views.repository(call.repo)


@route("GET ~/branches/{s}", "contents")
def branch(call: Call, name: str) -> Json:
    checks = {"required_status_checks": {"contexts": call.repo.protection.get(name, [])}}
    return {"commit": views.commit(call.repo.branches[name]), "protection": checks}


@route("GET ~/rules/branches/{s}")
def rules(call: Call, name: str) -> Reply:
    required = {
        "required_status_checks": [{"context": check} for check in call.repo.rulesets.get(name, [])],
        "workflows": [{"path": path} for path in call.repo.required_workflows.get(name, [])],
    }
    return call.page([{"type": kind, "parameters": {kind: items}} for kind, items in required.items() if items], dict)


@route("GET ~/contents/{s}", "contents")
def contents(call: Call, path: str) -> Reply | Json:
    files = call.repo.files
    if inside := [name for name in files if name.rpartition("/")[0] == path]:
        return json_reply([views.content(name, files[name]) for name in inside])
    return views.content(path, files[path])


@route("GET ~/pulls", "pull_requests")
def pulls(call: Call) -> Reply:
    found, head = _in_state(call, call.repo.pulls.values()), call.query.get("head")
    found = [pull for pull in found if head in (None, f"{pull.fork_owner or call.repo.owner}:{pull.branch}")]
    return call.page(_sorted(call, found, "asc" if call.query.get("sort") == "updated" else "desc"), views.pull)


@route("GET ~/pulls/{n}", "pull_requests")
def pull(call: Call, number: int) -> Json:
    return views.pull(call.repo.pulls[number])


@route("GET ~/pulls/{n}/files", "pull_requests")
def files(call: Call, number: int) -> Reply:
    return call.page(call.repo.pulls[number].files[:PULL_FILES], views.file)


@route("GET ~/compare/{s}...{s}", "contents")
def compare(call: Call, base: str, head: str) -> Json:
    tip = call.repo.resolve(head)
    ahead = tip.since(call.repo.resolve(base))
    return {
        "merge_base_commit": views.commit(list(tip.lineage())[len(ahead)]),
        "total_commits": len(ahead),
        "commits": [views.commit(commit) for commit in ahead[-COMPARE_COMMITS:]],
        "files": [views.file(name, call.repo.patches.get(name)) for name in changed_files(ahead)[:COMPARE_FILES]],
    }


@route("GET ~/commits", "contents")
def commits(call: Call) -> Reply:
    return call.page(list(call.repo.resolve(call.query.get("sha", call.repo.trunk)).lineage()), views.commit)


@route("GET ~/issues", "issues")
def issues(call: Call) -> Reply:
    labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
    since, _ = call.period("since")
    found = [issue for issue in _in_state(call, call.repo.issues.values()) if issue.updated_at >= since]
    found = [issue for issue in found if call.query.get("creator") in (None, issue.author)]
    found = [issue for issue in found if labels <= {label.lower() for label in issue.labels}]
    return call.page(_sorted(call, found, "desc"), views.issue)


@route("GET ~/issues/{n}/comments", "pull_requests")
def comments(call: Call, number: int) -> Reply:
    return call.page(call.repo.issues[number].comments, views.comment)


@route("GET ~/issues/comments", "pull_requests")
def all_comments(call: Call) -> Reply:
    since, _ = call.period("since")
    found = [comment for comment in list(call.repo.comments.values()) if comment.updated_at >= since]
    return call.page(_sorted(call, found, "asc"), views.comment)


@route("POST ~/issues/{n}/comments", "pull_requests")
def create_comment(call: Call, number: int) -> Reply:
    return json_reply(views.comment(call.repo.issues[number].comment(call.login, call.body["body"])), 201)


@route("PATCH ~/issues/comments/{n}", "pull_requests")
def edit_comment(call: Call, key: int) -> Json:
    call.repo.comments[key].edit(call.body["body"])
    return views.comment(call.repo.comments[key])


@route("GET ~/actions/workflows", "actions")
def workflows(call: Call) -> Reply:
    return call.page(list(call.repo.workflows.values()), views.workflow, "workflows")


@route("GET ~/actions/runs", "actions")
@route("GET ~/actions/workflows/{s}/runs", "actions")
def runs(call: Call, file: str | None = None) -> Reply:
    repo, query = call.repo, call.query
    workflow = repo.workflows[file] if file else None
    since, until = call.period("created")
    found = [
        run
        for run in (repo.runs_at[query["head_sha"]] if "head_sha" in query else list(repo.runs.values()))
        if workflow in (None, run.workflow)
        and query.get("branch") in (None, run.branch)
        and query.get("event") in (None, run.event)
        and query.get("status") in (None, run.conclusion or "in_progress")
        and since <= run.created_at <= until
    ]
    found.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    filtered = query.keys() & {"head_sha", "branch", "event", "created"}
    return call.page(found[:SEARCH_RESULTS] if filtered else found, views.run, "workflow_runs")


@route("GET ~/actions/runs/{n}", "actions")
def run(call: Call, key: int) -> Json:
    return views.run(call.repo.runs[key])


@route("GET ~/actions/runs/{n}/jobs", "actions")
def jobs(call: Call, key: int) -> Reply:
    return call.page(_jobs(call, call.repo.runs[key]), views.job, "jobs")


@route("GET ~/actions/jobs/{n}/logs", "actions")
def log(call: Call, key: int) -> Reply:
    return call.hub.offer(call.repo.jobs[key].log)


@route("GET ~/actions/runs/{n}/artifacts", "actions")
def artifacts(call: Call, key: int) -> Reply:
    return call.page(call.repo.runs[key].artifacts, views.artifact, "artifacts")


@route("GET ~/actions/artifacts/{n}/zip", "actions")
def download(call: Call, key: int) -> Reply:
    return call.hub.offer(call.repo.artifacts[key].content)


@route("POST ~/actions/workflows/{s}/dispatches", "actions")
def dispatch(call: Call, file: str) -> Reply:
    repo = call.repo
    run = repo.run(repo.branches[call.body["ref"]], repo.workflows[file], event="workflow_dispatch", ago=NOW)
    run.inputs = call.body.get("inputs", {})
    repo.on_dispatch(run)
    return json_reply({"workflow_run_id": run.id}) if call.body.get("return_run_details") else Reply(204)


@route("GET ~/commits/{s}/check-runs", "checks")
def check_runs(call: Call, ref: str) -> Reply:
    sha = call.repo.resolve(ref).sha
    found: list[Job | Check] = [job for run in call.repo.runs_at[sha] for job in _jobs(call, run)]
    found += call.repo.checks_at[sha]
    return call.page(found[::-1], views.check_run, "check_runs")


@route("GET ~/check-runs/{n}/annotations", "checks")
def annotations(call: Call, key: int) -> Reply:
    if check := next((each for found in list(call.repo.checks_at.values()) for each in found if each.id == key), None):
        return call.page(check.annotations, dict)
    return call.page(call.repo.jobs_by_check_run[key].outcome.errors, views.annotation)


@route("GET ~/commits/{s}/status", "statuses")
def statuses(call: Call, ref: str) -> Reply:
    return call.page(list(call.repo.statuses_at[call.repo.resolve(ref).sha].values()), views.status, "statuses")


@route("GET ~/commits/{s}", "contents")
def commit(call: Call, ref: str) -> Json:
    found = call.repo.resolve(ref)
    return views.commit(found) | {"files": [views.file(name) for name in found.files[:COMPARE_FILES]]}


def _jobs(call: Call, run: Run) -> list[Job]:
    return run.jobs if call.query.get("filter") == "all" else run.latest


def _sorted(call: Call, oldest_first: list[Listed], direction: str) -> list[Listed]:
    if call.query.get("sort") == "updated":
        oldest_first = sorted(oldest_first, key=lambda item: item.updated_at)
    return oldest_first[::-1] if call.query.get("direction", direction) == "desc" else oldest_first


def _in_state(call: Call, issues: Iterable[Topic]) -> list[Topic]:
    state = call.query.get("state", "open")
    return [issue for issue in list(issues) if state in ("all", "open" if issue.open else "closed")]
