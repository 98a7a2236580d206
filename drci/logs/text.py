"""Defines lines and regions of a log's text, with which a rule looks around the line that it matched."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from drci.logs.pattern import WIDTH, Pattern, decode

REACH = 1 << 20  # the farthest that a rule looks from its line, in bytes
NEAR = 1 << 14
_CONTEXT = 1500  # bytes on each side of a line's start that are kept with it
_EFFORT = 50  # how many times over rules may search a buffer, which keeps their time linear
_SEARCH = 256  # the least that a search counts for, in bytes, since a short one still takes time

BLANK = Pattern(r"^\s*$")
UNINDENTED = Pattern(r"^\S")
_DEDENTED = [Pattern(rf"^[ \t]{{0,{depth}}}\S") for depth in range(41)]


class Around(NamedTuple):
    """The text on both sides of a line's start, from which an excerpt is cut."""

    above: bytes  # whole lines, each with its newline
    onward: bytes


class Buffer:
    """A stretch of cleaned lines, held in memory."""

    def __init__(self, text: bytes, last_line: int) -> None:
        self.text = text
        self.effort = _EFFORT * (len(text) + REACH)  # the bytes that rules may still search
        self._last_line = last_line
        self._offset, self._line = len(text), last_line  # failures tend to be near the end

    def number(self, offset: int) -> int:
        """The number of the line at an offset, counted on from the last one asked for, or back from the end."""
        if len(self.text) - offset < offset - self._offset:
            self._offset, self._line = len(self.text), self._last_line
        if offset >= self._offset:
            self._line += self.text.count(b"\n", self._offset, offset)
        else:
            self._line -= self.text.count(b"\n", offset, self._offset)
        self._offset = offset
        return self._line

    def end_of(self, line: int) -> int:
        here = self.number(self._offset)
        offset = self.text.rfind(b"\n", 0, self._offset)
        for _ in range(line, here - 1):
            offset = self.text.rfind(b"\n", 0, max(0, offset))
        for _ in range(here - 1, line):
            if (offset := self.text.find(b"\n", offset + 1)) < 0:
                return len(self.text)
        return max(0, offset)

    def line_at(self, offset: int, pattern: Pattern | None = None) -> "Hit":
        end = self.text.find(b"\n", offset)
        return Hit(self, self.text.rfind(b"\n", 0, offset) + 1, len(self.text) if end < 0 else end, pattern)


@dataclass(slots=True)
class Region:
    """Some consecutive lines."""

    buffer: Buffer
    start: int
    end: int

    def lines(self, limit: int = 200) -> list[str]:
        """The first lines that are not blank, stripped."""
        raw = self.buffer.text[self.start : min(self.end, self.start + NEAR)].split(b"\n", 3 * limit)[: 3 * limit]
        return list(islice(filter(None, (decode(line[:WIDTH]).strip() for line in raw)), limit))

    def words(self, limit: int = 1) -> str:
        """The first lines, joined."""
        return " ".join(self.lines(limit))

    def clipped(self) -> bytes:
        """The text. Of a long one only the start and the end are kept, since an error may stand at either."""
        text, start, end = self.buffer.text, self.start, self.end
        if end - start <= 2 * NEAR:
            return text[start:end]
        return text[start : start + NEAR].rpartition(b"\n")[0] + b"\n" + text[end - NEAR : end].partition(b"\n")[2]

    def find(self, pattern: Pattern) -> "Hit | None":
        return self._find_from(self.start, pattern)

    def find_all(self, pattern: Pattern) -> Iterator["Hit"]:
        start = self.start
        while hit := self._find_from(start, pattern):
            yield hit
            start = hit.end + 1

    def _find_from(self, start: int, pattern: Pattern) -> "Hit | None":
        buffer = self.buffer
        end = pattern.end(buffer.text, start, self.end) if start < self.end else -1
        buffer.effort -= max(_SEARCH, (self.end if end < 0 else end) - start)
        return None if end < 0 else buffer.line_at(end, pattern)

    def find_backwards(self, pattern: Pattern) -> Iterator["Hit"]:
        end, size = self.end, 256
        while end > self.start:
            start = max(self.start, self.buffer.text.rfind(b"\n", 0, max(0, end - size)))
            yield from reversed(list(Region(self.buffer, start, end).find_all(pattern)))
            end, size = start, size * 2

    def find_last(self, pattern: Pattern) -> "Hit | None":
        return next(self.find_backwards(pattern), None)

    def find_text(self, text: str, *, last: bool = False) -> "Hit | None":
        search = self.buffer.text.rfind if last else self.buffer.text.find
        offset = search(text.encode(), self.start, self.end)
        self.buffer.effort -= (
            self.end - self.start if offset < 0 else abs(offset - (self.end if last else self.start))
        ) // 8
        return self.buffer.line_at(offset) if offset >= 0 else None

    def backwards(self) -> Iterator["Hit"]:
        """Each line, from the last to the first."""
        end = self.end
        while end > self.start:
            start = self.buffer.text.rfind(b"\n", 0, end) + 1
            yield Hit(self.buffer, start, end)
            end = start - 1

    def group(self, pattern: Pattern, name: str) -> str:
        """A group of the first match, or nothing."""
        hit = self.find(pattern)
        return hit[name] if hit else ""

    def until(self, pattern: Pattern) -> "Region":
        """The lines before the first match."""
        hit = self.find(pattern)
        return self.before(hit) if hit else self

    def since(self, pattern: Pattern) -> "Region":
        """The lines after the last match."""
        hit = self.find_last(pattern)
        return self.after(hit) if hit else self

    def after(self, hit: "Hit") -> "Region":
        return Region(self.buffer, hit.end + 1, self.end)

    def starting_at(self, hit: "Hit") -> "Region":
        return Region(self.buffer, hit.start, self.end)

    def before(self, hit: "Hit") -> "Region":
        return Region(self.buffer, self.start, max(self.start, hit.start - 1))

    def last_lines(self, limit: int) -> list[str]:
        """The last lines that are not blank, stripped."""
        return list(islice(filter(None, (hit.text for hit in self.backwards())), limit))[::-1]

    def numbers(self) -> range:
        return range(self.buffer.number(self.start), self.buffer.number(self.end) + 1)


@dataclass(slots=True)
class Hit(Region):
    """A line that matched a pattern."""

    pattern: Pattern | None = None
    _groups: dict[str, str] | None = None
    _number: int | None = None

    def __getitem__(self, name: str) -> str:
        """A group of the match, stripped; empty if it took no part."""
        return self.groups().get(name, "")

    def groups(self) -> dict[str, str]:
        if self._groups is None:
            self._groups = self.pattern.groups(self.buffer.text, self.start, self.end) if self.pattern else {}
        return self._groups

    @property
    def text(self) -> str:
        return decode(self.buffer.text[self.start : min(self.end, self.start + WIDTH)]).strip()

    @property
    def number(self) -> int:
        if self._number is None:
            self._number = self.buffer.number(self.start)
        return self._number

    @property
    def indent(self) -> int:
        line = self.buffer.text[self.start : min(self.end, self.start + 40)]
        return len(line) - len(line.lstrip())

    def below(self, reach: int = NEAR) -> Region:
        return Region(self.buffer, self.end + 1, min(len(self.buffer.text), self.end + reach))

    def above(self, reach: int = NEAR) -> Region:
        return Region(self.buffer, max(0, self.start - reach), max(0, self.start - 1))

    def indented(self) -> Region:
        """The lines below that are blank or indented deeper than this one."""
        if self.buffer.text[self.end + 1 : self.end + 2].strip():  # most often there are none, which needs no search
            return Region(self.buffer, self.end + 1, self.end + 1)
        return self.below().until(_DEDENTED[self.indent])

    def parents(self, heading: Pattern) -> list["Hit"]:
        """The headings above that this line is indented under, the outermost first."""
        chain = [self]
        for hit in self.above(REACH).find_backwards(heading) if self.indent else ():
            if hit.indent < chain[0].indent:
                chain.insert(0, hit)
            if not hit.indent:
                break
        return chain[:-1]

    def detached(self) -> "Hit":
        """The same line in a buffer of just the lines around it, which can be kept at little cost."""
        start = self._context_start()
        text = self.buffer.text[start : max(self.end, self.start + _CONTEXT)]
        buffer = Buffer(text, self.number + text.count(b"\n", self.start - start))
        return Hit(buffer, self.start - start, self.end - start, _number=self.number)

    def around(self) -> Around:
        text = self.buffer.text
        return Around(text[self._context_start() : self.start], text[self.start : self.start + _CONTEXT])

    def _context_start(self) -> int:
        if self.start <= _CONTEXT:
            return 0
        return self.buffer.text.find(b"\n", self.start - _CONTEXT, self.start) + 1 or self.start
