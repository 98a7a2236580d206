"""Test runners that need only a rule or two: TAP, Meson, PHPUnit and ExUnit."""

from itertools import takewhile

from drci.logs.detail import substance
from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Listed, Rule, Skip, Toolchain, found, listed, nested, shell, tally
from drci.logs.text import BLANK, REACH, UNINDENTED, Hit, Region
from drci.model.failure import Kind

_TAP_END = Pattern(r"^\s*((not )?ok \d|\.\.\.$|# Subtest|\d+\.\.\d+$)")
_TAP_ERROR = Pattern(r"^\s+(error|message): (\|-?|>-?|(?P<message>.*))$")
_TAP_TEST = r"\d+ (- )?(?P<test>.+?)( # (?P<skipped>(?i:todo|skip)).*| # time=.*| in \d+m?s)?$"
_TAP_VERDICT = Pattern(rf"^\s*(not )?ok {_TAP_TEST}")
_TOP_VERDICT = Pattern(r"^(not )?ok \d")
_SUBTEST = Pattern(r"^\s*# Subtest: (?P<suite>.+)")
_TAP_TREE = Pattern(*_TAP_VERDICT.alternatives, *_SUBTEST.alternatives)
_TAP_FILE = Pattern(r"^\s+(location|fileName|file): '?(?P<file>[^\s']+?)(:\d+:\d+)?'?$")
_TAP_VALUE = Pattern(r"^\s+(severity|exitcode|signal|expected|wanted|actual|found|got|diff|operator|stack):")
_TAP_FILLER = Pattern(r"^(\w+: [|>]-?|--- expected|\+\+\+ actual|@@ .*)$|:\d+:\d+\)?$|\((<anonymous>|index \d+)\)$")
_NO_DIAGNOSTIC = Pattern(r"^[^\s#]")
_MESON = r"^ *\d+/\d+ (?P<test>\S.*?) +(?P<verdict>{}) +[\d.]+s( +(?P<reason>.*))?$"
_MESON_END = Pattern(_MESON.format("[A-Z]+"), r"^(Ok: |Summary of Failures)")
_MESON_OUTPUT = Pattern(r"^(―)+ ✀ ")
_MESON_OUTPUT_END = Pattern(r"^(―)+$")
_PHPUNIT_HEADING = Pattern(r"^There (was|were) \d+ (?P<what>\w+)")
_EXUNIT_END = Pattern(r"^\s+stacktrace:")


def _tap(hit: Hit) -> Events:
    body = hit.below().until(_TAP_END)
    before = hit.above(REACH).find_last(_TAP_VERDICT)
    if before and before.indent > hit.indent and _subtest_failed(hit):
        yield Skip(body.until(UNINDENTED))
    elif not hit["skipped"]:
        test = " > ".join([*(line["suite"] for line in hit.parents(_SUBTEST)), hit["test"]])
        file = body.group(_TAP_FILE, "file")
        yield found(hit, Kind.TEST, _tap_message(body), test=test, file=file, detail=_tap_values(body))
        yield Skip(body.until(_NO_DIAGNOSTIC))


def _subtest_failed(verdict: Hit) -> bool:
    inner = takewhile(lambda line: line.indent > verdict.indent, verdict.above(REACH).find_backwards(_TAP_VERDICT))
    return any(line.text.startswith("not") and not line["skipped"] for line in inner)


def _tap_message(body: Region) -> str:
    if error := body.find(_TAP_ERROR):
        return error["message"] or error.indented().words(4)
    comments = [line[2:] for line in body.until(_NO_DIAGNOSTIC).lines(3) if line.startswith("# ")]
    return " ".join(comments or _tap_values(body).splitlines()[:6])


def _tap_values(body: Region) -> str:
    """What the YAML block says, without the times, places and source code in it."""
    blocks = [[key.text, *key.indented().lines(30)] for key in body.find_all(_TAP_VALUE)]
    return "\n".join(line for block in blocks for line in block if not _TAP_FILLER.matches(line))


def _subtests_ran(hit: Hit) -> Events:
    yield from nested(hit.below(REACH).until(_TOP_VERDICT).starting_at(hit), _TAP_TREE, " > ")


def _meson(hit: Hit) -> Events:
    """With --print-errorlogs, the test's output follows its verdict."""
    test, verdict, reason = _meson_id(hit), hit["verdict"], hit["reason"]
    kind = Kind.TIMEOUT if verdict == "TIMEOUT" else Kind.CRASH if "signal" in reason else Kind.TEST
    rest = hit.below(REACH).until(_MESON_END)
    output = rest.after(start).until(_MESON_OUTPUT_END) if (start := rest.find(_MESON_OUTPUT)) else hit.below(0)
    last = [line for line in output.last_lines(3) if line not in ("stdout:", "stderr:")]
    command = shell("meson", "test", test.rpartition(" ")[2])
    message = " ".join(last or [reason or verdict])
    yield found(hit, kind, message, test=test, command=command, mention_of="" if last else test)
    yield Skip(output.starting_at(hit) if start else hit)


def _meson_id(hit: Hit) -> str:
    return " ".join(hit["test"].split())


def _meson_ran(hit: Hit) -> Events:
    yield Listed(_meson_id(hit), hit["verdict"] == "SKIP")


def _phpunit(hit: Hit) -> Events:
    heading = hit.above().find_last(_PHPUNIT_HEADING)
    if not heading or heading["what"].startswith(("failure", "error")):
        yield found(hit, Kind.TEST, hit.below().until(BLANK).words(3), detail=substance(hit.below().until(BLANK)))


def _exunit(hit: Hit) -> Events:
    body = hit.indented()
    place, *lines = body.until(_EXUNIT_END).lines(6) or [""]
    yield found(
        hit, Kind.TEST, " ".join(lines), file=place.partition(":")[0], detail=substance(body.until(_EXUNIT_END))
    )
    yield Skip(body)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("tap", _tap, rf"^\s*not ok {_TAP_TEST}"),
        Rule("meson", _meson, _MESON.format("FAIL|ERROR|TIMEOUT|UNEXPECTEDPASS")),
        Rule("meson", tally, r"^Fail: +(?P<failed>\d+) *$"),
        Rule("phpunit", _phpunit, r"^\d+\) (?P<test>[\w\\]+::\w+.*)"),
        Rule(
            "phpunit", tally, r"^Tests: \d+, Assertions: \d+(, Errors: (?P<errors>\d+))?(, Failures: (?P<failed>\d+))?"
        ),
        Rule("exunit", _exunit, r"^ +\d+\) (doc)?test (?P<test>.+ \([A-Z][\w.]+\))$"),
    ],
    roster=[
        Rule("tap", _subtests_ran, r"^# Subtest: "),
        Rule("tap", listed, rf"^(not )?ok {_TAP_TEST}"),
        Rule("meson", _meson_ran, _MESON.format("[A-Z]+")),
    ],
    runs=[
        (r"^TAP version \d", r"^(1\.\.\d+$|# (tests|\{ total))"),
        (r"^PHPUnit \d", r"^(Tests: |OK \()"),
    ],
    wrappers=[r"^# \{ total: |^Full log written|^Summary of Failures:$"],
    progress=[r"^ok \d+ "],
)
