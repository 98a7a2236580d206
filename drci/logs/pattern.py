"""RE2 patterns, which take linear time whatever a log holds.

This module calls RE2's own objects, which google-re2 keeps private: through its public classes, reading logs takes
nearly a quarter longer. So pyproject.toml pins its version. Run tests/logs before moving the pin.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from operator import methodcaller
from typing import Any

import re2

CUE = "§"  # in a pattern, it stands before the rare character to which a search leaps
WIDTH = 8000  # the bytes of a line or a group that are kept
_NEARBY = 4096  # bytes that a search reads one by one before it starts to leap
_ANCHORED = re2._Anchor.ANCHOR_START
_UNANCHORED = re2._Anchor.UNANCHORED
_ESCAPED = {ord(special): f"\\{special}" for special in r"[]\.^$|?*+(){}"} | {ord(CUE): r"\xc2\xa7"}
_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")
_ATOM = re.compile(r"\\.|\[(?:\\.|[^]])*\]|\|\^")  # an escape, a class, or a line's start after a bar
_ANY_REST = re.compile(r"(?<!\\)\.[*+](\)*)\$?$")
_BUT_NEWLINE = {r"\s": r"[ \t\f]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]", "|^": "|\n"}

decode: Callable[[bytes], str] = methodcaller("decode", "utf-8", "replace")


@cache
def _options(*, unicode: bool = False, newlines: bool = False) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.UTF8 if unicode else re2.Options.Encoding.LATIN1
    options.never_nl = not newlines
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 32 << 20  # with less, the union of all rules outgrows RE2's fast matcher
    return options


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return text.translate(_ESCAPED)


def bare(pattern: str) -> str:
    """Returns the pattern without the names of its groups."""
    return _GROUP_NAME.sub("(", pattern)


def cue(pattern: str) -> str:
    """Gives the part of a pattern from its `§` on, or all of it if it has none. The search leaps to that part."""
    before, _, end = bare(pattern).rpartition(CUE)
    plain = _ATOM.sub("", before)
    end = _ATOM.sub(_within_a_line, _ANY_REST.sub(r"\1", end))
    return "(" * (plain.count("(") - plain.count(")")) + (f"\n{end[1:]}" if end.startswith("^") else end)


def _within_a_line(atom: re.Match[str]) -> str:
    """Keeps a character class from matching a newline. RE2's setting for that would also rule out `^`."""
    if atom[0].startswith("[^"):
        return r"[^\n" + re.sub("^-", r"\-", atom[0][2:])
    return _BUT_NEWLINE.get(atom[0], atom[0])


def lead_of(cue: str) -> str:
    """The character that a cue starts with."""
    return cue.lstrip("(")[0]


def other_than(word: str) -> str:
    """A pattern for text that does not start with this word. RE2 has no look-ahead."""
    return "|".join(f"{word[:index]}[^{letter}]" for index, letter in enumerate(word))


def check_pattern(pattern: str) -> None:
    """Raise ValueError, with RE2's reason, unless a user's pattern can be used."""
    try:
        re2.compile(pattern.encode(), _options(unicode=True))
        matches_all = Pattern(pattern, unicode=True).matches("")
    except re2.error as error:
        raise ValueError(" ".join(decode(error.args[0]).split())) from None
    if matches_all:
        raise ValueError("it matches an empty line")


class Pattern:
    """Alternatives, searched within single lines, and compiled when first used.

    Only named groups capture, and alternatives may repeat a name. Text is matched as bytes unless `unicode` is set,
    so write `(✖|✘)` and not `[✖✘]`. A long search leaps if all alternatives start with `^`, or have a `§` before
    the same rare character.
    """

    def __init__(self, *alternatives: str, unicode: bool = False) -> None:
        self.marked = alternatives  # with their cues' marks
        self.alternatives = alternatives if unicode else tuple(source.replace(CUE, "") for source in alternatives)
        self._unicode = unicode

    def _compile(self, source: str) -> Any:
        """Skipping ahead by `\\C*?` spares RE2 its backward search for where a match starts."""
        source = source if self._unicode else _lean(source)
        return _compiled(rf"\C*?({source})", _options(unicode=self._unicode))

    @cached_property
    def _finder(self) -> Any:
        """RE2 merges what neighbours start with, so sorted alternatives make a smaller matcher."""
        return self._compile(_either(sorted(map(bare, self.alternatives)))).Match

    @cached_property
    def _capturer(self) -> tuple[Any, list[str]]:
        source, serial = _either(self.alternatives), itertools.count()
        names = _GROUP_NAME.findall(source)
        return names and self._compile(_GROUP_NAME.sub(lambda _: f"(?P<g{next(serial)}>", source)).Match, names

    @cached_property
    def _cues(self) -> "Openings | None":
        if self._unicode or not all(source.startswith("^") or CUE in source for source in self.marked):
            return None
        cues = sorted(map(cue, self.marked))
        return Openings("|".join(cues)) if len(set(map(lead_of, cues))) == 1 else None

    def end(self, text: bytes, start: int, end: int) -> int:
        """Where the first match ends, or -1."""
        if end - start > 2 * _NEARBY and (near := text.find(b"\n", start + _NEARBY, end)) >= 0:
            if (match_end := int(self._finder(_ANCHORED, text, start, near)[0][1])) >= 0:
                return match_end
            if not (span := self._cues.find(text, near, end) if self._cues else (near, near)):
                return -1
            start = text.rfind(b"\n", near, span[0] + 1)
        return int(self._finder(_ANCHORED, text, start, end)[0][1])

    def groups(self, text: bytes, start: int, end: int) -> dict[str, str]:
        """The groups that took part in the first match, stripped."""
        match, names = self._capturer
        spans = zip(names, match(_ANCHORED, text, start, end)[1:] if names else (), strict=False)
        return {name: decode(text[left:right][:WIDTH]).strip() for name, (left, right) in spans if left >= 0}

    def matches(self, line: str) -> bool:
        text = line.encode("utf-8", "replace")
        return bool(self._finder(_ANCHORED, text, 0, len(text))[0][1] >= 0)


class PatternSet:
    """Tells in one pass which of many patterns a line matches."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._set = re2._re2.Set(_ANCHORED, _options())  # anchored, so that a pattern drops out when it has failed
        for pattern in patterns:
            self._set.Add(_lean(_from_the_start(bare(pattern))).encode())
        self._set.Compile()

    def matching(self, line: bytes) -> list[int]:
        indices: list[int] = self._set.Match(line)
        return indices


class Openings:
    """A pattern that starts with literal text, to which RE2 leaps several times faster than it reads."""

    def __init__(self, pattern: str) -> None:
        self._source = f"(?m){_lean(pattern)}"

    @cached_property
    def _match(self) -> Any:
        return _compiled(self._source, _options(newlines=True)).Match

    def find(self, text: bytes, start: int, end: int) -> tuple[int, int] | None:
        """Where the first match lies."""
        span: tuple[int, int] = self._match(_UNANCHORED, text, start, end)[0]
        return span if span[0] >= 0 else None


def _compiled(source: str, options: Any) -> Any:
    compiled = re2._re2.RE2(source.encode(), options)
    if not compiled.ok():
        raise re2.error(compiled.error())
    return compiled


def _either(alternatives: Sequence[str]) -> str:
    return "(?m)" + "|".join(f"({each})" for each in alternatives)


def _from_the_start(source: str) -> str:
    return source if source.startswith("^") else f".*({source})"


def _lean(source: str) -> str:
    """Counts control characters as space. What is not space is then one range of bytes for RE2 to try, and not four."""
    source = source.replace(r"\\", r"\x5c").replace(r"\[", r"\x5b")  # so that neither is taken for an opening below
    return source.replace(r"\S", r"[!-\xff]").replace(r"[^\s", r"[^\x00- ")
