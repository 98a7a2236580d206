"""The totals that test tools print. They show what ran where a log does not name the tests that passed."""

import re
from collections import Counter
from collections.abc import Iterable

from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Rule
from drci.logs.text import Hit, Region
from drci.model.failure import Counts

_MEANINGS = {
    "passed": r"passed|passing|flaky|xpassed",
    "failed": r"failed|failing|failures?|errors?",
    "skipped": r"skipped|skips|ignored|pending|xfailed|deselected|excluded|todo|incomplete|expected failures",
    "total": r"total|tests? run|tests?|examples?|runs",
}
_WORD = "|".join(f"(?P<{meaning}>{words})" for meaning, words in _MEANINGS.items())
_NUMBER_FIRST = re.compile(rf"\b(?P<number>\d{{1,9}}) (?:{_WORD})\b", re.IGNORECASE)
_WORD_FIRST = re.compile(rf"\b(?:{_WORD})[:=] *(?P<number>\d{{1,9}})\b", re.IGNORECASE)
_UNITTEST_VERDICT = Pattern(r"^(OK|FAILED)( \(.*\))?$")
_MORE = Pattern(r"^ +\d+ (pending|failing)$")
_FEW_LINES = 200  # bytes


def _counts(text: str, form: re.Pattern[str]) -> Counts:
    numbers: Counter[str] = Counter()
    for match in form.finditer(text):
        numbers[next(meaning for meaning in _MEANINGS if match[meaning])] += int(match["number"])
    others = numbers["failed"] + numbers["skipped"]
    return Counts(numbers["passed"] or max(0, numbers["total"] - others), numbers["failed"], numbers["skipped"])


def _number_first(hit: Hit) -> Events:
    yield _counts(hit.text, _NUMBER_FIRST)


def _word_first(hit: Hit) -> Events:
    yield _counts(hit.text, _WORD_FIRST)


def _below(hit: Hit) -> Region:
    return Region(hit.buffer, hit.end + 1, min(len(hit.buffer.text), hit.end + _FEW_LINES))


def _unittest(hit: Hit) -> Events:
    if verdict := _below(hit).find(_UNITTEST_VERDICT):
        yield _counts(f"total={hit['total']} {verdict.text}", _WORD_FIRST)


def _mocha(hit: Hit) -> Events:
    yield _counts(" ".join([hit.text, *(line.text for line in _below(hit).find_all(_MORE))]), _NUMBER_FIRST)


RULES = [
    Rule(
        "totals",
        _number_first,
        r"^(=+ )?\d+ (passed|failed|skipped|deselected|xfailed)(, \d+ \w+)* in \d",  # pytest
        r"^ *Tests:? +\d+ (passed|failed|skipped|todo)",  # Jest, Vitest
        r"^test result: (ok|FAILED)\. \d",  # cargo test
        r"^ *Summary \[ *[\d.]+s\] \d",  # nextest
        r"^DONE \d+ tests?",  # gotestsum
        r"^\d+ (examples?|tests?), \d+ failures?",  # RSpec, ExUnit
        r"^\d+ runs, \d+ assertions, ",  # Minitest
    ),
    Rule(
        "totals",
        _word_first,
        r"^(\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(, Flakes: \d+)?$",  # Maven
        r"^(Passed|Failed)! +- Failed: ",  # dotnet test
    ),
    Rule("totals", _unittest, r"^Ran (?P<total>\d+) tests? in \d"),
    Rule("totals", _mocha, r"^ +\d+ passing \("),
]


def added_up(totals: Iterable[Counts]) -> Counts | None:
    """Returns the sum of some test runs. One that failed and is followed by another of its size was retried."""
    runs: list[Counts] = []
    for run in totals:
        if runs and runs[-1].failed and runs[-1].ran == run.ran:
            runs.pop()
        runs.append(run)
    return sum(runs, Counts()) if runs else None
