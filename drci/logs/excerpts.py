"""Chooses the few lines of a log that show a failure: its error, what led to it, and nothing of another failure."""

from collections.abc import Container, Sequence

from drci.logs.pattern import Pattern, decode
from drci.logs.places import is_installed_frame
from drci.logs.rule import Candidate
from drci.logs.text import Around
from drci.model.failure import Kind

MAX_LINES = 13
LINES_ABOVE = 8  # the most that are shown of what came before a failure
GAP = "…"  # stands for lines that are left out

_WIDTH = 500  # bytes of a line
_WHOLE_REPORT = 6  # lines; a failure with fewer of its own may have more among its neighbours
_OPENINGS = (60, 30, 12, 6)  # a message may join several lines, so ever shorter starts of it are looked for
_ENDING = 25  # characters at a message's end, by which its root cause is found
_FUNCTION = Pattern(
    r"^(\s*\d+: \S|created by |[\w./]+\.[\w.()*]+\(.*\)$|panic\()"
)  # Go and Rust put it above its place
_STANDS_ALONE = (Kind.TEST, Kind.LINT, Kind.BUILD)  # what is printed before one of these seldom explains it


def lines_of(candidate: Candidate, reported: Container[int]) -> list[str]:
    """The lines that show a failure. `reported` holds the numbers of the lines at which its step's failures stand."""
    if not candidate.around:
        return []
    own, message = _split(candidate.own_lines), " ".join(candidate.message.split())
    error = _find(own, *(message[:size] for size in _OPENINGS))
    first_line = _split(candidate.around.onward.partition(b"\n")[0])
    if len(own) >= _WHOLE_REPORT or (error is not None and [own[error]] != first_line):
        return _centred(own, error or 0, message)
    above = 2 if candidate.kind in _STANDS_ALONE else LINES_ABOVE
    return lines_around(candidate.around, above, candidate.line, reported)


def lines_around(around: Around, above: int = LINES_ABOVE, line: int = 0, reported: Container[int] = ()) -> list[str]:
    """Gives a line and its neighbours, as far as they belong to no other failure."""
    if any(line - distance in reported for distance in range(1, LINES_ABOVE + 1)):
        above = 0
    below = next((distance for distance in range(1, MAX_LINES) if line + distance in reported), MAX_LINES)
    lines = around.above.rsplit(b"\n", above + 1)[-above - 1 : -1] + around.onward.split(b"\n", below)[:below]
    return _split(b"\n".join(lines))[: above + MAX_LINES // 2 + 1]


def _split(text: bytes) -> list[str]:
    return [decode(line[:_WIDTH]).rstrip() for line in text.split(b"\n") if line.strip()]


def _find(lines: Sequence[str], *texts: str) -> int | None:
    """The index of the first line with the first of these texts that any line has, however it is spaced."""
    spaced = [" ".join(line.split()) for line in lines]
    return next((index for text in texts if text for index, line in enumerate(spaced) if text in line), None)


def _centred(lines: Sequence[str], error: int, message: str) -> list[str]:
    """The error with as much above it as below it, and then its root cause if that lies further down."""
    above, below = _without_installed(lines[:error]), _without_installed(lines[error + 1 :])
    room = MAX_LINES - 1
    shown_above = above[max(0, len(above) - max(room // 2, room - len(below))) :]
    shown = [*shown_above, lines[error], *below[: room - len(shown_above)]]
    rest, ending = below[room - len(shown_above) :], message[-_ENDING:]
    if _find(shown, ending) is None and (root := _find(rest, ending)) is not None:
        return [*shown[:-4], GAP, *rest[root : root + 3]]
    return shown


def _without_installed(lines: Sequence[str]) -> list[str]:
    """Each stretch of frames in installed packages, with the source that is indented below them, becomes a gap."""
    kept: list[str] = []
    frame_indent = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if is_installed_frame(line):
            if frame_indent is None and kept and _FUNCTION.matches(kept[-1]):
                kept.pop()
            if kept[-1:] != [GAP]:
                kept.append(GAP)
            frame_indent = indent
        elif frame_indent is None or indent <= frame_indent:
            kept.append(line)
            frame_indent = None
    return kept
