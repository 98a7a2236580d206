"""What rests on the database's locks and queries, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from drci.actions import benchmarks
from drci.store import benchmarks as stored
from drci.sync.head import sync_head
from tests.actions.benchmarks.runner import ask, succeed, timings, told
from tests.postgres import database_url  # noqa: F401
from tests.scenes import HOUR, poll


def test_rival_workers_start_one_run(hub, bench_bot, pull):
    projects = [bench_bot().project(pull.repo.name) for _ in range(4)]
    seen = projects[0].api.pull(pull.number)
    head = sync_head(projects[0], seen)
    with ThreadPoolExecutor(len(projects)) as pool:
        list(pool.map(lambda project: benchmarks.advance(project, seen, head), projects))
    assert hub.stats.dispatches == 1


def test_the_trunk_is_timed_once_an_interval_and_commit(hub, bench_bot, repo):
    bot, repo.on_dispatch, commits = bench_bot(trunk_interval_hours=6, bisect_runs=0), succeed, []
    for hours in (1, 6, 7):
        commits.append(repo.commit())
        poll(bot)
        poll(bot)
        hub.advance(hours * HOUR)
    poll(bot)
    store = bot.project(repo.name).store
    assert stored.names(store) == [("cpu", "test_gears.py::test_turn")]
    assert stored.history(store, *stored.names(store)[0]) == [
        (commit.sha, commit.time, pytest.approx(1.2015)) for commit in commits[::2]
    ]
    assert hub.stats.dispatches == 2


def test_one_run_a_side_is_judged_by_the_trunks_history(hub, bot, repo, pull):
    store, name = bot.project(repo.name).store, "test_gears.py::test_turn"
    for age in range(20):
        stored.save_times(store, "cpu", f"sha{age}", hub.now(age * HOUR), {name: 1 + age % 2 / 100})
    repo.on_dispatch = lambda run: succeed(run, timings(pairs=1))
    poll(bot)
    poll(bot)
    assert "Worsened: 1" in told(pull)
    assert len(stored.history(store, "cpu", name)) == 20


def test_pruning_spares_what_would_be_measured_again(hub, bot, repo, pull):
    store, repo.on_dispatch = bot.project(repo.name).store, succeed
    for _ in range(2):
        pull.push()
        ask(bot, pull)
        poll(bot)
        poll(bot)
    stored.save_times(store, "cpu", "sha", hub.now(), {"test_turn": 1.0})
    stored.prune(store, hub.now() + timedelta(days=1))
    assert stored.names(store)
    stored.prune(store, hub.now() + timedelta(days=1) + stored.TRUNK_KEPT_LONGER)
    assert [run["head_sha"] for run in stored.runs(store, [pull.number], dict)] == [pull.head.sha]
    assert list(stored.requests(store, pull.number)) == [pull.head.sha]
    assert not stored.names(store)
