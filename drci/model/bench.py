"""Benchmark results, and what comparing them found."""

from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class BenchRow:
    """One benchmark on both sides. Times are seconds a call; changes are relative, so 0.12 is 12% slower."""

    name: str  # pytest's node id
    verdict: BenchVerdict
    change: float | None = None
    interval: tuple[float, float] | None = None  # the change's confidence interval
    resolution: float | None = None  # when inconclusive: a change below this could not be seen
    pairs: int = 0  # the process pairs behind it
    base_mean: float | None = None
    head_mean: float | None = None
    head_max: float | None = None
    problem: Problem | None = None
    note: str = ""  # one line: the problem's cause, or why it is inconclusive. May hold strangers' text


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: tuple[BenchRow, ...]
    warnings: tuple[str, ...] = ()  # such as unlike machines
    machine: str = ""  # the processor or GPU


class BenchState(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"  # a fork's commit that no maintainer has named yet
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"  # or overdue


@dataclass(frozen=True, slots=True)
class BenchSection:
    """A PR's benchmarks on one device."""

    device: str  # "cpu" or "cuda"
    state: BenchState
    head_sha: str
    base_sha: str
    url: str | None = None  # of the workflow run
    attempt: int = 1
    detail: str = ""  # one line: why it failed, and whether it will be tried again
    comparison: Comparison | None = None
    command: str = ""  # the comment that `detail` asks a maintainer for
