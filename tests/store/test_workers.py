from concurrent.futures import ThreadPoolExecutor

import pytest

from drci.config import load
from drci.connect import connect
from drci.github import RateLimited
from drci.store import workers
from tests.store.builders import MINUTE, NOW


def test_a_worker_is_alive_until_it_falls_silent_or_leaves(database):
    for name, time in (("silent", NOW - MINUTE), ("beating", NOW - MINUTE), ("beating", NOW), ("gone", NOW)):
        workers.beat(database, name, time)
    workers.leave(database, "gone")
    assert workers.alive(database, NOW) == {"beating"}


def test_each_accounts_longest_pause_is_kept(database):
    pauses = workers.SharedPauses(database)
    for until in (200, 100, 200):
        pauses.hold("one", until)
    assert (pauses.until("one"), pauses.until("other")) == (200, 0)


def test_a_quota_that_one_worker_spent_stops_the_next(hub, repo, database):
    hub.leave_quota(0)
    for _ in range(2):
        with connect(load(), pauses=workers.SharedPauses(database)) as bot, pytest.raises(RateLimited):
            bot.project(repo.name)
    assert hub.stats.requests == 1


def test_of_rival_timers_one_gets_each_sweep(database):
    with ThreadPoolExecutor() as pool:
        claims = pool.map(lambda _: workers.claim_sweeps(database, ["a/a", "b/b"], NOW - MINUTE, NOW), range(4))
    assert sorted(name for names in claims for name in names) == ["a/a", "b/b"]
    assert workers.claim_sweeps(database, ["a/a"], NOW + MINUTE, NOW + 2 * MINUTE) == ["a/a"]


def test_a_failure_keeps_the_last_success_and_a_success_clears_it(database):
    workers.sweep_succeeded(database, "a/a", NOW - MINUTE, NOW)
    workers.sweep_failed(database, "a/a", "no answer")
    assert workers.sweep_records(database)["a/a"] == workers.SweepRecord("a/a", None, NOW, 60, "no answer")
    workers.sweep_succeeded(database, "a/a", NOW, NOW)
    assert workers.sweep_records(database)["a/a"].error is None
