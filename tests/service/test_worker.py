"""Tasks against the fake GitHub, with a list in place of the queues."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random

import pytest

from drci.github import Unreachable, own_count
from drci.service.served import Served
from drci.service.tasks import CiNews, Task, TaskType
from drci.service.worker import RETRY_SECONDS, Worker, second_chance
from drci.store import records, workers
from drci.sync.backfill import Backfill
from tests.fake import PASS, RUNNING, Fault, Refusal, failed, pytest_log
from tests.postgres import database_url  # noqa: F401  (every test here runs on both databases)
from tests.scenes import OWN, cost, pull_with, trunk

NAME = "octo/widgets"


class Bench:
    def __init__(self, bot):
        self.bot, self.queued = bot, []
        self.worker = Worker(Served(bot, [NAME]), bot.database, lambda *entry: self.queued.append(entry))

    def do(self, kind, subject="", **facts):
        """With all that follows from it at once. Gives the kinds that ran."""
        self.queued[:], ran = [(Task(kind, NAME, str(subject), **facts), 0)], []
        while self.queued and not self.queued[0][1]:
            ran.append(self.queued.pop(0)[0])
            self.worker.perform(ran[-1])
        return [task.kind for task in ran]


@pytest.fixture
def bench(repo, start_bot):
    trunk(repo, PASS)
    return Bench(start_bot())


def test_a_forks_commit_finds_its_pull_though_no_event_named_it(repo, bench):
    pull, _ = pull_with(repo, OWN, fork=True)
    assert bench.do(TaskType.COMMIT, pull.head.sha) == [TaskType.COMMIT, TaskType.PULL]
    assert "1 Unclassified Failure" in pull.comments[0].body  # no fork has passed without secrets yet
    assert bench.do(TaskType.COMMIT, repo.tip.sha) == [TaskType.COMMIT]


def test_news_of_the_trunk_changes_verdicts(repo, bench):
    run = repo.run(repo.commit(ago=timedelta(hours=6)), "CI", {"test": RUNNING})
    pull, _ = pull_with(repo, OWN)
    bench.do(TaskType.SWEEP)
    assert "Unrelated" not in pull.comments[0].body
    run.finish(OWN)
    assert bench.do(TaskType.BRANCH, pull.branch) == [TaskType.BRANCH]
    assert bench.do(TaskType.BRANCH, "main") == [TaskType.BRANCH, TaskType.SWEEP, TaskType.READ, TaskType.STALE]
    assert "1 Unrelated Failure" in pull.comments[0].body


def test_progress_gets_a_few_refreshes_an_hour(hub, repo, bench, monkeypatch):
    monkeypatch.setattr("drci.service.news.PROGRESS_TURNS", 1)
    pull, run = pull_with(repo, dict.fromkeys("abcde", RUNNING))
    bench.do(TaskType.PULL, pull.number)

    def pass_job(name):
        run.finish({name: PASS})
        return cost(hub, lambda: bench.do(TaskType.COMMIT, pull.head.sha, ci=CiNews(routine=True)))

    assert pass_job("a") == 3  # the runs, the checks and the edit
    assert pass_job("b") == 0
    assert "4 Pending Jobs" in pull.comments[0].body
    hub.advance(timedelta(hours=1))
    pass_job("c")
    assert "2 Pending Jobs" in pull.comments[0].body


@pytest.mark.parametrize("event_of_runs", [True, False])
def test_the_last_pass_is_news_however_busy_the_hour(repo, bench, monkeypatch, event_of_runs):
    monkeypatch.setattr("drci.service.news.PROGRESS_TURNS", 0)
    pull, first = pull_with(repo, RUNNING)
    runs = [first, repo.run(pull, "Docs", {"html": RUNNING, "pdf": RUNNING})] if event_of_runs else [first]
    bench.do(TaskType.PULL, pull.number)
    for run in runs:
        run.finish(PASS)
        ran = bench.do(TaskType.COMMIT, pull.head.sha, ci=CiNews(True, run.id if event_of_runs else None))
        assert (TaskType.PULL in ran) == (run is runs[-1])
    assert "✅ No Failures" in pull.comments[0].body


def test_a_pass_on_the_trunk_starts_a_sweep_only_where_it_ends_a_break(repo, bench):
    def land(outcome):
        run = repo.run(repo.commit(), "CI", {"test": outcome})
        return bench.do(TaskType.BRANCH, "main", ci=CiNews(True, run.id) if outcome is PASS else CiNews())

    bench.do(TaskType.SWEEP)
    assert [TaskType.SWEEP in land(outcome) for outcome in (PASS, OWN, PASS, PASS)] == [False, True, True, False]


@pytest.mark.parametrize("status", [403, 404, 422, 502])
def test_a_failed_comment_stays_on_record_until_it_is_written(hub, repo, bench, status):
    def failed_after_a_sweep():
        bench.do(TaskType.SWEEP)
        return records.FAILED_REFRESH.all(bench.bot.project(NAME).store)

    pull, _ = pull_with(repo, OWN)
    hub.fail(Refusal(status, "No").reply, times=99, method="POST", path="comments")
    since = failed_after_a_sweep()[pull.number].since
    hub.advance(timedelta(minutes=15))
    assert failed_after_a_sweep()[pull.number].since == since
    hub.mend()
    assert (failed_after_a_sweep(), len(pull.comments)) == ({}, 1)


def test_one_odd_field_stops_no_pull(repo, bench):
    long_name = Random(0).randbytes(2000).hex()
    odd_test = failed(pytest_log({"tests/test_a.py::test_\0nul": "KeyError: '\0'"}))
    pulls = [
        pull_with(repo, {"a\0b": OWN, long_name: OWN, f"{long_name} too": PASS})[0],
        pull_with(repo, OWN, title="half an emoji \ud83d, a whole one \U0001f600, and \\u0000")[0],
        pull_with(repo, odd_test)[0],
    ]
    bench.do(TaskType.SWEEP)
    assert [len(pull.comments) for pull in pulls] == [1, 1, 1]
    store = bench.bot.project(NAME).store
    assert (len(store.report(pulls[0].number).verdicts), store.report(pulls[0].number).passed) == (2, 1)
    assert store.pull(pulls[1].number).title == "half an emoji \ufffd, a whole one \U0001f600, and \\u0000"


def test_a_tasks_budget_is_spent_by_its_own_requests_alone(repo, bench):
    project, numbers = bench.bot.project(NAME), [pull_with(repo)[0].number for _ in range(5)]
    with own_count():
        backfill = Backfill(project, 10)
        with ThreadPoolExecutor() as another_task:
            list(another_task.map(project.api.pull, numbers[2:]))
        project.each(project.api.pull, numbers[:2])
        assert backfill.left == 8


def test_a_command_is_obeyed_once(hub, repo, bench):
    pull, _ = pull_with(repo, OWN)
    pull.comment("maintainer", "@drci rerun")
    assert bench.do(TaskType.COMMAND, pull.number) == [TaskType.COMMAND, TaskType.PULL]
    assert bench.do(TaskType.COMMAND, pull.number) == [TaskType.COMMAND]
    assert hub.stats.reruns == 1


def test_a_spent_quota_postpones_a_task_past_the_reset(hub, bench):
    hub.leave_quota(0)
    bench.do(TaskType.PULL, 1)
    [(task, delay)] = bench.queued
    assert task == Task(TaskType.PULL, NAME, "1")
    assert 3000 < delay < 3700


def test_an_outage_is_recorded_and_tried_again_a_few_times(hub, bench):
    hub.fail(Fault.BAD_GATEWAY, times=5)
    bench.do(TaskType.SWEEP)
    assert bench.queued == [(Task(TaskType.SWEEP, NAME, failures=1), RETRY_SECONDS[0])]
    assert "502" in workers.sweep_records(bench.bot.database)[NAME].error
    assert second_chance(Task(TaskType.SWEEP, NAME, failures=len(RETRY_SECONDS)), Unreachable(""), hub.now()) is None


def test_a_lasting_error_is_logged_and_dropped(bench, caplog):
    bench.do(TaskType.PULL, 404)
    assert bench.queued == []
    assert [record.subject for record in caplog.records if record.levelname == "ERROR"] == ["404"]
    assert records.FAILED_REFRESH.all(bench.bot.project(NAME).store) == {}


def test_a_stopping_worker_hands_its_task_back(bench):
    bench.bot.context.stop.set()
    bench.do(TaskType.SWEEP)
    assert [task for task, _ in bench.queued] == [Task(TaskType.SWEEP, NAME)]
    assert workers.sweep_records(bench.bot.database) == {}
