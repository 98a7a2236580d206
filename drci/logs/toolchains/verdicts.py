"""Test runners that print a test's name and its verdict on one line, with the error beside it. Each is one `Format`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from drci.logs.detail import substance
from drci.logs.pattern import CUE, Pattern, escape
from drci.logs.rule import Claim, Events, Listed, Rule, Skip, Toolchain, found, tally
from drci.logs.text import REACH, Hit, Region
from drci.model.failure import Kind

_ERROR = Pattern(r"^\s*(\w*(Error|Exception)( \(\w+\))?|error): ")
_NO_MESSAGE = Pattern(
    r"^(at \S|\d+:( |$)|\d* *\||package:|\S+\.\w+[ :]\d+(:\d+)?( |$)|::error )",
    r"^(\w+:|\W*)$",
)
_ROBOT_RULER = Pattern(r"^={40,}$")
_ROBOT_END = Pattern(r"^(-{40,}|={40,})$")
_ROBOT_TEST = r"^(?P<test>\S.*?)( :: .*?)? +\| {} \|$"
_ROBOT_TOTALS = r"^\d+ (critical )?tests?( total)?, \d+ passed, \d+ failed"
_BUN_FILE = Pattern(r"^(##\[group\]|::group::)?(?P<file>\S+\.[cm]?[jt]sx?):$")
_BUN_TEST = r"(?P<test>.+?)( \[[\d.]+m?s\])?$"
_AVA_TITLE = Pattern(r"^  (?P<test>\S.*)$")
_DART_GROUP = r"^(##\[group\]|::group::)?"


@dataclass(frozen=True, slots=True)
class Format:
    """How one tool prints its verdicts. Each pattern matches a line, and has the group `test`."""

    name: str
    failed: str  # may also have the groups `file` and `message`
    passed: str = ""  # has the group `skipped` if it also matches skipped tests
    error_ends: str = r"^\S"  # the first line past the error, as seen from the verdict
    error_is_above: bool = False
    spell: Callable[[Hit], str] = lambda line: line["test"]  # gives the test's id, or "" if the line names no test
    report: Callable[[Hit], Hit | None] = lambda line: line  # finds the line beside the error, if that is another
    retry_passed: str = ""  # the line by which a retry passed, with {} for the test
    totals: str = ""  # the line that ends a run, with the group `failed`

    def rules(self) -> list[Rule]:
        ends = Pattern(self.error_ends)

        def read(verdict: Hit) -> Events:
            hit = self.report(verdict) or verdict
            error = hit.above().since(ends) if self.error_is_above else hit.below().until(ends)
            if test := self.spell(hit):
                passed = self.retry_passed.format(escape(test))
                message = hit["message"] or _message(error)
                yield found(hit, Kind.TEST, message, test=test, detail=substance(error), passed=passed)
                yield Skip(error) if hit is verdict and not self.error_is_above else Claim(error)
            elif self.passed:  # the line is surely this tool's, and repeats or sums up what was reported
                yield Claim(error)

        return [Rule(self.name, read, self.failed), *([Rule(self.name, tally, self.totals)] if self.totals else [])]

    def list_passed(self, hit: Hit) -> Events:
        if test := self.spell(hit):
            yield Listed(test, bool(hit["skipped"]))


def _message(error: Region) -> str:
    """The first lines that say something, from the one that names an error if there is one."""
    named = error.find(_ERROR)
    lines = (error.starting_at(named) if named else error).lines(30)
    lines = [line for line, below in pairwise([*lines, ""]) if below.strip("^~") or not below]  # less the quoted code
    return " ".join([line for line in lines if not _NO_MESSAGE.matches(line)][:3])


def _robot_id(line: Hit) -> str:
    """A suite's name stands between double rulers. Its own verdict looks like a test's, but ends in such a ruler."""
    end = line.below().find(_ROBOT_END)
    if end and end.find(_ROBOT_RULER):
        return line["test"] if line.below().words().startswith("Suite teardown failed") else ""
    ruler = line.above(REACH).find_last(_ROBOT_RULER)
    suite = "".join(ruler.above().last_lines(1)).partition(" :: ")[0] if ruler else ""
    return f"{suite} > {line['test']}".removeprefix(" > ")


def _bun_id(line: Hit) -> str:
    """Bun lists the failed tests again at its end, without their files and errors."""
    heading = line.above(REACH).find_last(_BUN_HEADING)
    if heading and not heading["file"]:
        return ""
    return f"{heading['file']} > {line['test']}" if heading else line["test"]


def _ava_report(verdict: Hit) -> Hit | None:
    """The error follows the title on its line, with nothing to part them. The closing report has the title alone."""
    titles = verdict.below(REACH).find_all(_AVA_TITLE)
    return next((title for title in titles if f"{verdict['test']} ".startswith(f"{title['test']} ")), None)


def _if_above(opening: str) -> Callable[[Hit], str]:
    """Gives an id only where the next line starts so, for a tool whose heading could be anything else."""
    return lambda line: _in_file(line) if line.below(500).words().startswith(opening) else ""


def _in_file(line: Hit) -> str:
    return f"{line['file']} > {line['test']}".removeprefix(" > ")


_BUN_HEADING = Pattern(*_BUN_FILE.alternatives, r"^\d+ tests? (failed|skipped|todo):$")

FORMATS = [
    Format(
        "robot",
        _ROBOT_TEST.format("§FAIL"),
        _ROBOT_TEST.format("(PAS|)§S(?P<skipped>KIP)?"),
        error_ends=rf"^(-{{40}}|={{40}})|{_ROBOT_TOTALS}",
        spell=_robot_id,
        totals=_ROBOT_TOTALS,
    ),
    Format(
        "bun",
        rf"^\(fail\) {_BUN_TEST}",
        rf"^\((pass|(?P<skipped>skip|todo))\) {_BUN_TEST}",
        error_ends=r"^\((pass|fail|skip|todo)\) |\.[cm]?[jt]sx?:$|^\d+ tests? failed:$",
        error_is_above=True,
        spell=_bun_id,
        totals=r"^ (?P<failed>\d+) fail$",
    ),
    Format(
        "ava",
        r"^  ✘ \[fail\]: (?P<test>.+)",
        error_ends=r"^ +(at \S|› \S+:\d)|^  ─$",
        report=_ava_report,
        totals=r"^  (?P<failed>\d+) tests? failed$",
    ),
    Format(
        "deno",
        r"^(?P<test>\S.*) => (?P<file>\S+)§:\d+:\d+$",
        error_ends=r" => \S+:\d+:\d+$|^ FAILURES|^FAILED \| ",
        spell=_if_above("error: "),
        totals=r"^FAILED \| \d+ passed",
    ),
    Format(
        "jasmine",
        r"^\d+\) (?P<test>.+)",
        spell=_if_above("Message:"),
        totals=r"^\d+ specs?, (?P<failed>\d+) failures?",
    ),
    Format(
        "dart-test",
        rf"{_DART_GROUP}❌ (\[\w+\] )?(?P<test>.+) \(failed( after test completion)?\)$",
        rf"{_DART_GROUP}(✅|(?P<skipped>❎)) (\[\w+\] )?(?P<test>\S+\.dart: .+?)( \(skipped\))?$",
        error_ends=r"^(##\[endgroup\]|::endgroup::)",
        totals=r"^(🎉 )?\d+ tests? passed(, (?P<failed>\d+) failed)?(, \d+ skipped)?\.$",
    ),
    Format("dart-test", r"^\d\d:\d\d \+\d+( ~\d+)? -\d+: (?P<test>.+) \[E\]$"),
    Format(
        "testthat",
        r"^ *(──|--) (\d+\. )?(Failure|Error) \('?(?P<file>[^:']+):[\d:]+'?\): (?P<test>.+?)( (─|-)+)?$",
        error_ends=r"^ *(── |-- |══|\[ FAIL \d|(─){9})",
        spell=_in_file,
        totals=r"^ *\[ FAIL \d+ \| WARN",
    ),
    Format(
        "scalatest",
        r"^\[info\] +- (?P<test>.+) \*\*\* FAILED \*\*\*",
        r"^\[info\] +- (?P<test>.+?)( \(\d+ \w*seconds?.*\)| \*\*\* .*|(?P<skipped> !!! .*))?$",
        error_ends=r"^\[info\] +- |^\[info\] \S|^[^\[]|^\[[^i]",
    ),
    Format(
        "karma",
        r"^[A-Z][\w ]+ \d[\d.]+ \([^)]+\) (?P<test>.+) §FAILED$",
        totals=r"^TOTAL: (?P<failed>\d+) FAILED",
    ),
    Format(
        "xctest",
        r"^(?P<file>\S+):\d+§: error: (?P<test>-\[.+?\]|\w+\.test\w+) : (?P<message>.*)",
        r"^Test Case '(?P<test>.+)' (passed|(?P<skipped>skipped))",
        retry_passed="^Test Case '{}' passed",
    ),
    Format(
        "swift-test",
        r"^✘ Test (?P<test>.+?) recorded an issue.* at (?P<file>\S+?):\d+:\d+: (?P<message>.*)",
        r"^(✔|✘|➜) Test (?P<test>\S+\(.*\)|\".+\") (passed|recorded a known issue|(?P<skipped>skipped))",
    ),
]

PASSED = [format.passed.replace(CUE, "") for format in FORMATS if format.passed and format.name != "scalatest"]

TOOLCHAIN = Toolchain(
    rules=[rule for format in FORMATS for rule in format.rules()],
    roster=[Rule(format.name, format.list_passed, format.passed) for format in FORMATS if format.passed],
    runs=[
        (r"^bun test v\d", r"^Ran \d+ tests?"),
        (r"^running \d+ tests? from ", r"^(ok|FAILED) \| \d+ passed"),
        (r"^  ✘ \[fail\]: ", r"^  \d+ tests? failed"),
        (r"^Test Suite '.*' started", r"^Test Suite '.*' (failed|passed)"),
    ],
    wrappers=[
        r"^\*\* (TEST|BUILD) FAILED|^Test (Suite|Case) '.*' failed|^Failing tests:$|^✘ (Test|Suite) .* failed after",
        r"^Status: \d+ ERROR|^Running the tests in .* failed|^ *(Execution halted|(!|Error:) Test failures)",
        r"^ *(Error|Failures): *$",
    ],
    started=[r"^Test Case '(?P<test>.+)' started"],
    ended=[r"^Test Case '(?P<test>.+)' (passed|failed|skipped)"],
)
