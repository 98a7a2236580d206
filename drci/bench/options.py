"""Holds what `drci bench run` was asked to do."""

import sys
from dataclasses import dataclass
from pathlib import Path

from drci.model.bench import DEFAULT_THRESHOLD

DEFAULT_BUDGET = 1800.0
DEFAULT_PAIRS = 12


@dataclass(frozen=True, slots=True)
class Options:
    base: str  # a folder or a git ref
    head: str
    suite: Path
    out: Path
    device: str = "cpu"
    budget: float = DEFAULT_BUDGET  # seconds
    timeout: float | None = None  # seconds of silence that count as a hang
    pairs: int = DEFAULT_PAIRS  # the most that a benchmark gets
    threshold: float = DEFAULT_THRESHOLD
    keyword: str = ""  # pytest's -k
    marker: str = ""  # pytest's -m
    only: tuple[str, ...] = ()  # benchmarks by their whole names
    ignore: tuple[str, ...] = ()  # patterns of files to leave out, from the suite's folder
    everything: bool = False  # time the benchmarks that run no changed code too
    packages: tuple[str, ...] = ()
    setup: str = ""
    python: str = sys.executable

    @property
    def patience(self) -> float:
        """Returns the timeout. By default one hang cannot use up the budget."""
        return self.timeout or self.budget / 5
