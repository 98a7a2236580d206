"""Node's other tools: npm, Yarn, pnpm, tsc, bundlers, and uncaught errors."""

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Claim, Events, GaveUp, Rule, Skip, Toolchain, found, gave_up, report
from drci.logs.text import Hit, Region
from drci.model.failure import Kind

_NPM = r"^npm (error|ERR!)"
_AFTER_NPM = Pattern(r"^([^n]|n[^p])")
_NOT_NPM = Pattern(*_AFTER_NPM.alternatives, rf"{_NPM} (A complete log|Usage:|Clean install)")
_NPM_TEXT = Pattern(
    rf"{_NPM} (notarget |404 +|network |code \w+$"
    r"|(errno|syscall|path|command|cwd|workspace|location) .*)?(?P<message>.*)"
)
_THROWN = Pattern(rf"{_NPM} (gyp ERR! stack )?(?P<message>(\w*Error\b.*: |.*: (fatal )?error:? ).+)")
_PLACE = Pattern(r"^(?P<file>\S+):(?P<place>\d+:\d+)$")
_TURBO_FAILED = Pattern(r"^Failed: +(?P<tasks>.+)")
_STACK = Pattern(r"^\s+at \S")
_VITE_FILE = Pattern(r"(^file: |─\[ ?)(?P<file>[^\s:]+)")
_CHECK_ONLY = Pattern(r"--noEmit|type-?check")


def _npm(hit: Hit) -> Events:
    body = hit.below().until(_NOT_NPM)
    lines = [line["message"] for line in body.find_all(_NPM_TEXT) if line["message"]]
    reason = body.group(_THROWN, "message") or " ".join(
        lines[:4] + [line for line in lines[4:] if line.startswith("peer ")][:1]
    )
    yield Claim(hit.below().until(_AFTER_NPM))
    if reason and hit["code"] != "ELIFECYCLE":
        unless = WHOLE_STEP if hit["code"].isdigit() else range(0)
        yield found(hit, Kind.BUILD, f"npm {hit['code']}: {reason}", fetching=True, unless=unless)


def _tsc(hit: Hit) -> Events:
    kind = Kind.LINT if hit.above().find(_CHECK_ONLY) else Kind.BUILD
    yield found(hit, kind, place=hit["place"].replace(",", ":"))


def _next(hit: Hit) -> Events:
    place = hit.above(300).find_last(_PLACE)
    yield found(hit, Kind.BUILD, **(place.groups() if place else {}))


def _vite(hit: Hit) -> Events:
    body = hit.below().until(_STACK)
    if lines := [line for line in body.lines(3) if not line.startswith("Build failed with")]:
        yield found(hit, Kind.BUILD, lines[0], file=body.group(_VITE_FILE, "file"))
        yield Skip(Region(hit.buffer, hit.start, max(body.end, hit.indented().end)))


def _turbo(hit: Hit) -> Events:
    failed = hit.below(500).group(_TURBO_FAILED, "tasks").split(",")
    if int(hit["passed"][:9]) + len(failed) < int(hit["total"][:9]):
        yield GaveUp()


def _webpack(hit: Hit) -> Events:
    yield found(hit, Kind.BUILD, hit.below().words(2))


TOOLCHAIN = Toolchain(
    rules=[
        Rule("pnpm", gave_up, r"^\W*§ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"),
        Rule("npm", _npm, rf"{_NPM} code (?P<code>\w+)"),
        Rule(
            "npm-yarn-pnpm",
            report(Kind.BUILD, fetching=True, unless=WHOLE_STEP),
            rf"{_NPM} (notarget No matching|404 +(Not Found|')|ERESOLVE|Missing script).*",
            r"^\W*§ERR_PNPM_[A-Z_\d]+.*",
            r"^error (Couldn't find|Your lockfile|An unexpected error|\S+: The engine|Error: ).*",
            r"^➤ YN00(01|09|16|18|28|35|82): .*",
        ),
        Rule(
            "tsc",
            _tsc,
            r"^\s*(?P<file>[^\s(]+)\((?P<place>\d+,\d+)\)§: (?P<message>error TS\d+: .*)",
            r"^\s*(Error: )?(?P<file>\S+?):(?P<place>\d+§:\d+) - (?P<message>error (TS|NG)\d+: .*)",
            r"^(?P<message>error TS\d+: .*)",
        ),
        Rule("turbo", _turbo, r"^ Tasks: +(?P<passed>\d+) successful, (?P<total>\d+) total"),
        Rule("next", _next, r"^Type error: .*"),
        Rule("webpack", _webpack, r"^ERROR in (?P<file>\S+\.\w+)( |$)"),
        Rule(
            "bundler",
            report(Kind.BUILD),
            r"^(✘ \[ERROR\] |\[vite\]:? .*(failed|[Ee]rror)|\[!\] .*Error|RollupError: ).*",
        ),
        Rule("vite", _vite, r"^error during build:$"),
        Rule("bundler", report(Kind.BUILD, unless=WHOLE_STEP), r"^Module not found: .*"),
        Rule("node-crash", report(Kind.CRASH), r"^ *(?P<message>FATAL ERROR: .*(out of memory|Allocation failed).*)"),
    ],
    wrappers=[
        rf"{_NPM}( *$| (code \d|errno|syscall|path|command|workspace|location|A complete log| +/))",
        rf"{_NPM} (Lifecycle|Test failed|Failed at|This is probably|Exit status|  (in workspace|at location))",
        r"ELIFECYCLE|ERR_PNPM_RECURSIVE|^info Visit https|^> \S+@\d\S* \S+$|^Node\.js v\d",
        r"^Found \d+ errors?|run failed: command|^Failed: +\S+#|^(✗|x) Build failed in",
        r"^ *(Tasks|Cached): +\d+ \w+, \d+ total|^ *Time: +\d\S*s\b|^lerna ERR! \S+ \S+ \S+ (exited|std)|^ *(>  )?NX  ",
    ],
    progress=[r"^added \d+ packages"],
)
