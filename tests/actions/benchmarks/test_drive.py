import pytest

from drci.bench.plan import LAG
from drci.github import RateLimited
from drci.store import benchmarks as stored
from tests.actions.benchmarks.runner import ask, dispatched, succeed, told
from tests.fake import CANCELLED, Fault, Refusal, failed
from tests.scenes import HOUR, poll

BROKEN = {"bench": failed("ModuleNotFoundError: No module named 'gears'")}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.LATE_GATEWAY, Fault.CUT])
def test_a_lost_reply_starts_no_second_run(hub, bench_bot, repo, pull, fault):
    hub.fail(fault, method="POST", path="dispatches")
    poll(bench_bot())
    succeed(*dispatched(repo))
    hub.advance(HOUR)
    poll(bench_bot())
    assert hub.stats.dispatches == 1
    assert "Worsened: 1" in told(pull)


def test_a_list_that_lags_is_waited_for_even_to_cancel(hub, bot, repo, pull):
    hub.fail(Fault.LOST, method="POST", path="dispatches")
    poll(bot)
    run = repo.runs.pop(dispatched(repo)[0].id)
    poll(bot)
    pull.close()
    poll(bot)
    repo.runs[run.id] = run
    poll(bot)
    assert (hub.stats.dispatches, run.conclusion) == (1, "cancelled")


def test_a_dispatch_that_never_arrived_is_sent_again(hub, bot, pull):
    hub.fail(Fault.BAD_GATEWAY, method="POST", path="dispatches")
    poll(bot)
    hub.advance(LAG)
    poll(bot)
    assert hub.stats.dispatches == 1
    assert "GitHub shows no workflow run" in told(pull)


def test_a_server_that_tells_no_run_id(hub, bot, repo, pull):
    hub.enterprise, repo.on_dispatch = True, succeed
    poll(bot)
    poll(bot)
    assert "Worsened: 1" in told(pull)


@pytest.mark.parametrize("writes", range(4))
def test_a_kill_before_any_write_leaves_one_run(hub, bench_bot, repo, pull, monkeypatch, writes):
    save, left, repo.on_dispatch = stored.save_run, iter(range(writes)), succeed

    def mortal(*arguments):
        if next(left, None) is None:
            raise Killed
        save(*arguments)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(stored, "save_run", mortal)
        poll(bench_bot())
        poll(bench_bot())
    for _ in range(2):
        hub.advance(LAG)
        poll(bench_bot())
    assert hub.stats.dispatches == 1
    assert "Worsened: 1" in told(pull)


@pytest.mark.parametrize("fork", [False, True])
def test_a_new_database_takes_up_the_run_that_is_there(hub, bench_bot, repo, pull, monkeypatch, tmp_path, fork):
    pull.fork, repo.on_dispatch, bot = fork, succeed, bench_bot()
    ask(bot, pull)
    poll(bot)
    monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    poll(bench_bot())
    assert hub.stats.dispatches == 1
    assert "Worsened: 1" in told(pull)


def test_retries_are_bounded_and_a_request_renews_them(hub, bench_bot, repo, pull):
    bot, repo.on_dispatch = bench_bot(retries=1), lambda run: run.finish(BROKEN)
    for expected in (2, 4):
        for _ in range(4):
            poll(bot)
        assert hub.stats.dispatches == expected
        assert "❌ Failed" in told(pull)
        assert f"[attempt {expected}]" in told(pull)
        ask(bot, pull)


def test_an_overdue_run_is_cancelled_and_retried(hub, bench_bot, repo, pull):
    bot = bench_bot(timeout_minutes=30)
    poll(bot)
    hub.advance(HOUR)
    poll(bot)
    assert [run.conclusion for run in dispatched(repo)] == ["cancelled", None]
    assert "overdue after 30 minutes" in told(pull)


def test_a_run_that_someone_cancelled_stays_cancelled(hub, bot, repo, pull):
    repo.on_dispatch = lambda run: run.finish({"bench": CANCELLED})
    for _ in range(3):
        poll(bot)
    assert hub.stats.dispatches == 1
    assert "was cancelled" in told(pull)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda hub, repo: repo.workflows.pop("drci-bench.yml"), "Add it to the default branch"),
        (lambda hub, repo: hub.withdraw("actions", leaving="read"), "Grant the permission actions: write"),
        (lambda hub, repo: setattr(repo.workflows["drci-bench.yml"], "state", "disabled"), "disabled workflow"),
    ],
)
def test_a_refused_dispatch_is_explained(hub, bot, repo, pull, spoil, words):
    spoil(hub, repo)
    assert not poll(bot).errors
    assert words in told(pull)


def test_a_spent_quota_costs_no_attempt(hub, bench_bot, pull, monkeypatch):
    def limited(*_):
        raise RateLimited(hub.time())

    bot = bench_bot(retries=0)
    with monkeypatch.context() as patch:
        patch.setattr(bot.project(pull.repo.name).api, "dispatch", limited)
        poll(bot)
    poll(bot)
    assert hub.stats.dispatches == 1


def test_trouble_with_benchmarks_keeps_no_comment_back(hub, bot, pull, caplog):
    hub.fail(Refusal(422, "Out of order").reply, path="drci-bench.yml/runs")
    assert not poll(bot).errors
    assert "Queued" in told(pull)
    assert "Out of order" in caplog.text
    poll(bot)
    assert hub.stats.dispatches == 1
