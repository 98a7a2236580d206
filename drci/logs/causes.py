"""Weighs what was found in a failed step, and keeps the causes."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import count

from drci.logs import toolchains
from drci.logs.ending import Ending
from drci.logs.failures import to_failures
from drci.logs.network import DISK_FULL
from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Candidate
from drci.logs.steps import Step
from drci.logs.text import Region
from drci.model.failure import Failure, Kind

_FEW = 100  # retries and crashes are looked into one by one, so only among this many failures
_RETRY = Pattern(
    r"(?i)\b(retrying|re-?running|(attempt|retry|re-run|try|iteration) #?\d|in a new process)",
    r"run-last-failure|DONE \d+ runs",
)
_WORD_START = re.compile(r"\b(?=\w)")
_DEATHS = (Kind.CRASH, Kind.TIMEOUT)
_ORDER = [Kind.CRASH, Kind.TIMEOUT, Kind.BUILD, Kind.TEST, Kind.LINT, Kind.ERROR, Kind.INFRA, Kind.GATE, Kind.UNKNOWN]


def causes(step: Step, ending: Ending, *, interrupted: bool) -> list[Failure]:
    """The step's distinct failures, the most important first. Empty if no rule explains it."""
    users = {rule.name for rule in step.user_rules}
    claimed = {candidate.line for candidate in step.candidates if candidate.rule in users}
    candidates = [f for f in step.candidates if f.rule in users or not (f.line in claimed or _is_wrapper(f))]
    candidates = [f for f in candidates if not (f.fetching and (interrupted or ending.survived(f)))]
    candidates = _without_mentions(_without_summaries([each for each in candidates if not each.retried]))
    candidates = _name_crashes([_blame_disk(candidate) for candidate in candidates], ending)
    if interrupted:  # it was still going, so nothing at its end was fatal
        return list(to_failures(_ranked(candidates, users)))
    if all(candidate.fetching for candidate in candidates) and (outage := ending.outage(candidates, step.script)):
        return list(to_failures([outage]))
    after = max((step.reported_to, *(candidate.line for candidate in candidates)))
    last_words = ending.last_words(after, alone=not candidates)
    if candidates and not last_words and all(_may_be_incidental(candidate, ending) for candidate in candidates):
        return list(to_failures(ending.verdict(after) + _ranked(candidates, users)))
    return list(to_failures(_ranked(candidates, users) + last_words))


def retried(step: Step) -> list[Failure]:
    """Mark the attempts of tests that passed in the end, and give one failure for each such test."""
    _mark_retried(step.candidates, step.output)
    failed = {candidate.test for candidate in step.candidates if not candidate.retried}
    attempts = [each for each in step.candidates if each.retried and each.test not in failed]
    return list(to_failures({each.test: each for each in _without_mentions(attempts)[::-1]}.values()))


def uncounted(step: Step) -> str | None:
    """Says so if the test tool counted more failures than were found."""
    found = len({(f.test or f.line, f.file) for f in step.candidates if f.kind is not Kind.LINT})
    if (step.most_failed or 0) > found:
        return f"the log counts {step.most_failed} failed tests, but only {found} could be read"
    return None


def _ranked(candidates: list[Candidate], users: set[str]) -> list[Candidate]:
    last_test = max((candidate.line for candidate in candidates if candidate.test), default=0)

    def rank(candidate: Candidate) -> tuple[bool, bool, int]:
        stopped_the_step = candidate.kind is Kind.BUILD and candidate.line > last_test > 0
        return candidate.rule not in users, not (candidate.test or stopped_the_step), _ORDER.index(candidate.kind)

    return sorted(candidates, key=rank)


def _may_be_incidental(candidate: Candidate, ending: Ending) -> bool:
    """The step may have failed for a later reason, which no rule knows."""
    vague = candidate.unless == WHOLE_STEP and not candidate.fetching
    return vague or (not candidate.test and ending.survived(candidate))


def _is_wrapper(candidate: Candidate) -> bool:
    return not (candidate.test or candidate.file) and toolchains.WRAPPER.matches(candidate.message)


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
    """Marked so that `total` is found at the end of `cart::total`, but not of `sub_total`."""
    return _WORD_START.sub("\0", test) + "\n"


def _mark_retried(candidates: list[Candidate], output: Region) -> None:
    """A later pass counts only after word of a retry: the test may also pass in another package or environment."""
    last = {candidate.passed: candidate.line for candidate in candidates if candidate.passed}
    if not 0 < len(last) <= _FEW:
        return
    later = Region(output.buffer, output.buffer.end_of(candidates[0].line - 1), output.end)
    if retry := later.find(_RETRY):
        rest = output.starting_at(retry)
        passed = {each for each, line in last.items() if (hit := rest.find_last(Pattern(each))) and hit.number > line}
        for candidate in candidates:
            candidate.retried |= candidate.passed in passed


def _blame_disk(candidate: Candidate) -> Candidate:
    if candidate.kind is Kind.BUILD and DISK_FULL.matches(candidate.message):
        return replace(candidate, kind=Kind.INFRA, file="", place="")
    return candidate


def _name_crashes(candidates: list[Candidate], ending: Ending) -> list[Candidate]:
    """Give a crash the test that was running. Lines that then report the same death again are dropped."""
    kept: list[Candidate] = []
    deaths = count()
    for candidate in candidates:
        if candidate.kind in _DEATHS and not candidate.test and next(deaths) < _FEW:
            if test := ending.running_test(candidate.line):
                candidate = replace(candidate, test=test, detail="")  # the test is a steadier mark than the stack
            if kept and kept[-1].kind in _DEATHS and (not candidate.test or _same_place(kept[-1], candidate.test)):
                continue
        kept.append(candidate)
    return kept


def _same_place(earlier: Candidate, running: str) -> bool:
    """What is known to be running may be a whole file or class."""
    return running in earlier.test or earlier.file.endswith(running)
