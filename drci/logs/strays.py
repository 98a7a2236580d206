"""Finds stray errors: lines that sound like errors and belong to no failure, wherever they stand in a step."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from html import unescape
from itertools import islice
from string import punctuation

from drci.logs import network, toolchains
from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Candidate, Claim
from drci.logs.signature import mark
from drci.logs.text import BLANK, Hit, Region
from drci.logs.wording import ANY_COMPLAINT, ERROR_LIKE, NAMED, LogLine, is_quoted_code, only_sums_up, says_something
from drci.model.failure import Kind

_MOST_LINES = 3000  # in a step, repeats included
_MOST_MARKS = 20_000
_MOST_COMPARED = 200  # candidates whose words a line is compared with
_LOW_LEVELS = (b"[INFO]", b"[WARN", b"Warning: ", b"INFO", b"WARN", b"DEBUG")  # a short cut past the commonest
_COUNT = re.compile(r"(?i)(\d{1,9}) (?:\w+ )?(?:fail|error|problem|issue)|(?:fail|error)\w*\W{1,9}(\d{1,9})")
_PUNCTUATION_TO_SPACE = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_LEVEL = re.compile(r"(?i)^\W*(?:error|fatal|\d+(?=:))\W+(?=\w.{10})| -> \[Help \d\]$")
_OF_ANOTHER_TOOL = Pattern(r"(?i)strict mode|as errors|vulnerabilit")  # no rule reads what such a line counts
_NAME = re.compile(r"[\w-]{5,}")


@dataclass(slots=True)
class Strays:
    """Gathers a step's error-like lines outside its test runs, whose verdicts speak for whatever the tests print."""

    lines: list[LogLine] = field(default_factory=list)
    set_aside: list[LogLine] = field(default_factory=list)  # what a rule reported, but may not be kept
    overflowed: bool = False
    claimed_to: int = 0  # the last line that a rule or a test run accounts for
    saw_a_run_begin: bool = False
    _run_ends: Pattern | None = None  # of the test run that is under way
    _progress: int = 0
    _unsearched: Region | None = None  # for progress, which most steps are never asked for

    def last_progress(self) -> int:
        """The last line that shows the work going on after one of `lines`."""
        if self._unsearched and (progress := self._unsearched.find_last(toolchains.PROGRESS)):
            self._progress = progress.number
        self._unsearched = None
        return self._progress

    def gather(self, window: Region, claims: Sequence[Claim], marked: Mapping[int, str], *, last: bool) -> None:
        """Searches a window.

        `marked` has the runner's error lines by number, and `last` says that the step ends here.
        """
        runs = list(self._runs(window))
        reported_to = max(claim.lines.end for claim in claims)
        if last and self._run_ends and runs and reported_to > runs[-1].start:  # it died, and what follows is another's
            runs[-1].end = reported_to
        regions = sorted([*runs, *(claim.lines for claim in claims)], key=lambda region: region.start)
        provisional = ((index, claim.provisional) for index, claim in enumerate(claims) if claim.provisional)
        for index, hit in islice(provisional, _MOST_COMPARED):
            earlier = (*runs, *(claim.lines for claim in claims[:index]))
            if not any(region.start <= hit.start < region.end for region in earlier):
                self.set_aside.append(LogLine(hit.detached(), hit.text, marked=False))
        errors = sorted(marked.items())
        since = window.start if self.lines else None  # where progress begins to matter
        for gap in _gaps(window, regions):
            first = self._note(gap, _within(gap, errors))
            since = first if since is None else since
        if (end := max([reported_to, *(run.end for run in runs)])) > 0:
            self.claimed_to = max(self.claimed_to, window.buffer.number(end))
        self._unsearched = Region(window.buffer, window.end if since is None else since, window.end)
        if not last:  # a later window takes this one's place
            self.last_progress()

    def _runs(self, rest: Region) -> Iterator[Region]:
        while rest.start < rest.end:
            first = rest.start
            if not self._run_ends:
                if not (opening := toolchains.RUN_BEGINS.find(rest.buffer.text, max(0, rest.start - 1), rest.end)):
                    return
                start = rest.buffer.line_at(opening[0] + 1)
                self._run_ends = next((ends for begins, ends in toolchains.RUNS if start.find(begins)), BLANK)
                self.saw_a_run_begin, first, rest = True, start.start, rest.after(start)
            end = rest.find(self._run_ends)
            yield Region(rest.buffer, first, end.end if end else rest.end)
            if not end:
                return
            self._run_ends, rest = None, rest.after(end)

    def _note(self, gap: Region, marked: set[str]) -> int | None:
        """Keeps the error-like lines among these unclaimed ones, and returns the offset of the first."""
        hits = {hit.start: hit for hit in (*gap.find_all(ERROR_LIKE), *filter(None, map(gap.find_text, marked)))}
        kept = {line.hit.start: line for start in sorted(hits) for line in _errors_at(hits[start], gap, marked)}
        room = _MOST_LINES - len(self.lines)
        self.overflowed |= len(kept) > room
        self.lines += [replace(line, hit=line.hit.detached()) for line in islice(kept.values(), room)]
        return min(kept, default=None)


def _errors_at(hit: Hit, gap: Region, marked: set[str]) -> list[LogLine]:
    """Gives the line if it is an error. For a wrapper such as "exit code 1", gives the complaints just above it."""
    if hit.buffer.text.startswith(_LOW_LEVELS, hit.start) and hit.text not in marked:
        return []
    line = LogLine(hit, text := hit.text, text in marked)
    if line.weight < NAMED or is_quoted_code(hit):
        return []
    if says_something(text):
        return [line]
    above = islice(gap.before(hit).backwards(), 2) if toolchains.WRAPPER.matches(text) else ()
    lines = [LogLine(neighbour, neighbour.text, marked=False) for neighbour in above]
    return [line for line in lines[::-1] if line.weight and says_something(line.text)]


def _within(gap: Region, errors: Sequence[tuple[int, str]]) -> set[str]:
    numbers = gap.numbers() if errors else range(0)
    return {text for _, text in errors[bisect_left(errors, (numbers.start,)) : bisect_left(errors, (numbers.stop,))]}


def _gaps(window: Region, claimed: Iterable[Region]) -> Iterator[Region]:
    start = window.start
    for region in claimed:
        if start < min(region.start - 1, window.end):
            yield Region(window.buffer, start, min(region.start - 1, window.end))
        start = max(start, region.end + 1)
    if start < window.end:
        yield Region(window.buffer, start, window.end)


def unaccounted(lines: Iterable[LogLine], candidates: Sequence[Candidate]) -> list[LogLine]:
    """Gives the lines that neither belong to a candidate, nor repeat one, nor tell of a network fault."""
    places = {candidate.line for candidate in candidates}
    summed = [
        candidate.unless
        for candidate in candidates[:_MOST_COMPARED]
        if candidate.unless and candidate.unless != WHOLE_STEP
    ]
    lines = [line for line in lines if line.hit.number not in places]
    lines = [line for line in lines if not any(line.hit.number in numbers for numbers in summed)] if summed else lines
    if not lines:
        return []
    is_repeat = repeats(candidates)
    return [line for line in lines if not is_repeat(line.text) and not network.FAULT.matches(line.text)]


def repeats(candidates: Sequence[Candidate]) -> Callable[[str], bool]:
    """Makes a test for lines that only quote a candidate, name its test, or count no more failures than there are."""
    few = candidates[:_MOST_COMPARED]
    said = cache(
        lambda: _words(
            "\0".join(f"{candidate.test} {candidate.file} {candidate.message} {candidate.detail}" for candidate in few)
        )
    )
    messages = {candidate.message.strip() for candidate in few if len(candidate.message.strip()) > 15}
    names = {name for candidate in few for name in _NAME.findall(candidate.test.partition("[")[0])[-1:]}
    names |= {candidate.file.rpartition("/")[2] for candidate in few if candidate.test and candidate.file}

    is_known = all(candidate.kind is not Kind.UNKNOWN for candidate in few)

    def is_repeat(text: str) -> bool:
        if only_sums_up(text) and not (_OF_ANOTHER_TOOL.matches(text) and is_known):
            return max((int("".join(count)) for count in _COUNT.findall(text)), default=1) <= len(candidates)
        quotes = _words(_LEVEL.sub("", text)) in said() or any(message in text for message in messages)
        return quotes or any(_names(text, name) for name in names)

    return is_repeat


def _words(text: str) -> bytes:
    """Gives a text's words alone, since a script that lists failures again may punctuate them in its own way."""
    return b" ".join(unescape(text).encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).split())


def _names(text: str, name: str) -> bool:
    """Whether the text has this name. A name that is a plain word does not count, since too many lines have it."""
    return name in text and not (name.isalpha() and name.islower())


def note_marks(marks: set[int], window: Region, marked: Iterable[str]) -> None:
    """Add the fingerprint of each line that could be a stray error, were it in a failed step."""
    marks.update(map(mark, marked))
    for hit in window.find_all(ANY_COMPLAINT):
        if len(marks) >= _MOST_MARKS:
            return
        if LogLine(hit, hit.text, marked=False).weight:
            marks.add(mark(hit.text))
