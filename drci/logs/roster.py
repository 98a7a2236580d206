"""Gathers the tests that a job shows to have run or skipped."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from drci.logs.failures import printable
from drci.logs.rule import Listed

MAX_TESTS = 200_000  # past this, a job has no roster
_BATCH = 50  # tests


@dataclass(slots=True)
class Roster:
    _ran: set[str] = field(default_factory=set)
    _skipped: set[str] = field(default_factory=set)

    def add(self, entries: Iterable[Listed]) -> None:
        for entry in entries:
            if self._is_full():
                return
            (self._skipped if entry.skipped else self._ran).add(entry.test)

    def discount(self, tests: set[str]) -> None:
        """Takes tests that failed in a step which is allowed to fail as skipped, since their result does not count."""
        self._ran -= tests
        self._skipped |= tests

    def ran(self) -> frozenset[str]:
        return self._kept(self._ran)

    def skipped(self) -> frozenset[str]:
        """Gives the tests that were skipped and ran in none of the job's other environments."""
        return self._kept(self._skipped - self._ran)

    def _is_full(self) -> bool:
        return len(self._ran) + len(self._skipped) > MAX_TESTS

    def _kept(self, tests: set[str]) -> frozenset[str]:
        """Hides secrets a batch at a time, so that a rare word has only its batch searched, and repeats are cached."""
        ordered = [] if self._is_full() else sorted(tests)
        batches = ("\n".join(ordered[start : start + _BATCH]) for start in range(0, len(ordered), _BATCH))
        return frozenset(chain.from_iterable(printable(batch).split("\n") for batch in batches))
