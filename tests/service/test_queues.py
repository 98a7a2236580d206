"""The real engine on both databases, with tasks that run until they are let go."""

import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from dbos import DBOS

from drci.service import queues as module
from drci.service.queues import BACKLOG, EVENTS, Queues
from drci.service.tasks import Task, TaskType
from drci.store import Database
from tests.postgres import KINDS, fresh_database
from tests.service.process import wait_for
from tests.store.builders import DAY, NOW

GAP = 0.3


class Gate:
    def __init__(self):
        self.begun, self.open = [], threading.Event()

    def perform(self, task):
        self.begun.append(task.subject)
        self.open.wait()


@pytest.fixture(scope="module", params=KINDS)
def engine(request, tmp_path_factory):
    url = fresh_database(request.param, tmp_path_factory.mktemp("queues"))
    with closing(Database(url)) as database, pytest.MonkeyPatch.context() as patch:
        patch.setitem(module.THREADS, BACKLOG, 1)
        patch.setattr(module, "POLL_SECONDS", 0.05)
        patch.setattr(module, "GAP_SECONDS", GAP)
        queues, gate = Queues(database, "team", "worker"), Gate()
        queues.start(gate.perform)
        yield queues, gate, database
        queues.stop()


@pytest.fixture
def queues(engine):
    return engine[0]


@pytest.fixture
def gate(engine):
    gate = engine[1]
    gate.begun.clear()
    gate.open.clear()
    yield gate
    drain(gate)


def drain(gate):
    gate.open.set()
    wait_for(lambda: not DBOS.list_workflows(status=["ENQUEUED", "DELAYED", "PENDING"], app_version="team"))
    return gate.begun


def event(subject):
    return Task(TaskType.PULL, "o/n", subject)


def stale(age, kind=TaskType.STALE):
    return Task(kind, "o/n", str(age), NOW - age * DAY)


def test_events_during_a_refresh_cause_one_more_after_it(queues, gate):
    queues.submit(event("1"))
    wait_for(lambda: gate.begun)
    for subject in "111112":
        queues.submit(event(subject))
    wait_for(lambda: "2" in gate.begun)
    assert (gate.begun, queues.depths()[EVENTS]) == (["1", "2"], 1)
    assert drain(gate) == ["1", "2", "1"]


def test_an_event_passes_the_backlog_which_reads_first_and_goes_by_activity(queues, gate):
    queues.submit(stale(9))
    wait_for(lambda: gate.begun)
    for task in (stale(3), stale(1), stale(5, TaskType.READ), stale(2), event("news")):
        queues.submit(task)
    wait_for(lambda: "news" in gate.begun)
    assert drain(gate) == ["9", "news", "5", "1", "2", "3"]


def test_a_postponed_task_stands_in_for_others_and_runs_later(queues, gate):
    queues.submit(event("1"), 3600)
    queues.submit(event("1"))
    [waiting] = DBOS.list_workflows(status=["ENQUEUED", "DELAYED", "PENDING"])
    assert waiting.status == "DELAYED"
    DBOS.delete_workflow(waiting.workflow_id)
    queues.submit(event("2"), 0.1)
    assert drain(gate) == ["2"]


def test_only_a_dead_workers_tasks_are_taken_over(queues, gate):
    queues.submit(event("1"))
    wait_for(lambda: gate.begun)
    assert queues.take_over(lambda: {"worker"}) == 0
    assert queues.take_over(set) == 1


def test_a_burst_of_events_starts_its_task_once_in_each_gap(queues, gate):
    gate.open.set()
    began = time.monotonic()
    for _ in range(40):
        queues.submit(event("burst"))
        time.sleep(0.01)
    assert 2 <= len(drain(gate)) <= 1 + (time.monotonic() - began) / GAP


@pytest.mark.parametrize("kind", [TaskType.READ, TaskType.STALE])
def test_the_backlog_goes_past_a_pr_that_is_slow(queues, gate, kind):
    queues.submit(event("1"))
    wait_for(lambda: gate.begun)
    for task in (stale(1, kind), stale(2)):
        queues.submit(task)
    wait_for(lambda: "2" in gate.begun)
    assert gate.begun == ["1", "2"]
    assert drain(gate) == ["1", "2", "1"]


def test_a_sweep_that_hangs_is_reported_and_others_follow(queues, gate, monkeypatch):
    monkeypatch.setattr(module, "TIME_LIMIT_SECONDS", 0.3)
    sweep = Task(TaskType.SWEEP, "o/n")
    queues.submit(sweep)
    assert wait_for(queues.hung) == [sweep]
    queues.submit(sweep)
    wait_for(lambda: len(gate.begun) == 2)


def test_a_running_task_is_not_taken_for_a_dropped_one(queues, gate):
    queues.submit(event("1"))
    wait_for(lambda: gate.begun)
    assert [queues.requeue_dropped() for _ in range(3)] == [0, 0, 0]


def test_another_teams_tasks_wait_until_pruning_takes_them(engine, queues, gate):
    Queues(engine[2], "strangers", "worker").submit(event("theirs"))
    queues.submit(event("ours"))
    assert drain(gate) == ["ours"]
    later = datetime.now(UTC) + timedelta(hours=1)
    queues.prune(later, keep=timedelta(minutes=15))
    assert [each.status for each in DBOS.list_workflows()] == ["ENQUEUED"]
    queues.prune(later + DAY, keep=timedelta(minutes=15))
    assert DBOS.list_workflows() == []
