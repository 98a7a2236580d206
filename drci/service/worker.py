"""Carries out tasks, and decides what becomes of one that fails."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from drci.actions.commands import run_commands
from drci.github import GitHubError, NotFound, RateLimited, Uncertain, Unreachable, own_count
from drci.model.ci import Pull
from drci.model.errors import DrciError, describe
from drci.model.records import FailedRefresh
from drci.pipeline.refresh import leave_unread, make_stale, read_ci, read_if_unread, refresh
from drci.pipeline.sweep import is_quota_short, sweep
from drci.project import Project, Stopped
from drci.service.metrics import TASKS
from drci.service.news import pull_has_news, take_progress_turn, trunk_has_news
from drci.service.served import Served
from drci.service.tasks import CiNews, Task, TaskType
from drci.store import Database, queue, records, workers
from drci.store.database import StoreError
from drci.sync.pulls import active_pulls, sync_idle_pulls
from drci.sync.queue import pull_queued_at, sync_queue

RETRY_SECONDS = (3, 15, 60)  # after these it is left to the next sweep
HANDOVER_SECONDS = 2  # by when a worker that is stopping takes no more tasks

Submit = Callable[[Task, float], None]
"""Queues a task, to begin after so many seconds."""

log = logging.getLogger(__name__)


def second_chance(task: Task, error: Exception, now: datetime) -> tuple[Task, float] | None:
    """Returns the task to queue again after an error and the seconds for which it waits, or None to drop it."""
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
        """Carries out a task, and logs its error or queues it again. DBOS would store an error that was raised."""
        began, about = time.monotonic(), task.log_fields
        try:
            with own_count():
                facts = carry_out(self._served.project(task.repo), task, self._submit)
        except Exception as error:
            waits = isinstance(error, Stopped | RateLimited)
            TASKS.labels(task.kind, "postponed" if waits else "failed").inc()
            expected = waits or isinstance(error, DrciError)
            log.log(logging.INFO if waits else logging.ERROR, _describe(error), extra=about, exc_info=not expected)
            if task.kind is TaskType.SWEEP and not isinstance(error, Stopped):
                with suppress(StoreError):
                    workers.sweep_failed(self._database, task.repo, _describe(error))
            if again := second_chance(task, error, datetime.now(UTC)):
                with suppress(StoreError):  # then it is left to the next sweep
                    self._submit(*again)
        else:
            TASKS.labels(task.kind, "done").inc()
            seconds = round(time.monotonic() - began, 3)
            log.log(logging.INFO if facts else logging.DEBUG, "done", extra={**about, **facts, "seconds": seconds})


def carry_out(project: Project, task: Task, submit: Submit) -> dict[str, object]:
    """Does one task, and returns the facts that are worth logging."""
    project.checkpoint()
    news = task.ci or CiNews()
    match task.kind:
        case TaskType.PULL | TaskType.STALE:
            with _failure_on_record(project, int(task.subject)):
                return _refresh(project, task)
        case TaskType.READ:
            # With a short quota the refresh does the reading, so that what is left goes to whole PRs.
            if (pull := project.store.pull(int(task.subject))) and pull.open and not is_quota_short(project):
                with _failure_on_record(project, pull.number):
                    read_if_unread(project, pull)
            submit(replace(task, kind=TaskType.STALE, failures=0), 0)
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
    if task.kind is TaskType.PULL:
        pull = project.store.pull(number) if task.ci else None  # CI's events do not change the PR itself
        if pull is None:
            project.store.save_pulls([pull := project.api.pull(number)])
        if pull.open:
            read_ci(project, pull, project.now())
    done = refresh(project, number)
    if records.FAILED_REFRESH.get(project.store, number):
        records.FAILED_REFRESH.forget(project.store, [number])
    return {"status": done.report.status, "wrote": done.wrote} if done else {}


@contextmanager
def _failure_on_record(project: Project, number: int) -> Iterator[None]:
    """Keeps an error in the work on a PR on record for /healthz, until a refresh succeeds."""
    try:
        yield
    except (Stopped, RateLimited):
        raise
    except Exception as error:
        if not isinstance(error, NotFound) or _exists(project, number):
            with suppress(StoreError):
                _record_failure(project, number, describe(error), error.status if isinstance(error, GitHubError) else 0)
        raise


def _record_failure(project: Project, number: int, error: str, status: int = 0) -> None:
    earlier = records.FAILED_REFRESH.get(project.store, number)
    failed = FailedRefresh(earlier.since if earlier else project.now(), error, status)
    records.FAILED_REFRESH.save(project.store, failed, number)


def _exists(project: Project, number: int) -> bool:
    """Asks for the PR itself, since GitHub also answers "not found" to a write that the token may not make."""
    with suppress(NotFound):
        return bool(project.api.pull(number))
    return False


def _sweep(project: Project, name: str, submit: Submit) -> dict[str, object]:
    queued: set[int] = set()

    def enqueue(number: int, kind: TaskType = TaskType.STALE) -> None:
        if number not in queued:  # a READ queues the refresh itself
            pull = project.store.pull(number)
            submit(Task(kind, name, str(number), pull.updated_at if pull else None), 0)
            queued.add(number)

    def queue_read(pull: Pull) -> None:
        leave_unread(project, pull.number)
        enqueue(pull.number, TaskType.READ)

    began = project.now()
    done = sweep(project, enqueue, queue_read=queue_read)
    sync_idle_pulls(project)
    problems = done.problems(project.repo.name)
    if done.errors and len(done.errors) == done.pulls:
        raise DrciError("; ".join(problems))
    for line in done.trunk_writes:
        log.info(line, extra={"repository": name})
    for problem in problems:
        log.error(problem, extra={"repository": name})
    for number, error in done.errors.items():
        _record_failure(project, number, error)
    for number in records.FAILED_REFRESH.all(project.store).keys() - done.errors.keys():
        enqueue(number)  # which takes it off the record if all is well now
    workers.sweep_succeeded(project.store.database, name, began, project.now())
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
