"""Times one benchmark in two live processes that take turns."""

import math
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from statistics import quantiles

from drci.bench.keeper import descendants
from drci.bench.process import Message, Worker, cpu_seconds
from drci.bench.results import RESOLUTION

SLICE_SECONDS = 0.006
SPREAD_SLICE_SECONDS = 0.03  # work in other processes comes in bursts
COLD_CALL_SECONDS = 0.02  # a shorter call feels the caches that the other side left cold
SPREAD_SHARE = 0.1  # of the benchmark's own processor time, used by other threads and processes
# A benchmark ends on reaching any row's turns and seconds, if the error of its ratio is within the row's.
# The seconds are those of its slices, by its own clock, so a busy machine takes longer but gathers as much.
ENOUGH = ((10, 0.08, 0.01), (10, 0.3, math.inf), (3, 2.0, math.inf), (1, 12.0, math.inf))
# Starting a pair costs the same however few benchmarks it has. With fewer than this, longer timing beats more pairs.
FULL_PAIR, LONGEST_STRETCH = 24, 3


@dataclass
class _Player:
    """One side's progress through the benchmark."""

    worker: Worker
    latest: Message
    profile: bool
    slices: list[Message] = field(default_factory=list)
    helpers: list[int] = field(init=False)
    elsewhere: float = field(init=False)  # processor seconds used so far by its other threads and processes

    def __post_init__(self) -> None:
        self.helpers = descendants(self.worker.pid) if self.ready else []
        self.elsewhere = self._elsewhere()

    @property
    def ready(self) -> bool:
        return bool(self.latest["event"] == "ready")

    @property
    def willing(self) -> bool:
        return self.ready and not self.latest["last"]

    def seconds_a_call(self) -> float:
        latest = self.latest["slice"]  # none yet in a pedantic benchmark, which counts its own calls
        return float(max(latest["wall"] / latest["calls"], 1e-8)) if latest else SLICE_SECONDS

    def mostly(self, trait: str) -> bool:
        """Whether half of its slices had the trait: fewer would not move their median."""
        return 2 * sum(bool(piece[trait]) for piece in self.slices) >= len(self.slices)

    def times(self, clock: str) -> list[float]:
        return [max(piece[clock] / piece["calls"], RESOLUTION) for piece in self.slices]

    def play(self, calls: int, warmup: int, core: int | None) -> None:
        self.worker.send(calls=calls, warmup=warmup, core=core, profile=self.profile)
        self.latest = self.worker.receive()
        if self.ready:
            piece, before, self.elsewhere = self.latest["slice"], self.elsewhere, self._elsewhere()
            self.slices.append(piece | {"spread": self.elsewhere - before > max(SPREAD_SHARE * piece["cpu"], 1e-4)})

    def _elsewhere(self) -> float:
        return float(self.latest.get("elsewhere", 0)) + sum(map(cpu_seconds, self.helpers))


@dataclass(frozen=True, slots=True)
class Manner:
    """How one pair of processes times its benchmarks."""

    core: int | None
    cuda: bool
    profile: bool
    benchmarks: int  # how many it has

    @property
    def stretch(self) -> float:
        """The factor on the seconds in `ENOUGH`."""
        return min(max(FULL_PAIR / self.benchmarks, 1), LONGEST_STRETCH)


def time_benchmark(workers: Sequence[Worker], manner: Manner, rng: Random) -> list[Message]:
    """Run the workers' next benchmark, and return each one's "finished" message, with its "slices"."""
    for worker in workers:
        worker.send()
    players = [_Player(worker, worker.receive(), manner.profile) for worker in workers]
    clock = _take_turns(players, manner, rng)
    complete = all(player.ready for player in players)
    for player in players:
        while player.ready:  # again if a plugin reruns the test
            player.worker.send(times=player.times(clock) if complete else [], clock=clock)
            player.latest = player.worker.receive()
    return [player.latest | {"slices": player.slices} for player in players]


def enough(ratios: Sequence[float], seconds: float) -> bool:
    """Whether to stop. It looks at how the slices' log ratios scatter, never at which side is ahead."""
    quartiles = quantiles(ratios) if len(ratios) > 1 else [-math.inf, 0, math.inf]
    error = (quartiles[2] - quartiles[0]) / math.sqrt(len(ratios))  # near enough the standard error of their median
    return any(len(ratios) >= turns and seconds >= least and error <= most for turns, least, most in ENOUGH)


def _take_turns(players: Sequence[_Player], manner: Manner, rng: Random) -> str:
    """Gather the slices, and return the clock that is valid for them."""
    spread, clock = manner.cuda, "wall"
    while all(player.willing for player in players):
        slowest = max(player.seconds_a_call() for player in players)
        calls = max(1, round((SPREAD_SLICE_SECONDS if spread else SLICE_SECONDS) / slowest))
        warmup = max(1, calls // 2) if slowest < COLD_CALL_SECONDS else 0
        for player, other in rng.sample([players, players[::-1]], 2):
            if spread:  # or its helpers would work ahead, and take cores from the side being timed
                other.worker.signal(signal.SIGSTOP)
            # The first turn is unpinned too: it shows whether the calls start anything that would inherit the pin.
            player.play(calls, warmup, manner.core if player.slices and not spread else None)
            if spread:
                other.worker.signal(signal.SIGCONT)
        spread = manner.cuda or any(player.mostly("spread") for player in players)
        clock = "wall" if spread or any(player.mostly("waits") for player in players) else "cpu"
        base, head = (player.times(clock) for player in players)
        ratios = [math.log(after / before) for before, after in zip(base, head, strict=False)]
        seconds = sum(piece[clock] for player in players for piece in player.slices)
        if ratios and enough(ratios, seconds / manner.stretch):
            break
    return clock
