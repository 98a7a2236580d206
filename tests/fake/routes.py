"""The routes that only tests need, and GitHub's refusals in front of some of the demo's."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlencode

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from drci.fake import routes as demo
from drci.fake import views
from drci.fake.outcomes import RUNNING
from drci.fake.routing import Call, Router
from drci.fake.runs import Check, Job, Run
from drci.fake.server import Refusal, Reply, json_reply
from drci.fake.views import Json
from tests.fake.access import APP_ID, APP_LOGIN, HOUR, Identity
from tests.fake.outcomes import CANCELLED

RERUN_PERIOD = timedelta(days=30)
LONGEST_COMMENT, LONGEST_SUMMARY = 65_536, 65_535
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")

route = Router(fallback=demo.route)


@route("GET /user")
def user(call: Call) -> Json:
    if call.who.kind != "user":
        raise Refusal(403, "Resource not accessible by integration")
    return demo.user(call)


@route("POST /graphql")
def graphql(call: Call) -> Json:
    query, variables = call.body["query"], call.body.get("variables", {})
    if set(re.findall(r"\$(\w+):", query)) != variables.keys():
        raise NotImplementedError(f"the variables do not fit {query}")
    if "".join(query.split()) == "{viewer{login}}":
        return {"data": {"viewer": {"login": call.login.removesuffix("[bot]")}}}
    if "queued: isInMergeQueue" in query:
        [repo] = (repo for repo in call.hub.repos.values() if repo.name == "{owner}/{name}".format_map(variables))
        pull = repo.pulls[variables["number"]]
        removals = [{"reason": reason, "createdAt": views.timestamp(time)} for reason, time in pull.removals[-1:]]
        return {"data": {"repository": {"pull": {"queued": pull.queued, "removals": {"nodes": removals}}}}}
    if "revertPullRequest(input: $input)" in query:
        return _revert(call, **variables["input"])
    raise NotImplementedError(query)


def _revert(call: Call, title: str, body: str, **names: str) -> Json:
    """GraphQL refuses with status 200. GitHub does not document its words for a conflict."""
    _, repo_id, number = names["pullRequestId"].split("_")
    undone = call.hub.repos[int(repo_id)].pulls[int(number)]
    if call.hub.access.permissions.get("contents", "write") != "write":
        return {"data": None, "errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}
    if undone in call.hub.conflicting or undone.merge_commit is None:
        return {"data": None, "errors": [{"type": "UNPROCESSABLE", "message": "It cannot be reverted automatically."}]}
    branch, files = f"revert-{number}-{undone.branch}", undone.merge_commit.files
    pull = undone.repo.open_pull(title, files=files, base=undone.base, branch=branch, author=call.login, body=body)
    return {"data": {"revertPullRequest": {"revertPullRequest": {"number": pull.number}}}}


@route("PATCH ~/pulls/{n}", "pull_requests")
def edit_pull(call: Call, number: int) -> Json:
    pull = call.repo.pulls[number]
    pull.body = call.body["body"]
    if call.body["state"] == "closed":
        pull.close()
    return views.pull(pull)


@route("GET ~/git/matching-refs/heads/{s}", "contents")
def matching_refs(call: Call, prefix: str) -> Reply:
    tips = {name: commit.sha for name, commit in call.repo.branches.items() if name.startswith(prefix)}
    return json_reply([{"ref": f"refs/heads/{name}", "object": {"sha": sha}} for name, sha in tips.items()])


@route("GET /app", "app")
def app(call: Call) -> Json:
    return {"slug": APP_LOGIN.removesuffix("[bot]")}


@route("GET /app/installations", "app")
def installations(call: Call) -> Reply:
    return call.page(list(call.hub.access.installations.values()), lambda key: {"id": key, "suspended_at": None})


@route("GET ~/installation", "app")
def installation(call: Call) -> Json:
    access = call.hub.access
    levels = dict.fromkeys(("actions", "checks", "contents", "issues", "pull_requests"), "write") | access.permissions
    permissions = {name: level for name, level in levels.items() if level != "none"}
    return {"id": access.installations[call.repo.owner], "permissions": permissions}


@route("POST /app-manifests/{s}/conversions", "anyone")
def convert_manifest(call: Call, code: str) -> Reply:
    manifest = call.hub.manifests.pop(code)
    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    call.hub.access.permissions = dict(manifest["default_permissions"])
    app = {"id": int(APP_ID), "slug": manifest["name"], "html_url": f"{views.WEB}/apps/{manifest['name']}"}
    secret = "the-webhooks-secret" if "hook_attributes" in manifest else None
    return json_reply(app | {"pem": key.decode(), "webhook_secret": secret}, 201)


@route("POST /settings/apps/new", "anyone")
@route("POST /organizations/{s}/settings/apps/new", "anyone")
def register_app(call: Call, owner: str = "") -> Reply:
    """The web page, on which the user confirms at once."""
    manifest, code = json.loads(parse_qs(call.request.body.decode())["manifest"][0]), f"code{call.hub.next_id()}"
    call.hub.manifests[code] = manifest
    query = urlencode({"code": code, "state": call.query["state"]})
    return Reply(302, headers={"Location": f"{manifest['redirect_url']}?{query}"})


@route("POST ~/pulls", "pull_requests")
@route("POST ~/git/refs", "contents")
def reject_empty(call: Call) -> Reply:
    if call.body:
        raise NotImplementedError(call.body)
    raise Refusal(422, "Invalid request.")


@route("POST /app/installations/{n}/access_tokens", "app")
def access_token(call: Call, installation: int) -> Reply:
    owners = {key: owner for owner, key in call.hub.access.installations.items()}
    expires = int(call.hub.time()) + HOUR
    token = call.hub.access.issue(Identity("installation", APP_LOGIN, owners[installation], expires))
    return json_reply({"token": token, "expires_at": views.timestamp(datetime.fromtimestamp(expires, UTC))}, 201)


@route("GET /installation/repositories")
def installed_repositories(call: Call) -> Reply:
    repos = [repo for repo in call.hub.repos.values() if repo.owner == call.who.owner]
    return call.page(repos, views.repository, "repositories")


@route("GET ~/collaborators/{s}/permission")
def permission(call: Call, login: str) -> Json:
    return {"permission": "write" if login in call.repo.writers else "none" if call.repo.private else "read"}


@route("GET ~/actions/jobs/{n}/logs", "actions")
def log(call: Call, key: int) -> Reply:
    job = call.repo.jobs[key]
    if job.outcome.expired:
        raise Refusal(410, "Server Error")
    if job.outcome.log is None:
        raise Refusal(404, "Not Found")
    return call.hub.offer(job.log[: call.hub.cut_logs.get(job.id)])


@route("GET ~/actions/artifacts/{n}/zip", "actions")
def download(call: Call, key: int) -> Reply:
    if call.repo.artifacts[key].expired:
        raise Refusal(410, "Artifact has expired")
    return demo.download(call, key)


@route("POST ~/actions/jobs/{n}/rerun", "actions")
def rerun_job(call: Call, key: int) -> Reply:
    job = call.repo.jobs[key]
    if job.attempt != job.run.attempt:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    return _rerun(call, job.run, [job])


@route("POST ~/actions/runs/{n}/rerun-failed-jobs", "actions")
def rerun_failed(call: Call, key: int) -> Reply:
    run = call.repo.runs[key]
    return _rerun(call, run, [job for job in run.latest if job.outcome.conclusion not in ("success", "skipped")])


@route("POST ~/actions/runs/{n}/cancel", "actions")
def cancel(call: Call, key: int) -> Reply:
    run = call.repo.runs[key]
    if run.conclusion:
        raise Refusal(409, "Cannot cancel a workflow run that is completed.")
    run.jobless_conclusion = "cancelled"
    run.finish(CANCELLED)
    return json_reply({}, 202)


@route("POST ~/actions/workflows/{s}/dispatches", "actions")
def dispatch(call: Call, file: str) -> Reply:
    workflow, inputs, ref = call.repo.workflows[file], call.body.get("inputs", {}), call.body.get("ref")
    if call.hub.enterprise and "return_run_details" in call.body:
        raise Refusal(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    if workflow.state != "active":
        raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
    if ref not in call.repo.branches:
        raise Refusal(422, f"No ref found for: {ref}")
    if workflow.inputs is not None and (unexpected := sorted(set(inputs) - set(workflow.inputs))):
        raise Refusal(422, f"Unexpected inputs provided: {unexpected}")
    call.hub.stats.dispatches += 1
    return demo.dispatch(call, file)


@route("POST ~/check-runs", "checks")
def create_check(call: Call) -> Reply:
    state, app = _check_state(call), call.login.removesuffix("[bot]")
    check = call.repo.check(call.repo.commits[call.body["head_sha"]], call.body["name"], None, app=app)
    check.conclusion, check.title, check.summary = state
    _take_extras(call, check)
    return json_reply(views.check_run(check), 201)


@route("PATCH ~/check-runs/{n}", "checks")
def update_check(call: Call, key: int) -> Json:
    check = {check.id: check for checks in list(call.repo.checks_at.values()) for check in checks}[key]
    check.conclusion, check.title, check.summary = _check_state(call)
    _take_extras(call, check)
    return views.check_run(check)


@route("GET ~/pulls/{n}", "pull_requests")
def pull(call: Call, number: int) -> Json:
    repo, pull = call.repo, call.repo.pulls[number]
    sha = pull.head.sha
    results = [*repo.runs_at[sha], *repo.checks_at[sha], *repo.statuses_at[sha].values()]
    state = "clean" if all(each.conclusion in ("success", "neutral", "skipped") for each in results) else "unstable"
    return demo.pull(call, number) | {"mergeable_state": call.hub.merge_states.get(pull, state)}


@route("GET ~/commits/{sha}/pulls", "pull_requests")
def pulls_at(call: Call, sha: str) -> Reply:
    return call.page([pull for pull in call.repo.pulls.values() if pull.head.sha == sha and not pull.fork], views.pull)


@route("POST ~/issues", "issues")
def create_issue(call: Call) -> Reply:
    if not call.repo.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")
    if not call.body.get("title"):
        raise Refusal(422, "Validation Failed")
    issue = call.repo.issue(call.body["title"], call.body["body"], author=call.login)
    if _may_write(call):  # or else GitHub drops these without a word
        issue.labels, issue.assignees = call.body["labels"], call.body["assignees"]
    return json_reply(views.issue(issue), 201)


@route("PATCH ~/issues/{n}", "issues")
def edit_issue(call: Call, number: int) -> Json:
    issue = call.repo.issues[number]
    issue.body = call.body.get("body", issue.body)
    if call.body.get("state") == "closed":
        issue.close(reason=call.body["state_reason"])
    elif call.body.get("state") == "open":
        issue.reopen()
    return views.issue(issue)


@route("POST ~/issues/{n}/comments", "pull_requests")
def create_comment(call: Call, number: int) -> Reply:
    if call.repo.issues[number].locked:
        raise Refusal(403, "Unable to create comment because issue is locked")
    _check_text(call)
    return demo.create_comment(call, number)


@route("PATCH ~/issues/comments/{n}", "pull_requests")
def edit_comment(call: Call, key: int) -> Json:
    _check_text(call)
    _check_author(call, key)
    return demo.edit_comment(call, key)


@route("DELETE ~/issues/comments/{n}", "pull_requests")
def delete_comment(call: Call, key: int) -> Reply:
    _check_author(call, key)
    call.repo.comments[key].delete()
    return Reply(204)


@route("POST ~/issues/comments/{n}/reactions", "issues")
def react(call: Call, key: int) -> Reply:
    reactions, content = call.repo.comments[key].reactions, call.body.get("content")
    if content not in REACTIONS:
        raise Refusal(422, "Validation Failed")
    status = 200 if (call.login, content) in reactions else 201
    reactions.add((call.login, content))
    return json_reply({"content": content, "user": views.user(call.login)}, status)


def _rerun(call: Call, run: Run, jobs: list[Job]) -> Reply:
    if not run.conclusion:
        raise Refusal(403, "This workflow is already running")
    if not jobs or run.created_at < call.hub.now(RERUN_PERIOD):
        raise Refusal(403, "This workflow run cannot be retried")
    run.rerun({job.name: RUNNING for job in jobs})
    call.hub.stats.reruns += 1
    call.repo.on_rerun(run, [run.job(job.name) for job in jobs])
    return json_reply({}, 201)


def _check_state(call: Call) -> tuple[str | None, str, str]:
    if call.who.kind == "user":
        raise Refusal(403, "You must authenticate via a GitHub App.")
    output = call.body.get("output", {})
    if output.keys() - {"text", "annotations"} != {"title", "summary"} or len(output["summary"]) > LONGEST_SUMMARY:
        raise Refusal(422, "Invalid request.")
    _check_words(call, output["summary"])
    return call.body.get("conclusion"), output["title"], output["summary"]


def _take_extras(call: Call, check: Check) -> None:
    """An update adds its annotations to those that are there."""
    output = call.body["output"]
    check.text = output.get("text", "")
    check.annotations += output.get("annotations", [])


def _may_write(call: Call) -> bool:
    return call.who.kind != "user" or call.login in call.repo.writers


def _check_author(call: Call, key: int) -> None:
    if call.repo.comments[key].author != call.login and not _may_write(call):
        raise Refusal(403, "Must have write access to change someone else's comment")


def _check_text(call: Call) -> None:
    text: str = call.body.get("body", "")
    if not text.strip():
        raise Refusal(422, "Body cannot be blank")
    _check_words(call, text)
    if len(text) > LONGEST_COMMENT:
        raise Refusal(422, f"Body is too long (maximum is {LONGEST_COMMENT} characters)")


def _check_words(call: Call, text: str) -> None:
    if any(word in text for word in call.hub.refused_words):
        raise Refusal(422, "Validation Failed")
