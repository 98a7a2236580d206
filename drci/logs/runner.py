"""Reads the runner's own messages in a log or in annotations, and recognises jobs that only wait for others."""

from collections.abc import Sequence
from dataclasses import replace

from drci.logs.failures import one_line, with_signatures
from drci.logs.pattern import Pattern
from drci.logs.signature import mask, mask_test, sign
from drci.logs.steps import Step
from drci.logs.text import NEAR, Region
from drci.model.failure import Failure, Kind, Reading

LOST = Pattern(
    r"^The [\w -]*runner.* (lost communication|has received a shutdown signal|encountered an error)",
    r"^The job was not acquired|^GitHub Actions has encountered an internal error|^An internal error occurred",
    r"^(Error: )?pod failed to come online|^Failed to download archive .* attempts",
    r"^(Unhandled exception\. )?System\.IO\.IOException: No space left on device",
)
REFUSED = Pattern(r"Could not load credentials from any|is not authorized to perform: |storage quota has been hit")
OUT_OF_TIME = Pattern(r"exceeded the maximum execution time|^The (action|step) .*has timed out|^The action has timed")
CANCELLED = Pattern(r"^(The operation|A task) was cancell?ed")
_ON_PURPOSE = Pattern(r"(?i)cancell?ed by @|higher priority waiting request")

_PLACE = ("command", "excerpt", "line", "step", "step_number", "step_line")
_LAST_LINE = Pattern(r"^(Cleaning up orphan processes|Terminate orphan process|Evaluate and set job outputs)")

_GATE_SCRIPT = Pattern(
    r"(?i)^\S*(alls-green|wait-for-status|workflow-conclusion)|\bneeds[._]|\"result\": *\"(failure|cancelled)\"",
    r"""(=|-eq|-ne) *["']?(success|failure|cancelled|skipped)\b["']?( |;|\]|\)|$)""",
    r"(?i)\b(jobs?|dependenc(y|ies))\b.* (failed|did not (pass|succeed)|cancelled)",
)
_DOES_WORK = Pattern(r"^\s*(\./|(bash|sh|make|python3?|npm|npx|go|cargo|curl|git|docker) )|\$\((\./|curl|git|cat)")


def is_gate(step: Step) -> bool:
    """Whether the step does nothing but look at the results of other jobs."""
    if "alls-green" in step.script:
        return True
    return _GATE_SCRIPT.matches(step.script) and not _DOES_WORK.matches(step.script)


def has_finished(last: Step) -> bool:
    output = last.output
    return bool(Region(output.buffer, max(0, output.end - NEAR), output.end).find(_LAST_LINE))


def lost(message: str) -> Failure:
    line = one_line(message)
    return Failure(Kind.INFRA, line, sign(mask(message)), message=line, rule="runner", transient=True)


def out_of_time(message: str, running: str | None, test: str | None) -> Failure:
    """A time limit says nothing by itself, so the failure is named after what was running."""
    signature = sign("timeout", mask_test(test) if test else mask(running)) if running else None
    headline = f"{message.rstrip('.')}: {running}" if running else message
    return Failure(
        Kind.TIMEOUT, one_line(headline), signature, test, one_line(message), rule="time-limit", transient=True
    )


def with_annotations(reading: Reading, messages: Sequence[str]) -> Reading:
    """Add what only the job's annotations tell: a lost runner, the job's time limit, or who cancelled it."""
    if any(map(_ON_PURPOSE.matches, messages)):
        reading = replace(reading, cancelled_on_purpose=True)
    if limit := next(filter(OUT_OF_TIME.matches, messages), None):
        return _ended_by(reading, out_of_time(limit, reading.running, reading.running_test))
    if message := next(filter(LOST.matches, messages), None):
        reading = _ended_by(reading, lost(message))
        return replace(reading, gap=None) if len(reading.failures) == 1 else reading
    return reading


def _ended_by(reading: Reading, cause: Failure) -> Reading:
    """Puts the known cause in place of what was only guessed about the interrupted step."""
    if replaced := next((f for f in reading.failures if f.rule in (cause.rule, "cancelled", "unfinished")), None):
        cause = replace(cause, **{name: getattr(replaced, name) for name in _PLACE})
    earlier = [f for f in reading.failures if f.rule not in (cause.rule, "cancelled", "unfinished")]
    return replace(reading, failures=(*earlier, with_signatures(cause)), cut_short=True)
