"""Runs rules over text. Only the lines that one of them matches reach Python."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import heapreplace

from drci.logs.cues import Lead, leads
from drci.logs.pattern import Pattern
from drci.logs.rule import Event, Finding, Rule, Skip
from drci.logs.text import Hit, Span


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._patterns = [(rule, Pattern(each)) for rule in rules for each in rule.pattern.alternatives]
        self._marked = [each for rule in rules for each in rule.marked]

    @cached_property
    def _leads(self) -> list[Lead]:
        return leads(self._marked)

    def scan(self, span: Span) -> Iterator[Event]:
        page, leads = span.page, self._leads
        read_to = max(0, span.start - 1)
        ahead = [(0, index) for index in range(len(leads))]  # a heap of where each lead comes next
        while page.effort > 0 and read_to < span.end:
            at, index = ahead[0]
            if at <= read_to:
                heapreplace(ahead, (leads[index].find(page.text, read_to, span.end), index))
                continue
            if at > span.end:
                return
            line = page.line_at(at)
            read_to = line.end
            for event in self._read(line, [leads[index] for at, index in ahead if at <= read_to]):
                if isinstance(event, Skip):
                    read_to = max(read_to, event.lines.end - 1)
                yield event

    def _read(self, line: Hit, leads: list[Lead]) -> list[Event]:
        content = line.page.text[line.start : line.end]
        for index in sorted([index for lead in leads for index in lead.matching(content)]):
            rule, pattern = self._patterns[index]
            if events := apply(rule, Hit(line.page, line.start, line.end, pattern)):
                return events
        return []


def apply(rule: Rule, hit: Hit) -> list[Event]:
    events = []
    for event in rule.read(hit):
        if hit.page.effort <= 0:
            break
        if isinstance(event, Finding):
            event.rule = rule.name
        events.append(event)
    return events
