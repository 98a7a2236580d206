""".NET: dotnet test, NuGet, and MSBuild with its compilers, MSVC among them."""

from drci.logs.detail import substance
from drci.logs.pattern import Pattern
from drci.logs.rule import Claim, Events, GaveUp, Rule, Skip, Tally, Toolchain, found, listed, report, shell, tally
from drci.logs.text import Hit
from drci.model.failure import Kind

_MESSAGE = Pattern(r"^ *Error Message:")
_MESSAGE_END = Pattern(r"^ *(Stack Trace:|(Failed|Passed|Skipped)[ !])")
_NEXT = Pattern(r"^ *(Failed|Passed|Skipped)[ !]", r"^ +Standard (Output|Error)", r"^(Test Run|Results File|\[xUnit)")
_ASSEMBLY = Pattern(r"^  from (.*[/\\])?(?P<name>\S+)\.(dll|exe) ")
_STACK = Pattern(r"^ +(at|from) \S")
_FAILED = Pattern(r"^ +failed: (?P<count>\d+)")
_PROJECT = r"( \[([^\]]+proj[^\]]*|[\w./-]+)\])?$"
_FORMATTING = "WHITESPACE|IMPORTS|FINALNEWLINE|ENDOFLINE|CHARSET"
_COMMAND_FAILED = r"error MSB(3073|6006|8066)"
_SUMS_UP = Pattern(_COMMAND_FAILED)
_MAY_FETCH = Pattern(r"^error (NU1\d+)?:")  # a task that gives no code may have failed to download
_TOOL = Pattern(r"^\w+$", r"\b(Microsoft\.[\w.]+|NuGet)\.targets$")


def command(test: str) -> str:
    return shell("dotnet", "test", "--filter", f"FullyQualifiedName~{test.partition('(')[0].strip()}")


def _test(hit: Hit) -> Events:
    body = hit.below().until(_MESSAGE_END)
    if label := body.find(_MESSAGE):
        yield found(
            hit,
            Kind.TEST,
            body.after(label).words(4),
            command=command(hit["test"]),
            detail=substance(hit.below().until(_NEXT)),
        )
        yield Skip(body)
        yield Claim(hit.below().until(_NEXT))


def _platform_test(hit: Hit) -> Events:
    """Microsoft Testing Platform."""
    body = hit.indented()
    rerun = shell("dotnet", "test", "--filter", f"Name~{hit['test'].partition('(')[0].strip()}")
    file = body.group(_ASSEMBLY, "name")
    yield found(hit, Kind.TEST, body.until(_STACK).words(4), file=file, command=rerun, detail=substance(body))
    yield Skip(body)


def _platform_totals(hit: Hit) -> Events:
    yield Tally(int(hit.indented().group(_FAILED, "count")[:9] or 0), hit.number)
    yield Skip(hit.indented())


def _diagnostic(hit: Hit) -> Events:
    kind = Kind.LINT if hit["formatting"] else Kind.BUILD
    fetching = _MAY_FETCH.matches(hit["message"])
    candidate = found(hit, kind, place=hit["place"].replace(",", ":"), fetching=fetching)
    if fetching or _TOOL.matches(candidate.file):
        candidate.file = candidate.place = ""
    yield GaveUp() if _SUMS_UP.matches(candidate.message) else candidate  # a command's own output tells why it failed


TOOLCHAIN = Toolchain(
    rules=[
        Rule("dotnet-test", _test, r"^ +(Failed|X) (?P<test>\S.*?) \[[<\d][^\]]*\]$"),
        Rule("dotnet-test", _platform_test, r"^failed (\(canceled\) )?(?P<test>\S.*?) \(\d[\dhms ]*s\)$"),
        Rule("dotnet-test", _platform_totals, r"^Test run summary: "),
        Rule("dotnet-test", tally, r"^(Failed|Passed)! +- Failed: +(?P<failed>\d+)"),
        Rule("dotnet-test", report(Kind.CRASH), r"^The active test run was aborted. Reason: (?P<message>.*)"),
        Rule(
            "msbuild",
            _diagnostic,
            rf"^ *(\d+>)?(?P<file>\S[^(]*?(\(x86\)[^(]*)?)(\((?P<place>[\d,]+)\))? ?§: "
            rf"(?P<message>(fatal )?error ([A-Za-z]+\d+ ?|(?P<formatting>{_FORMATTING}))?: \S.*?){_PROJECT}",
        ),
    ],
    roster=[
        Rule(
            "dotnet-test",
            listed,
            r"^ +(Passed|Failed|(?P<skipped>Skipped)) (?P<test>\S.*?) \[[<\d][^\]]*\]$",
            r"^(passed|failed|(?P<skipped>skipped)) (?P<test>\S.*?) \(\d[\dhms ]*s\)$",
        )
    ],
    runs=[(r"^(Starting test execution|Running tests from )", r"^((Failed|Passed)! |Test [Rr]un (summary|[FSA]))")],
    wrappers=[
        r"error NU\d+: +- Found \d",
        r"^Test run completed with non-success",
        r"^ *(Build FAILED|\d+ Error\(s\)|Test Run (Failed|Aborted))",
        _COMMAND_FAILED,
    ],
    progress=[r"^Build succeeded"],
)
