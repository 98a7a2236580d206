"""What a job's log says."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

HEADLINE_LIMIT = 300
_GROUP_END = re.compile(r"::|\.(?=[^\s.])| [›>(\[]")

_SUITE_END = re.compile(r"::| [›>] |#")
_PARAMETERS = re.compile(r"(?<=\w)[(\[].*")


class Kind(StrEnum):
    """What sort of thing went wrong. It decides how much evidence an excuse takes."""

    TEST = "test"  # a named test failed
    CRASH = "crash"  # a signal, an abort, or memory ran out
    TIMEOUT = "timeout"  # a test, a step or the job hit its time limit
    BUILD = "build"  # compiling, linking, collecting tests or resolving dependencies
    LINT = "lint"  # a linter, type checker or formatter objected
    ERROR = "error"  # any other recognised error, such as an uncaught exception
    INFRA = "infra"  # the runner, the network or the disk failed, outside the code under test
    GATE = "gate"  # the job only reports that jobs it waited for did not pass
    UNKNOWN = "unknown"  # no rule matched, so the headline is a guess


@dataclass(frozen=True, slots=True)
class Guess:
    """A line that may be the cause in the log of an unknown tool."""

    text: str
    mark: int  # its fingerprint, to look up in a green log's `Reading.marks`


@dataclass(frozen=True, slots=True)
class Place:
    """A line of source code that an error or its traceback names."""

    path: str  # as the log spells it, with forward slashes; a JVM frame gives its package's folders and its file
    line: int = 0  # 0 where the log names only the file


@dataclass(frozen=True, slots=True)
class Failure:
    """One thing that went wrong in a job."""

    kind: Kind
    headline: str  # one line within HEADLINE_LIMIT: the test and its error, or the error
    signature: str | None  # equal for repeats of one failure; None where no cause was found
    test: str | None = None  # the test's id, with its package, crate, suite or file where the log shows that
    message: str = ""  # the error alone, on one line, without the test
    file: str | None = None  # the test's file or the file at fault, as the log spells it, with forward slashes
    command: str | None = None  # a shell command, safely quoted, that reruns the test, or else the failed step
    rule: str = ""  # the name of the rule that found it
    line: int = 0  # where in the log, counted from 1
    excerpt: str = ""  # a few cleaned lines of the log, centred on the error
    guesses: tuple[Guess, ...] = ()  # where no rule matched: the candidates for the headline, best first
    coarse_signature: str | None = None  # as `signature`, less the details in which even repeats may differ
    error_signature: str | None = None  # a fingerprint of the error alone, equal whichever test has it
    step: str = ""  # the first line of its step's script, or the step's action
    step_number: int = 0  # its step's position in the log, from 1; GitHub's own numbers also count skipped steps
    step_line: int = 0  # `line` again, counted from the step's start, as in a link that ends in #step:N:LINE
    # Source lines named by the error and its traceback, innermost first; installed packages are left out.
    places: tuple[Place, ...] = ()
    in_setup: bool = False  # it struck while fetching or setting something up, and not in building or testing the code
    transient: bool = False  # it reads like a time-out, a crash, a lost connection or exhausted resources


@lru_cache(maxsize=4096)
def groups_of(test: str) -> tuple[str, ...]:
    """Returns a test's id, then each name that may stand for it in `Reading.tests`, such as its class or file."""
    ends = [end.start() for end in _GROUP_END.finditer(test, 1)][:20]
    return (test, *(test[:end] for end in reversed(ends)))


def suite_of(test: str) -> str:
    """Returns a test's class, file or package. An id that names only a class or a file is its own suite."""
    name = _PARAMETERS.sub("", test)
    ends = [end.start() for end in _SUITE_END.finditer(name, 1)]
    if not ends and "/" not in name.rpartition(".")[2]:
        parent, _, last = name.rpartition(".")
        is_class = last[:1].isupper() and not parent.rpartition(".")[2][:1].isupper() and "/" not in parent
        return name if is_class or not parent or ("/" in parent and last.islower() and len(last) < 5) else parent
    return name[: ends[-1]].rstrip() if ends else name.rpartition("/")[0]


@dataclass(frozen=True, slots=True)
class Checkout:
    """What a job checked out, according to its log. A PR can forge that."""

    head: str  # a full or abbreviated SHA
    merged_into: str | None = None  # the trunk commit that `head` was merged into; None for a bare checkout


@dataclass(frozen=True, slots=True)
class Upload:
    """An artifact that a job's log says it uploaded."""

    name: str
    id: int | None = None  # older versions of the upload action print none
    paths: tuple[str, ...] = ()  # the paths that the upload step was given


@dataclass(frozen=True, slots=True)
class Counts:
    """The totals that test tools printed."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def ran(self) -> int:
        return self.passed + self.failed

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped)


@dataclass(frozen=True, slots=True)
class Reading:
    """All that is kept of one job's log and annotations."""

    failures: tuple[Failure, ...] = ()  # the most important first
    cut_short: bool = False  # the job stopped before its tests or checks finished
    gap: str | None = None  # why `failures` may not be all of them: a missing log, a limit, a count that is off
    skipped: str | None = None  # what was passed over, at a stated limit
    checkout: Checkout | None = None
    running: str | None = None  # the test or step in progress where the log was interrupted
    running_test: str | None = None  # `running` again, if it is a test
    cancelled_on_purpose: bool = False  # a person or a newer run cancelled it, and not fail-fast
    annotations_refused: bool = False  # its annotations could not be read, so a cancelled job may really have timed out
    parser: str = ""  # the version of the log reader that made it
    log_gone: bool = False  # the log has expired, so no later version can read it again
    packages: tuple[tuple[str, str], ...] = ()  # names and versions that the job installed
    marks: frozenset[int] = frozenset()  # fingerprints of its lines; kept only for a green log
    stray_errors: tuple[Guess, ...] = ()  # lines of a failed step that sound like errors and belong to no failure
    retried: tuple[Failure, ...] = ()  # tests that failed, and then passed on a retry within the job
    tests: frozenset[str] = frozenset()  # ids of the tests that passed or failed, spelt as in `Failure.test`
    # Ids of skipped tests; the stored reading keeps only those that failed in an earlier attempt.
    skipped_tests: frozenset[str] = frozenset()
    # The store keeps `tests` and `skipped_tests` apart, under this key. It is empty if the log names no test.
    listed: str | None = None
    counts: Counts | None = None  # the whole job's totals; None where no test tool printed any
    step_counts: tuple[Counts, ...] = ()  # each step's totals, if several steps printed them
    tolerated_steps: tuple[str, ...] = ()  # the steps that failed and were allowed to, named as in `Failure.step`
    test_steps: int = 0  # how many steps ran tests, by their output or their script
    # A tool, the script or the runner said that it stopped early; `cut_short` may also be inferred.
    gave_up: bool = False
    whole: bool = True  # the log goes on to the runner's clean-up, so GitHub has served all of it
    secrets_withheld: bool = False  # the job got none of the repository's secrets, as a fork's or Dependabot's does
    uploads: tuple[Upload, ...] = ()  # artifacts that may hold a test report; not stored


@dataclass(frozen=True, slots=True)
class UserRule:
    """A log rule from the config. It is tried before the built-in ones."""

    name: str
    pattern: str  # RE2, searched in each cleaned line; may name the groups `test`, `message` and `file`
    kind: Kind = Kind.ERROR
