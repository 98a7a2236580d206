"""The end of a failed step's output: an outage, an uncaught error, the test in progress, or failing those, a guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from drci.logs import network, toolchains
from drci.logs.failures import one_line, printable, to_failure
from drci.logs.pattern import Pattern
from drci.logs.rule import Finding, found
from drci.logs.signature import mark, mask, sign
from drci.logs.text import Hit, Span
from drci.model.failure import Failure, Guess, Kind

_TAIL = 1 << 16  # bytes
_MOST_LINES = 150  # that say something, within the tail
_AFTERMATH_LINES = 25  # how much a tool may still say after the fault that stopped it
_GUESSES = 12

_CLEAN_UP = Pattern(r"(?i)^\++ \w*(clean_?up|epilogue|teardown|on_?exit)\w*( |$)")
_TRACED = Pattern(r"^\++ \S")
_SAYS_SOMETHING = Pattern(r"[A-Za-z]{2}")
_NOISE = Pattern(
    r"^(##\[|\[command\]|\++ |(real|user|sys)\t|at \S+( ?\(|$)|File \"|raise |from \S+:\d|\d+: +0x|\.\.\. \d+ more)",
    r"^(\d+ *\||\||\[?(?i:hint|note|help|tip)\b)",
)
_HARMLESS = Pattern(
    r"(?i)^\W*(npm )?(warn|notice|info\b|debug|deprecat)|warning:|\b(0|no|without) (errors?|fail\w+)",
    r"(?i)(errors?|fail\w+)\W{1,30}0\b|^(ok|pass(ed)?|✓|✔)\W|\b(PASSED|SKIPPED|XFAIL)\b|\.\.\. ok$|\bignor(ed|ing)\b",
)
_OPENS_AS_ERROR = Pattern(
    r"(?i)^\W*([\w./-]+: |\[?[\d:. TZ-]+\]? )?\[?(error|fatal|panic|fail(ed|ure)?|critical|err)\b[^-/.]",
    r"^(E: |❌|✖|✗|✘|×|CONFLICT)",
    r"\b(FAIL|FAILED|FAILURE|ERROR|FATAL)\b",
)
_NAMES_AN_ERROR = Pattern(
    r"(?i)(^|[^\w/.-])(errors?|fail(s|ed|ures?|ing)?|fatal|denied|timed out|abort(ed|ing)|violations?)($|[^\w/-])",
    r"\w(Error|Exception)\b",
)
_SOUNDS_WRONG = Pattern(
    r"(?i)(^|[^\w/.-])(cannot|can't|could ?n[o']t|unable to|not found|no such|refused|invalid|missing|unexpected"
    r"|mismatch|exceed(s|ed)|forbidden|unauthorized|(does|did|is|are|was) ?n[o']t|out of (date|sync|bounds|memory)"
    r"|unrecogni[sz]ed|unsupported|must|too (many|large|long|big)|outdated|broken|vulnerabilit\w+)($|[^\w/-])"
)
_PROSE = Pattern(r"^[A-Za-z]+( [^\s:]+){4,}$")
_SIDE_JOB = Pattern(r"(?i)upload|telemetry|\b(sc)?cache\b|metric")
_TESTS_FAILED = Pattern(r"(?i)\b[1-9]\d* (tests? )?(failed|failing|failures?)\b|^\W*(not ok|FAIL(ED)?)\b.*(test|spec)")
_MARKED, _STRONG = 4, 3
_WEIGHTS = [(_STRONG, _OPENS_AS_ERROR), (2, _NAMES_AN_ERROR), (1, _SOUNDS_WRONG)]


@dataclass(frozen=True, slots=True)
class _Line:
    hit: Hit
    text: str
    weight: int  # how much it looks like an error: from 0 to _MARKED, which is the runner's word for it


class Ending:
    def __init__(self, output: Span, errors: Sequence[str]) -> None:
        self._output, self._errors = output, errors
        start = output.page.text.find(b"\n", max(0, output.end - _TAIL))
        self._tail = Span(output.page, max(0, start), output.end).until(_CLEAN_UP)

    @cached_property
    def _lines(self) -> list[_Line]:
        """The last lines that may tell something, from the top down."""
        lines: list[_Line] = []
        for hit in self._tail.backwards():
            text = hit.text
            if _SAYS_SOMETHING.matches(text) and not _NOISE.matches(text) and not toolchains.WRAPPER.matches(text):
                lines.append(_Line(hit, text, self._weight(text)))
                if len(lines) == _MOST_LINES:
                    break
        return lines[::-1]

    def _weight(self, text: str) -> int:
        if text in self._errors:
            return _MARKED
        weight = next((weight for weight, pattern in _WEIGHTS if pattern.matches(text)), 0)
        if not weight or _HARMLESS.matches(text) or network.RETRYING.matches(text):
            return 0
        return 1 if _SIDE_JOB.matches(text) else weight

    @cached_property
    def _settled(self) -> int:
        """The last line that shows the work going on. Whatever went wrong before it was survived."""
        hit = self._tail.find_last(toolchains.PROGRESS)
        return hit.number if hit else 0

    def outage(self, downloads: Sequence[Finding]) -> Finding | None:
        """A fault of the network or the disk, if it is the step's last word but for what follows from it."""
        if not self._tail.find(network.FAULT) or self._tail.find(_TESTS_FAILED):
            return None
        fault = None
        for line in reversed(self._lines[-_AFTERMATH_LINES:]):
            if line.hit.number <= self._settled:
                break
            if _is_fault(line.text):
                fault = fault or line
            elif line.weight and not fault and not network.AFTERMATH.matches(line.text):
                return None
        if not fault or self._tail.after(fault.hit).find(_TRACED):
            return None
        if any(network.MISSING.matches(download.message) for download in downloads):
            return None
        return found(fault.hit, Kind.INFRA, _around_fault(fault.text), rule="outage")

    def last_words(self, after: int, *, alone: bool) -> list[Finding]:
        """Uncaught errors past a line, the last first. `alone` says that nothing else explains the step."""
        findings = [
            event
            for event in toolchains.LAST_WORDS.scan(self._tail)
            if isinstance(event, Finding) and event.line > after and not toolchains.WRAPPER.matches(event.message)
        ]
        findings = [finding for finding in findings if finding.line > self._settled]
        if findings and alone:  # it may only have been logged, so the errors that follow it count too
            later = [line for line in self._lines if line.hit.number > findings[-1].line]
            findings[-1].detail = "\n".join(line.text for line in later if line.weight >= _STRONG)
            if findings[-1].detail and len(later) > _AFTERMATH_LINES:
                return []
        return findings[::-1]

    def running_test(self, before: int | None = None) -> str | None:
        """The last test to start, before a line, that had not ended by then."""
        ended = set()
        for count, hit in enumerate(self._output.backwards()):
            if count > 20 * _MOST_LINES:
                break
            if before is not None and hit.number > before:
                continue
            if end := hit.find(toolchains.ENDED):
                ended.add(end["test"])
            elif (start := hit.find(toolchains.STARTED)) and start["test"] not in ended:
                return start["test"]
        return None

    def locate(self, failure: Failure, text: str) -> Failure:
        hit = self._output.find_text(text, last=True)
        return replace(failure, line=hit.number, excerpt=printable(hit.excerpt())) if hit else failure

    def last_line(self) -> str | None:
        return self._lines[-1].text if self._lines else None

    def guess(self) -> Failure | None:
        """The likeliest cause in the output of an unknown tool. Its signature covers every line that sounds wrong."""
        if not self._lines:
            return None
        suspects = [line for line in self._lines if line.weight]
        recent = [line for line in suspects if line.hit.number > self._settled or line.weight == _MARKED]
        ranked = _rank(recent or suspects) + [line for line in self._last_paragraph() if not line.weight]
        best = found(ranked[0].hit, Kind.UNKNOWN, _with_sequel(ranked[0]), rule="guess")
        signature = sign(*sorted({mask(_with_sequel(line, 5)) for line in recent})) if recent else None
        guesses = tuple(Guess(one_line(_with_sequel(line)), mark(line.text)) for line in ranked[:_GUESSES])
        return replace(to_failure(best, signature), guesses=guesses)

    def _last_paragraph(self) -> list[_Line]:
        """The last lines, from the end. If they close with a paragraph of prose, its first line leads."""
        lines = self._lines[:-_GUESSES:-1]
        prose = list(takewhile(lambda line: _PROSE.matches(line.text), lines))
        return prose[::-1] + lines[len(prose) :]

    def marks(self) -> set[int]:
        return {mark(line.text) for line in self._lines}


def _is_fault(text: str) -> bool:
    final = not network.RETRYING.matches(text) or network.LAST_TRY.matches(text)
    return network.FAULT.matches(text) and final and not network.NO_FAULT.matches(text)


def _around_fault(text: str) -> str:
    """The line, shortened so that the fault's own words stay."""
    raw = text.encode()
    start = (network.FAULT.search(raw, 0, len(raw)) or (0, {}))[0]
    if len(text) <= 300 or start < 150:
        return text
    return f"{text[:120]} … {raw[start - 30 : start + 140].decode(errors='ignore')}"


def _rank(suspects: list[_Line]) -> list[_Line]:
    """The strongest first. Among equals, the last burst of errors comes first, from its top."""
    bursts: list[tuple[int, _Line]] = []
    for line in suspects:
        joined = bursts and line.hit.number - bursts[-1][1].hit.number <= 4
        bursts.append((bursts[-1][0] if joined else line.hit.number, line))
    return [line for _, line in sorted(bursts, key=lambda each: (-each[1].weight, -each[0]))]


def _with_sequel(line: _Line, more: int = 1) -> str:
    """A line that ends in a colon only announces what follows."""
    return (
        f"{line.text} {line.hit.below().until(toolchains.WRAPPER).words(more)}" if line.text[-1] == ":" else line.text
    )
