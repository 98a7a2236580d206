"""Finds the lines that rules match without reading every byte: the search leaps from one rare character to the next."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from drci.logs.pattern import Openings, PatternSet, bare
from drci.logs.rule import CUE

_ATOM = re.compile(r"\\.|\[(?:\\.|[^]])*\]")  # an escape or a class
_ANY_REST = re.compile(r"(?<!\\)\.[*+](\)*)\$?$")
_BUT_NEWLINE = {r"\s": r"[ \t\f]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]"}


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


class Lead:
    """Searches for all the patterns whose cues start with the same character."""

    def __init__(self, cues: dict[int, str], patterns: Sequence[str]) -> None:
        """`cues` are by their index in `patterns`."""
        self._indices, self._patterns = list(cues), patterns
        self._cues = Openings("|".join(sorted(set(cues.values()))))

    @cached_property
    def _set(self) -> PatternSet:
        return PatternSet([self._patterns[index].replace(CUE, "") for index in self._indices])

    def find(self, text: bytes, start: int, end: int) -> int:
        """Gives an offset in the first line that has a cue, or one past the end if none has."""
        span = self._cues.find(text, start, end)
        return (span[0] if span else end) + 1

    def matching(self, line: bytes) -> list[int]:
        return [self._indices[index] for index in self._set.matching(line)]


def leads(patterns: Sequence[str]) -> list[Lead]:
    cues: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for index, source in enumerate(map(cue, patterns)):
        cues[source.lstrip("(")[0]][index] = source
    return [Lead(by_index, patterns) for by_index in cues.values()]
