"""RE2 patterns, which take linear time whatever a log holds."""

import itertools
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import re2

_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")


def _options(*, unicode: bool = False) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.UTF8 if unicode else re2.Options.Encoding.LATIN1
    options.never_nl = True
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 32 << 20  # with less, the union of all rules outgrows RE2's fast matcher
    return options


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", text)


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
    so write `(✖|✘)` and not `[✖✘]`.
    """

    def __init__(self, *alternatives: str, unicode: bool = False) -> None:
        self.alternatives = alternatives
        self._unicode = unicode

    @property
    def bare(self) -> list[str]:
        """The alternatives without their groups."""
        return [_GROUP_NAME.sub("(", each) for each in self.alternatives]

    @cached_property
    def _regexp(self) -> Any:
        serial = itertools.count()
        source = _GROUP_NAME.sub(lambda name: f"(?P<{name[1]}_{next(serial)}>", _either(self.alternatives))
        return re2.compile(source.encode(), _options(unicode=self._unicode))

    @cached_property
    def _names(self) -> list[tuple[str, int]]:
        return [(decode(name).rpartition("_")[0], index) for name, index in self._regexp.groupindex.items()]

    def search(self, text: bytes, start: int, end: int) -> tuple[int, dict[str, str]] | None:
        """Where the first match starts, and its groups."""
        match = self._regexp.search(text, start, end)
        if match is None:
            return None
        groups = {}
        for name, index in self._names:
            left, right = match.span(index)
            if left >= 0:
                groups[name] = decode(text[left:right])
        return match.start(), groups

    def groups(self, line: str) -> dict[str, str] | None:
        text = line.encode(errors="replace")
        found = self.search(text, 0, len(text))
        return found and found[1]

    def matches(self, line: str) -> bool:
        return self._regexp.search(line.encode(errors="replace")) is not None


class PatternSet:
    """Tells in one pass which of many patterns a line matches."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.union = Pattern(*(each for pattern in patterns for each in pattern.bare))
        self._set = re2.Set.SearchSet(_options())
        for pattern in patterns:
            self._set.Add(_either(pattern.bare).encode())
        self._set.Compile()

    def matching(self, line: bytes) -> list[int]:
        return sorted(self._set.Match(line) or ())


def _either(alternatives: Sequence[str]) -> str:
    return "(?m)" + "|".join(f"({each})" for each in alternatives)
