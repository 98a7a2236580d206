"""Findings to failures: headlines, signatures, and one entry for each distinct failure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from drci.logs.pattern import Pattern
from drci.logs.rule import Finding
from drci.logs.signature import forward_slashes, in_workspace, mask, mask_file, mask_test, sign
from drci.model.failure import HEADLINE_LIMIT, Failure, Kind

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_LONGEST_MESSAGE = 1000
# GitHub masks only the secrets that it was told of, and a comment is mailed to people and outlives its log.
_SECRET = Pattern(
    r"(?P<secret>(gh[oprsu]|github_pat)_[A-Za-z\d]{20}[\w.-]*|A[KS]IA[A-Z\d]{16}\b|xox[abeprs]-\d[\w-]{20,}"
    r"|(hf|npm)_[A-Za-z\d]{34,}|pypi-AgE[\w-]+|eyJ[\w-]{10,}\.eyJ[\w.-]+)",
    r"://[^\s/:@]*:(?P<secret>[^\s/@]+)@",  # the password in a URL
    r"[Aa]uthorization\W{1,4}(?i:bearer|basic|token) (?P<secret>[\w.~+/=-]{16,})",
)


def printable(text: str) -> str:
    """Without control characters, and with what looks like a credential hidden."""
    return _SECRET.replace(text if text.replace("\n", "").isprintable() else _CONTROLS.sub("", text), "***")


def one_line(text: str, limit: int = HEADLINE_LIMIT) -> str:
    """A long line loses its middle, since chained errors end with their root cause."""
    text = printable(" ".join(text.split()))
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def to_failures(findings: Iterable[Finding]) -> Iterator[Failure]:
    """Equal diagnostics at several places of a file are numbered, so that one more of them is a new failure."""
    places: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for finding in findings:
        signature = _signature(finding)
        seen = places[signature]
        if finding.place not in seen:
            repeat = seen[finding.place] = len(seen)
            yield to_failure(finding, sign(signature, str(repeat)) if repeat else signature)


def to_failure(finding: Finding, signature: str | None) -> Failure:
    message = one_line(finding.message, _LONGEST_MESSAGE)
    subject = finding.test or ":".join(filter(None, (in_workspace(finding.file), finding.place)))
    if finding.kind is Kind.TEST and not message:
        headline = f"{subject} failed"
    else:
        headline = ": ".join(filter(None, (one_line(subject, 200), message)))
    return Failure(
        kind=finding.kind,
        headline=one_line(headline),
        signature=signature,
        test=printable(finding.test) or None,
        message=message,
        file=printable(forward_slashes(finding.file)) or None,
        command=finding.command if finding.command and _can_show(finding.command) else None,
        rule=finding.rule,
        line=finding.line,
        excerpt=printable(finding.excerpt),
    )


def _can_show(command: str) -> bool:
    return command.isprintable() and not _SECRET.matches(command)


def _signature(finding: Finding) -> str:
    subject = mask_test(finding.test) if finding.test else mask_file(finding.file) if finding.by_file else ""
    details = sorted({mask(line) for line in finding.detail.splitlines()})
    return sign(subject, mask(finding.message), *details)
