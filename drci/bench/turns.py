"""Times one benchmark in two live processes that take turns."""

import math
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from statistics import median, quantiles

from drci.bench.keeper import descendants
from drci.bench.process import Message, Worker, cpu_seconds
from drci.bench.results import RESOLUTION
from drci.model.bench import Problem

SLICE_SECONDS = 0.009
SPREAD_SLICE_SECONDS = 0.03  # work in other processes comes in bursts
SPREAD_SHARE = 0.1  # work is "spread" if other threads and processes use this share of its own processor time
# A benchmark ends on reaching any row's turns and seconds, if the error of its ratio is within the row's.
# The seconds are those of its slices, by its own clock, so a busy machine takes longer but gathers as much.
ENOUGH = ((10, 0.12, 0.01), (10, 0.4, math.inf), (3, 2.0, math.inf), (1, 12.0, math.inf))
# A cost that comes only now and then must be met twice. So a benchmark that a change may affect goes on for this many
# calls, or for the larger number once some slices stand out, unless that takes more than the seconds.
THOROUGH_CALLS, UNEVEN_CALLS, THOROUGH_SECONDS = 110, 330, 2.0
CATCH_UP_SECONDS = 0.5  # the most that the slower side spends on making as many warm-up calls as the other
ALONE_TURNS, ALONE_SECONDS = 10, 2.0  # for the base to go on after the head crashed
# Starting a pair costs the same however few benchmarks it has. With fewer than this, longer timing beats more pairs.
FULL_PAIR, LONGEST_STRETCH = 24, 3


@dataclass
class _Player:
    """Tracks one side's progress through the benchmark."""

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
        recent = self.slices[-5:] or [self.latest["slice"]]  # there is none yet in a pedantic benchmark
        return float(max(median(piece["wall"] / piece["calls"] for piece in recent), 1e-8)) if recent[0] else 1.0

    def mostly(self, trait: str) -> bool:
        """Says whether at least half of its slices had the trait."""
        return 2 * sum(bool(piece[trait]) for piece in self.slices) >= len(self.slices)

    def times(self, clock: str) -> list[float]:
        """Returns each slice's seconds a call. Processor time would hide a rare wait, so that slice is timed whole."""
        return [max(piece["wall" if piece["waits"] else clock] / piece["calls"], RESOLUTION) for piece in self.slices]

    def play(self, calls: int, core: int | None, catch_up: int | None = None) -> None:
        self.worker.send(calls=calls, catch_up=catch_up, core=core, profile=self.profile)
        self.latest = self.worker.receive()
        if self.ready:
            piece, before, self.elsewhere = self.latest["slice"], self.elsewhere, self._elsewhere()
            self.slices.append(piece | {"spread": self.elsewhere - before > max(SPREAD_SHARE * piece["cpu"], 1e-4)})

    def behind(self, calls: int) -> int:
        """Returns the calls that it must add to its warm-up, to meet each periodic cost when the other side does."""
        return min(calls - int(self.latest["calls"]), int(CATCH_UP_SECONDS / self.seconds_a_call()))

    def _elsewhere(self) -> float:
        return float(self.latest.get("elsewhere", 0)) + sum(map(cpu_seconds, self.helpers))


@dataclass(frozen=True, slots=True)
class Manner:
    """Says how one pair of processes times its benchmarks."""

    core: int | None
    cuda: bool
    profile: bool
    benchmarks: int  # how many benchmarks the pair has

    @property
    def stretch(self) -> float:
        """Returns the factor on the seconds in `ENOUGH`."""
        return min(max(FULL_PAIR / self.benchmarks, 1), LONGEST_STRETCH)


def time_benchmark(workers: Sequence[Worker], manner: Manner, rng: Random, *, thorough: bool) -> list[Message]:
    """Run the workers' next benchmark, and return each one's "finished" message, with its "slices"."""
    for worker in rng.sample(workers, 2):
        worker.send()
    players = [_Player(worker, worker.receive(), manner.profile) for worker in workers]
    clock = _take_turns(players, manner, rng, thorough)
    if players[1].latest.get("problem") == Problem.CRASHED:
        _go_on_alone(players[0])
    complete = all(player.ready for player in players)
    for player in players:
        while player.ready:  # again if a plugin reruns the test
            player.worker.send(times=player.times(clock) if complete else [], clock=clock)
            player.latest = player.worker.receive()
    return [player.latest | {"slices": player.slices} for player in players]


def enough(ratios: Sequence[float], seconds: float) -> bool:
    """Says whether to stop. It looks at how the slices' log ratios scatter, never at which side is ahead."""
    quartiles = quantiles(ratios) if len(ratios) > 1 else [-math.inf, 0, math.inf]
    error = (quartiles[2] - quartiles[0]) / math.sqrt(len(ratios))  # near enough the standard error of their median
    return any(len(ratios) >= turns and seconds >= least and error <= most for turns, least, most in ENOUGH)


def calls_wanted(times: Sequence[Sequence[float]]) -> int:
    """Returns the calls that a thorough timing takes, given each side's slices so far."""
    return UNEVEN_CALLS if any(max(side) > 2 * median(side) for side in times) else THOROUGH_CALLS


def _take_turns(players: Sequence[_Player], manner: Manner, rng: Random, thorough: bool) -> str:
    """Gathers the slices, and returns the clock that is valid for them."""
    spread, clock = manner.cuda, "wall"
    while all(player.willing for player in players):
        slowest = max(player.seconds_a_call() for player in players)
        calls = max(1, round((SPREAD_SLICE_SECONDS if spread else SLICE_SECONDS) / slowest))
        warmed = max(player.latest["calls"] for player in players)
        for player, other in rng.sample([players, players[::-1]], 2):
            if spread:  # or its helpers would work ahead, and take cores from the side being timed
                other.worker.signal(signal.SIGSTOP)
            if player.slices:
                player.play(calls, None if spread else manner.core)
            else:  # the first turn is unpinned: it shows whether the calls start anything that would inherit the pin
                player.play(calls, None, player.behind(warmed))
            if spread:
                other.worker.signal(signal.SIGCONT)
        spread = manner.cuda or any(player.mostly("spread") for player in players)
        clock = "wall" if spread or any(player.mostly("waits") for player in players) else "cpu"
        base, head = times = [player.times(clock) for player in players]
        ratios = [math.log(after / before) for before, after in zip(base, head, strict=False)]
        seconds = sum(piece[clock] for player in players for piece in player.slices) / manner.stretch
        if ratios and enough(ratios, seconds):
            made = sum(piece["calls"] for piece in players[0].slices)
            if not thorough or seconds >= THOROUGH_SECONDS or made >= calls_wanted(times):
                break
    return clock


def _go_on_alone(base: _Player) -> None:
    """Lets the base reach a crash that comes after many calls, or the head would be blamed for being first."""
    seconds = 0.0
    for _ in range(len(base.slices) + ALONE_TURNS):
        if not base.willing or seconds > ALONE_SECONDS:
            return
        calls = max(1, round(SLICE_SECONDS / base.seconds_a_call()))
        seconds += calls * base.seconds_a_call()
        base.play(calls, None)
