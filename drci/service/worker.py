"""Carries out tasks, and decides what becomes of one that fails."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from drci.actions.commands import run_commands
from drci.github import GitHubError, NotFound, RateLimited, Uncertain, Unreachable
from drci.model.ci import Pull
from drci.model.errors import DrciError, describe
from drci.model.records import FailedRefresh
from drci.pipeline.refresh import make_stale, read_ci, refresh
from drci.pipeline.sweep import sweep
from drci.project import Project, Stopped
from drci.service.metrics import TASKS
from drci.service.news import pull_has_news, take_progress_turn, trunk_has_news
from drci.service.served import Served
from drci.service.tasks import CiNews, Task, TaskType
from drci.store import Database, queue, records, sweeps
from drci.store.database import StoreError
from drci.sync.pulls import active_pulls, sync_idle_pulls
from drci.sync.queue import pull_queued_at, sync_queue

RETRY_SECONDS = (3, 15, 60)  # after these it is left to the next sweep
HANDOVER_SECONDS = 2  # by when a worker that is stopping takes no more tasks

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
        began, about = time.monotonic(), task.log_fields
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
                with suppress(StoreError):  # then it is left to the next sweep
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
        case TaskType.COMMAND | TaskType.COMMENT:
            if task.kind is TaskType.COMMENT or run_commands(project, int(task.subject)):
                make_stale(project, int(task.subject))
                submit(Task(TaskType.PULL, task.repo, task.subject), 0)
        case TaskType.QUEUE:
            sync_queue(project, project.now())
            if queue.latest(project.store, int(task.subject)):
                submit(Task(TaskType.PULL, task.repo, task.subject), 0)
        case TaskType.COMMIT:
            for pull in _pulls_at(project, task.subject):
                if not news.routine or pull_has_news(project, pull, news.passed_run) or take_progress_turn(project):
                    submit(Task(TaskType.PULL, task.repo, str(pull.number), ci=CiNews()), 0)
        case TaskType.BRANCH if task.subject == project.default_trunk or project.store.tip(task.subject):
            if not news.routine or trunk_has_news(project, task.subject, news.passed_run):
                submit(Task(TaskType.SWEEP, task.repo), 0)
    return {}


def _refresh(project: Project, task: Task) -> dict[str, object]:
    number = int(task.subject)
    try:
        if task.kind is TaskType.PULL:
            pull = project.store.pull(number) if task.ci else None  # CI's events do not change the PR itself
            if pull is None:
                project.store.save_pulls([pull := project.api.pull(number)])
            if pull.open:
                read_ci(project, pull, project.now())
        done = refresh(project, number)
    except (Stopped, RateLimited):
        raise
    except Exception as error:
        is_gone = isinstance(error, NotFound) and not _exists(project, number)
        with suppress(StoreError):
            _record_outcome(project, number, None if is_gone else error)
        raise
    _record_outcome(project, number, None)
    return {"status": done.report.status, "wrote": done.wrote} if done else {}


def _record_outcome(project: Project, number: int, error: Exception | None) -> None:
    """Keeps a failed refresh on record for /healthz, until one succeeds."""
    earlier = records.FAILED_REFRESH.get(project.store, number)
    if error:
        since = earlier.since if earlier else project.now()
        status = error.status if isinstance(error, GitHubError) else 0
        records.FAILED_REFRESH.save(project.store, FailedRefresh(since, describe(error), status), number)
    elif earlier:
        records.FAILED_REFRESH.forget(project.store, [number])


def _exists(project: Project, number: int) -> bool:
    """GitHub also says "not found" to a write that the token may not make."""
    with suppress(NotFound):
        return bool(project.api.pull(number))
    return False


def _sweep(project: Project, name: str, submit: Submit) -> dict[str, object]:
    queued = set()

    def enqueue(number: int) -> None:
        pull = project.store.pull(number)
        submit(Task(TaskType.STALE, name, str(number), pull.updated_at if pull else None), 0)
        queued.add(number)

    began = project.now()
    done = sweep(project, enqueue)
    sync_idle_pulls(project)
    problems = done.problems(project.repo.name)
    if done.errors and len(done.errors) == done.pulls:
        raise DrciError("; ".join(problems))
    for line in done.trunk_writes:
        log.info(line, extra={"repository": name})
    for problem in problems:
        log.error(problem, extra={"repository": name})
    for number in {
        *done.errors,
        *records.FAILED_REFRESH.all(project.store),
    } - queued:
        submit(Task(TaskType.PULL, name, str(number)), 0)
    sweeps.succeeded(project.store.database, name, began, project.now())
    return {"pulls": done.pulls, "queued": len(queued)}


def _pulls_at(project: Project, sha: str) -> list[Pull]:
    if not project.store.open_pulls(sha):  # the event of its push may be late or lost
        active_pulls(project)
    if pulls := project.store.open_pulls(sha):
        return pulls
    # A status, or another app's check, names only the commit, which may be a merge queue's.
    has_queue = queue.is_used(project.store) or project.settings.check_run.decides
    number = pull_queued_at(project, sha) if has_queue else None
    return list(filter(None, [project.store.pull(number)])) if number else []


def _describe(error: Exception) -> str:
    if isinstance(error, Stopped):
        return "handed back, as this worker is stopping"
    return describe(error)
