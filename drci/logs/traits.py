"""Tells from a failure's words whether it may go away by itself, and whether it struck in set-up."""

from drci.logs import network
from drci.logs.pattern import Pattern
from drci.model.failure import Failure, Kind

_TRANSIENT = Pattern(
    # Time ran out.
    r"(?i)timed[ _-]?out|time-?out(s?($|[^\w=('\"])|\w*(error|exception))|deadline.exceeded|deadlock|took too long",
    r"(?i)wait(ing|ed) (for|until)|(not|n't|never) .{0,40}(within|after) \d|never became|too many (attempts|retries)",
    # A connection or a port.
    r"(?i)(connection|socket|channel|session|browser) ?(was |is |has been )?(refused|reset|closed|lost|abort)",
    r"(?i)(connect(ion)?|socket|bind)(error|exception)|broken ?pipe|unreachable|already (in use|allocated)",
    r"\bE(CONN[A-Z]+|ADDRINUSE|PIPE|BUSY|AGAIN|MFILE|NOMEM)\b",
    # Resources ran out.
    r"(?i)out ?of ?memory|cannot allocate|too many open files|exhausted|\bunavailable|resource busy|is locked",
    r"\bOOM|used by another process|(start|create) (a )?(new )?(OS |native )?thread",
    # A process died.
    r"(?i)\b(crashed|killed|SIG(SEGV|KILL|ABRT|BUS))\b|segmentation fault|core dumped",
    r"(?i)(code|value|status):? (13[479]|-107374\d{4}|322122\d{4})\b",
)
_FETCH_FAILED = Pattern(
    r"(?i)(fail\w* to|could ?n[o']t|unable to|can(no|')t|error( while| during)?) "
    r"(download|upload|pull|clone|transfer|fetch (http|\S+ from)|read artifact|get \w* ?image"
    r"|(resolve|collect) (all |plugin )?(dependenc|artifact|files|source metadata))",
    r"(?i)\b(download|upload|pull|clone)(ing)? (has )?(failed|error)|dependencies could not be resolved",
)
_PULL_FAILED = Pattern(r"(?i)(pull|get|fetch)\w* (\w+ )?image|ImagePullBackOff")
_NOT_ON_OFFER = Pattern(
    *network.MISSING.alternatives,
    r"No matching distribution|Unable to locate package|no installation candidate|was not found|ResolutionImpossible",
)


def is_transient(kind: Kind, message: str) -> bool:
    """Whether the error reads like a time-out, a crash, a lost connection or exhausted resources.

    A linter may quote any word, and a panic or a sanitizer's report is as a rule a plain bug.
    """
    if kind in (Kind.TIMEOUT, Kind.INFRA):
        return True
    if kind in (Kind.LINT, Kind.GATE):
        return False
    died = kind is Kind.CRASH and not message.startswith("panic: ") and "Sanitizer" not in message
    return died or _TRANSIENT.matches(message) or network.FAULT.matches(message)


def is_failed_fetch(message: str) -> bool:
    """Whether a download failed, for any reason but that what was asked for does not exist."""
    return _FETCH_FAILED.matches(message) and not _NOT_ON_OFFER.matches(message)


def is_in_setup(failure: Failure, step_sets_up: bool) -> bool:
    """Whether fetching or setting up failed. A missing version or an error in a project's file does not count."""
    if failure.test:
        return _PULL_FAILED.matches(failure.message) and not _NOT_ON_OFFER.matches(failure.message)
    if failure.kind is Kind.INFRA:
        return step_sets_up or network.TRANSFER.matches(failure.message) or network.REMOTE.matches(failure.message)
    if failure.file or failure.kind in (Kind.LINT, Kind.GATE) or _NOT_ON_OFFER.matches(failure.message):
        return False
    return step_sets_up or is_failed_fetch(failure.message)
