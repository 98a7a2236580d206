"""The first line of each of drci's issues. It says what the issue is about, so that it is found without a database."""

import re
from dataclasses import dataclass
from enum import StrEnum

MOST_KEYS = 30
_MARKER = re.compile(r"<!-- drci-issue: (break|slowdown|flaky) keys=([\w,]+) at=(\w*) version=(\w*) -->", re.ASCII)


class Topic(StrEnum):
    BREAK = "break"
    SLOWDOWN = "slowdown"
    FLAKY = "flaky"


@dataclass(frozen=True, slots=True)
class Marker:
    topic: Topic
    keys: tuple[str, ...]  # fingerprints of its failures, its benchmark or its test
    at: str = ""  # the commit where it was first seen, which tells a break from its return
    version: str = ""  # changes when the issue has news

    def __str__(self) -> str:
        keys = ",".join(self.keys[:MOST_KEYS])
        return f"<!-- drci-issue: {self.topic} keys={keys} at={self.at} version={self.version} -->"


def marker_in(body: str) -> Marker | None:
    found = _MARKER.match(body)
    return Marker(Topic(found[1]), tuple(found[2].split(",")), found[3], found[4]) if found else None
