"""The likeliest cause in the output of an unknown tool, by how much each line sounds like an error."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from drci.logs import network, toolchains
from drci.logs.failures import one_line, to_failure
from drci.logs.pattern import Pattern
from drci.logs.rule import found
from drci.logs.signature import mark, mask, sign
from drci.logs.text import Hit
from drci.model.failure import Failure, Guess, Kind

_GUESSES = 12
_AROUND = 6  # lines

WARNING = Pattern(r"(?i)^\W*(npm )?(warn|notice|debug|deprecat)|warning:|^(Ign|W):")
_HARMLESS = Pattern(
    *WARNING.alternatives,
    r"(?i)^\W*info\b|\b(0|no|without) (errors?|fail\w+)",
    r"(?i)(errors?|fail\w+)\W{1,30}0\b|^(ok|pass(ed)?|✓|✔)\W|\b(PASSED|SKIPPED|XFAIL)\b|\.\.\. ok$|\bignor(ed|ing)\b",
)
_OPENS_AS_ERROR = Pattern(
    r"(?i)^\W*([\w./-]+: |\[?[\d:. TZ-]+\]? )?\[?(error|fatal|panic|fail(ed|ure)?|critical|err)\b[^-/.]",
    r"^(E: |Write-Error: |❌|✖|✗|✘|×|CONFLICT)",
    r"\b(FAIL|FAILED|FAILURE|ERROR|FATAL)\b",
)
NAMES_AN_ERROR = Pattern(
    r"(?i)(^|[^\w/.-])(errors?|fail(s|ed|ures?|ing)?|fatal|denied|timed out|abort(ed|ing)|violations?)($|[^\w/-])",
    r"\w(Error|Exception)\b",
)
_SOUNDS_WRONG = Pattern(
    r"(?i)(^|[^\w/.+-])(cannot|can't|could ?n[o']t|unable to|not found|no such|refused|invalid|missing|unexpected"
    r"|mismatch|exceed(s|ed)|forbidden|unauthorized|(does|did|is|are|was) ?n[o']t|out of (date|sync|bounds|memory)"
    r"|unrecogni[sz]ed|unsupported|must|too (many|large|long|big)|outdated|broken|vulnerabilit\w+"
    r"|undefined|unresolved|incompatible|regress(ed|ions?)|not (met|allowed|permitted|supported))($|[^\w/-])"
)
_PROSE = Pattern(r"^[A-Za-z]+( [^\s:]+){4,}$")
_SIDE_JOB = Pattern(r"(?i)upload|telemetry|\b(sc)?cache\b|metric")
_SUMS_UP = Pattern(  # numbers, and words that would fit any failure
    r"(?i)^[^a-z]*((errors?|fail(s|ed|ures?|ing)?|problems?|issues?|warnings?|violations?|vulnerabilit(y|ies)|offenses?"
    r"|found|detected|total|summary|results?|tests?|checks?|build|compile|lint(ed|ing)?|validation|files?|modules?|code"
    r"|passed|skipped|suppressed|contexts|finished|completed|aborted|treated|affected|strict|mode|expected|unexpected"
    r"|high|moderate|low|critical|severity|emitted|while|running"
    r"|the|your|some|one|or|more|and|with|in|of|from|by|to|as|there|is|was|were|s)([^a-z]+|$))+$"
)
_FILE = re.compile(r"(?<!\S)[\w./-]{1,200}\w\.[a-z]{1,5}(?![^\s:])")
_LIKE_A_FINDING = Pattern(*WARNING.alternatives, r"\w\.\w+:\d", r"\b[A-Z]{1,8}-?\d{3,}\b")  # a place, or a code
_MARKED, STRONG = 4, 3
_WEIGHTS = [(STRONG, _OPENS_AS_ERROR), (2, NAMES_AN_ERROR), (1, _SOUNDS_WRONG)]


@dataclass(eq=False)
class TailLine:
    hit: Hit
    text: str
    marked: bool  # as an error, by the runner

    @cached_property
    def weight(self) -> int:
        """How much it looks like an error, from 0 to _MARKED."""
        if self.marked:
            return _MARKED
        weight = next((weight for weight, pattern in _WEIGHTS if pattern.matches(self.text)), 0)
        if not weight or _HARMLESS.matches(self.text) or network.RETRYING.matches(self.text):
            return 0
        return 1 if _SIDE_JOB.matches(self.text) else weight


def guess(lines: list[TailLine], last_progress: int) -> Failure:
    """Its signature covers every line that sounds wrong, past the line at which the work last went on."""
    recent = [line for line in lines if line.hit.number > last_progress or line.marked]
    signed = [line for line in recent if line.weight]
    ranked = rank(signed or [line for line in lines if line.weight])
    if sums := [line for line in signed if _sums_up(line)]:  # other failures end in the same words
        details = [line for line in recent if _is_detail(line)]
        ranked = rank(details) + rank(sums)
        signed = details + sums if any(line.weight for line in details) else recent
    ranked += [line for line in _last_paragraph(lines) if not line.weight and line not in ranked]
    best = found(ranked[0].hit, Kind.UNKNOWN, _with_sequel(ranked[0]), rule="guess")
    signature = _signature(signed, recent) if signed else None
    guesses = tuple(Guess(one_line(_with_sequel(line)), mark(line.text)) for line in ranked[:_GUESSES])
    return replace(to_failure(best, signature), guesses=guesses)


def _signature(signed: list[TailLine], lines: list[TailLine]) -> str:
    """An error may be worded alike for any file, so the files that are named around it count too."""
    near = {line.hit.number + step for line in signed for step in range(-_AROUND, _AROUND + 1)}
    named = _FILE.findall(" ".join(line.text for line in lines if line.hit.number in near and line not in signed))
    return sign(*sorted({*(mask(_with_sequel(line, 5)) for line in signed), *map(mask, named)}))


def _sums_up(line: TailLine) -> bool:
    return not line.text.endswith(":") and _SUMS_UP.matches(line.text)


def _is_detail(line: TailLine) -> bool:
    """Whether it may be what a line such as "2 errors found" counts."""
    return bool(line.weight or _LIKE_A_FINDING.matches(line.text)) and not _sums_up(line)


def _last_paragraph(lines: list[TailLine]) -> list[TailLine]:
    """The last lines, from the end. If they close with a paragraph of prose, its first line leads."""
    lines = lines[:-_GUESSES:-1]
    prose = list(takewhile(lambda line: _PROSE.matches(line.text), lines))
    return prose[::-1] + lines[len(prose) :]


def rank(suspects: list[TailLine]) -> list[TailLine]:
    """The strongest first. Among equals, the last burst of errors comes first, from its top."""
    bursts: list[tuple[int, TailLine]] = []
    for line in suspects:
        joined = bursts and line.hit.number - bursts[-1][1].hit.number <= 4
        bursts.append((bursts[-1][0] if joined else line.hit.number, line))
    return [line for _, line in sorted(bursts, key=lambda each: (-max(each[1].weight, 1), -each[0]))]


def _with_sequel(line: TailLine, more: int = 1) -> str:
    """A line that ends in a colon or opens a bracket only announces what follows."""
    if not line.text.endswith((":", "[", "{")):
        return line.text
    return f"{line.text} {line.hit.below().until(toolchains.WRAPPER).words(more)}"
