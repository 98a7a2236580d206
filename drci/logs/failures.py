"""Findings to failures: headlines, signatures, and one entry for each distinct failure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from drci.logs.pattern import Pattern, decode
from drci.logs.rule import Finding
from drci.logs.signature import forward_slashes, in_workspace, mask, mask_file, mask_test, sign
from drci.model.failure import HEADLINE_LIMIT, Failure, Kind

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_LONGEST_MESSAGE = 1000
_MOST_EXCERPTS = 50  # in a step
# GitHub masks only the secrets that it was told of, and a comment is mailed to people and outlives its log.
_SECRET = Pattern(
    r"(?P<secret>(gh[oprsu]|github_pat)_[A-Za-z\d]{20}[\w.-]*|A[KS]IA[A-Z\d]{16}\b|xox[abeprs]-\d[\w-]{20,}"
    r"|(hf|npm)_[A-Za-z\d]{34,}|pypi-AgE[\w-]+|eyJ[\w-]{10,}\.eyJ[\w.-]+)",
    r"://[^\s/:@]*:(?P<secret>[^\s/@]+)@",  # the password in a URL
    r"[Aa]uthorization\W{1,4}(?i:bearer|basic|token) (?P<secret>[\w.~+/=-]{16,})",
)


def printable(text: str) -> str:
    """Without control characters, and with what looks like a credential hidden."""
    plain = text.replace("\n", " ").replace("\t", " ").isprintable()
    return _SECRET.replace(text if plain else _CONTROLS.sub("", text), "***")


def one_line(text: str, limit: int = HEADLINE_LIMIT) -> str:
    return _shortened(printable(" ".join(text.split())), limit)


def excerpt(around: bytes) -> str:
    return decode(b"\n".join([line[:300] for line in around.split(b"\n", 9)[:9]])).strip("\n")


def _shortened(line: str, limit: int) -> str:
    """A long line loses its middle, since chained errors end with their root cause."""
    tail = limit // 3
    return line if len(line) <= limit else f"{line[: limit - tail - 1]}…{line[-tail:]}"


def to_failures(findings: Iterable[Finding]) -> Iterator[Failure]:
    """Equal diagnostics at several places of a file are numbered, so that one more of them is a new failure."""
    places: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for finding in findings:
        signature = _signature(finding)
        seen = places[signature]
        if finding.place not in seen:
            repeat = seen[finding.place] = len(seen)
            if len(places) > _MOST_EXCERPTS:
                finding.around = b""
            yield to_failure(finding, sign(signature, str(repeat)) if repeat else signature)


def to_failure(finding: Finding, signature: str | None) -> Failure:
    subject = finding.test or ":".join(filter(None, (in_workspace(finding.file), finding.place)))
    subject, message = " ".join(subject.split()), " ".join(finding.message.split())
    subject, message, test, file, command, lines = _all_printable(
        subject, message, finding.test, finding.file, finding.command, excerpt(finding.around)
    )
    message = _shortened(message, _LONGEST_MESSAGE)
    if finding.kind is Kind.TEST and not message:
        headline = f"{subject} failed".lstrip()
    else:
        headline = ": ".join(filter(None, (_shortened(subject, 200), message)))
    return Failure(
        kind=finding.kind,
        headline=_shortened(headline, HEADLINE_LIMIT),
        signature=signature,
        test=test or None,
        message=message,
        file=forward_slashes(file) or None,
        command=command if command and command == finding.command and command.isprintable() else None,
        rule=finding.rule,
        line=finding.line,
        excerpt=lines,
    )


def _all_printable(*texts: str) -> Iterable[str]:
    """Nearly always there is nothing to take out, which one search tells."""
    whole = "\n".join(texts)
    return texts if printable(whole) == whole else map(printable, texts)


def _signature(finding: Finding) -> str:
    subject = mask_test(finding.test) if finding.test else mask_file(finding.file) if finding.by_file else ""
    return sign(subject, mask(finding.message), *sorted(set(map(mask, finding.detail.splitlines()))))
