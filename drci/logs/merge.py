"""Adds a job's test reports to the reading of its log."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from drci.logs.causes import COUNTED, STOPS_THE_WORK, UNNAMED, stands_for_tests
from drci.logs.failures import respelt, within_limit
from drci.logs.pattern import Pattern
from drci.logs.rule import Candidate
from drci.logs.strays import repeats
from drci.model.failure import Failure, Kind, Reading, groups_of

_WORD = re.compile(r"\w+")
_WRITES_A_REPORT = Pattern(r"(?i)[jnx]unit|surefire|\btrx\b")


def needs_a_report(reading: Reading) -> bool:
    """Whether tests may have failed that the log does not name."""
    return _leaves_tests_out(reading) or any(map(_is_vague, reading.failures))


def points_to_a_report(reading: Reading) -> bool:
    """Whether the log needs a report, and gives reason to think that there is one."""
    commands = (failure.command or failure.step for failure in reading.failures if _is_vague(failure))
    return _leaves_tests_out(reading) or any(map(_WRITES_A_REPORT.matches, commands))


def with_reports(reading: Reading, reports: Sequence[Reading]) -> Reading:
    """A report's gap becomes the job's, unless the log names the failed tests itself."""
    names_tests = any(failure.test for failure in reading.failures) and not needs_a_report(reading)
    merged = reduce(_with_report, reports, reading)
    gap = next((report.gap for report in reports if report.gap), None)
    return replace(merged, gap=gap) if gap and reading.failures and not names_tests else merged


def _leaves_tests_out(reading: Reading) -> bool:
    return reading.gap == UNNAMED or bool(COUNTED.match(reading.gap or ""))


def _with_report(reading: Reading, report: Reading) -> Reading:
    """A test that both name keeps the log's spelling and the log's failure. A job that passed gains no failure."""
    in_log = {failure.test for failure in (*reading.failures, *reading.retried) if failure.test}
    reported, logged = report.tests | report.skipped_tests, in_log | reading.tests | reading.skipped_tests
    in_groups = {test: _in_the_logs_group(test, logged) for test in reported}
    names = {test: other for test, other in in_groups.items() if other != test} | _same_tests(reported, logged)
    ran, skipped = ({names.get(test, test) for test in each} for each in (report.tests, report.skipped_tests))
    groups = {group for test in in_groups.values() for group in groups_of(test)[1:]}  # the report knows their tests
    ran |= reading.tests - groups

    def as_in_the_log(failures: Iterable[Failure]) -> list[Failure]:
        return [respelt(each, names[each.test]) if each.test and each.test in names else each for each in failures]

    merged = replace(
        reading,
        tests=frozenset(ran),
        skipped_tests=frozenset((skipped | reading.skipped_tests) - ran),
        retried=(*reading.retried, *(each for each in as_in_the_log(report.retried) if each.test not in in_log)),
    )
    if not reading.failures:
        return merged
    if report.failures:
        merged = _with_failures(merged, as_in_the_log(report.failures))
    return replace(merged, cut_short=merged.cut_short or report.cut_short)


def _with_failures(reading: Reading, reported: list[Failure]) -> Reading:
    """A guess that the report does not bear out stays, as a stray error."""
    tests = {failure.test for failure in reported}
    vague = [each for each in reading.failures if _is_vague(each) or (each.test in tests and not each.message)]
    kept = [each for each in reading.failures if each not in vague]
    known = {each.test or each.coarse_signature for each in kept}
    place = next(iter(vague + kept), reported[0])
    added = [
        replace(each, command=each.command or place.command, step=place.step, step_number=place.step_number)
        for each in reported
        if (each.test or each.coarse_signature) not in known
    ]
    failures = sorted(kept + added, key=lambda failure: not failure.test)
    is_repeat = repeats([Candidate(f.kind, f.message, 0, b"", test=f.test or "", file=f.file or "") for f in failures])
    guesses = [guess for each in vague if each.signature and not stands_for_tests(each) for guess in each.guesses[:1]]
    counted, named = COUNTED.match(reading.gap or ""), {each.test for each in failures} - {None}
    is_whole = int(counted["count"]) <= len(named) if counted else reading.gap == UNNAMED
    return replace(
        reading,
        failures=within_limit(failures),
        cut_short=reading.gave_up or any(each.kind in STOPS_THE_WORK or each.kind is Kind.UNKNOWN for each in kept)
        if vague
        else reading.cut_short,
        gap=None if is_whole else reading.gap,
        stray_errors=tuple(each for each in (*guesses, *reading.stray_errors) if not is_repeat(each.text)),
    )


def _is_vague(failure: Failure) -> bool:
    return failure.rule in ("guess", "exit-code") or stands_for_tests(failure)


def _in_the_logs_group(test: str, logged: Container[str]) -> str:
    """A log may give a package by the end of its path."""
    for group in groups_of(test)[1:]:
        parts = group.split("/")[-20:]
        for start in range(len(parts)):
            if (ending := "/".join(parts[start:])) in logged:
                return ending + test.removeprefix(group)
    return test


def _same_tests(reported: Iterable[str], logged: Iterable[str]) -> dict[str, str]:
    """The log's spelling of reported tests. Two ids name one test if the words of one end the other, and no third's."""
    logged = set(logged)
    reported = set(reported)
    by_words: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    by_ending: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for test in logged - reported:
        by_words[_words(test)].append(test)
        for ending in _endings(test):
            by_ending[ending].append(test)
    pairs = {}
    for test in reported - logged:
        longer, shorter = by_ending.get(_words(test), [])[:2], (by_words.get(each, [])[:2] for each in _endings(test))
        if len(matches := set(longer).union(*shorter)) == 1:
            pairs[test] = matches.pop()
    claims = Counter(pairs.values())
    return {test: other for test, other in pairs.items() if claims[other] == 1}


def _words(test: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(test)[-40:] if word != "py")


def _endings(test: str) -> list[tuple[str, ...]]:
    words = _words(test)
    return [words[start:] for start in range(len(words))]
