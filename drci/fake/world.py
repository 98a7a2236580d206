"""What all parts of the fake share: time, ids and commits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

NOW = timedelta()
SECOND = timedelta(seconds=1)
FIRST_ID = 5_000_000_000  # past 32 bits, like GitHub's


class World:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._skipped, self._ids = clock, 0.0, count(FIRST_ID)

    def time(self) -> float:
        """Seconds since the epoch: give this to a client as its clock."""
        return self._clock() + self._skipped

    def sleep(self, seconds: float) -> None:
        """Let time pass without waiting: give this to a client as its sleep."""
        self._skipped += seconds

    def advance(self, span: timedelta) -> None:
        self.sleep(span.total_seconds())

    def now(self, ago: timedelta = NOW) -> datetime:
        """In whole seconds, as GitHub tells time."""
        return datetime.fromtimestamp(int(self.time() - ago.total_seconds()), UTC)

    def next_id(self) -> int:
        return next(self._ids)


@dataclass(eq=False)
class Commit:
    sha: str
    title: str
    author: str
    time: datetime
    branch: str
    files: tuple[str, ...]
    parent: "Commit | None" = field(repr=False)

    def lineage(self) -> Iterator["Commit"]:
        """This commit and its ancestors, newest first."""
        commit: Commit | None = self
        while commit:
            yield commit
            commit = commit.parent

    def since(self, base: "Commit") -> list["Commit"]:
        """The commits that `base` lacks, oldest first."""
        shared = set(base.lineage())
        return [commit for commit in self.lineage() if commit not in shared][::-1]
