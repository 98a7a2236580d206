"""Slowdowns planted on the fake GitHub's trunk, with a runner that times commits by what was planted."""

from datetime import timedelta
from math import prod
from random import Random

import pytest

from drci.bench import plan
from drci.history.slowdowns import slowdowns
from drci.store import benchmarks as stored
from tests.actions.benchmarks.runner import dispatched, succeed
from tests.bench.builders import result_file
from tests.scenes import HOUR, OWN, poll

TURN, SLIP = NAMES = "test_gears.py::test_turn[a b]", "test_belts.py::test_slip"
DAY = timedelta(days=1)


class Trunk:
    def __init__(self, hub, repo, start):
        self.hub, self.repo, self.start, self.dice = hub, repo, start, Random(0)
        self.factors, self.unbuildable = {}, set()
        repo.on_dispatch = self.time

    def push(self, count=1, planted=None):
        """`planted` has, by a commit's place, the factor by which it multiplies each benchmark's time."""
        shas = [self.repo.commit().sha for _ in range(count)]
        self.factors |= {shas[place]: factors for place, factors in (planted or {}).items()}
        self.hub.advance(HOUR)
        return shas

    def seconds(self, sha, name):
        return prod(self.factors.get(commit.sha, {}).get(name, 1) for commit in self.repo.resolve(sha).lineage())

    def time(self, run):
        if run.inputs["head"] in self.unbuildable:
            return run.finish({"bench": OWN})
        names, machine = run.inputs.get("only", "").splitlines() or NAMES, self.dice.uniform(1, 3)

        def file(sha):
            return result_file({name: machine * self.seconds(sha, name) * self.dice.gauss(1, 0.004) for name in names})

        files = {f"{side}/{pair}.json": file(run.inputs[side]) for side in ("base", "head") for pair in range(5)}
        return succeed(run, files)

    def sweep(self, **settings):
        """In a drci that has just started."""
        bot = self.start(trunk_interval_hours=1, **settings)
        poll(bot)
        self.project = bot.project(self.repo.name)
        return slowdowns(self.project.store, self.project.settings)

    def finish(self, **settings):
        """Sweeps until one dispatches nothing."""
        while True:
            before, found = self.hub.stats.dispatches, self.sweep(**settings)
            if self.hub.stats.dispatches == before:
                return found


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
