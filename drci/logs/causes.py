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
from drci.logs.rule import WHOLE_STEP, Finding
from drci.logs.steps import Step
from drci.logs.text import Span
from drci.model.failure import Failure, Kind

_FEW = 100  # retries and crashes are looked into one by one, so only among this many failures
_RETRY = Pattern(
    r"(?i)\b(retrying|re-?running|(attempt|retry|re-run|try) #?\d|in a new process)|run-last-failure|DONE \d+ runs"
)
_WORD_START = re.compile(r"\b(?=\w)")
_DEATHS = (Kind.CRASH, Kind.TIMEOUT)
_ORDER = [Kind.CRASH, Kind.TIMEOUT, Kind.BUILD, Kind.TEST, Kind.LINT, Kind.ERROR, Kind.INFRA, Kind.GATE, Kind.UNKNOWN]


def causes(step: Step, ending: Ending, *, interrupted: bool) -> list[Failure]:
    """The step's distinct failures, the most telling first. Empty if no rule explains it."""
    users = {rule.name for rule in step.user_rules}
    claimed = {finding.line for finding in step.findings if finding.rule in users}
    findings = [f for f in step.findings if f.rule in users or not (f.line in claimed or _is_wrapper(f))]
    findings = [f for f in findings if not (f.fetching and (interrupted or ending.survived(f)))]
    findings = _without_retried(_without_mentions(_without_summaries(findings)), step.output)
    findings = _name_crashes([_blame_disk(finding) for finding in findings], ending)
    if interrupted:  # it was still going, so nothing at its end was fatal
        return list(to_failures(_ranked(findings, users)))
    if all(finding.fetching for finding in findings) and (outage := ending.outage(findings, step.script)):
        return list(to_failures([outage]))
    after = max((step.reported_to, *(finding.line for finding in findings)))
    last_words = ending.last_words(after, alone=not findings)
    if findings and not last_words and all(_may_be_incidental(finding, ending) for finding in findings):
        return list(to_failures(ending.verdict(after) + _ranked(findings, users)))
    return list(to_failures(_ranked(findings, users) + last_words))


def uncounted(step: Step) -> str | None:
    """Says so if the test tool counted more failures than were found."""
    found = len({(f.test or f.line, f.file) for f in step.findings if f.kind is not Kind.LINT})
    if (step.most_failed or 0) > found:
        return f"the log counts {step.most_failed} failed tests, but only {found} could be read"
    return None


def _ranked(findings: list[Finding], users: set[str]) -> list[Finding]:
    last_test = max((finding.line for finding in findings if finding.test), default=0)

    def rank(finding: Finding) -> tuple[bool, bool, int]:
        stopped_the_step = finding.kind is Kind.BUILD and finding.line > last_test > 0
        return finding.rule not in users, not (finding.test or stopped_the_step), _ORDER.index(finding.kind)

    return sorted(findings, key=rank)


def _may_be_incidental(finding: Finding, ending: Ending) -> bool:
    """The step may have failed for a later reason, which no rule knows."""
    vague = finding.unless == WHOLE_STEP and not finding.fetching
    return vague or (not finding.test and ending.survived(finding))


def _is_wrapper(finding: Finding) -> bool:
    return not (finding.test or finding.file) and toolchains.WRAPPER.matches(finding.message)


def _without_summaries(findings: list[Finding]) -> list[Finding]:
    """Drop what only sums up another finding. The narrowest summaries are settled first, and then count as findings."""
    kept = [finding for finding in findings if not finding.unless]
    lines = sorted(finding.line for finding in kept)
    for size in sorted({len(finding.unless) for finding in findings} - {0}):
        alone = [f for f in findings if len(f.unless) == size and not _any_within(lines, f.unless)]
        kept += alone
        lines = sorted(lines + [finding.line for finding in alone]) if alone else lines
    return sorted(kept, key=lambda finding: finding.line)


def _any_within(lines: list[int], within: range) -> bool:
    return bisect_left(lines, within.start) < bisect_left(lines, within.stop)


def _without_mentions(findings: list[Finding]) -> list[Finding]:
    if not any(finding.mention_of for finding in findings):
        return findings
    reported = "".join(_by_words(finding.test) for finding in findings if not finding.mention_of)
    explained = {finding.test for finding in findings if finding.message}
    return [
        finding
        for finding in findings
        if not finding.mention_of
        or not (_by_words(finding.mention_of) in reported or (finding.test in explained and not finding.message))
    ]


def _by_words(test: str) -> str:
    """Marked so that `total` is found at the end of `cart::total`, but not of `sub_total`."""
    return _WORD_START.sub("\0", test) + "\n"


def _without_retried(findings: list[Finding], output: Span) -> list[Finding]:
    """A later pass counts only after word of a retry: the test may also pass in another package or environment."""
    last = {finding.passed: finding.line for finding in findings if finding.passed}
    if not 0 < len(last) <= _FEW:
        return findings
    later = Span(output.page, output.page.end_of(findings[0].line - 1), output.end)
    if not (retry := later.find(_RETRY)):
        return findings
    retried = output.starting_at(retry)
    passed = {each for each, line in last.items() if (hit := retried.find_last(Pattern(each))) and hit.number > line}
    return [finding for finding in findings if finding.passed not in passed]


def _blame_disk(finding: Finding) -> Finding:
    if finding.kind is Kind.BUILD and DISK_FULL.matches(finding.message):
        return replace(finding, kind=Kind.INFRA, file="", place="")
    return finding


def _name_crashes(findings: list[Finding], ending: Ending) -> list[Finding]:
    """Give a crash the test that was running. Lines that then report the same death again are dropped."""
    kept: list[Finding] = []
    deaths = count()
    for finding in findings:
        if finding.kind in _DEATHS and not finding.test and next(deaths) < _FEW:
            if test := ending.running_test(finding.line):
                finding = replace(finding, test=test, detail="")  # the test is a steadier mark than the stack
            if kept and kept[-1].kind in _DEATHS and (not finding.test or _same_place(kept[-1], finding.test)):
                continue
        kept.append(finding)
    return kept


def _same_place(earlier: Finding, running: str) -> bool:
    """What is known to be running may be a whole file or class."""
    return running in earlier.test or earlier.file.endswith(running)
