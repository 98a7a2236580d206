"""JavaScript's test runners: Jest, Vitest, Mocha, Playwright and node:test."""

from drci.logs.detail import substance
from drci.logs.pattern import Pattern, escape
from drci.logs.rule import (
    Candidate,
    Claim,
    Events,
    Listed,
    Rule,
    Skip,
    Tally,
    Toolchain,
    found,
    gave_up,
    listed,
    mention,
    nested,
    report,
    shell,
    tally,
)
from drci.logs.text import BLANK, REACH, UNINDENTED, Hit, Region
from drci.model.failure import Kind

_SOURCE = r"\S+\.[cm]?[jt]sx?"
_MESSAGE_END = Pattern(r"^\s+(at |>? *\d+ ?\||❯ |Call log:)", r"^\s*(⎯|● |FAIL |PASS |Test Files |Test Suites:)")
_COMPARISON = Pattern(r"expect\(.*\)|:$|^thrown")
_JEST_FILE = Pattern(r"^ ?§FAIL +(\S+ +)?(?P<file>\S+\.\w+)( \(.*)?$")
_JEST_END = Pattern(r"^ *● ", r"^ ?(FAIL|PASS) ", r"^(Test Suites:|Summary of all|Process completed)")
_NO_FAILURE = Pattern(r"^(Console$|(Validation|Deprecation) Warning|Cannot log after|[A-Z]+WRAP|Timeout$)")
_NOT_VITEST_FAIL = Pattern(r"^ *([^F\s]|F[^A])")
_VITEST_END = Pattern(r"^ *(⎯|FAIL |Test Files )")
_NUMBERED = Pattern(r"^ {2}\d+\) (?P<title>.+)")
_MOCHA_END = Pattern(r"^ {2}\d+ passing", r"^Process completed")
_MOCHA_ENTRY_END = Pattern(
    r"^ +at .*(node:internal|node_modules)", r"^(npm |-{5}|={5}|error Command|  \([A-Z][\w ]+\)$)"
)
_NO_TITLE = Pattern(r"^ {0,6}(\S|$)", r"^ +\w*(Error|Exception)\b.*: ")
_NOT_BLANK = Pattern(r"\S")
_FLAKY = Pattern(r"^ +\d+ flaky$")
_TOOK = r"( \([\d.]+ ?m?s\))?"
_PLAYWRIGHT = rf"(?P<project>\[.+?\] › )?(?P<file>{_SOURCE}):(?P<at>\d+:\d+) › (?P<name>.+?)"
_JEST_TREE = Pattern(rf"^ +(✓|√|✕|×|(?P<skipped>○ skipped|✎ todo)) (?P<test>.+?){_TOOK}$", r"^ +(?P<suite>\S.*)")
_MOCHA_TREE = Pattern(rf"^ +(✔|✓|√|\d+\)|(?P<skipped>-)) (?P<test>.+?){_TOOK}$", r"^(  )+(?P<suite>\S.*)")
_PLAYWRIGHT_END = Pattern(r"^ +(Retry #\d|\d+\) |\d+ (failed|flaky|passed)|attachment #)")
_LOCATOR = Pattern(r"^ +(- waiting for|Locator:) +(?P<locator>\S.*)")
_PLAYWRIGHT_DETAIL = Pattern(r"^ +(\w*Error: |Expected|Received|[-+] {2,})")
_NODE_SUITE = Pattern(r"^ *▶ (?P<suite>.+)")
_NODE_TEST = r"(✔|✖|(?P<skipped>﹣)) (?P<test>.+?) \([\d.]+ms\)( # .*)?$"
_NODE_TREE = Pattern(rf"^ +{_NODE_TEST}", *_NODE_SUITE.alternatives)
_NODE_PLACE = Pattern(r"^test at (?P<file>\S+):\d+:\d+$")
_NODE_FAILURE = Pattern(r"^✖ (?P<test>.+?)( \([\d.]+ms\))?$")


def failed(hit: Hit, body: Region, **facts: object) -> Candidate:
    return found(
        hit, Kind.TEST, _message(body), detail=substance(body), own_lines=body.starting_at(hit).clipped(), **facts
    )


def _message(body: Region) -> str:
    """The first line; and where that only says that a comparison failed, the values."""
    lines = body.until(_MESSAGE_END).lines(6) or body.lines(1) or [""]
    return " ".join(lines) if _COMPARISON.matches(lines[0]) else lines[0]


def _jest(hit: Hit) -> Events:
    body, title = hit.below().until(_JEST_END), hit["test"]
    header = hit.above(REACH).find_last(_JEST_FILE)
    file = header["file"] if header else ""
    if title == "Test suite failed to run":
        message = _message(body) or title
        kind = Kind.CRASH if "worker" in message.lower() else Kind.BUILD
        yield found(hit, kind, message, test="", file=file, command=file and shell("npx", "jest", file))
    elif (header or " › " in title) and not _NO_FAILURE.matches(title):
        command = shell("npx", "jest", file, "-t", escape(title.replace(" › ", " ")))
        test = f"{file} › {title}".removeprefix(" › ")
        yield failed(hit, hit.indented().until(_JEST_END), test=test, file=file, command=command)
    yield Skip(hit.indented().until(_JEST_END))


def vitest_command(file: str, name: str) -> str:
    return shell("npx", "vitest", "run", file, "-t", escape(name.replace(" > ", " ")))


def _vitest(hit: Hit) -> Events:
    """Tests that fail alike are listed together, above their one error."""
    error = hit.below(REACH).find(_NOT_VITEST_FAIL)
    body = error.below().starting_at(error).until(_VITEST_END) if error else hit.below(0)
    yield Claim(body)
    if hit["name"]:
        command = vitest_command(hit["file"], hit["name"])
        yield failed(hit, body, test=f"{hit['file']} > {hit['name']}", command=command)
    else:
        yield found(hit, Kind.BUILD, _message(body), command=shell("npx", "vitest", "run", hit["file"]))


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
        yield failed(entry, body.after(titles[-1]).until(_MOCHA_ENTRY_END), test=title, command=command)
        yield Skip(entry.indented())
    yield Tally(int(hit["failed"][:9]), hit.number)


def _playwright_id(hit: Hit) -> str:
    return f"{hit['project']} {hit['file']} › {hit['name']}".strip()


def _playwright(hit: Hit) -> Events:
    flaky = hit.below(REACH).find(_FLAKY)
    retried = bool(flaky and flaky.indented().find_text(f"{hit['project']} {hit['file']}:{hit['at']} › {hit['name']}"))
    command = shell("npx", "playwright", "test", f"{hit['file']}:{hit['at'].partition(':')[0]}")
    attempt = hit.below().until(_PLAYWRIGHT_END)
    message, locator = _message(attempt), attempt.group(_LOCATOR, "locator")
    message = message if locator in message else f"{message} {locator}"
    detail = "\n".join(line.text for line in attempt.find_all(_PLAYWRIGHT_DETAIL))
    yield found(hit, Kind.TEST, message, test=_playwright_id(hit), command=command, retried=retried, detail=detail)
    yield Skip(hit.indented())


def _node(hit: Hit) -> Events:
    for entry in hit.below(REACH).find_all(_NODE_FAILURE):
        command = shell("node", "--test", f"--test-name-pattern={escape(entry['test'])}")
        body = entry.indented()
        verdict = hit.above(REACH).find_text(f" {entry.text}\n", last=True)  # the same line, under its suites
        suites = [line["suite"] for line in verdict.parents(_NODE_SUITE)] if verdict else []
        file = entry.above(500).since(BLANK).group(_NODE_PLACE, "file")
        yield failed(entry, body, test=" > ".join([*suites, entry["test"]]), file=file, command=command)
        yield Skip(body)


def _jest_ran(hit: Hit) -> Events:
    """Without --verbose, only the file is named."""
    tests = list(nested(hit.below(REACH).until(BLANK).until(UNINDENTED), _JEST_TREE, " › ", hit["file"]))
    yield from tests or [Listed(hit["file"])]


def _mocha_ran(hit: Hit) -> Events:
    yield from nested(hit.above(REACH).since(_MOCHA_END), _MOCHA_TREE, " ")


def _playwright_ran(hit: Hit) -> Events:
    yield Listed(_playwright_id(hit), bool(hit["skipped"]))


def _node_ran(hit: Hit) -> Events:
    yield from nested(hit.below(REACH).until(UNINDENTED).starting_at(hit), _NODE_TREE, " > ")


TOOLCHAIN = Toolchain(
    rules=[
        Rule("jest", _jest, r"^ *● (?P<test>.+)"),
        Rule("jest", mention, r"^ +✕ (?P<test>.+?)( \([\d.]+ ?m?s\))?$"),
        Rule("jest", lambda hit: [Claim(hit.indented())], r"^  console\.(log|info|warn|error)$"),
        Rule("jest", tally, r"^Tests: +((?P<failed>\d+) failed)?.* total"),
        Rule("jest", gave_up, r"^Test Suites: .* \d+ of \d+ total"),
        Rule("jest", report(Kind.LINT), r"^Jest: .*[Cc]overage .*threshold.*"),
        Rule("vitest", _vitest, rf"^ *FAIL +(\|?[\w:@/-]+\|? +)?(?P<file>{_SOURCE}) (> (?P<name>.+)|\[ .* \])$"),
        Rule("vitest", _unhandled, r"^(⎯)+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|Startup Error) ⎯"),
        Rule("vitest", tally, r"^ +Tests  ((?P<failed>\d+) failed)?.*\(\d+\)$"),
        Rule("mocha", _mocha, r"^ {2}(?P<failed>\d+) failing$"),
        Rule("playwright", _playwright, rf"^ +\d+\) {_PLAYWRIGHT}( (─)+)? *$"),
        Rule("playwright", gave_up, r"^ +\d+ (did not run|interrupted)$", r"^Testing stopped early"),
        Rule("node-test", tally, r"^(ℹ|#) fail \d+$"),
        Rule("node-test", _node, r"^✖ failing tests:"),
    ],
    roster=[
        Rule("jest", _jest_ran, rf"^ ?(PASS|FAIL) +(\S+ +)?(?P<file>{_SOURCE})( \(.*)?$"),
        Rule(
            "vitest",
            listed,
            rf"^ (✓|×|❯|(?P<skipped>↓)) +(\|?[\w:@/-]+\|? +)?(?P<test>{_SOURCE}) +\(\d+ tests?",
            rf"^ (✓|×|(?P<skipped>↓)) +(\|?[\w:@/-]+\|? +)?(?P<test>{_SOURCE} > .+?)( \d+ms)?( \(retry x\d+\))?$",
        ),
        Rule("mocha", _mocha_ran, r"^ {2}\d+ passing"),
        Rule(
            "playwright", _playwright_ran, rf"^ +(✓|ok|✘|x|(?P<skipped>-)) +\d+ {_PLAYWRIGHT}( \(retry #\d+\))?{_TOOK}$"
        ),
        Rule("node-test", _node_ran, r"^▶ "),
        Rule("node-test", listed, rf"^{_NODE_TEST}"),
    ],
    runs=[
        (rf"^ ?(PASS|FAIL) +{_SOURCE}( \(.*)?$", r"^Tests: "),
        (r"^ RUN  v\d", r"^ +Duration  "),
        (r"^Running \d+ tests? using", r"^  \d+ (passed|failed)"),
        (r"^ +\(Run Starting\)$", r" \d+ of \d+ failed \(|All specs passed"),  # Cypress
        (r"^> (nyc |c8 )?mocha\b", r"^  \d+ passing"),
        (r"^(▶ |(✔|✖) .* \([\d.]+ms\)$)", r"^ℹ duration_ms"),
    ],
    wrappers=[rf"^(Test Suites|Tests|Snapshots): |^ ?FAIL +{_SOURCE}( \(.*\))?$|^Ran all test suites"],
    progress=[r"^(ℹ|#) fail 0$", rf"^ ?PASS +{_SOURCE}"],
    started=[rf"^ *RUNS +(?P<test>{_SOURCE})"],
    rerun=lambda start: shell("npx", "jest", start["test"]),
    ended=[rf"^ *(PASS|FAIL) +(?P<test>{_SOURCE})"],
)
