"""Defines rules and the events that they report, from which each toolchain's module is built."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from drci.logs.pattern import Pattern
from drci.logs.text import Around, Hit, Region
from drci.model.failure import Counts, Guess, Kind

WHOLE_STEP = range(1 << 62)


@dataclass(slots=True)
class Candidate:
    """A failure as one rule saw it, before it is weighed against the rest of its step."""

    kind: Kind
    message: str
    line: int
    around: Around | None  # None where it is to have no excerpt
    rule: str = ""
    test: str = ""
    file: str = ""
    place: str = ""  # line and column, which tell equal diagnostics in one file apart
    command: str = ""
    detail: str = ""  # goes into the signature, but not the headline
    mention_of: str = ""  # it is a bare mention, which yields to a full report of a test whose id ends like this
    unless: range = range(0)  # it only sums up these lines, and yields to any candidate among them
    passed: str = ""  # a pattern for the line that says that a retry of the test passed
    fetching: bool = False  # a download failed, which a network fault would explain
    restates: bool = False  # whatever it yields to is the very same failure
    final: bool = False  # its tool says no more, so any further output is of a later command
    contained: bool = False  # it is a crash or a hang after which the tool ran the other tests
    guesses: tuple[Guess, ...] = ()
    retried: bool = False  # the test was run again, and this was not its last attempt
    own_lines: bytes = b""  # what its tool printed about it, such as a traceback, where that is more than one line
    offset: int = 0  # of its line, in the text that was searched


@dataclass(frozen=True, slots=True)
class Skip:
    """These lines belong to what was just reported, so no other rule reads them."""

    lines: Region


@dataclass(frozen=True, slots=True)
class Claim:
    """What was reported accounts for these lines, so none is a stray error. Other rules still read them."""

    lines: Region
    provisional: Hit | None = None  # what was reported here may be set aside, and this line is then stray


@dataclass(frozen=True, slots=True)
class Tally:
    """A test run came to its end, with at least this many failures."""

    failed: int
    line: int


@dataclass(frozen=True, slots=True)
class Printed:
    """These lines are what tests printed in a run that came to its end, so no error in them is a failure by itself."""

    lines: range  # it starts at 0 where the tool does not show where its run began


class GaveUp:
    """The tool gave up before it had run everything."""


@dataclass(frozen=True, slots=True)
class Restarted:
    """The step's command starts again, so what failed so far no longer counts."""

    line: int


@dataclass(frozen=True, slots=True)
class FailedTarget:
    """A build tool names the target or task at which it stopped."""

    name: str


@dataclass(frozen=True, slots=True)
class Listed:
    """A test, or a group of tests, that ran or was skipped."""

    test: str
    skipped: bool = False


Event = Candidate | Skip | Claim | Tally | Printed | GaveUp | Restarted | FailedTarget | Listed | Counts
Events = Iterable[Event]
Reader = Callable[[Hit], Events]


def found(hit: Hit, kind: Kind, message: str | None = None, **facts: object) -> Candidate:
    """Makes a candidate at a line. What is not given comes from the groups `message`, `test`, `file` and `place`."""
    group = hit.groups().get
    test = group("test", "")
    if message is None:
        message = group("message") or ("" if test else hit.text)
    facts = {"test": test, "file": group("file", ""), "place": group("place", ""), "offset": hit.start, **facts}
    return Candidate(kind, message, hit.number, hit.around(), **facts)  # type: ignore[arg-type]


def report(kind: Kind, *, more: int = 0, **facts: str | range | bool) -> Reader:
    """Reports the line as it stands, with up to `more` of the lines indented below it."""

    def read(hit: Hit) -> Events:
        candidate = found(hit, kind, None, **facts)
        if more:
            candidate.message += " " + hit.indented().words(more)
        yield candidate

    return read


def mention(hit: Hit) -> Events:
    yield found(hit, Kind.TEST, mention_of=hit["test"])


def tally(hit: Hit) -> Events:
    yield Tally(sum(int(hit[name][:9] or 0) for name in ("failed", "errors")), hit.number)


def failed_target(hit: Hit) -> Events:
    yield FailedTarget(hit["target"])


def listed(hit: Hit) -> Events:
    """Reports a test that ran, from the group `test`, or that was skipped if the group `skipped` matched."""
    yield Listed(hit["test"], bool(hit["skipped"]))


def nested(lines: Region, pattern: Pattern, separator: str, *outer: str) -> Iterator[Listed]:
    """Reports the tests in a list where each `test` is indented below its `suite`."""
    indents: list[int] = []
    titles = list(outer)
    for line in lines.find_all(pattern):
        indent, test = line.indent, line["test"]
        while indents and indents[-1] >= indent:
            del indents[-1], titles[-1]
        if test:
            yield Listed(separator.join([*titles, test]), bool(line["skipped"]))
        indents.append(indent)
        titles.append(line["suite"] or test)


def gave_up(_: Hit) -> Events:
    yield GaveUp()


def shell(*words: str) -> str:
    return shlex.join(word for word in words if word)


class Rule:
    """Calls `read` on each line that matches any of the patterns. The first rule to report something takes the line.

    The search leaps to the starts of lines, and to a few rare characters such as `:` and capitals. So where a pattern
    has no `^`, or opens with a wildcard such as a file's name, put `§` before such a character and the key part.
    """

    def __init__(self, name: str, read: Reader, *patterns: str, unicode: bool = False) -> None:
        self.name, self.read = name, read
        self.pattern = Pattern(*patterns, unicode=unicode)


@dataclass(frozen=True, slots=True)
class Toolchain:
    rules: list[Rule] = field(default_factory=list)  # read all through a step that failed
    last_words: list[Rule] = field(default_factory=list)  # read at its end only: programs log such errors and go on
    roster: list[Rule] = field(default_factory=list)  # each test that ran, spelt as its failure would be
    runs: list[tuple[str, str]] = field(default_factory=list)  # the first and the last line of a test run
    wrappers: list[str] = field(default_factory=list)  # lines that only say that something else failed
    progress: list[str] = field(default_factory=list)  # lines that show that the work went on
    started: list[str] = field(default_factory=list)  # a `test` begins
    rerun: Callable[[Hit], str] | None = None  # gives the command for the test that a `started` line names
    ended: list[str] = field(default_factory=list)  # a `test` is over; without that group, all are
