from datetime import timedelta

import pytest

from drci.bench import plan
from drci.store import benchmarks as stored
from tests.actions.benchmarks.planted import SLIP, TURN, Trunk
from tests.actions.benchmarks.runner import dispatched
from tests.fake import Fault

DAY = timedelta(days=1)


@pytest.fixture
def trunk(hub, repo, bench_bot):
    """One whose tip has been timed."""
    trunk = Trunk(hub, repo, bench_bot)
    trunk.push()
    assert trunk.finish() == []
    hub.stats.dispatches = 0
    return trunk


@pytest.mark.parametrize(("place", "dispatches"), [(0, 5), (10, 5), (15, 6)])
def test_one_of_sixteen_commits_is_found_through_restarts(hub, repo, trunk, place, dispatches):
    base, commits = repo.tip.sha, trunk.push(16, {place: {TURN: 1.2}})
    trunk.sweep()
    [first] = trunk.sweep()
    assert (first.suspects, first.culprit) == (tuple(commits), None)
    [last] = trunk.finish()
    assert (last.key, last.benchmark, last.culprit, last.gone) == (first.key, TURN, commits[place], False)
    assert (last.change, hub.stats.dispatches) == (pytest.approx(0.2, abs=0.01), dispatches)
    tip, *steps = dispatched(repo)[1:]
    assert (tip.inputs["base"], tip.inputs["head"], "only" in tip.inputs) == (base, commits[-1], False)
    assert {(step.inputs["base"], step.inputs["only"]) for step in steps} == {(base, TURN)}
    assert len(stored.history(trunk.project.store, "cpu", TURN)) == 2


def test_two_benchmarks_share_runs_until_their_ways_part(hub, trunk):
    commits = trunk.push(8, {1: {TURN: 1.5}, 2: {SLIP: 1.1}})
    assert {each.benchmark: each.culprit for each in trunk.finish()} == {TURN: commits[1], SLIP: commits[2]}
    assert hub.stats.dispatches == 5


def test_retries_count_against_the_budget(hub, trunk):
    commits = trunk.push(8, {1: {TURN: 1.2}})
    trunk.unbuildable = set(commits[:-1])
    [found] = trunk.finish(bisect_runs=4)
    assert (found.suspects, hub.stats.dispatches) == (tuple(commits), 1 + 4)


def test_a_revert_ends_a_slowdown_and_its_bisection(hub, trunk):
    trunk.push(4, {1: {TURN: 1.2}})
    trunk.finish(bisect_runs=0)
    _, tip = trunk.push(2, {0: {TURN: 1 / 1.2}})
    trunk.finish(bisect_runs=0)
    [found] = trunk.finish()
    assert (found.gone, found.gone_in, hub.stats.dispatches) == (True, tip, 2)


def test_a_tip_that_could_not_be_timed_stays_among_the_suspects(trunk):
    trunk.unbuildable = set(broken := trunk.push(1, {0: {TURN: 1.2}}))
    trunk.finish(retries=0)
    mended = trunk.push()
    [found] = trunk.finish(retries=0)
    assert (found.suspects, found.culprit) == ((*broken, *mended), None)


def test_a_force_push_starts_the_chain_again(repo, trunk):
    repo.branches["main"] = repo.tip.parent
    [tip] = trunk.push(1, {0: {TURN: 1.2}})
    assert trunk.finish() == []
    assert [dispatched(repo)[-1].inputs[side] for side in ("base", "head")] == [tip, tip]


def test_drift_is_looked_for_once_a_week_and_reported_once(hub, repo, trunk):
    root, commits = repo.tip.parent.sha, []
    for week in range(6):
        commits += trunk.push(1, {0: {TURN: 1.02, SLIP: 1.3 if week == 3 else 1}})
        found = trunk.finish()
        hub.advance(7 * DAY)
    drifts = stored.runs(trunk.project.store, [plan.DRIFT], plan.BenchRun)
    assert [(run.base_sha, run.head_sha) for run in drifts[-2:]] == [(root, commits[4]), (commits[0], commits[5])]
    assert [(each.benchmark, each.drift) for each in found] == [(TURN, True), (SLIP, False)]
    assert (found[0].suspects[-2:], found[0].culprit) == (tuple(commits[:2]), None)
    hub.advance(-5 * DAY)
    trunk.push()
    trunk.finish()
    assert stored.runs(trunk.project.store, [plan.DRIFT], plan.BenchRun) == drifts


def test_a_slowdown_is_listed_and_gets_an_issue_until_it_is_gone(repo, trunk, drci, monkeypatch):
    monkeypatch.setenv("DRCI_ISSUES__BREAKS", "true")
    commits = trunk.push(4, {1: {TURN: 1.2}})
    trunk.finish()
    [issue] = repo.issues.values()
    assert issue.title.startswith(f"{TURN} got 20% slower") and f"Caused by [`{commits[1][:7]}`]" in issue.body
    assert [each["culprit"] for each in drci("trunk", "--repo", repo.name, "--json").json[0]["slowdowns"]] == [
        commits[1]
    ]
    trunk.push(1, {0: {TURN: 1 / 1.2}})
    trunk.finish()
    assert [each.open for each in repo.issues.values()] == [False]


@pytest.mark.parametrize("mended_meanwhile", [False, True])
def test_a_slowdowns_issue_is_closed_after_a_lost_database(
    hub, repo, trunk, monkeypatch, lose_database, mended_meanwhile
):
    monkeypatch.setenv("DRCI_ISSUES__BREAKS", "true")
    trunk.push(4, {1: {TURN: 1.2}})
    trunk.finish()
    [issue] = repo.issues.values()
    lose_database()
    if not mended_meanwhile:
        trunk.push()
        trunk.finish()
        assert issue.open
    trunk.push(1, {0: {TURN: 1 / 1.2}})
    trunk.sweep()
    hub.fail(Fault.LOST, path="dispatches")
    trunk.finish()
    assert [issue.open for issue in repo.issues.values()] == [False]
