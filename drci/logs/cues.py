"""Finds the lines that rules match without reading every byte: the search leaps from one rare character to the next."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from drci.logs.pattern import CUE, Openings, PatternSet, cue, lead_of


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
        cues[lead_of(source)][index] = source
    return [Lead(by_index, patterns) for by_index in cues.values()]
