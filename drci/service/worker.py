"""Carries out tasks, and decides what becomes of one that fails."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from drci.actions.commands import run_commands
from drci.github import Forbidden, RateLimited, Uncertain, Unreachable
from drci.model.ci import Pull
from drci.model.errors import DrciError, describe
from drci.pipeline.refresh import refresh
from drci.pipeline.sweep import sweep
from drci.project import Project, Stopped
from drci.service.metrics import TASKS
from drci.service.news import pull_has_news, take_progress_turn, trunk_has_news
from drci.service.served import Served
from drci.service.tasks import CiNews, Task, TaskType
from drci.store import Database, sweeps
from drci.store.database import StoreError
from drci.sync.pulls import active_pulls

RETRY_SECONDS = (3, 15, 60)  # after these it is left to the next sweep
HANDOVER_SECONDS = 2  # by when a worker that is stopping takes no more tasks
REFUSED = "refused"  # a note that fails the next sweep, which otherwise only queues what GitHub will refuse

Submit = Callable[[Task, float], None]
"""Queues a task, to begin after so many seconds."""

log = logging.getLogger(__name__)


def second_chance(task: Task, error: Exception, now: datetime) -> tuple[Task, float] | None:
    """The task to queue again, and the seconds for which it waits."""
    if isinstance(error, Stopped):
        return task, HANDOVER_SECONDS
    if isinstance(error, RateLimited):
        return task, max(0, (error.reset_at - now).total_seconds()) + 1
    if isinstance(error, Unreachable | Uncertain | StoreError) and task.failures < len(RETRY_SECONDS):
        return replace(task, failures=task.failures + 1), RETRY_SECONDS[task.failures]
    return None


class Worker:
    def __init__(self, served: Served, database: Database, submit: Submit) -> None:
        self._served, self._database, self._submit = served, database, submit

    def perform(self, task: Task) -> None:
        """Raises no error of the task's, so that none is stored in the engine's tables."""
        began, about = time.monotonic(), {"task": task.kind, "repository": task.repo, "subject": task.subject}
        try:
            facts = carry_out(self._served.project(task.repo), task, self._submit)
        except Exception as error:
            waits = isinstance(error, Stopped | RateLimited)
            TASKS.labels(task.kind, "postponed" if waits else "failed").inc()
            expected = waits or isinstance(error, DrciError)
            log.log(logging.INFO if waits else logging.ERROR, _describe(error), extra=about, exc_info=not expected)
            if task.kind is TaskType.SWEEP and not isinstance(error, Stopped):
                with suppress(StoreError):
                    sweeps.failed(self._database, task.repo, _describe(error))
            if again := second_chance(task, error, datetime.now(UTC)):
                self._submit(*again)
        else:
            TASKS.labels(task.kind, "done").inc()
            seconds = round(time.monotonic() - began, 3)
            log.log(logging.INFO if facts else logging.DEBUG, "done", extra={**about, **facts, "seconds": seconds})


def carry_out(project: Project, task: Task, submit: Submit) -> dict[str, object]:
    """Returns what is worth logging."""
    project.checkpoint()
    news = task.ci or CiNews()
    match task.kind:
        case TaskType.PULL | TaskType.STALE:
            return _refresh(project, task)
        case TaskType.SWEEP:
            return _sweep(project, task.repo, submit)
        case TaskType.COMMAND if run_commands(project, int(task.subject)):
            submit(Task(TaskType.PULL, task.repo, task.subject, thorough=True), 0)
        case TaskType.COMMIT:
            for pull in _pulls_at(project, task.subject):
                if not news.routine or pull_has_news(project, pull, news.passed_run) or take_progress_turn(project):
                    submit(Task(TaskType.PULL, task.repo, str(pull.number), ci=CiNews()), 0)
        case TaskType.BRANCH if task.subject == project.default_trunk or project.store.tip(task.subject):
            if not news.routine or trunk_has_news(project, task.subject, news.passed_run):
                submit(Task(TaskType.SWEEP, task.repo), 0)
    return {}


def _refresh(project: Project, task: Task) -> dict[str, object]:
    try:
        done = refresh(project, int(task.subject), task.swept_at, thorough=task.thorough, only_ci=bool(task.ci))
    except Forbidden as error:
        project.store.save_note(REFUSED, describe(error))
        raise
    return {"status": done.report.status, "wrote": done.wrote} if done else {"status": "closed"}


def _sweep(project: Project, name: str, submit: Submit) -> dict[str, object]:
    def queue(number: int, swept_at: datetime, thorough: bool) -> None:
        pull = project.store.pull(number)
        submit(Task(TaskType.STALE, name, str(number), swept_at, pull.updated_at if pull else None, thorough), 0)

    began = project.now()
    if refused := project.store.note(REFUSED, str):
        project.store.save_note(REFUSED, "")
    done = sweep(project, queue)
    if refused:
        raise DrciError(refused)
    problems = done.problems(project.repo.name)
    if problems and len(done.errors) == done.pulls:
        raise DrciError("; ".join(problems))
    for problem in problems:
        log.error(problem, extra={"repository": name})
    sweeps.succeeded(project.store.database, name, began, project.now())
    return {"pulls": done.pulls, "queued": done.refreshed}


def _pulls_at(project: Project, sha: str) -> list[Pull]:
    if not project.store.open_pulls(sha):  # the event of its push may be late or lost
        active_pulls(project)
    return project.store.open_pulls(sha)


def _describe(error: Exception) -> str:
    if isinstance(error, Stopped):
        return "handed back, as this worker is stopping"
    return describe(error)
