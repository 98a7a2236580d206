"""Workflow runs, jobs, logs, artifacts, check runs and commit statuses."""

from datetime import timedelta

from drci.fake import views
from drci.fake.outcomes import CANCELLED, RUNNING
from drci.fake.routing import Call, Router
from drci.fake.runs import Check, Job, Run
from drci.fake.server import Refusal, Reply, json_reply
from drci.fake.views import Json
from drci.fake.world import NOW

SEARCH_RESULTS = 1000
RERUN_PERIOD = timedelta(days=30)
LONGEST_SUMMARY = 65_535

route = Router()


@route("GET ~/actions/workflows", "actions")
def workflows(call: Call) -> Reply:
    return call.page(list(call.repo.workflows.values()), views.workflow, "workflows")


@route("GET ~/actions/runs", "actions")
@route("GET ~/actions/workflows/{s}/runs", "actions")
def runs(call: Call, file: str | None = None) -> Reply:
    repo, query = call.repo, call.query
    workflow = repo.workflows[file] if file else None
    since = call.time("created")
    found = [
        run
        for run in (repo.runs_at[query["head_sha"]] if "head_sha" in query else list(repo.runs.values()))
        if workflow in (None, run.workflow)
        and query.get("branch") in (None, run.branch)
        and query.get("event") in (None, run.event)
        and run.created_at >= since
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
    job = call.repo.jobs[key]
    if job.outcome.expired:
        raise Refusal(410, "Server Error")
    if job.outcome.log is None:
        raise Refusal(404, "Not Found")
    return call.hub.storage.redirect(job.log)


@route("GET ~/actions/runs/{n}/artifacts", "actions")
def artifacts(call: Call, key: int) -> Reply:
    return call.page(call.repo.runs[key].artifacts, views.artifact, "artifacts")


@route("GET ~/actions/artifacts/{n}/zip", "actions")
def download(call: Call, key: int) -> Reply:
    if call.repo.artifacts[key].expired:
        raise Refusal(410, "Artifact has expired")
    return call.hub.storage.redirect(call.repo.artifacts[key].content)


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
    run = call.repo.run(call.repo.branches[ref], workflow, event="workflow_dispatch", ago=NOW)
    run.inputs = inputs
    call.hub.stats.dispatches += 1
    call.repo.on_dispatch(run)
    return json_reply({"workflow_run_id": run.id}) if call.body.get("return_run_details") else Reply(204)


@route("GET ~/commits/{s}/check-runs", "checks")
def check_runs(call: Call, ref: str) -> Reply:
    sha = call.repo.resolve(ref).sha
    found: list[Job | Check] = [job for run in call.repo.runs_at[sha] for job in _jobs(call, run)]
    found += call.repo.checks_at[sha]
    return call.page(found[::-1], views.check_run, "check_runs")


@route("GET ~/check-runs/{n}/annotations", "checks")
def annotations(call: Call, key: int) -> Reply:
    return call.page(call.repo.jobs_by_check_run[key].outcome.errors, views.annotation)


@route("POST ~/check-runs", "checks")
def create_check(call: Call) -> Reply:
    state, app = _check_state(call), call.who.login.removesuffix("[bot]")
    check = call.repo.check(call.repo.commits[call.body["head_sha"]], call.body["name"], None, app=app)
    check.conclusion, check.title, check.summary = state
    return json_reply(views.check_run(check), 201)


@route("PATCH ~/check-runs/{n}", "checks")
def update_check(call: Call, key: int) -> Json:
    check = {check.id: check for checks in list(call.repo.checks_at.values()) for check in checks}[key]
    check.conclusion, check.title, check.summary = _check_state(call)
    return views.check_run(check)


@route("GET ~/commits/{s}/status", "statuses")
def statuses(call: Call, ref: str) -> Reply:
    return call.page(list(call.repo.statuses_at[call.repo.resolve(ref).sha].values()), views.status, "statuses")


def _jobs(call: Call, run: Run) -> list[Job]:
    return run.jobs if call.query.get("filter") == "all" else run.latest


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
    if output.keys() != {"title", "summary"} or len(output["summary"]) > LONGEST_SUMMARY:
        raise Refusal(422, "Invalid request.")
    return call.body.get("conclusion"), output["title"], output["summary"]
