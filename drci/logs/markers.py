"""Takes the runner's markers and echoed scripts out of a log."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

from drci.logs.pattern import WIDTH, decode
from drci.logs.stream import RawOpenings, clean
from drci.logs.text import NEAR, REACH

_MARKER = RawOpenings(r"##\[(group\]Run |error\]|warning\])", r"Post job cleanup\.")
_ANY_MARKER = RawOpenings(r"##\[(endgroup\])?")
_SETTINGS = ("with:", "env:", "shell: ", "##[endgroup]")


@dataclass(frozen=True, slots=True)
class Marked:
    """The runner marked the next line as an error."""

    error: str


@dataclass(frozen=True, slots=True)
class Opened:
    """A step begins."""

    script: str  # as echoed, with its settings; empty for a clean-up step
    lines: int  # that this took in the log


Part = bytes | Marked | Opened  # bytes are output, not yet cleaned


def parts(runs: Iterable[bytes]) -> Iterator[Part]:
    unfinished = b""
    for run in runs:
        unfinished = yield from _parts(unfinished + run)
    yield unfinished


def _parts(run: bytes) -> Generator[Part, None, bytes]:
    """Returns the start of a script that goes on in the next run."""
    next_marker, any_marker = _MARKER.finder(run), _ANY_MARKER.finder(run)
    taken = end = 0
    while span := next_marker(end):
        start, end = span
        yield run[taken:start]
        if run.endswith(b"error]", 0, end):
            yield Marked(decode(clean(run[end : end + WIDTH].partition(b"\n")[0])).strip())
            yield b"\n"
        elif run.endswith(b"warning]", 0, end):
            yield b"\nWarning: "
        elif run.endswith(b"cleanup.", 0, end):
            yield Opened("", 1)
        elif not (closing := any_marker(end)) and len(run) - start < REACH:
            return run[start:]
        elif closing and (script := _script(run[end : closing[1]])):
            end = closing[1]
            yield Opened(script, run.count(b"\n", start, end))
        else:
            yield run[start:end]
        taken = end
    yield run[taken:]
    return b""


def _script(group: bytes) -> str:
    """What a step's opening group echoes. Nothing for a script's own group that is called "Run something"."""
    script = decode(clean(group[:NEAR]))
    title, _, rest = script.partition("\n")
    return script if group.endswith(b"]") and rest.lstrip().startswith((title.strip()[:40], *_SETTINGS)) else ""
