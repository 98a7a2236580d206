"""A trunk on the fake GitHub with planted slowdowns, and a runner that times commits by what was planted."""

from math import prod
from random import Random

from drci.history.slowdowns import slowdowns
from tests.actions.benchmarks.runner import succeed
from tests.bench.builders import result_file
from tests.scenes import HOUR, OWN, poll

TURN, SLIP = NAMES = "test_gears.py::test_turn[a b]", "test_belts.py::test_slip"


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
