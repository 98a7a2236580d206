"""Cuts a stream of bytes into runs of whole lines, and cleans those of timestamps, colours and prefixes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from drci.logs.pattern import Openings

BLOCK = 4 << 20  # also the longest line that is read whole
RUN = 1 << 16  # short enough to stay in the processor's cache while it is searched
_SAMPLE = 1024
_STAMP_WIDTH = len("\n2026-01-01T00:00:00.0000000Z ")

# These run on every line, where RE2's Python `sub` is too slow. Each is bounded, so it is linear too.
_STAMP = re.compile(rb"(?s)\n20.{25}+Z ?+")
_COLOURS = re.compile(rb"\x1b\[[0-?]*+m(?:\x1b\[[0-?]*+m)*+")  # nearly all escapes, at less cost than by the next
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([A-Z])")
_PREFIX = re.compile(
    rb"\n(?:(?:#\d{1,4}+ \d{1,6}+\.\d{1,3}+|\d\.\d{3}|\d\d\.\d\d|\d{1,4}+:)(?: |(?=\n))"  # docker build, ctest
    rb"|\[(?:rank\d{1,3}+\]:|\d\]|\d\d:\d\d:\d\d\]) "  # torchrun, concurrently, gulp
    rb"|[@a-z][\w./-]{1,80}+(?: {1,40}+\|(?: |(?=\n))"  # docker compose
    rb"|[: ](?:test|build|lint|typecheck)(?::[\w-]{1,20}+)?: ))"  # turbo, pnpm
)
_BEFORE_A_LEVEL = re.compile(rb"\n([^\w\s\[]{1,4}+ |\[[a-z][\w-]{0,30}+\] )\[(?:INFO|ERROR)\] ")
_FEW_LINES = 3
_JOB_AND_STEP = re.compile(rb"\n[^\t\n]{1,300}+\t[^\t\n]{1,300}+\t(?=\d{4}-\d\d-\d\dT)")
_BOM = b"\xef\xbb\xbf"


class Runs:
    """Yields a log in runs of whole lines, each of which starts with a newline."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self.lines_cut = 0

    def __iter__(self) -> Iterator[bytes]:
        """Yields the runs, without the two columns that `gh run view --log` puts before each line."""
        runs = self._split()
        first = next(runs)
        has_columns = _JOB_AND_STEP.match(first)
        return (_JOB_AND_STEP.sub(b"\n", run) if has_columns else run for run in chain([first], runs))

    def _split(self) -> Iterator[bytes]:
        pending: list[bytes | memoryview] = [b"\n"]
        size = 0
        for piece in (chunk[at : at + RUN] for chunk in self._chunks for at in range(0, len(chunk), RUN)):
            if size + len(piece) >= RUN and (end := piece.rfind(b"\n")) >= 0:
                self.lines_cut += size > BLOCK + RUN
                yield _plain(b"".join([*pending, memoryview(piece)[:end]]))
                pending, size = [piece[end:]], len(piece) - end
            elif (size := size + len(piece)) <= BLOCK + RUN:
                pending.append(piece)
        self.lines_cut += size > BLOCK + RUN
        yield _plain(b"".join(pending))


class RawOpenings:
    """Finds lines that are not yet cleaned by how they start, which is past a timestamp if the lines have one."""

    def __init__(self, pattern: str, *, lead: str = "") -> None:
        """A pattern that does not start with literal text needs the timestamp's end as its `lead`."""
        self._stamped, self._bare = Openings(lead + pattern), Openings(rf"\n{pattern}")
        self._margin = _STAMP_WIDTH - len(lead)

    def find(self, raw: bytes, start: int, stamped: bool) -> tuple[int, int] | None:
        """The newline before the first such line, and the end of its opening."""
        if not stamped:
            return self._bare.find(raw, start, len(raw))
        while span := self._stamped.find(raw, start, len(raw)):
            if (newline := span[0] - self._margin) >= 0 and _STAMP.match(raw, newline):
                return newline, span[1]
            start = span[1]
        return None


def has_stamps(raw: bytes) -> bool:
    return bool(_STAMP.search(raw))


def clean(raw: bytes) -> bytes:
    """Removes timestamps and colours."""
    text = b"\n".join(_STAMP.split(raw))
    for escapes in (_COLOURS, _ESCAPE):
        if b"\x1b" not in text:
            break
        text = b"".join(escapes.split(text))
    return text


def without_prefixes(text: bytes) -> bytes:
    """Strips what a wrapper puts before each line. Only a sample is searched for that, which spares most logs a pass.

    A script may use any prefix, which is then known by standing before a log's levels.
    """
    tail = max(0, len(text) - 4 * _SAMPLE)
    sample = b"".join([*(text[at : at + _SAMPLE] for at in range(0, tail, 16 * _SAMPLE)), text[tail:]])
    for prefix, count in Counter(_BEFORE_A_LEVEL.findall(sample)).most_common(1):
        if count >= _FEW_LINES:
            text = text.replace(b"\n" + prefix, b"\n")
    return _PREFIX.sub(b"\n", text) if _PREFIX.search(sample) else text


def _plain(run: bytes) -> bytes:
    """Makes all line ends newlines, and removes byte order marks."""
    if b"\r" in run:
        run = run.removesuffix(b"\r").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    end = run.rfind(_BOM[:1]) + len(_BOM)  # a search for one byte is many times faster
    return run[:end].replace(_BOM, b"") + run[end:] if end >= len(_BOM) else run
