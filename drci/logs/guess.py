"""Guesses the cause in the output of an unknown tool, by how much each line sounds like an error."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from drci.logs import toolchains
from drci.logs.failures import one_line, to_failure
from drci.logs.pattern import Pattern
from drci.logs.rule import found
from drci.logs.signature import mark, mask, mask_the_rest, sign
from drci.logs.wording import FILE, WARNING, LogLine
from drci.model.failure import Failure, Guess, Kind

GUESSES = 12
_AROUND = 6  # lines

_PROSE = Pattern(r"^[A-Za-z]+( [^\s:]+){4,}$")
_LIKE_A_DIAGNOSTIC = Pattern(*WARNING.alternatives, r"\w\.\w+:\d", r"\b[A-Z]{1,8}-?\d{3,}\b")  # a place, or a code


def guess(lines: list[LogLine], earlier: list[LogLine], last_progress: int) -> Failure:
    """Gives the likeliest cause. Its signature covers every line that sounds wrong since the work last went on.

    `lines` are the step's last, and `earlier` the error-like ones above those.
    """
    recent = [line for line in lines if line.hit.number > last_progress or line.marked]
    if not any(line.weight and not line.sums_up for line in recent):
        recent = earlier + recent
    signed = [line for line in recent if line.weight]
    ranked, context = rank(signed or [line for line in lines if line.weight]), []
    if sums := [line for line in signed if line.sums_up]:  # other failures end in the same words
        details = [line for line in recent if _is_detail(line)]
        ranked = rank(details) + rank(sums)
        signed = details + sums if any(line.weight for line in details) else recent
        context = [] if details else [line.text for line in recent[: recent.index(sums[0])][-2:]]
    ranked += [line for line in _last_paragraph(lines) if not line.weight and line not in ranked]
    best = found(ranked[0].hit, Kind.UNKNOWN, with_sequel(ranked[0]), rule="guess", guesses=as_guesses(ranked))
    failure = to_failure(best, _signature(signed + earlier, recent) if signed else None)
    return replace(failure, message=one_line(" ".join([failure.message, *context]))) if context else failure


def as_guesses(lines: Sequence[LogLine]) -> tuple[Guess, ...]:
    return tuple(Guess(one_line(with_sequel(line)), mark(line.text)) for line in lines[:GUESSES])


def _signature(signed: list[LogLine], lines: list[LogLine]) -> str:
    """Signs the errors together with the files named near them, since an error may read alike for any file."""
    near = {line.hit.number + step for line in signed for step in range(-_AROUND, _AROUND + 1)}
    named = FILE.findall(" ".join(line.text for line in lines if line.hit.number in near and line not in signed))
    return sign(*sorted({*(mask_the_rest(with_sequel(line, 5)) for line in signed), *map(mask, named)}))


def _is_detail(line: LogLine) -> bool:
    """Whether it may be what a line such as "2 errors found" counts."""
    return bool(line.weight or _LIKE_A_DIAGNOSTIC.matches(line.text)) and not line.sums_up


def _last_paragraph(lines: list[LogLine]) -> list[LogLine]:
    """Gives the last lines in reverse order, but for a closing paragraph of prose, which is read from its top."""
    lines = lines[:-GUESSES:-1]
    prose = list(takewhile(lambda line: _PROSE.matches(line.text), lines))
    return prose[::-1] + lines[len(prose) :]


def rank(suspects: list[LogLine]) -> list[LogLine]:
    """Sorts lines by how much they sound like errors. Among equals, the last group of neighbours comes first."""
    bursts: list[tuple[int, LogLine]] = []
    for line in suspects:
        joined = bursts and line.hit.number - bursts[-1][1].hit.number <= 4
        bursts.append((bursts[-1][0] if joined else line.hit.number, line))
    return [line for _, line in sorted(bursts, key=lambda entry: (-max(entry[1].weight, 1), -entry[0]))]


def with_sequel(line: LogLine, more: int = 1) -> str:
    """Gives a line's text, with the next lines if it ends in a colon or opens a bracket."""
    if not line.text.endswith((":", "[", "{")):
        return line.text.removeprefix("-- ")  # a wrapper's prefix, in a log too short to show it as one
    return f"{line.text} {line.hit.below().until(toolchains.WRAPPER).words(more)}"
