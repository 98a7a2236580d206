"""JavaScript's test runners: Jest, Vitest, Mocha, Playwright and node:test."""

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import Events, Rule, Skip, Tally, Toolchain, found, mention, shell, stopped, tally
from drci.logs.text import REACH, Hit, Span
from drci.model.failure import Kind

_SOURCE = r"\S+\.[cm]?[jt]sx?"
_MESSAGE_END = Pattern(r"^\s+(at |>? *\d+ ?\||❯ )|^(⎯)+|^\s+Call log:")
_COMPARISON = Pattern(r"expect\(.*\)|:$|^thrown")
_JEST_FILE = Pattern(rf"^ ?(FAIL|PASS) +(\S+ +)?(?P<file>{_SOURCE})")
_JEST_END = Pattern(r"^ *● ", r"^ ?(FAIL|PASS) ", r"^(Test Suites:|Summary of all|Process completed)")
_NO_FAILURE = Pattern(r"^(Console$|(Validation|Deprecation) Warning|Cannot log after|[A-Z]+WRAP|Timeout$)")
_VITEST_ERROR = Pattern(r"^ ?[^F\s]|^ ?F[^A]")
_VITEST_END = Pattern(r"^(⎯)+", r"^ +Test Files ")
_NUMBERED = Pattern(r"^ {2}\d+\) (?P<title>.+)")
_TITLE_END = Pattern(r":$")
_NODE_FAILURE = Pattern(r"^✖ (?P<test>.+?)( \([\d.]+ms\))?$")
_TIMED = r"( \(?[\d.]+ ?m?s\)?)?"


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
        yield found(hit, kind, message, test="", file=file, by_file=kind is Kind.CRASH)
    elif header and not _NO_FAILURE.matches(title):
        command = shell("npx", "jest", file, "-t", escape(title.replace(" › ", " ")))
        yield found(hit, Kind.TEST, _message(body), file=file, detail=file, command=command)
    elif not _NO_FAILURE.matches(title) and " › " in title:
        yield found(hit, Kind.TEST, _message(body))
    yield Skip(hit.indented().until(_JEST_END))


def _vitest(hit: Hit) -> Events:
    """Tests that fail alike are listed together, above their one error."""
    body = hit.below().until(_VITEST_END)
    error = body.find(_VITEST_ERROR) or hit
    message = _message(Span(hit.page, error.start, body.end)) if error is not hit else body.words()
    if hit["name"]:
        command = shell("npx", "vitest", "run", hit["file"], "-t", escape(hit["name"].replace(" > ", " ")))
        yield found(hit, Kind.TEST, message, test=f"{hit['file']} > {hit['name']}", command=command)
    else:
        yield found(hit, Kind.BUILD, message, by_file=False)


def _unhandled(hit: Hit) -> Events:
    yield found(hit, Kind.ERROR, _message(hit.below()))


def _mocha(hit: Hit) -> Events:
    report = hit.below(REACH).until(Pattern(r"^ {2}\d+ passing", "^Process completed"))
    for entry in report.find_all(_NUMBERED):
        body = Span(hit.page, entry.start, report.after(entry).until(_NUMBERED).end)
        last = body.find(_TITLE_END) or entry
        while last.below().until(Pattern(r"^ *$")).find(_TITLE_END) and _is_deeper(last):
            last = last.below().find(_TITLE_END) or last
        title = Span(hit.page, entry.start, last.end).words(20).partition(") ")[2].removesuffix(":")
        command = shell("npx", "mocha", "--fgrep", title)
        yield found(entry, Kind.TEST, _message(body.after(last)), test=title, command=command)
        yield Skip(entry.indented())
    yield Tally(int(hit["failed"][:9]), hit.number)


def _is_deeper(title: Hit) -> bool:
    """Whether a title that ends in a colon is a suite's, with more of the title below it."""
    return bool(title.indented().lines(1)) and not title.below().page.text.startswith(b"\n", title.end + 1)


def _playwright(hit: Hit) -> Events:
    flaky = hit.below(REACH).find(Pattern(r"^ +\d+ flaky$"))
    if not (flaky and flaky.indented().find_text(f"{hit['file']}:{hit['at']} › {hit['name']}")):
        test = f"{hit['project']}{hit['file']} › {hit['name']}"
        command = shell("npx", "playwright", "test", f"{hit['file']}:{hit['at'].partition(':')[0]}")
        yield found(hit, Kind.TEST, _message(hit.below()), test=test, command=command)
    yield Skip(hit.indented())


def _node(hit: Hit) -> Events:
    for entry in hit.below(REACH).find_all(_NODE_FAILURE):
        command = shell("node", "--test", f"--test-name-pattern={escape(entry['test'])}")
        yield found(entry, Kind.TEST, _message(entry.indented()), command=command)
        yield Skip(entry.indented())


TOOLCHAIN = Toolchain(
    rules=[
        Rule("jest", _jest, r"^ *● (?P<test>.+)"),
        Rule("jest", mention, rf"^ +✕ (?P<test>.+?){_TIMED}$"),
        Rule("jest", tally, r"^Tests: +((?P<failed>\d+) failed)?.* total"),
        Rule("jest", stopped, r"^Test Suites: .* \d+ of \d+ total"),
        Rule("vitest", _vitest, rf"^ *FAIL +(\|?[\w:@/-]+\|? +)?(?P<file>{_SOURCE}) (> (?P<name>.+)|\[ .* \])$"),
        Rule("vitest", _unhandled, r"^(⎯)+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|Startup Error) ⎯"),
        Rule("vitest", tally, r"^ +Tests  ((?P<failed>\d+) failed)?.*\(\d+\)$"),
        Rule("mocha", _mocha, r"^ {2}(?P<failed>\d+) failing$"),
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
