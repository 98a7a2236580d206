"""Linters, type checkers and formatters of any language, and pre-commit."""

from itertools import islice

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Claim, Events, Rule, Skip, Toolchain, found, report
from drci.logs.text import BLANK, REACH, UNINDENTED, Hit
from drci.model.failure import Kind

_PYTHON = r"(?P<file>\S+\.(pyi?|ipynb|pyx))"
_CODE = r"[A-Z]{1,5}\d{3,4}"
_HOOK_END = Pattern(
    r"\.{3}(\(no files to check\))?(Passed|Failed|Skipped)$", r"^(pre-commit hook|All changes|Process completed)"
)
_HOOK_ID = Pattern(r"^- hook id: (?P<id>.+)")
_ARROW = Pattern(r"^ *--> (?P<file>\S+?):(?P<place>\d+:\d+)")
_HEADING = Pattern(r"^(?P<file>\S+\.\w+)$")
_STYLISH_END = Pattern(r"^ +\d+:\d+ +(error|✖)", r"^([^W\s]|W[^a])")
_LINTED_FILE = Pattern(r"^>>> Lint for (?P<file>.+):$")
_DIFF_END = Pattern(r"^([^-+@ \\id]|diff |--- )")
_AFTER_DIFFS = Pattern(r"^([^-+@ \\idw]|diff |--- )")  # black's "would reformat" may land inside a diff
_CHANGE = Pattern(r"^[-+]($|[^-+])")
_TEMPLATE = Pattern(r"[ (](?P<file>[\w./-]+/templates/[\w./-]+):(?P<place>\d+(:\d+)?)")
_SHELLCHECK = Pattern(r"^In (?P<file>.+) line (?P<place>\d+):$")


def _hook(hit: Hit) -> Events:
    output = hit.below(REACH).until(_HOOK_END)
    lines = [line for line in output.lines(40) if not line.startswith(("- hook id", "- duration", "- exit code"))]
    name = output.group(_HOOK_ID, "id") or hit["name"]
    message = f"Hook {name} failed: {' '.join(lines[:2]).removeprefix('- ')}"
    yield found(hit, Kind.LINT, message, detail="\n".join(lines), unless=output.numbers())


def _ruff(hit: Hit) -> Events:
    if place := hit.below(300).until(UNINDENTED).find(_ARROW):
        yield found(hit, Kind.LINT, file=place["file"], place=place["place"])


def _stylish(hit: Hit) -> Events:
    """ESLint's layout, where the file stands above its problems. Warnings count only if they were made to."""
    if hit["warning"] and not hit.below(REACH).find_text("too many warnings"):
        yield Skip(hit.below().until(_STYLISH_END))
    elif heading := hit.above().find_last(_HEADING):
        yield found(hit, Kind.LINT, file=heading["file"])


def _lintrunner(hit: Hit) -> Events:
    heading = hit.above(REACH).find_last(_LINTED_FILE)
    message = f"{hit['message']}: {hit.below().words()}"
    yield found(hit, Kind.LINT, message, file=heading["file"] if heading else "")


def _shellcheck(hit: Hit) -> Events:
    if place := hit.above(2000).find_last(_SHELLCHECK):
        yield found(hit, Kind.LINT, file=place["file"], place=place["place"])


def _unformatted(hit: Hit) -> Events:
    yield found(hit, Kind.LINT, hit["message"].lower() or "is not formatted")


def _helm(hit: Hit) -> Events:
    """A template's error begins with its place, and may go on below."""
    message = f"{hit['message']} {hit.indented().words(3)}"
    place = _TEMPLATE.groups(hit.buffer.text, hit.start, hit.end)
    yield found(hit, Kind.LINT, message.removeprefix(":".join(place.values())).lstrip(": "), **place)


def _unlicensed(hit: Hit) -> Events:
    """Apache RAT marks a file in its report, and its Maven plugin lists the files below a heading."""
    for file in [hit["file"]] if hit["file"] else hit.indented().until(BLANK).lines():
        yield found(hit, Kind.LINT, "has no approved license", file=file)


def _diff(hit: Hit) -> Events:
    """A check that prints what a formatter or generator would change."""
    hunks = hit.below(REACH).until(_DIFF_END)
    if hunks.words().startswith("@@"):
        changes = "\n".join(line.text for line in islice(hunks.find_all(_CHANGE), 50))
        yield found(hit, Kind.LINT, "differs from what the check expects", detail=changes, unless=WHOLE_STEP)
        yield Skip(hunks)
        yield Claim(hit.below(REACH).until(_AFTER_DIFFS))


TOOLCHAIN = Toolchain(
    rules=[
        Rule("pre-commit", _hook, r"^(?P<name>\S.*?)\.{3,}§Failed$"),
        Rule(
            "python-lint",
            report(Kind.LINT),
            rf"^{_PYTHON}:(cell \d+:)?(?P<place>\d+(:\d+)?)§: (?P<message>({_CODE}:?|error:|SyntaxError:) .+)",
            rf"^ *{_PYTHON}:(?P<place>\d+§:\d+) - (?P<message>error: .+)",
            rf"^{_PYTHON}§: (?P<message>error: .+)",
        ),
        Rule("ruff", _ruff, rf"^(?P<message>({_CODE}|invalid-syntax:|unformatted:|error\[[a-z-]+\]:) .+)"),
        Rule("eslint", _stylish, r"^(Warning: )? +(?P<place>\d+:\d+) +(error|✖|(?P<warning>warning)) +(?P<message>.+)"),
        Rule(
            "lint",
            report(Kind.LINT),
            r"^(?P<file>\S+)§: line (?P<place>\d+, col \d+), Error - (?P<message>.+)",  # ESLint's compact layout
            r"^(?P<file>\S+?):(?P<place>\d+§:\d+):? (?P<message>lint/\S+|\[error\] .+)",
            r"^(?P<file>\S+?)§:(?P<place>\d+:\d+):? (?P<message>.+ \[Error/\S+\])",
            r"^(?P<file>\S+\.md)§:(?P<place>\d+(:\d+)?) (error )?(?P<message>MD\d+/.+)",
            r"^(?P<file>\S+)§:(?P<place>\d+): (?P<message>\S+ ==> .+)",  # codespell
            r"^(?P<file>\S+)§:(?P<place>\d+):  (?P<message>.+  \[\w+/\w+\] \[\d\])$",  # cpplint
            r"^(?P<file>\S+):(?P<place>\d+:\d+): \w+§: (?P<message>code should be clang-formatted)",
        ),
        Rule("lintrunner", _lintrunner, r"^  (Error|Warning) (?P<message>\([A-Z_\d]+\) .+)"),
        Rule("shellcheck", _shellcheck, r"^ *\^-*\^? (?P<message>SC\d+.+)"),
        Rule(
            "formatter",
            _unformatted,
            r"^(?P<message>[Ww]ould reformat):? (?P<file>\S+)$",
            r"^ERROR: (?P<file>\S+) (?P<message>Imports are incorrectly sorted)",
            r"^\[warn\] (?P<file>\S+\.\w+)$",
            r"^Diff in (?P<file>\S+?)( at line |:)\d+:",
        ),
        Rule("helm", _helm, r"^\[ERROR\] (?P<file>templates/\S*|\S+\.ya?ml): (?P<message>.+)"),
        Rule(
            "rat",
            _unlicensed,
            r"^ ?!\?{5} (?P<file>\S.*)",
            r"§: +!\?{5} (?P<file>\S.*)",
            r"^\[WARNING\] Files with unapproved licenses:",
        ),
        Rule("diff", _diff, r"^\+\+\+ (b/)?(?P<file>\S+)"),
    ],
    wrappers=[
        r"^(✖ \d+ problems?|Oh no!|\d+ files? would be|pre-commit hook\(s\) made|- (hook id|exit code): )",
        r"chart\(s\) linted",
    ],
)
