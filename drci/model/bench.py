"""Benchmark results, and what comparing them found."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

DEFAULT_THRESHOLD = 0.03  # the smallest change worth reporting


class BenchVerdict(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    UNCHANGED = "unchanged"
    INCONCLUSIVE = "inconclusive"


class Problem(StrEnum):
    """Why a benchmark could not be compared, the gravest first. Its verdict is then inconclusive."""

    CRASHED = "crashed"
    HUNG = "hung"
    SKIPPED = "skipped"
    BASE_ONLY = "base_only"
    HEAD_ONLY = "head_only"
    LEFT_OUT = "left_out"  # it runs none of the code that changed


FAILURES = (Problem.CRASHED, Problem.HUNG)
# The note of a crash, a hang or a skip begins by saying where it happened.
ON_HEAD, ON_BOTH_SIDES = "on head", "on both sides"


@dataclass(frozen=True, slots=True)
class HotSpot:
    """A function, or a CUDA kernel, in which a slower benchmark gained time."""

    function: str
    file: str  # within the head's folder or the installed packages; empty for a kernel
    added: float  # the seconds that it adds to one call of the benchmark
    edited: bool = False  # the file differs between the two sides


@dataclass(frozen=True, slots=True)
class BenchRow:
    """One benchmark on both sides. Times are seconds a call; changes are relative, so 0.12 is 12% slower."""

    name: str  # pytest's node id
    verdict: BenchVerdict
    change: float | None = None
    interval: tuple[float, float] | None = None  # the change's confidence interval
    resolution: float | None = None  # when inconclusive: a change below this could not be seen
    pairs: int = 0  # how many pairs of base and head processes were timed
    base_mean: float | None = None
    head_mean: float | None = None
    head_max: float | None = None
    problem: Problem | None = None
    note: str = ""  # one line: the problem's cause, or why it is inconclusive. May hold strangers' text
    hot_spots: tuple[HotSpot, ...] = ()  # where a slower benchmark gained time, the largest first
    typical_change: float | None = None  # set only when `change` is that of the total time, and not of a typical call

    @property
    def changed(self) -> bool:
        return self.verdict in (BenchVerdict.SLOWER, BenchVerdict.FASTER)

    @property
    def fails_on_head(self) -> bool:
        """Whether it crashed or hung on the head, and not on the base."""
        return self.problem in FAILURES and self.note.startswith(ON_HEAD)

    @property
    def regressed(self) -> bool:
        return self.fails_on_head or self.verdict is BenchVerdict.SLOWER


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: tuple[BenchRow, ...]
    warnings: tuple[str, ...] = ()  # what makes the comparison less sure, such as unlike machines
    machine: str = ""  # the processor or GPU


class BenchState(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"  # a fork's commit that no maintainer has named yet
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"  # the run failed, or is overdue


@dataclass(frozen=True, slots=True)
class BenchSection:
    """A PR's benchmarks on one device."""

    device: str  # "cpu" or "cuda"
    state: BenchState
    head_sha: str
    base_sha: str
    url: str | None = None  # the address of the workflow run
    attempt: int = 1
    detail: str = ""  # one line: why it failed, and whether it will be tried again
    comparison: Comparison | None = None
    command: str = ""  # the comment that `detail` asks a maintainer for


@dataclass(frozen=True, slots=True)
class Slowdown:
    """A benchmark that got slower on the trunk."""

    key: str  # an id that stays the same while the suspects narrow, and after it is gone
    benchmark: str
    device: str
    change: float  # from `base_sha` to `head_sha`
    base_sha: str
    head_sha: str
    found_at: datetime
    url: str | None  # the address of the workflow run that found it
    suspects: tuple[str, ...]  # the commits that may have caused it, oldest first
    drift: bool = False  # it built up over weeks, so no single commit is looked for
    confirmed: bool = False  # a second run has shown it too
    refuted: bool = False  # a second run of the same commits did not show it
    gone_in: str | None = None  # the first commit timed at which the benchmark is as fast as before
    hot_spots: tuple[HotSpot, ...] = ()

    @property
    def gone(self) -> bool:
        return self.refuted or self.gone_in is not None

    @property
    def culprit(self) -> str | None:
        return self.suspects[0] if self.confirmed and len(self.suspects) == 1 else None


@dataclass(frozen=True, slots=True)
class TrunkTiming:
    """One benchmark at one trunk commit. Times are seconds a call."""

    sha: str
    time: datetime  # the time of the commit
    seconds: float  # the measured time, on whichever machine ran it
    # The previous timing scaled by `change`, so that machines cancel out; with no `change`, the measured time.
    chained: float
    change: float | None = None  # the change from the previous timing, if the two were timed side by side
    verdict: BenchVerdict | None = None
    commits: tuple[str, ...] = ()  # the commits that the change may have come from, oldest first
