"""The hidden line in each of drci's issues. It says what the issue is about, so that it is found without a database."""

import re
from dataclasses import dataclass
from enum import StrEnum

MOST_KEYS = 30
MARKER = re.compile(
    r"^<!-- drci-issue: (break|slowdown|flaky) keys=([\w,]+) at=(\w*) version=(\w*)( unannounced)?( closed)? -->",
    re.ASCII | re.MULTILINE,
)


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
    unannounced: bool = False  # the chat has yet to hear that the issue was opened
    closed: bool = False  # drci has closed the issue, so if it is open, a person wants it open

    def __str__(self) -> str:
        keys, flags = ",".join(self.keys[:MOST_KEYS]), " unannounced" * self.unannounced + " closed" * self.closed
        return f"<!-- drci-issue: {self.topic} keys={keys} at={self.at} version={self.version}{flags} -->"


def marker_in(body: str) -> Marker | None:
    if not (parts := MARKER.search(body)):
        return None
    return Marker(Topic(parts[1]), tuple(parts[2].split(",")), parts[3], parts[4], bool(parts[5]), bool(parts[6]))


def with_marker(body: str, marker: Marker) -> str:
    return MARKER.sub(str(marker), body, count=1)
