"""Test runners that need only a rule or two: TAP, PHPUnit, ExUnit, XCTest, Swift Testing and Dart."""

from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Rule, Skip, Toolchain, found, report, tally
from drci.logs.text import BLANK, Hit
from drci.model.failure import Kind

_TAP_END = Pattern(r"^\s*((not )?ok \d|\.\.\.$|# Subtest|\d+\.\.\d+$)")
_TAP_ERROR = Pattern(r"^\s+(error|message): (\|-?|>-?|(?P<message>.*))$")
_TAP_KEY = Pattern(r"^\s+(code|name|stack|expected|operator|at):")
_PHPUNIT_HEADING = Pattern(r"^There (was|were) \d+ (?P<what>\w+)")
_EXUNIT_END = Pattern(r"^\s+stacktrace:")


def _tap(hit: Hit) -> Events:
    body = hit.below().until(_TAP_END)
    if hit["directive"] or body.find_text("subtestsFailed"):
        return
    error = body.find(_TAP_ERROR)
    comments = " ".join(line[2:] for line in body.lines(3) if line.startswith("# "))
    yield found(hit, Kind.TEST, (error["message"] or body.after(error).until(_TAP_KEY).words(4)) if error else comments)


def _phpunit(hit: Hit) -> Events:
    heading = hit.above().find_last(_PHPUNIT_HEADING)
    if not heading or heading["what"].startswith(("failure", "error")):
        yield found(hit, Kind.TEST, hit.below().until(BLANK).words(3))


def _exunit(hit: Hit) -> Events:
    body = hit.indented()
    place, *lines = body.until(_EXUNIT_END).lines(6) or [""]
    yield found(hit, Kind.TEST, " ".join(lines), file=place.partition(":")[0])
    yield Skip(body)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("tap", _tap, r"^\s*not ok \d+ (- )?(?P<test>.+?)( # (?P<directive>(?i:todo|skip)).*| in \d+m?s)?$"),
        Rule("phpunit", _phpunit, r"^\d+\) (?P<test>[\w\\]+::\w+.*)"),
        Rule(
            "phpunit", tally, r"^Tests: \d+, Assertions: \d+(, Errors: (?P<errors>\d+))?(, Failures: (?P<failed>\d+))?"
        ),
        Rule("exunit", _exunit, r"^ +\d+\) (doc)?test (?P<test>.+ \([A-Z][\w.]+\))$"),
        Rule(
            "swift-test",
            report(Kind.TEST),
            r"^(?P<file>\S+):\d+§: error: (?P<test>-\[.+?\]|\w+\.test\w+) : (?P<message>.*)",
            r"^✘ Test (?P<test>.+?) recorded an issue.* at (?P<file>\S+?):\d+:\d+: (?P<message>.*)",
        ),
        Rule("dart-test", report(Kind.TEST, more=2), r"^\d\d:\d\d \+\d+( ~\d+)? -\d+: (?P<test>.+) \[E\]$"),
    ],
    started=[r"^Test Case '(?P<test>.+)' started"],
    ended=[r"^Test Case '(?P<test>.+)' (passed|failed|skipped)"],
)
