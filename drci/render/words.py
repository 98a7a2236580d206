"""Plain text, and the sentences that every view builds in the same way."""

from collections.abc import Sequence

from drci.model.ci import Repo
from drci.model.failure import HEADLINE_LIMIT, Failure
from drci.model.report import Sentence, Span, Verdict


def printable(text: str) -> str:
    """The text on one line, without control, bidirectional or invisible characters."""
    if text.isprintable():
        return text
    return "".join(" " if char.isspace() else char for char in text if char.isspace() or char.isprintable())


def one_line(text: str, limit: int = HEADLINE_LIMIT) -> str:
    text = printable(text).strip()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def plain(sentence: Sentence, *, links: bool = True) -> str:
    """A sentence as one line of text, with each link's address in parentheses after it."""
    return printable("".join(part if isinstance(part, str) else _plain_span(part, links) for part in sentence))


def _plain_span(span: Span, links: bool) -> str:
    return f"{span.text} ({span.url})" if links and span.url else span.text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(spans: Sequence[Span], limit: int) -> Sentence:
    """The first spans with commas between them, and how many are left out."""
    shown = [part for span in spans[:limit] for part in (", ", span)][1:]
    return (*shown, f" and {len(spans) - limit:,} more") if len(spans) > limit else tuple(shown)


def commit_link(repo: Repo, sha: str) -> Span:
    return Span(sha[:7], repo.commit_url(sha))


def log_link(verdict: Verdict, failure: Failure) -> str:
    """The address of the failure's line on the job's page. A log leaves out skipped steps, which that page counts."""
    job, steps = verdict.job, [step.number for step in verdict.job.steps_with("failure")]
    if verdict.echo_of is not None or not (failure.step_number and failure.step_line):
        return job.url
    in_log = sorted({each.failure.step_number for each in verdict.findings} - {0})
    step = steps[in_log.index(failure.step_number)] if len(in_log) == len(steps) else failure.step_number
    return f"{job.url}#step:{step}:{failure.step_line}"
