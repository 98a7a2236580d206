"""Reads a webhook's event as a hint of where to look. Nothing else that it says is believed."""

from dataclasses import replace

from pydantic import AliasChoices, BaseModel, Field

from drci.actions.commands import is_command
from drci.config import Settings
from drci.model.queue import pull_in_queue
from drci.render.comment import is_ours
from drci.service.tasks import CiNews, Task, TaskType

CI_EVENTS = ("workflow_run", "workflow_job", "check_run", "check_suite")
JOB_EVENTS = ("workflow_job", "check_run")
UNDER_WAY = ("created", "requested", "queued", "waiting", "in_progress")


class Repository(BaseModel):
    id: int = 0
    full_name: str = ""


class Label(BaseModel):
    name: str = ""


class EventIssue(BaseModel):
    number: int = Field(gt=0, lt=2**31)
    pull_request: dict[str, object] | None = None
    labels: list[Label] = []


class EventComment(BaseModel):
    body: str | None = None


class Activity(BaseModel):
    """A run, a job, a check or a suite."""

    id: int | None = Field(None, gt=0, lt=2**63)
    name: str | None = None
    event: str | None = None
    head_sha: str = ""
    head_branch: str | None = None
    conclusion: str | None = None
    run_attempt: int | None = None


class Event(BaseModel):
    action: str = ""
    repository: Repository | None = None
    issue: EventIssue | None = Field(None, validation_alias=AliasChoices("issue", "pull_request"))
    activity: Activity | None = Field(None, validation_alias=AliasChoices(*CI_EVENTS))
    comment: EventComment | None = None
    label: Label | None = None
    ref: str = ""
    sha: str = ""


def tasks_for(name: str, event: Event, repo: str, settings: Settings) -> list[Task]:
    """Returns the tasks that an event calls for. `name` is the header X-GitHub-Event."""
    issue = event.issue
    if name == "pull_request" and issue:
        return [Task(TaskType.PULL, repo, str(issue.number))]
    if name == "issue_comment" and issue and event.comment:
        kind = _about_comment(event.action, event.comment.body or "")
        is_for_drci = kind is TaskType.COMMAND or issue.pull_request is not None
        return [Task(kind, repo, str(issue.number))] if kind and is_for_drci else []
    if name == "issues" and issue and _bears_on_verdicts([*issue.labels, event.label], settings):
        return [Task(TaskType.SWEEP, repo)]
    if name == "push" and event.ref.startswith("refs/heads/"):
        return [Task(TaskType.BRANCH, repo, event.ref.removeprefix("refs/heads/"), ci=CiNews(routine=True))]
    if name == "status" and event.sha:
        return [Task(TaskType.COMMIT, repo, event.sha)]
    if name in CI_EVENTS and event.activity:
        # A job that is queued or starts changes no verdict, and there are two such events for each job.
        minor = name in JOB_EVENTS and event.action in UNDER_WAY
        return [replace(task, minor=minor) for task in _about_ci(name, event.action, event.activity, repo, settings)]
    return []


def _about_comment(action: str, body: str) -> TaskType | None:
    if is_ours(body):  # drci's own writes come back as events
        return TaskType.COMMENT if action == "deleted" else None
    return TaskType.COMMAND if action == "created" and is_command(body) else None


def _about_ci(name: str, action: str, activity: Activity, repo: str, settings: Settings) -> list[Task]:
    if name == "check_run" and activity.name == settings.check_run.name and action != "rerequested":
        return []
    if number := pull_in_queue(activity.head_branch or ""):
        is_news = name != "workflow_job" or not _is_routine(action, activity)
        return [Task(TaskType.QUEUE, repo, str(number))] if is_news else []
    routine, run_ended = _is_routine(action, activity), name == "workflow_run" and action == "completed"
    news = CiNews(routine, activity.id if routine and run_ended else None)
    # By commit, since a fork's events name no PR, and others name PRs of other repositories too.
    tasks = [Task(TaskType.COMMIT, repo, activity.head_sha, ci=news)]
    of_pull = (activity.event or "").startswith("pull_request")  # a fork's branch can have the trunk's name
    if run_ended and activity.head_branch and not of_pull:
        tasks.append(Task(TaskType.BRANCH, repo, activity.head_branch, ci=news))
    return [task for task in tasks if task.subject]


def _is_routine(action: str, activity: Activity) -> bool:
    """Tells whether a first attempt is going well. A dispatched run may bring a benchmark's results, so it is news."""
    goes_well = activity.conclusion in ("success", "skipped") if activity.conclusion else action in UNDER_WAY
    return goes_well and (activity.run_attempt or 1) == 1 and activity.event != "workflow_dispatch"


def _bears_on_verdicts(labels: list[Label | None], settings: Settings) -> bool:
    triage = settings.triage
    watched = {
        name.lower()
        for name in (triage.unstable_label, triage.disabled_label, triage.sev_label, triage.quarantine_label)
    }
    return any(label and label.name.lower() in watched for label in labels)
