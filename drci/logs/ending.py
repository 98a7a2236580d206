"""Searches the end of a failed step's output for an outage, an uncaught error or the test in progress."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice

from drci.logs import toolchains
from drci.logs.excerpts import LINES_ABOVE, lines_around
from drci.logs.failures import excerpt, printable
from drci.logs.guess import guess
from drci.logs.outage import outage
from drci.logs.pattern import Pattern
from drci.logs.rule import Candidate
from drci.logs.signature import mark
from drci.logs.text import Hit, Region
from drci.logs.wording import NAMES_AN_ERROR, SOUNDS_WRONG, STRONG, LogLine, is_quoted_code, says_something
from drci.model.failure import Failure, Kind

_TAIL = 1 << 15  # bytes
_TEST_OUTPUT = 1 << 18  # bytes; a test that has printed more since it started goes unnamed
_LAST_BYTES = 1 << 12
_MOST_LINES = 80  # that say something, within the tail
_AFTERMATH_LINES = 25  # how much a tool may still say after the fault that stopped it
_MOST_AT_ONCE = 400  # starts and ends of other tests, while one is running
_MOST_RERUNS = 100  # crashes and hangs of a step whose running test is looked for

_CLEAN_UP = Pattern(r"^\+*§\+ \w*(?i:clean_?up|epilogue|teardown|on_?exit)\w*( |$)")


class Ending:
    def __init__(self, output: Region, errors: Sequence[str] = (), claimed_to: int = 0) -> None:
        """`errors` are the lines that the runner marked, and `claimed_to` is the last line that a rule accounts for."""
        self._output, self._errors, self._claimed_to = output, errors, claimed_to
        self._seen: list[LogLine] = []  # from the end, and no further than was asked for

    @cached_property
    def _tail(self) -> Region:
        """The end of the output. A script's clean-up is left out if an error comes before it."""
        buffer, end = self._output.buffer, self._output.end
        tail = Region(buffer, buffer.text.find(b"\n", end - _TAIL) + 1 if end > _TAIL else 0, end)
        work = tail.until(_CLEAN_UP)
        return work if work is tail or work.find(NAMES_AN_ERROR) else tail

    @cached_property
    def _lines(self) -> list[LogLine]:
        return self._last(_MOST_LINES)

    def _last(self, count: int, after: int = 0) -> list[LogLine]:
        """Gives the last `count` lines below line `after` that are no noise, in the log's order."""
        while len(self._seen) < count and not (after and self._seen and self._seen[-1].hit.number <= after):
            if not (hit := next(self._unseen, None)):
                break
            text = hit.text
            if says_something(text):
                self._seen.append(LogLine(hit, text, text in self._errors))
        return [line for line in self._seen[:count][::-1] if not after or line.hit.number > after]

    @cached_property
    def _unseen(self) -> Iterator[Hit]:
        return self._tail.backwards()

    @cached_property
    def last_progress(self) -> int:
        """The number of the last line that shows the work going on. The step got past any error above it."""
        return self._progress.number if self._progress else 0

    @cached_property
    def _progress(self) -> Hit | None:
        return self._tail.find_last(toolchains.PROGRESS)

    @cached_property
    def _recent(self) -> Region:
        return self._tail.after(self._progress) if self._progress else self._tail

    def outage(self, downloads: Sequence[Candidate], script: str) -> Candidate | None:
        """Gives the network or machine fault that ended the step, if one did."""
        return outage(self._last(_AFTERMATH_LINES, self.last_progress), self._recent, downloads, script)

    def survived(self, candidate: Candidate) -> bool:
        return candidate.line < self.last_progress

    def lines_after(self, line: int) -> list[LogLine]:
        """Gives the last lines that lie below both this line and the last progress."""
        return self._last(_MOST_LINES, max(line, self.last_progress))

    @cached_property
    def complaints(self) -> list[LogLine]:
        """The last lines that sound wrong without naming an error, below what is claimed and the last progress."""
        last = Region(self._recent.buffer, max(self._recent.start, self._recent.end - _LAST_BYTES), self._recent.end)
        hits = last.find_all(SOUNDS_WRONG)
        lines = (LogLine(hit, hit.text, marked=False) for hit in hits if hit.number > self._claimed_to)
        return [line for line in lines if line.weight and says_something(line.text) and not is_quoted_code(line.hit)]

    def last_words(self, after: int, *, alone: bool) -> list[Candidate]:
        """Gives the uncaught errors below a line, the last first. `alone` says that nothing else explains the step."""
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
        """Gives the last test that had started and not ended at a line, or at the end of the step."""
        start = self._running(before)
        return start["test"] if start else None

    def with_reruns(self, failures: Sequence[Failure]) -> list[Failure]:
        """Gives each crash or hang the command of the test that was running, unless it names another test."""
        searches = count()
        return [
            self._with_rerun(failure) if _stops_a_test(failure) and next(searches) < _MOST_RERUNS else failure
            for failure in failures
        ]

    def _with_rerun(self, failure: Failure) -> Failure:
        if failure.command or not (start := self._running(failure.line or None)):
            return failure
        command = toolchains.rerun(start)
        is_its_test = failure.test == printable(start["test"]) or not (failure.test or failure.file)
        is_exact = command.isprintable() and printable(command) == command
        return replace(failure, command=command) if command and is_its_test and is_exact else failure

    def _running(self, before: int | None) -> Hit | None:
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
                return hit
        return None

    def locate(self, failure: Failure, text: str) -> Failure:
        """Places a failure at the last line with this text. Its excerpt shows what the step printed last."""
        hit = self._output.find_text(text, last=True)
        lines = lines_around(hit.around()) if hit else self._output.last_lines(LINES_ABOVE)
        return replace(failure, line=hit.number if hit else failure.line, excerpt=excerpt(lines))

    def last_line(self) -> str | None:
        return next((line.text for line in self._last(1)), None)

    def guess(self, strays: Sequence[LogLine]) -> Failure | None:
        if not self._lines:
            return None
        earlier = [line for line in strays if line.hit.number < self._lines[0].hit.number]
        return guess(self._lines, earlier, self.last_progress)

    def marks(self) -> set[int]:
        return {mark(line.text) for line in self._lines}


def _stops_a_test(failure: Failure) -> bool:
    return failure.kind in (Kind.CRASH, Kind.TIMEOUT) or failure.rule in ("cancelled", "exit-code")
