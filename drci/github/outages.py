"""Notices when GitHub fails every read of one kind. Callers make do without the reply, so no error would show it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

import httpx

from drci.github.errors import GitHubError, Unreachable

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Outage:
    since: datetime
    error: Unreachable  # the latest


class Outages:
    def __init__(self) -> None:
        self._failing: dict[str, Outage] = {}  # by the kind of read
        self._samples: dict[str, Callable[[], object]] = {}  # the latest that succeeded, or else that failed

    def current(self) -> list[Outage]:
        return list(self._failing.copy().values())

    def watch(self, kind: str, read: Callable[[], T], sample: Callable[[], object]) -> T:
        """Does the read. `sample` does it again, watched, and keeps nothing."""
        try:
            result = read()
        except Unreachable as error:
            if _is_outage(error):
                earlier = self._failing.get(kind)
                self._failing[kind] = Outage(earlier.since if earlier else datetime.now(UTC), error)
                self._samples.setdefault(kind, sample)
            raise
        self._failing.pop(kind, None)
        self._samples[kind] = sample
        return result

    def recheck(self) -> None:
        """Repeats a read of each failing kind. One that once succeeded tells an outage from one PR's oversized diff."""
        for kind in self._failing.copy():
            try:
                self._samples[kind]()
            except GitHubError as error:
                if not _is_outage(error):
                    self._failing.pop(kind, None)


def _is_outage(error: GitHubError) -> bool:
    """A refusal is an answer, as when the log host lacks one file."""
    return isinstance(error, Unreachable) and not httpx.codes.is_client_error(error.status)
