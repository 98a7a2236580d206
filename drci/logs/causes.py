"""Weighs what was found in a failed step, and keeps the causes."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from drci.logs import script, toolchains
from drci.logs.ending import Ending
from drci.logs.failures import to_failures
from drci.logs.guess import as_guesses, rank, with_sequel
from drci.logs.network import AFTERMATH, DISK_FULL, FAULT, HARDWARE, NO_FAULT
from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Candidate, found
from drci.logs.steps import Step
from drci.logs.strays import unaccounted
from drci.logs.text import Region
from drci.logs.wording import FILE, STRONG, LogLine, only_sums_up
from drci.model.failure import Failure, Kind

UNKNOWN_ERROR = "last-error"  # the rule of a failure that is known only by its wording
COUNTED = re.compile(r"the log counts (?P<count>\d+) failed tests")  # the gap that `uncounted` gives
UNNAMED = "the log says that tests failed, but not which"
STOPS_THE_WORK = {Kind.BUILD, Kind.CRASH, Kind.TIMEOUT, Kind.INFRA}

_FEW = 100  # retries and crashes are looked into one by one, so only among this many failures
_RETRY = Pattern(
    r"(?i)\b(retrying|re-?running|(attempt|retry|re-run|try|iteration) #?\d|in a new process)",
    r"run-last-failure|DONE \d+ runs",
)
_SEE_THE_REPORT = Pattern(
    r"There (were|are) (failing tests|test failures)",
    r"for the individual test results",
    r"(?i)(^|\s)(tests?|specs?)\b.*\b(see|check|refer to|details (are )?in)\b.*(report|junit|results|\.xml)",
)
_OF_TESTS = Pattern(r"(?i)\btests?\b")
_WORD_START = re.compile(r"\b(?=\w)")
_DEATHS = (Kind.CRASH, Kind.TIMEOUT)
_ORDER = [Kind.CRASH, Kind.TIMEOUT, Kind.BUILD, Kind.TEST, Kind.LINT, Kind.ERROR, Kind.INFRA, Kind.GATE, Kind.UNKNOWN]


def causes(step: Step, ending: Ending, *, interrupted: bool) -> list[Candidate]:
    """Gives what made the step fail, the most important first, or nothing if no rule explains it."""
    users = {rule.name for rule in step.wanted.user_rules}
    claimed = {candidate.line for candidate in step.candidates if candidate.rule in users}
    candidates = [
        candidate
        for candidate in step.candidates
        if candidate.rule in users or not (candidate.line in claimed or _is_wrapper(candidate))
    ]
    candidates = [
        candidate
        for candidate in candidates
        if not (candidate.fetching and (interrupted or ending.survived(candidate)))
    ]
    candidates = _without_summaries(_without_mentions([candidate for candidate in candidates if not candidate.retried]))
    candidates = _name_crashes([_blame_the_machine(candidate) for candidate in candidates], ending)
    if interrupted:  # it was still going, so nothing at its end was fatal
        return _ranked(candidates, users)
    may_be_outage = all(_may_follow_from_an_outage(candidate, ending) for candidate in candidates)
    if may_be_outage and (outage := ending.outage(candidates, step.script)):
        return [outage]
    after = max((step.reported_to, *(candidate.line for candidate in candidates)))
    said = [candidate.message for candidate in candidates[:_FEW] if candidate.test]
    last_words = [  # a test tool may print its failures again as annotations
        error
        for error in ending.last_words(after, alone=not candidates)
        if not any(message.startswith(error.message.strip()) for message in said)
    ]
    known = _ranked(candidates, users) + last_words
    if not known:
        return []
    if not last_words and all(_may_be_incidental(candidate, ending) for candidate in candidates):
        return (_tolerated(step, ending, known) or _unknown_error(step, ending, known)) + known
    return known + _unknown_error(step, ending, known)


def stray_lines(step: Step, ending: Ending, known: Sequence[Candidate]) -> list[LogLine]:
    """Gives the error-like lines that `known` does not explain. Near the step's end, milder complaints count too."""
    strays, is_an_outage = step.strays, any(candidate.kind is Kind.INFRA for candidate in known)
    found_lines = (*ending.complaints, *strays.lines, *(() if is_an_outage else strays.set_aside))
    lines = {line.hit.number: line for line in found_lines}
    retried = [candidate for candidate in step.candidates if candidate.retried]
    return unaccounted((lines[number] for number in sorted(lines) if number > step.restarted_at), [*known, *retried])


def _unknown_error(step: Step, ending: Ending, known: list[Candidate]) -> list[Candidate]:
    """Gives the clearest error of a tool that no rule knows, to be listed beside what the known tools reported."""
    strays, keeps_going = step.strays, script.keeps_going(step.script)
    last_test = max((step.reported_to, *(candidate.line for candidate in known if candidate.test)))

    def is_plain(line: LogLine) -> bool:
        at_the_end = line.hit.number > strays.claimed_to
        if line in strays.set_aside:
            return False
        if line.sums_up or not (line.weight >= STRONG or (at_the_end and (keeps_going or FILE.search(line.text)))):
            return False
        if line.hit.number < last_test and not strays.saw_a_run_begin:  # a test may have logged it
            return False
        return keeps_going or (line.hit.number > ending.last_progress and line.hit.number > strays.last_progress())

    lines = rank(list(filter(is_plain, stray_lines(step, ending, known))))
    detail = "\n".join(line.text for line in lines)
    return [
        found(line.hit, Kind.ERROR, with_sequel(line), detail=detail, rule=UNKNOWN_ERROR, guesses=as_guesses(lines))
        for line in lines[:1]
    ]


def _tolerated(step: Step, ending: Ending, known: list[Candidate]) -> list[Candidate]:
    """Gives the step's last complaint as its cause, if the step went on after an installer's error."""
    if not all(candidate.fetching and (candidate.final or script.tolerates_errors(step.script)) for candidate in known):
        return []
    lines = [line for line in ending.lines_after(step.strays.claimed_to) if not AFTERMATH.matches(line.text)]
    if not (lines := unaccounted(lines, known)):
        return []
    best = (rank([line for line in lines if line.weight]) or lines[::-1])[0]
    return [found(best.hit, Kind.ERROR, best.text, detail="\n".join(line.text for line in lines), rule=UNKNOWN_ERROR)]


def _may_follow_from_an_outage(candidate: Candidate, ending: Ending) -> bool:
    """Whether an outage would explain this error, or the step got past it, as it does when a build probes a feature."""
    if candidate.test or candidate.kind not in (Kind.BUILD, Kind.ERROR):
        return False
    in_passing = not candidate.place and (FAULT.matches(candidate.message) or AFTERMATH.matches(candidate.message))
    return candidate.fetching or in_passing or ending.survived(candidate)


def retried(step: Step) -> list[Failure]:
    """Mark the attempts of tests that passed in the end, and give one failure for each such test."""
    _mark_retried(step.candidates, step.output)
    failed = {candidate.test for candidate in step.candidates if not candidate.retried}
    attempts = [candidate for candidate in step.candidates if candidate.retried and candidate.test not in failed]
    return list(to_failures({attempt.test: attempt for attempt in _without_mentions(attempts)[::-1]}.values()))


def uncounted(step: Step) -> str | None:
    """Gives the reason why failures are missing, if the test tool counted more than were read."""
    named = {
        (candidate.test or candidate.line, candidate.file) for candidate in step.candidates if _may_be_a_test(candidate)
    }
    if (step.most_failed or 0) > len(named):
        return f"the log counts {step.most_failed} failed tests, but only {len(named)} could be read"
    return None


def unnamed(failures: Sequence[Failure]) -> str | None:
    """Gives the reason why failures are missing, if the step says that tests failed and does not name them."""
    return UNNAMED if any(map(stands_for_tests, failures)) else None


def stands_for_tests(failure: Failure) -> bool:
    if failure.test or failure.kind is Kind.INFRA:
        return False
    only_counts = failure.rule == "guess" and only_sums_up(failure.message) and _OF_TESTS.matches(failure.message)
    return only_counts or _SEE_THE_REPORT.matches(failure.message)


def _may_be_a_test(candidate: Candidate) -> bool:
    return candidate.kind is not Kind.LINT and candidate.unless != WHOLE_STEP


def _ranked(candidates: list[Candidate], users: set[str]) -> list[Candidate]:
    last_test = max((candidate.line for candidate in candidates if candidate.test), default=0)

    def order(candidate: Candidate) -> tuple[bool, bool, int]:
        stopped_the_step = candidate.kind is Kind.BUILD and candidate.line > last_test > 0
        return candidate.rule not in users, not (candidate.test or stopped_the_step), _ORDER.index(candidate.kind)

    return sorted(candidates, key=order)


def _may_be_incidental(candidate: Candidate, ending: Ending) -> bool:
    """Whether the step may have got past this error, and failed for a later reason that no rule knows."""
    return candidate.unless == WHOLE_STEP or candidate.fetching or (not candidate.test and ending.survived(candidate))


def _is_wrapper(candidate: Candidate) -> bool:
    return not (candidate.test or candidate.file or candidate.detail) and toolchains.WRAPPER.matches(candidate.message)


def _without_summaries(candidates: list[Candidate]) -> list[Candidate]:
    """Drop what only sums up another candidate. The narrowest summaries are decided first, and then count as such."""
    kept = [candidate for candidate in candidates if not candidate.unless]
    lines = sorted(candidate.line for candidate in kept)
    for size in sorted({len(candidate.unless) for candidate in candidates} - {0}):
        alone = [f for f in candidates if len(f.unless) == size and not _any_within(lines, f.unless)]
        kept += alone
        lines = sorted(lines + [candidate.line for candidate in alone]) if alone else lines
    return sorted(kept, key=lambda candidate: candidate.line)


def _any_within(lines: list[int], within: range) -> bool:
    return bisect_left(lines, within.start) < bisect_left(lines, within.stop)


def _without_mentions(candidates: list[Candidate]) -> list[Candidate]:
    if not any(candidate.mention_of for candidate in candidates):
        return candidates
    reported = "".join(_by_words(candidate.test) for candidate in candidates if not candidate.mention_of)
    explained = {candidate.test for candidate in candidates if candidate.message}
    return [
        candidate
        for candidate in candidates
        if not candidate.mention_of
        or not (_by_words(candidate.mention_of) in reported or (candidate.test in explained and not candidate.message))
    ]


def _by_words(test: str) -> str:
    """Marks where words start, so that `total` matches the end of `cart::total` but not that of `sub_total`."""
    return _WORD_START.sub("\0", test) + "\n"


def _mark_retried(candidates: list[Candidate], output: Region) -> None:
    """Marks failures whose test passed after the log spoke of a retry. Any other pass may be a namesake's."""
    by_weight = sorted(
        candidates, key=lambda candidate: not candidate.mention_of
    )  # a closing list may come after the pass
    last = {candidate.passed: candidate.line for candidate in by_weight if candidate.passed}
    if not 0 < len(last) <= _FEW:
        return
    later = Region(output.buffer, output.buffer.end_of(candidates[0].line - 1), output.end)
    if retry := later.find(_RETRY):
        rest = output.starting_at(retry)
        passed = {
            source for source, line in last.items() if (hit := rest.find_last(Pattern(source))) and hit.number > line
        }
        for candidate in candidates:
            candidate.retried |= candidate.passed in passed


def _blame_the_machine(candidate: Candidate) -> Candidate:
    if not candidate.place and HARDWARE.matches(candidate.message) and not NO_FAULT.matches(candidate.message):
        return replace(candidate, kind=Kind.INFRA)
    if candidate.kind is Kind.BUILD and DISK_FULL.matches(candidate.message):
        return replace(candidate, kind=Kind.INFRA, file="", place="")
    return candidate


def _name_crashes(candidates: list[Candidate], ending: Ending) -> list[Candidate]:
    """Give a crash the test that was running. Lines that then report the same death again are dropped."""
    kept: list[Candidate] = []
    deaths = count()
    for candidate in candidates:
        if candidate.kind in _DEATHS and not (candidate.test or candidate.file) and next(deaths) < _FEW:
            if test := ending.running_test(candidate.line):
                candidate = replace(candidate, test=test, detail="")  # the test is a steadier mark than the stack
            if kept and kept[-1].kind in _DEATHS and (not candidate.test or _same_place(kept[-1], candidate.test)):
                if candidate.rule != "signal":  # only the shell's word is surely of the same death
                    kept[-1] = replace(kept[-1], detail=f"{kept[-1].detail}\n{candidate.message}")
                continue
        kept.append(candidate)
    return kept


def _same_place(earlier: Candidate, running: str) -> bool:
    """Whether an earlier crash was in what is running, which may be a test, a class or a whole file."""
    return running in earlier.test or earlier.file.endswith(running)
