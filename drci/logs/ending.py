"""The end of a failed step's output: an outage, an uncaught error, the test in progress, or failing those, a guess."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from drci.logs import network, toolchains
from drci.logs.failures import excerpt, printable
from drci.logs.guess import NAMES_AN_ERROR, STRONG, WARNING, TailLine, guess, rank
from drci.logs.pattern import Pattern
from drci.logs.rule import Candidate, found
from drci.logs.signature import mark, mask
from drci.logs.text import Hit, Region
from drci.model.failure import HEADLINE_LIMIT, Failure, Kind

_TAIL = 1 << 15  # bytes
_TEST_OUTPUT = 1 << 18  # bytes; a test that has printed more since it started goes unnamed
_MOST_LINES = 80  # that say something, within the tail
_AFTERMATH_LINES = 25  # how much a tool may still say after the fault that stopped it
_FAULTS_QUOTED = 3
_MOST_AT_ONCE = 400  # starts and ends of other tests, while one is running

_CLEAN_UP = Pattern(r"(?i)^\++ \w*(clean_?up|epilogue|teardown|on_?exit)\w*( |$)", needle="+")
_TRACED = Pattern(r"^\++ \S")
_WINDING_UP = Pattern(r"^\++ ((sudo )?(exit|return|echo|rm|kill|chown|set|trap|cd|popd|docker|true|false)\b|\w+=|'?\[)")
_NOISE = Pattern(
    r"^([^A-Za-z]|[A-Za-z][^A-Za-z])*[A-Za-z]?$",  # no word at all
    r"^(##\[|\[command\]|\++ |(real|user|sys)\t|at \S+( ?\(|$)|File \"|raise |from \S+:\d|\d+: +0x|\.\.\. \d+ more)",
    r"^(\d+ *\||\||\[?(?i:hint|note|help|tip)\b)",
)
_TESTS_FAILED = Pattern(
    r"(?i)(^|[,:=|(]) *[1-9]\d* (tests? )?(failed|failing|failures?)\b", r"^\W*(not ok \d|FAIL(ED)?:? .*(?i:test|spec))"
)


class Ending:
    def __init__(self, output: Region, errors: Sequence[str]) -> None:
        self._output, self._errors = output, errors
        self._seen: list[TailLine] = []  # from the end, and no further than was asked for

    @cached_property
    def _tail(self) -> Region:
        """The last stretch, without a script's clean-up, unless nothing went wrong before that."""
        buffer, end = self._output.buffer, self._output.end
        tail = Region(buffer, buffer.text.find(b"\n", end - _TAIL) + 1 if end > _TAIL else 0, end)
        work = tail.until(_CLEAN_UP)
        return work if work is tail or work.find(NAMES_AN_ERROR) else tail

    @cached_property
    def _lines(self) -> list[TailLine]:
        return self._last(_MOST_LINES)

    def _last(self, count: int, after: int = 0) -> list[TailLine]:
        """The last lines that may tell something and lie past a line, from the top down."""
        while len(self._seen) < count and not (after and self._seen and self._seen[-1].hit.number <= after):
            if not (hit := next(self._unseen, None)):
                break
            text = hit.text
            if text and not _NOISE.matches(text) and not toolchains.WRAPPER.matches(text):
                self._seen.append(TailLine(hit, text, text in self._errors))
        return [line for line in self._seen[:count][::-1] if not after or line.hit.number > after]

    @cached_property
    def _unseen(self) -> Iterator[Hit]:
        return self._tail.backwards()

    @cached_property
    def _last_progress(self) -> int:
        """The last line that shows the work going on. Whatever went wrong before it was survived."""
        hit = self._tail.find_last(toolchains.PROGRESS)
        return hit.number if hit else 0

    def outage(self, downloads: Sequence[Candidate], script: str) -> Candidate | None:
        """A fault of the network or the disk, if it is the step's last word but for what follows from it."""
        lines = self._last(_AFTERMATH_LINES, self._last_progress)
        faults = [line for line in lines if _is_fault(line.text)]
        if not faults or self._tail.find(_TESTS_FAILED):
            return None
        if network.PROBE_FAILED.matches(faults[-1].text) and (
            network.PROBE.matches(script) or self._tail.find(network.PROBE)
        ):
            return None
        if any(network.MISSING.matches(download.message) for download in downloads):
            return None
        last, explained = faults[-1].hit, {download.line for download in downloads}
        later = [line for line in lines if line.hit.start > last.start and line.hit.number not in explained]
        if any(map(_outlives_a_fault, later)):
            return None
        if not all(command.find(_WINDING_UP) for command in self._tail.after(last).find_all(_TRACED)):
            return None
        texts = list({mask(line.text): line.text for line in faults[-_FAULTS_QUOTED * 2 :]}.values())[-_FAULTS_QUOTED:]
        message = " ".join(_around_fault(text, HEADLINE_LIMIT // len(texts) - 1) for text in texts)
        return found(last, Kind.INFRA, message, rule="outage")

    def survived(self, candidate: Candidate) -> bool:
        return candidate.line < self._last_progress

    def verdict(self, after: int) -> list[Candidate]:
        """The plainest error that is printed past a line, if there is any."""
        after = max(after, self._last_progress)
        lines = rank([line for line in self._last(_MOST_LINES, after) if line.weight >= STRONG])
        detail = "\n".join(line.text for line in lines)
        return [found(line.hit, Kind.ERROR, line.text, detail=detail, rule="last-error") for line in lines[:1]]

    def last_words(self, after: int, *, alone: bool) -> list[Candidate]:
        """Uncaught errors past a line, the last first. `alone` says that nothing else explains the step."""
        buffer = self._tail.buffer
        rest = Region(
            buffer, max(self._tail.start, buffer.end_of(after)) if after else self._tail.start, self._tail.end
        )
        candidates = [
            event
            for event in toolchains.LAST_WORDS.scan(rest)
            if isinstance(event, Candidate)
            and not toolchains.WRAPPER.matches(event.message)
            and not self.survived(event)
        ]
        if candidates and alone:  # it may only have been logged, so the errors that follow it count too
            later = self._last(_MOST_LINES, candidates[-1].line)
            errors = [line.text for line in later if line.weight >= STRONG]
            if errors and len(later) > _AFTERMATH_LINES:
                return []
            candidates[-1].detail = "\n".join(filter(None, [candidates[-1].detail, *errors]))
        return candidates[::-1]

    def running_test(self, before: int | None = None) -> str | None:
        """The last test to start, before a line, that had not ended by then."""
        buffer, ended = self._output.buffer, set()
        stop = buffer.end_of(before) if before else self._output.end
        region = Region(buffer, buffer.text.rfind(b"\n", 0, max(0, stop - _TEST_OUTPUT)) + 1, stop)
        for hit in islice(region.find_backwards(toolchains.STARTED_OR_ENDED), _MOST_AT_ONCE):
            end = hit.find(toolchains.ENDED)
            if end and not end["test"]:
                break
            if end:
                ended.add(end["test"])
            elif hit["test"] not in ended:
                return hit["test"]
        return None

    def locate(self, failure: Failure, text: str) -> Failure:
        hit = self._output.find_text(text, last=True)
        return replace(failure, line=hit.number, excerpt=printable(excerpt(hit.around()))) if hit else failure

    def last_line(self) -> str | None:
        return next((line.text for line in self._last(1)), None)

    def guess(self) -> Failure | None:
        return guess(self._lines, self._last_progress) if self._lines else None

    def marks(self) -> set[int]:
        return {mark(line.text) for line in self._lines}


def _is_fault(text: str) -> bool:
    if not network.FAULT.matches(text) or network.NO_FAULT.matches(text):
        return False
    return network.LAST_TRY.matches(text) or not (network.RETRYING.matches(text) or WARNING.matches(text))


def _outlives_a_fault(line: TailLine) -> bool:
    return network.RETRYING.matches(line.text) or bool(line.weight and not network.AFTERMATH.matches(line.text))


def _around_fault(text: str, limit: int) -> str:
    """The line, shortened so that the fault's own words stay."""
    raw = text.encode()
    start = network.FAULT.end(raw, 0, len(raw)) - limit // 2
    if len(text) <= limit or start < limit // 3:
        return text[:limit]
    return f"{text[: limit // 3]}…{raw[start:].decode(errors='ignore')}"[:limit]
