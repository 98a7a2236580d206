""".NET: dotnet test, NuGet, and MSBuild with its compilers, MSVC among them."""

from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Rule, Skip, Toolchain, found, report, shell, tally
from drci.logs.text import Hit
from drci.model.failure import Kind

_MESSAGE = Pattern(r"^ *Error Message:")
_MESSAGE_END = Pattern(r"^ *(Stack Trace:|(Failed|Passed|Skipped)[ !])")
_PROJECT = r"( \[[^\]]+proj[^\]]*\])?$"


def _test(hit: Hit) -> Events:
    body = hit.below().until(_MESSAGE_END)
    if label := body.find(_MESSAGE):
        command = shell("dotnet", "test", "--filter", f"FullyQualifiedName~{hit['test'].partition('(')[0]}")
        yield found(hit, Kind.TEST, body.after(label).words(4), command=command)
        yield Skip(body)


def _diagnostic(hit: Hit) -> Events:
    restoring = " NU1" in hit["message"]
    yield found(hit, Kind.BUILD, place=hit["place"].replace(",", ":"), fetching=restoring, by_file=not restoring)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("dotnet-test", _test, r"^ +(Failed|X) (?P<test>\S.*?) \[[<\d][^\]]*\]$"),
        Rule("dotnet-test", tally, r"^(Failed|Passed)! +- Failed: +(?P<failed>\d+)"),
        Rule("dotnet-test", report(Kind.CRASH), r"^The active test run was aborted. Reason: (?P<message>.*)"),
        Rule(
            "msbuild",
            _diagnostic,
            rf"^ *(\d+>)?(?P<file>\S[^(]*?(\(x86\)[^(]*)?)(\((?P<place>[\d,]+)\))? ?: "
            rf"(?P<message>(fatal )?error [A-Z]+\d+ ?: .*?){_PROJECT}",
        ),
    ],
    wrappers=[r"^ *(Build FAILED|\d+ Error\(s\)|Test Run (Failed|Aborted))|error MSB(3073|6006|8066)"],
    progress=[r"^Build succeeded"],
)
