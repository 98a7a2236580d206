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
    """A report's gap becomes the job's, unless the log names the failed tests itself, or a failed set-up."""
    names_tests = any(failure.test for failure in reading.failures) and not needs_a_report(reading)
    never_began = not points_to_a_report(reading) and all(one.in_setup and one.signature for one in reading.failures)
    merged = reduce(_with_report, reports, reading)
    gap = next((report.gap for report in reports if report.gap), None)
    return replace(merged, gap=gap) if gap and reading.failures and not (names_tests or never_began) else merged


def _leaves_tests_out(reading: Reading) -> bool:
    return reading.gap == UNNAMED or bool(COUNTED.match(reading.gap or ""))


def _with_report(reading: Reading, report: Reading) -> Reading:
    """Adds one report. A test that both name keeps the log's id and failure, and a job that passed gains no failure."""
    in_log = {failure.test for failure in (*reading.failures, *reading.retried) if failure.test}
    reported, logged = report.tests | report.skipped_tests, in_log | reading.tests | reading.skipped_tests
    in_groups = {test: _in_the_logs_group(test, logged) for test in reported}
    names = {test: other for test, other in in_groups.items() if other != test} | _same_tests(reported, logged)
    ran, skipped = ({names.get(test, test) for test in tests} for tests in (report.tests, report.skipped_tests))
    groups = {group for test in in_groups.values() for group in groups_of(test)[1:]}  # the report knows their tests
    ran |= reading.tests - groups

    def as_in_the_log(failures: Iterable[Failure]) -> list[Failure]:
        return [
            respelt(failure, names[failure.test]) if failure.test and failure.test in names else failure
            for failure in failures
        ]

    merged = replace(
        reading,
        tests=frozenset(ran),
        skipped_tests=frozenset((skipped | reading.skipped_tests) - ran),
        retried=(
            *reading.retried,
            *(failure for failure in as_in_the_log(report.retried) if failure.test not in in_log),
        ),
    )
    if not reading.failures:
        return merged
    if report.failures:
        merged = _with_failures(merged, as_in_the_log(report.failures))
    return replace(merged, cut_short=merged.cut_short or report.cut_short)


def _with_failures(reading: Reading, reported: list[Failure]) -> Reading:
    """Puts the reported failures in place of the log's vague ones. A guess that they do not confirm becomes stray."""
    tests = {failure.test for failure in reported}
    vague = [
        failure for failure in reading.failures if _is_vague(failure) or (failure.test in tests and not failure.message)
    ]
    kept = [failure for failure in reading.failures if failure not in vague]
    known = {failure.test or failure.coarse_signature for failure in kept}
    place = next(iter(vague + kept), reported[0])
    added = [
        replace(failure, command=failure.command or place.command, step=place.step, step_number=place.step_number)
        for failure in reported
        if (failure.test or failure.coarse_signature) not in known
    ]
    failures = sorted(kept + added, key=lambda failure: not failure.test)
    is_repeat = repeats([Candidate(f.kind, f.message, 0, None, test=f.test or "", file=f.file or "") for f in failures])
    guesses = [
        guess
        for failure in vague
        if failure.signature and not stands_for_tests(failure)
        for guess in failure.guesses[:1]
    ]
    counted, named = COUNTED.match(reading.gap or ""), {failure.test for failure in failures} - {None}
    is_whole = int(counted["count"]) <= len(named) if counted else reading.gap == UNNAMED
    return replace(
        reading,
        failures=within_limit(failures),
        cut_short=reading.gave_up
        or any(failure.kind in STOPS_THE_WORK or failure.kind is Kind.UNKNOWN for failure in kept)
        if vague
        else reading.cut_short,
        gap=None if is_whole else reading.gap,
        stray_errors=tuple(stray for stray in (*guesses, *reading.stray_errors) if not is_repeat(stray.text)),
    )


def _is_vague(failure: Failure) -> bool:
    return failure.rule in ("guess", "exit-code") or stands_for_tests(failure)


def _in_the_logs_group(test: str, logged: Container[str]) -> str:
    """Respells a test's package as the log does, which may give only the end of its path."""
    for group in groups_of(test)[1:]:
        parts = group.split("/")[-20:]
        for start in range(len(parts)):
            if (ending := "/".join(parts[start:])) in logged:
                return ending + test.removeprefix(group)
    return test


def _same_tests(reported: Iterable[str], logged: Iterable[str]) -> dict[str, str]:
    """Maps reported ids to the log's. Two ids name one test if the words of one end the other, and no third id."""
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
        longer, shorter = (
            by_ending.get(_words(test), [])[:2],
            (by_words.get(ending, [])[:2] for ending in _endings(test)),
        )
        if len(matches := set(longer).union(*shorter)) == 1:
            pairs[test] = matches.pop()
    claims = Counter(pairs.values())
    return {test: other for test, other in pairs.items() if claims[other] == 1}


def _words(test: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(test)[-40:] if word != "py")


def _endings(test: str) -> list[tuple[str, ...]]:
    words = _words(test)
    return [words[start:] for start in range(len(words))]
