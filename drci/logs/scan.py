"""Runs rules over text: one pass finds the lines of interest, and only those reach Python."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from drci.logs.pattern import Pattern, PatternSet
from drci.logs.rule import Event, Finding, Rule, Skip
from drci.logs.text import Hit, Span


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._cues = Pattern(*(cue for rule in rules for cue in rule.cues))

    @cached_property
    def _patterns(self) -> PatternSet:
        return PatternSet([rule.pattern for rule in self._rules])

    def scan(self, span: Span) -> Iterator[Event]:
        while span.page.effort > 0 and (line := span.find(self._cues)):
            span = span.after(line)
            for event in self._read(line):
                if isinstance(event, Skip):
                    span.start = max(span.start, event.lines.end)
                yield event

    def _read(self, line: Hit) -> list[Event]:
        for index in self._patterns.matching(line.page.text[line.start : line.end]):
            rule = self._rules[index]
            if events := apply(rule, Hit(line.page, line.start, line.end, rule.pattern)):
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
