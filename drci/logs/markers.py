"""Takes the runner's markers and echoed scripts out of a log."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

from drci.logs.pattern import WIDTH, decode
from drci.logs.stream import RawOpenings, clean, has_stamps
from drci.logs.text import NEAR, REACH

_MARKER = RawOpenings(r"##\[(group\]Run |error\]|warning\])")
_ANY_MARKER = RawOpenings(r"##\[(endgroup\])?")
_CLEAN_UP = RawOpenings(r"Post job cleanup\.")
_SETTINGS = (b"with:", b"env:", b"shell: ", b"##[endgroup]")
_GLANCE = 200  # bytes past the title


@dataclass(frozen=True, slots=True)
class Marked:
    """The runner marked the next line as an error."""

    error: str


@dataclass(frozen=True, slots=True)
class Opened:
    """A step begins."""

    echo: bytes  # its script and settings, not yet cleaned; empty for a clean-up step
    lines: int  # that this took in the log


Part = bytes | Marked | Opened  # bytes are output, not yet cleaned


def parts(runs: Iterable[bytes]) -> Iterator[Part]:
    unfinished = b""
    for run in runs:
        run = unfinished + run
        stamped, start = has_stamps(run), 0
        while line := _CLEAN_UP.find(run, start, stamped):
            unfinished = yield from _parts(run[start : line[0]], stamped)
            yield from (unfinished, Opened(b"", 1))
            start = line[1]
        unfinished = yield from _parts(run[start:], stamped)
    yield unfinished


def _parts(run: bytes, stamped: bool) -> Generator[Part, None, bytes]:
    """Yields the parts of a block of lines, and returns the start of an echoed script that goes on in the next."""
    output: list[bytes] = []
    taken = 0
    while span := _MARKER.find(run, taken, stamped):
        start, end = span
        output.append(run[taken:start])
        if run.endswith(b"error]", 0, end):
            yield b"".join(output)
            yield Marked(decode(clean(run[end : end + WIDTH].partition(b"\n")[0])).strip())
            output = [b"\n"]
        elif run.endswith(b"warning]", 0, end):
            output.append(b"\nWarning: ")
        elif not (closing := _ANY_MARKER.find(run, end, stamped)) and len(run) - start < REACH:
            yield b"".join(output)
            return run[start:]
        elif closing and _opens_a_step(group := run[end : closing[1]]):
            yield from (b"".join(output), Opened(group[:NEAR], 1 + group.count(b"\n")))
            output, end = [], closing[1]
        else:
            output.append(run[start:end])
        taken = end
    yield b"".join([*output, run[taken:]])
    return b""


def _opens_a_step(group: bytes) -> bool:
    """Whether a group called "Run ..." is the runner's. A script's own group echoes no command and no settings."""
    title, _, rest = clean(group[: group.find(b"\n") + _GLANCE]).partition(b"\n")
    return group.endswith(b"]") and rest.lstrip().startswith((title.strip()[:40], *_SETTINGS))
