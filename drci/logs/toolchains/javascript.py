"""JavaScript's test runners: Jest, Vitest, Mocha, Karma, Playwright and node:test."""

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import Events, Rule, Skip, Tally, Toolchain, found, mention, report, shell, stopped, tally
from drci.logs.text import REACH, Hit, Span
from drci.model.failure import Kind

_SOURCE = r"\S+\.[cm]?[jt]sx?"
_MESSAGE_END = Pattern(r"^\s+(at |>? *\d+ ?\||❯ |Call log:)", r"^\s*(⎯|● |FAIL |PASS |Test Files |Test Suites:)")
_COMPARISON = Pattern(r"expect\(.*\)|:$|^thrown")
_JEST_FILE = Pattern(r"^ ?FAIL +(\S+ +)?(?P<file>\S+\.\w+)( \(.*)?$", needle="FAIL ")
_JEST_END = Pattern(r"^ *● ", r"^ ?(FAIL|PASS) ", r"^(Test Suites:|Summary of all|Process completed)")
_VAGUE = Pattern(r"^(Jest |Your test suite)")
_NO_FAILURE = Pattern(r"^(Console$|(Validation|Deprecation) Warning|Cannot log after|[A-Z]+WRAP|Timeout$)")
_NOT_VITEST_FAIL = Pattern(r"^ *([^F\s]|F[^A])")
_NUMBERED = Pattern(r"^ {2}\d+\) (?P<title>.+)")
_MOCHA_END = Pattern(r"^ {2}\d+ passing", r"^Process completed")
_NO_TITLE = Pattern(r"^ {0,6}(\S|$)", r"^ +\w*(Error|Exception)\b.*: ")
_NOT_BLANK = Pattern(r"\S")
_FLAKY = Pattern(r"^ +\d+ flaky$")
_NODE_FAILURE = Pattern(r"^✖ (?P<test>.+?)( \([\d.]+ms\))?$")


def _message(body: Span) -> str:
    """The first line; and where that only says that a comparison failed, the values."""
    lines = body.until(_MESSAGE_END).lines(6) or body.lines(1) or [""]
    return " ".join(lines) if _COMPARISON.matches(lines[0]) else lines[0]


def _jest(hit: Hit) -> Events:
    body, title = hit.below().until(_JEST_END), hit["test"]
    header = hit.above(REACH).find_last(_JEST_FILE)
    file = header["file"] if header else ""
    if title == "Test suite failed to run":
        message = _message(body)
        kind = Kind.CRASH if "worker" in message.lower() else Kind.BUILD
        yield found(hit, kind, message, test="", file=file, by_file=kind is Kind.CRASH or _VAGUE.matches(message))
    elif (header or " › " in title) and not _NO_FAILURE.matches(title):
        command = shell("npx", "jest", file, "-t", escape(title.replace(" › ", " ")))
        yield found(hit, Kind.TEST, _message(body), file=file, detail=file, command=command)
    yield Skip(hit.indented().until(_JEST_END))


def _vitest(hit: Hit) -> Events:
    """Tests that fail alike are listed together, above their one error."""
    error = hit.below(REACH).find(_NOT_VITEST_FAIL)
    message = _message(error.below().starting_at(error)) if error else ""
    if hit["name"]:
        command = shell("npx", "vitest", "run", hit["file"], "-t", escape(hit["name"].replace(" > ", " ")))
        yield found(hit, Kind.TEST, message, test=f"{hit['file']} > {hit['name']}", command=command)
    else:
        yield found(hit, Kind.BUILD, message, by_file=False)


def _unhandled(hit: Hit) -> Events:
    yield found(hit, Kind.ERROR, _message(hit.below()))


def _mocha(hit: Hit) -> Events:
    """An entry's title runs over several lines, down to the one above the error."""
    report = hit.below(REACH).until(_MOCHA_END)
    for entry in report.find_all(_NUMBERED):
        body = report.after(entry).until(_NUMBERED)
        titles = [entry, *body.until(_NO_TITLE).find_all(_NOT_BLANK)]
        title = " ".join(line.text for line in titles).partition(") ")[2].removesuffix(":")
        command = shell("npx", "mocha", "--fgrep", title)
        yield found(entry, Kind.TEST, _message(body.after(titles[-1])), test=title, command=command)
        yield Skip(entry.indented())
    yield Tally(int(hit["failed"][:9]), hit.number)


def _karma(hit: Hit) -> Events:
    body = hit.indented()
    yield found(hit, Kind.TEST, _message(body))
    yield Skip(body)


def _playwright(hit: Hit) -> Events:
    flaky = hit.below(REACH).find(_FLAKY)
    if not (flaky and flaky.indented().find_text(f"{hit['file']}:{hit['at']} › {hit['name']}")):
        test = f"{hit['project']} {hit['file']} › {hit['name']}".strip()
        command = shell("npx", "playwright", "test", f"{hit['file']}:{hit['at'].partition(':')[0]}")
        yield found(hit, Kind.TEST, _message(hit.below()), test=test, command=command)
    yield Skip(hit.indented())


def _node(hit: Hit) -> Events:
    for entry in hit.below(REACH).find_all(_NODE_FAILURE):
        command = shell("node", "--test", f"--test-name-pattern={escape(entry['test'])}")
        body = entry.indented()
        yield found(entry, Kind.TEST, _message(body), command=command)
        yield Skip(body)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("jest", _jest, r"^ *● (?P<test>.+)"),
        Rule("jest", mention, r"^ +✕ (?P<test>.+?)( \([\d.]+ ?m?s\))?$"),
        Rule("jest", tally, r"^Tests: +((?P<failed>\d+) failed)?.* total"),
        Rule("jest", stopped, r"^Test Suites: .* \d+ of \d+ total"),
        Rule("jest", report(Kind.LINT), r"^Jest: .*[Cc]overage .*threshold.*"),
        Rule("vitest", _vitest, rf"^ *FAIL +(\|?[\w:@/-]+\|? +)?(?P<file>{_SOURCE}) (> (?P<name>.+)|\[ .* \])$"),
        Rule("vitest", _unhandled, r"^(⎯)+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|Startup Error) ⎯"),
        Rule("vitest", tally, r"^ +Tests  ((?P<failed>\d+) failed)?.*\(\d+\)$"),
        Rule("mocha", _mocha, r"^ {2}(?P<failed>\d+) failing$"),
        Rule("karma", _karma, r"^[A-Z][\w ]+ \d[\d.]+ \([^)]+\) (?P<test>.+) §FAILED$"),
        Rule("karma", tally, r"^TOTAL: (?P<failed>\d+) FAILED"),
        Rule(
            "playwright",
            _playwright,
            rf"^ +\d+\) (?P<project>\[.+?\] › )?(?P<file>{_SOURCE}):(?P<at>\d+:\d+) › (?P<name>.+?)( (─)+)? *$",
        ),
        Rule("node-test", _node, r"^✖ failing tests:"),
    ],
    wrappers=[rf"^(Test Suites|Tests|Snapshots): |^ ?FAIL +{_SOURCE}( \(.*\))?$|^Ran all test suites"],
    progress=[rf"^ ?PASS +{_SOURCE}"],
    started=[rf"^ *RUNS +(?P<test>{_SOURCE})"],
    ended=[rf"^ *(PASS|FAIL) +(?P<test>{_SOURCE})"],
)
