"""Plain text, and the sentences that every view builds in the same way."""

import re
from collections.abc import Sequence
from hashlib import sha256

from drci.model.ci import Repo
from drci.model.failure import HEADLINE_LIMIT, Failure, Place
from drci.model.report import Report, Sentence, Span, Verdict

_PHRASE_ENDS = (re.compile(r"[.!?;] | (?=Caused by)"), re.compile(r"[,:)\]}] "), re.compile("[ /]"))  # the best first
_BROKEN_WORD = re.compile(r"^[\w-]*[\s.,:;]*")


class DiffLink(Span):
    """A link into the PR's own diff. It is safe in a comment, since a PR's link to itself leaves no backlink."""


class More(str):
    """The words that say how much of a list is left out."""

    __slots__ = ()


def printable(text: str) -> str:
    """Returns the text on one line, without control, bidirectional or invisible characters."""
    if text.isprintable():
        return text
    return "".join(" " if char.isspace() else char for char in text if char.isspace() or char.isprintable())


def one_line(text: str, limit: int = HEADLINE_LIMIT) -> str:
    """Returns printable text within the limit. Longer text stops at the end of a phrase, and "…" says so."""
    text = printable(text).strip()
    return text if len(text) <= limit else _whole_phrases(text[: limit - 1]) + "…"


def message(text: str) -> str:
    """Returns an error as one line. The log reader takes the middle out of a long one; this tidies both edges."""
    start, cut, end = text.partition("…")
    if cut and end and len(text) > HEADLINE_LIMIT // 2:
        sentence = _PHRASE_ENDS[0].search(end, 0, len(end) // 2)
        text = f"{_whole_phrases(start)}… {end[sentence.end() :] if sentence else _BROKEN_WORD.sub('', end, 1)}"
    return one_line(text)


def _whole_phrases(text: str) -> str:
    for phrase_end in _PHRASE_ENDS:
        if ends := [end.end() for end in phrase_end.finditer(text, len(text) // 3)]:
            return text[: ends[-1]]
    return text


def excerpt(failure: Failure, limit: int) -> str:
    """Returns as many whole lines of the failure's excerpt as fit, keeping those nearest to the error."""
    lines = [printable(line.expandtabs(4)).rstrip() for line in (failure.excerpt or failure.headline).split("\n")]
    start = failure.message[:40]
    error = next((place for place, line in enumerate(lines) if start in line), len(lines) - 1)
    first, last = 0, len(lines) - 1
    while first < last and sum(len(line) + 1 for line in lines[first : last + 1]) > limit + 1:
        # The lines before an error show the code that raised it, and so are worth twice those after it.
        first, last = (first + 1, last) if error - first > 2 * (last - error) else (first, last - 1)
    return one_line(lines[first], limit) if first == last else "\n".join(lines[first : last + 1])


def plain(sentence: Sentence, *, links: bool = True) -> str:
    """Returns a sentence as one line of text, with each link's address in parentheses after it."""
    return printable("".join(part if isinstance(part, str) else _plain_span(part, links) for part in sentence))


def _plain_span(span: Span, links: bool) -> str:
    return f"{span.text} ({span.url})" if links and span.url else span.text


def listed(spans: Sequence[Span], limit: int) -> Sentence:
    """Joins the first spans with commas, and says how many are left out."""
    shown = [part for span in spans[:limit] for part in (", ", span)][1:]
    return (*shown, " ", More(f"and {len(spans) - limit:,} more")) if len(spans) > limit else tuple(shown)


def commit_link(repo: Repo, sha: str) -> Span:
    return Span(sha[:7], repo.commit_url(sha))


def diff_link(report: Report, place: Place) -> Span:
    pull, repo = report.pull, report.repo
    diff = f"{repo.url}/pull/{pull.number}/files" if pull.number else repo.commit_url(pull.head_sha)
    anchor = sha256(place.path.encode(errors="replace")).hexdigest()
    return DiffLink(f"{place.path}:{place.line}", f"{diff}#diff-{anchor}R{place.line}")


def log_link(verdict: Verdict, failure: Failure) -> str:
    """Returns the address of the failure's line on the job's page, which also counts the steps that were skipped."""
    job, steps = verdict.job, [step.number for step in verdict.job.steps_with("failure")]
    if verdict.echo_of is not None or not (failure.step_number and failure.step_line):
        return job.url
    in_log = sorted({finding.failure.step_number for finding in verdict.findings} - {0})
    step = steps[in_log.index(failure.step_number)] if len(in_log) == len(steps) else failure.step_number
    return f"{job.url}#step:{step}:{failure.step_line}"
