"""Times one benchmark in two live processes that take turns."""

import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from drci.bench.keeper import descendants
from drci.bench.process import Message, Worker, cpu_seconds

SLICE_SECONDS = 0.006
SPREAD_SLICE_SECONDS = 0.03  # work in other processes comes in bursts
COLD_CALL_SECONDS = 0.02  # a shorter call feels the caches that the other side left cold
SPREAD_SHARE = 0.1  # of the benchmark's own processor time, used by other threads and processes
ENOUGH = ((10, 0.5), (3, 3.0), (1, 20.0))  # turns and seconds: reaching any of these pairs ends the benchmark


@dataclass
class _Player:
    """One side's progress through the benchmark."""

    worker: Worker
    latest: Message
    slices: list[Message] = field(default_factory=list)
    helpers: list[int] = field(init=False)
    elsewhere_at_start: float = field(init=False)

    def __post_init__(self) -> None:
        self.helpers = descendants(self.worker.pid) if self.ready else []
        self.elsewhere_at_start = self._elsewhere()

    @property
    def ready(self) -> bool:
        return bool(self.latest["event"] == "ready")

    @property
    def willing(self) -> bool:
        return self.ready and not self.latest["last"]

    def seconds_a_call(self) -> float:
        latest = self.latest["slice"]  # none yet in a pedantic benchmark, which counts its own calls
        return float(max(latest["wall"] / latest["calls"], 1e-9)) if latest else SLICE_SECONDS

    def spreads_work(self) -> bool:
        own: float = sum(piece["cpu"] for piece in self.slices)
        return self._elsewhere() - self.elsewhere_at_start > max(SPREAD_SHARE * own, 1e-4)

    def waits(self) -> bool:
        return 2 * sum(piece["waits"] > 0 for piece in self.slices) >= len(self.slices)

    def play(self, calls: int, warmup: int, core: int | None) -> None:
        self.worker.send(calls=calls, warmup=warmup, core=core)
        self.latest = self.worker.receive()
        if self.ready:
            self.slices.append(self.latest["slice"])

    def _elsewhere(self) -> float:
        return float(self.latest.get("elsewhere", 0)) + sum(map(cpu_seconds, self.helpers))


def time_benchmark(workers: Sequence[Worker], core: int | None, cuda: bool, rng: Random) -> list[Message]:
    """Run the workers' next benchmark, and return each one's "finished" message."""
    for worker in workers:
        worker.send()
    players = [_Player(worker, worker.receive()) for worker in workers]
    spread = _take_turns(players, core, cuda, rng)
    complete = all(player.ready for player in players)
    wall = spread or any(player.waits() for player in players)
    clock, timer = ("wall", "perf_counter") if wall else ("cpu", "thread_time")
    for player in players:
        times = [piece[clock] / piece["calls"] for piece in player.slices] if complete else []
        while player.ready:  # again if a plugin reruns the test
            player.worker.send(times=times, clock=timer)
            player.latest = player.worker.receive()
    return [player.latest for player in players]


def _take_turns(players: Sequence[_Player], core: int | None, spread: bool, rng: Random) -> bool:
    """Gather the slices, and return whether the work spread beyond one thread."""
    turns, start = 0, time.monotonic()
    while all(player.willing for player in players) and not _enough(turns, time.monotonic() - start):
        slowest = max(player.seconds_a_call() for player in players)
        calls = max(1, round((SPREAD_SLICE_SECONDS if spread else SLICE_SECONDS) / slowest))
        warmup = max(1, calls // 2) if slowest < COLD_CALL_SECONDS else 0
        for player, other in rng.sample([players, players[::-1]], 2):
            if spread:  # or its helpers would work ahead, and take cores from the side being timed
                other.worker.signal(signal.SIGSTOP)
            # The first turn is unpinned too: it shows whether the calls start anything that would inherit the pin.
            player.play(calls, warmup, core if turns and not spread else None)
            if spread:
                other.worker.signal(signal.SIGCONT)
        spread = spread or any(player.spreads_work() for player in players)
        turns += 1
    return spread


def _enough(turns: int, seconds: float) -> bool:
    return any(turns >= least_turns and seconds >= least_seconds for least_turns, least_seconds in ENOUGH)
