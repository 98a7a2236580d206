"""Runs rules over text. Only the lines that one of them matches reach Python."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import heapreplace
from itertools import pairwise

from drci.logs.cues import Lead, leads
from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Candidate, Claim, Event, FailedTarget, GaveUp, Rule, Skip
from drci.logs.text import Hit, Region

_ONLY_STOPPED = {GaveUp, FailedTarget}  # events that do not account for their line


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._patterns = [(rule, Pattern(source)) for rule in rules for source in rule.pattern.alternatives]
        self._marked = [source for rule in rules for source in rule.pattern.marked]

    @cached_property
    def _leads(self) -> list[Lead]:
        return leads(self._marked)

    def scan(self, region: Region) -> Iterator[Event]:
        buffer, leads = region.buffer, self._leads
        read_to = max(0, region.start - 1)
        ahead = [(0, index) for index in range(len(leads))]  # a heap of where each lead comes next
        while buffer.effort > 0 and read_to < region.end:
            at, index = ahead[0]
            if at <= read_to:
                heapreplace(ahead, (leads[index].find(buffer.text, read_to, region.end), index))
                continue
            if at > region.end:
                return
            line = buffer.line_at(at)
            read_to = line.end
            for event in self._read(line, [leads[index] for at, index in ahead if at <= read_to]):
                if isinstance(event, Skip):
                    read_to = max(read_to, event.lines.end - 1)
                yield event

    def _read(self, line: Hit, leads: list[Lead]) -> list[Event]:
        content = line.buffer.text[line.start : line.end]
        for index in sorted([index for lead in leads for index in lead.matching(content)]):
            rule, pattern = self._patterns[index]
            hit = Hit(line.buffer, line.start, line.end, pattern)
            if events := apply(rule, hit):
                return events + _claim(hit, events)
        return []


def _claim(line: Hit, events: Sequence[Event]) -> list[Event]:
    """Claims a line that a rule took, and the lines indented below it if it is a failure."""
    reported = [event for event in events if isinstance(event, Candidate)]
    if not reported:
        return [] if _ONLY_STOPPED.issuperset(map(type, events)) else [Claim(line)]
    below = line.indented()
    may_yield = all(
        (candidate.fetching or candidate.unless == WHOLE_STEP)
        and not candidate.restates
        and candidate.line == line.number
        for candidate in reported
    )
    return [Claim(below.starting_at(line) if below.start < below.end else line, line if may_yield else None)]


def apply(rule: Rule, hit: Hit) -> list[Event]:
    events: list[Event] = []
    starts = []  # the indices of the candidates
    for event in rule.read(hit):
        if hit.buffer.effort <= 0:
            break
        if isinstance(event, Candidate):
            event.rule = rule.name
            starts.append(len(events))
        events.append(event)
    for index, following in pairwise([*starts, len(events)]) if starts else ():
        candidate = events[index]
        assert isinstance(candidate, Candidate)
        if not candidate.own_lines:
            line = hit if candidate.offset == hit.start else hit.buffer.line_at(candidate.offset)
            candidate.own_lines = _own_lines(line, events[index if len(starts) > 1 else 0 : following])
    return events


def _own_lines(line: Hit, beside: Sequence[Event]) -> bytes:
    """A failure's own lines are those that its rule sets aside with it, or else those indented below it."""
    above, end = [], 0
    for event in beside:
        if isinstance(event, (Skip, Claim)):
            if event.lines.start >= line.start:
                end = max(end, event.lines.end)
            elif event.lines.start < event.lines.end <= line.start:
                above.append(event.lines.clipped())
    return b"\n".join([*above, Region(line.buffer, line.start, max(end or line.indented().end, line.end)).clipped()])
