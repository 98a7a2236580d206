"""Splits a log into its steps, and gathers what the rules find in each."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from drci.logs import toolchains
from drci.logs.facts import Facts
from drci.logs.markers import Marked, parts
from drci.logs.pattern import Pattern, decode
from drci.logs.roster import Roster
from drci.logs.rule import Candidate, Claim, Event, FailedTarget, GaveUp, Listed, Printed, Restarted, Rule, Skip, Tally
from drci.logs.scan import apply
from drci.logs.strays import Strays, note_marks
from drci.logs.stream import BLOCK, clean, without_prefixes
from drci.logs.text import REACH, Buffer, Region
from drci.model.failure import Counts

_MAX_CANDIDATES = 30_000
_MOST_WITH_CONTEXT = 2000
_MOST_MARKED = 5000
_ONLY_STDERR = Pattern(r"^(\[notice\]|WARNING|DEPRECATION|$)")  # some actions mark all of it as errors
_ENDS_A_SCRIPT = Pattern(r"exit code|exited with|cancell?ed|timed out|^The (self-hosted |hosted )?runner")


@dataclass(frozen=True, slots=True)
class Wanted:
    """Says what to look for in every step of a job, and holds what all steps add to."""

    user_rules: Sequence[Rule]
    passed: bool
    roster: Roster | None
    facts: Facts
    marks: set[int] = field(default_factory=set)  # of the error-like lines of a job that passed


@dataclass
class Step:
    """One step's output. A long one is read a window at a time, and only its end is kept."""

    wanted: Wanted
    number: int  # among the steps that the log shows, from 1
    first_line: int
    last_line: int  # so far
    echo: bytes = b""
    clean_up: bool = False
    errors: deque[str] = field(default_factory=lambda: deque(maxlen=100))  # lines that the runner marked as such
    candidates: list[Candidate] = field(default_factory=list)
    printed: list[Candidate] = field(default_factory=list)  # errors that a passing test may have printed
    overflowed: bool = False  # there was too much to report, so the rest was not read
    most_failed: int | None = None  # by the test tools' own count; None if no run came to its end
    reported_to: int = 0  # the last line of a test tool's report
    gave_up: bool = False
    restarted_at: int = 0  # the line at which its command last started again
    searched: bool = False  # to its end
    test_runs: int = 0  # that came to their end
    totals: list[Counts] = field(default_factory=list)
    shows_tests: bool = False  # it names tests that ran, or gives their totals
    failed_targets: set[str] = field(default_factory=set)
    _raw: deque[bytes] = field(default_factory=deque)
    _marked: dict[int, str] = field(default_factory=dict)  # `errors` again, by line
    _strays: Strays = field(default_factory=Strays)  # of the earlier windows
    _window: Region | None = None  # the last that was searched
    _claimed: list[Claim] = field(default_factory=list)  # in that window
    _kept: bytes = b""  # the end of the last window, cleaned
    _size: int = 0
    _read_to: int = 0
    _aside_to: int = 0  # the last line of a test run whose output has been set aside
    _listed_to: int = 0

    @cached_property
    def script(self) -> str:
        """The command or action and its settings, as the runner echoes them."""
        return decode(clean(self.echo))

    @property
    def name(self) -> str:
        return self.script.partition("\n")[0]

    @property
    def failed(self) -> bool:
        """Whether the step failed. A script fails only by the runner's word, since passing ones mark errors too."""
        if self.errors and "\nshell: " in self.script:
            return any(map(_ENDS_A_SCRIPT.matches, self.errors))
        return not all(map(_ONLY_STDERR.matches, self.errors))

    def mark_next_line(self, error: str) -> None:
        self.errors.append(error)
        if error and len(self._marked) < _MOST_MARKED and not error.startswith("Process completed with"):
            self._marked[self.last_line + 1] = error

    def add(self, raw: bytes) -> None:
        if not raw:
            return
        self.wanted.facts.gather(raw)
        self._raw.append(raw)
        self._size += len(raw)
        self.last_line += len(raw) - len(raw.replace(b"\n", b""))  # which leaps, where `count` reads every byte
        if self._size > BLOCK + 2 * REACH:
            buffer = self._buffer()
            region = Region(buffer, self._read_to, buffer.text.rfind(b"\n", 0, max(0, len(buffer.text) - REACH)))
            self._read_to = max(self._read_to, region.end)
            self._search(region)
            self._gather_strays(last=False)
            keep = max(0, region.end - REACH)
            self._listed_to -= keep
            self._kept = buffer.text[keep:]
            self._size, self._read_to = len(self._kept), self._read_to - keep

    @cached_property
    def output(self) -> Region:
        """The end of the output, once it is complete. Most steps passed, and are never asked for it."""
        buffer = self._buffer()
        return Region(buffer, 0, len(buffer.text))

    @cached_property
    def strays(self) -> Strays:
        """The lines that sound like errors, once the step is searched. A step that passed is never asked for them."""
        self._gather_strays(last=True)
        return self._strays

    def search(self) -> None:
        """Searches the rest of the output, which no earlier window has covered."""
        self.searched = True
        self._search(Region(self.output.buffer, self._read_to, self.output.end))

    def _search(self, window: Region) -> None:
        """Searches one window. It gets a fresh buffer, so that no other search has used up the rules' effort."""
        wanted, buffer = self.wanted, Buffer(window.buffer.text, self.last_line)
        whole = Region(buffer, self._listed_to, window.end)  # with the lines that a rule has had skipped
        self._listed_to, self._window = window.end, whole
        self._claimed = [Claim(Region(buffer, whole.start, window.start - 1))]
        if wanted.roster or not wanted.passed:
            self._scan(window)
        if wanted.roster:
            events = list(toolchains.ROSTER.scan(whole))
            wanted.roster.add(listed := [event for event in events if isinstance(event, Listed)])
            self.totals += (event for event in events if isinstance(event, Counts))
            self.shows_tests |= bool(listed or self.totals)
        if wanted.passed:
            note_marks(wanted.marks, whole, self._marked.values())

    def _gather_strays(self, *, last: bool) -> None:
        if self._window and not self.wanted.passed:
            self._strays.gather(self._window, self._claimed, self._marked, last=last)
        self._window, self._claimed = None, []

    def _buffer(self) -> Buffer:
        """Cleans the waiting output into a buffer, and frees each raw piece at once to keep memory small."""
        cleaned = [clean(self._raw.popleft()) for _ in range(len(self._raw))]
        return Buffer(self._kept + without_prefixes(b"".join(cleaned)), self.last_line)

    def _scan(self, region: Region) -> None:
        if self.overflowed:
            return
        for rule in self.wanted.user_rules:
            self._note(event for hit in region.find_all(rule.pattern) for event in apply(rule, hit))
        self._note(toolchains.RULES.scan(region))
        self.overflowed |= region.buffer.effort <= 0

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Candidate() if len(self.candidates) < _MAX_CANDIDATES:
                    if len(self.candidates) >= _MOST_WITH_CONTEXT:
                        event.around = None
                    self.candidates.append(event)
                case Candidate():
                    self.overflowed = True
                    return
                case Claim():
                    self._claimed.append(event)
                case Skip(lines):
                    self._claimed.append(Claim(lines))
                    self._read_to = max(self._read_to, lines.end)
                    self.reported_to = max(self.reported_to, lines.buffer.number(lines.end))
                case Tally(failed, line):
                    self.most_failed = max(failed, self.most_failed or 0)
                    self.reported_to = max(self.reported_to, line)
                    self.test_runs += 1
                case Printed(lines):
                    self._set_aside(lines)
                case FailedTarget(name):
                    self.failed_targets.add(name)
                case GaveUp():
                    self.gave_up = True
                case Restarted(line):
                    self.candidates = [candidate for candidate in self.candidates if candidate.line > line]
                    self.most_failed, self.gave_up = None, False
                    self.restarted_at = line

    def _set_aside(self, printed: range) -> None:
        """Drops the errors that tests printed. If the tests' start is unknown, they are kept as stray errors."""
        first, kept = max(printed.start, self._aside_to), []
        users = {rule.name for rule in self.wanted.user_rules}
        while self.candidates and self.candidates[-1].line >= first:
            candidate = self.candidates.pop()
            if candidate.test or candidate.rule in users or candidate.line not in printed:
                kept.append(candidate)
            elif not printed.start:
                self.printed.append(candidate)
        self.candidates += reversed(kept)
        self._aside_to = printed.stop


def split(runs: Iterable[bytes], wanted: Wanted) -> Iterator[Step]:
    """Yield each step once its output is complete."""
    step = Step(wanted, 1, 1, 0)
    for part in parts(runs):
        if isinstance(part, bytes):
            step.add(part)
        elif isinstance(part, Marked):
            step.mark_next_line(part.error)
        else:
            yield step
            line, clean_up = step.last_line, step.clean_up or not part.echo
            step = Step(wanted, step.number + 1, line + 1, line + part.lines, part.echo, clean_up)
    yield step
