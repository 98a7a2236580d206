"""Turns candidates into failures, with their headlines and signatures, and lists each distinct one once."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from drci.logs import network
from drci.logs.excerpts import lines_of
from drci.logs.pattern import Pattern, decode
from drci.logs.places import places
from drci.logs.rule import Candidate
from drci.logs.signature import (
    forward_slashes,
    in_workspace,
    mask,
    mask_error,
    mask_file,
    mask_test,
    mask_the_rest,
    sign,
)
from drci.logs.traits import is_failed_fetch, is_transient
from drci.model.failure import HEADLINE_LIMIT, Failure, Kind, Place
from drci.secrets import without_secrets

MAX_FAILURES = 1000

_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_LONGEST_MESSAGE = 1000
_LONGEST_CHAIN = 30
_SHORT_PART = 25  # characters
_LOAD_ERROR = Pattern(r"\w(Error|Exception): |^Cannot find module")
_SYNTAX_ERROR = Pattern(r"(Syntax|Indentation|Tab)Error")
_MOST_EXCERPTS = 50  # in a step


@lru_cache(maxsize=1024)
def printable(text: str) -> str:
    """Removes control characters from a text, and hides what looks like a credential."""
    plain = text.replace("\n", " ").replace("\t", " ").isprintable()
    return without_secrets(text if plain else _CONTROLS.sub("", text))


def one_line(text: str, limit: int = HEADLINE_LIMIT) -> str:
    return _shortened(printable(" ".join(text.split())), limit)


def excerpt(lines: Sequence[str]) -> str:
    """Joins an excerpt's lines. Secrets are hidden before a line is cut, since half a secret has no known shape."""
    return "\n".join(line[:300] for line in printable("\n".join(lines)).split("\n"))


def _shortened(line: str, limit: int) -> str:
    """A long line loses its middle, since chained errors end with their root cause."""
    tail = limit // 3
    return line if len(line) <= limit else f"{line[: limit - tail - 1]}…{line[-tail:]}"


def to_failures(candidates: Iterable[Candidate]) -> Iterator[Failure]:
    """Gives each distinct failure once. Those that masks would merge are numbered, so that one more is a new one.

    Those are equal diagnostics at several places of a file, and tests whose ids differ only by a counter.
    """
    places: defaultdict[str, dict[str, int]] = defaultdict(dict)
    namesakes: defaultdict[str, dict[str, int]] = defaultdict(dict)
    candidates = list(candidates)
    reported = {candidate.line for candidate in candidates}
    for candidate in candidates:
        if len(places) >= _MOST_EXCERPTS:
            candidate.around = None
        shown = _shown(candidate)
        coarse, error = _coarse_signatures(candidate.kind, shown.headline, candidate.test, shown.message, shown.file)
        if namesake := namesakes[coarse].setdefault(candidate.test, len(namesakes[coarse])):
            coarse = sign(coarse, str(namesake))
        details = () if candidate.kind is Kind.INFRA else (candidate.message, *candidate.detail.splitlines())
        signature = sign(coarse, *sorted(set(map(mask_the_rest, details))))
        seen = places[signature]
        if candidate.place not in seen:
            repeat = seen[candidate.place] = len(seen)
            signature = sign(signature, str(repeat)) if repeat else signature
            yield _failure(candidate, shown, signature, coarse, error, reported)


def within_limit(failures: Sequence[Failure]) -> tuple[Failure, ...]:
    """Folds the failures past the limit into one, whose signature is equal only if all of those are."""
    if len(failures) <= MAX_FAILURES:
        return tuple(failures)
    rest = sorted(failures, key=lambda failure: (failure.coarse_signature or "", failure.signature or ""))[
        MAX_FAILURES - 1 :
    ]
    fingerprint = sign(*(failure.coarse_signature or "" for failure in rest)).translate(
        _NO_DIGITS
    )  # which masks would hide
    message = f"{len(rest)} more failures, with the fingerprint {fingerprint}"
    others = Failure(
        rest[0].kind, message, sign(*(failure.signature or "" for failure in rest)), message=message, rule="more"
    )
    folded = set(rest)
    return (*(failure for failure in failures if failure not in folded), with_signatures(others))


def respelt(failure: Failure, test: str) -> Failure:
    """Gives the failure under another spelling of its test's id."""
    headline = _shortened(failure.headline.replace(failure.test or "", test, 1), HEADLINE_LIMIT)
    return with_signatures(
        replace(failure, test=test, headline=headline, signature=sign(test, failure.signature or ""))
    )


def with_signatures(failure: Failure) -> Failure:
    """Give a failure that has a signature its two coarser ones, which follow from its stored fields alone."""
    if failure.signature is None:
        return failure
    coarse, error = _coarse_signatures(failure.kind, failure.headline, failure.test, failure.message, failure.file)
    return replace(failure, coarse_signature=coarse, error_signature=error)


def upgraded(failure: Failure) -> Failure:
    """Upgrades a failure that format 1 stored, which hid fewer secrets and had no coarse signatures."""
    hidden = replace(
        failure,
        headline=without_secrets(failure.headline),
        test=failure.test and without_secrets(failure.test),
        message=without_secrets(failure.message),
        command=failure.command and without_secrets(failure.command),
        excerpt=without_secrets(failure.excerpt),
        guesses=tuple(replace(guess, text=without_secrets(guess.text)) for guess in failure.guesses),
    )
    return with_signatures(hidden)


def to_failure(candidate: Candidate, signature: str | None) -> Failure:
    return _failure(candidate, _shown(candidate), signature, None, None, ())


class _Shown(NamedTuple):
    """A candidate's words, fit to be stored and printed."""

    headline: str
    test: str | None
    message: str
    file: str | None
    command: str | None


def _shown(candidate: Candidate) -> _Shown:
    message, test, file, command = map(
        printable, (" ".join(candidate.message.split()), candidate.test, candidate.file, candidate.command)
    )
    subject = " ".join((test or ":".join(filter(None, (in_workspace(file), printable(candidate.place))))).split())
    is_intact = (command, test) == (candidate.command, candidate.test)
    message = _shortened(_without_repeats(message), _LONGEST_MESSAGE)
    if candidate.kind is Kind.TEST and not message:
        headline = f"{subject} failed".lstrip()
    else:
        headline = ": ".join(filter(None, (_shortened(subject, 200), message)))
    usable = command if is_intact and command and command.isprintable() else None
    return _Shown(_shortened(headline, HEADLINE_LIMIT), test or None, message, forward_slashes(file) or None, usable)


def _without_repeats(message: str) -> str:
    """Drops a part of a chained error that was quoted before. A short part, such as a value, may rightly recur."""
    parts = message.split(": ", _LONGEST_CHAIN)
    return ": ".join(part for at, part in enumerate(parts) if len(part) < _SHORT_PART or part not in parts[:at])


def _failure(
    candidate: Candidate,
    shown: _Shown,
    signature: str | None,
    coarse: str | None,
    error: str | None,
    reported: Container[int],
) -> Failure:
    return Failure(
        candidate.kind,
        signature=signature,
        coarse_signature=coarse,
        error_signature=error,
        rule=candidate.rule,
        line=candidate.line,
        excerpt=excerpt(lines_of(candidate, reported)),
        guesses=candidate.guesses,
        transient=not candidate.place and is_transient(candidate.kind, shown.message),
        places=_places(candidate, shown),
        **shown._asdict(),
    )


def _places(candidate: Candidate, shown: _Shown) -> tuple[Place, ...]:
    line = candidate.place.partition(":")[0][:7]
    is_one_diagnostic = candidate.place and b"\n" not in candidate.own_lines  # its line starts with its place
    lines = ("" if is_one_diagnostic else decode(candidate.own_lines)) or f"{shown.message}\n{candidate.detail}"
    return places(lines, shown.file or "", int(line) if line.isdecimal() else 0)


def _coarse_signatures(kind: Kind, headline: str, test: str | None, message: str, file: str | None) -> tuple[str, str]:
    """The signatures of the error with its test or file, and of the error alone."""
    if kind is Kind.INFRA and not test and (outage := network.outage_of(message)):
        return sign(*outage), sign(outage[1])
    has_no_place = headline.startswith(f"{in_workspace(file or '')}: ")
    name, path = mask_test(test) if test else "", mask_file(file or "")
    if path.rpartition("/")[2] in name or (kind is Kind.BUILD and has_no_place and _spreads(message)):
        path = ""
    # A time limit outside any test is known by what was running, which only its headline says.
    text = message if message and (test or kind is not Kind.TIMEOUT) else headline
    text = text if message or not test else ""
    coarse = sign(name, path, mask(text))
    if not (test or file) and is_failed_fetch(message):
        return coarse, sign("a download failed")
    error = mask_error(text, test or "")
    return coarse, sign(error) if error else coarse


def _spreads(message: str) -> bool:
    """Whether this is an error in loading a module, which strikes every test file that imports it."""
    return _LOAD_ERROR.matches(message) and not _SYNTAX_ERROR.matches(message)
