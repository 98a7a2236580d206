"""Reads failures from the title, summary and annotations of a check or status that has no log."""

import re
from collections.abc import Sequence
from dataclasses import replace

from drci.logs.failures import one_line, printable, to_failures
from drci.logs.reader import read
from drci.logs.rule import Candidate
from drci.logs.signature import sign
from drci.logs.text import Around
from drci.model.ci import Annotation
from drci.model.failure import Failure, Kind, Reading

LONGEST_CHECK_TEXT = 2000  # characters of a title, a summary or a message that are read
_VOLATILE = re.compile(
    r"https?://\S+|#\d+|\b(?=[a-f]*\d)[\da-f]{7,}\b|[\d.:]+ ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?)\b"
)


def read_check(title: str, summary: str, annotations: Sequence[Annotation]) -> Reading:
    """Gives the failures that a check names, or else one of unknown kind whose signature is of the check's words."""
    title, summary = one_line(title[:LONGEST_CHECK_TEXT]), printable(summary[:LONGEST_CHECK_TEXT])
    named = [*to_failures(_candidate(note) for note in annotations if note.level == "failure")]
    if summary and not named:
        named = [failure for failure in read([summary.encode()]).failures if failure.test]
    if named:
        return Reading(tuple(replace(failure, line=0, step_number=0, step_line=0) for failure in named))
    words = _VOLATILE.sub("", title), re.sub(r"\d+", "", _VOLATILE.sub("", summary))
    return Reading((Failure(Kind.UNKNOWN, title, sign(*words), message=title, excerpt=summary[:500]),))


def _candidate(note: Annotation) -> Candidate:
    message = note.message[:LONGEST_CHECK_TEXT]
    first, _, rest = message.strip().partition("\n")
    file = "" if note.path == ".github" else note.path  # GitHub's stand-in for no file
    text = f"{note.title}: {first}" if note.title and note.title not in first else first
    place = str(note.line) if file and note.line else ""
    around = Around(b"", message.encode(errors="replace"))
    return Candidate(Kind.ERROR, text, 0, around, rule="annotation", file=file, place=place, detail=rest)
