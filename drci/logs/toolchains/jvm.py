"""The JVM: Maven with Surefire, Gradle, sbt, and the compilers of Java, Kotlin and Scala."""

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Events, Rule, Skip, Toolchain, found, installed, report, shell, tally
from drci.logs.text import REACH, Hit, Span
from drci.model.failure import Kind

_LEVEL = r"(\[ERROR\]|Error:) +"  # GitHub's page shows Maven's prefix in the second form
_ERROR = f"^{_LEVEL}"
_CLASS = Pattern(r"<<< (FAILURE|ERROR)! -+ in (?P<name>\S+)")
_FRAME = Pattern(r"^\s+at ", r"^\[(ERROR|INFO|WARNING)\]", r"^\S.* (FAILED|PASSED|SKIPPED|STARTED)$")
_FLAKES = Pattern(r"^(\[WARNING\]|Warning:) +Flakes:")
_LIST_END = Pattern(r"Tests run: \d+", r"Flakes:")
_LISTED = Pattern(
    rf"{_ERROR}(Run \d+: )?(?P<test>[\w.$>]+[.>][\w$]+(\(.*?\))?(\[.*?\])?)(:\d+(->\S+)?)?( (» )?(?P<message>.*))?$"
)
_SYMBOL = Pattern(r"^(\[ERROR\]|Error:)? *symbol: +(?P<symbol>.+)")
_NEXT_DIAGNOSTIC = Pattern(r"\.java:\[?\d")
_GRADLE_END = Pattern(r"^\* (Try|Exception is):", r"^BUILD FAILED")
_SUMS_UP = Pattern(
    r"(?i)(there (were|are) (failing tests|test failures)|compilation (failed|failure|error)|See (the )?(log|report))",
    r"You have \d+ \w+ violation|finished with non-zero exit value",
)
_STYLE = Pattern(r"(?i)checkstyle|spotless|format|lint|detekt|pmd|spotbugs|license|\brat\b")
_FETCHING = Pattern(r"(?i)Could not (resolve|find|get|download|transfer|install)|could not be resolved|Non-resolvable")
_CRASHED = Pattern(r"Crashed tests:")


def _thrown(hit: Hit) -> str:
    lines = hit.below().until(_FRAME).lines(5) or [""]
    return " ".join(lines) if lines[0].endswith(":") else lines[0]


def _surefire(hit: Hit) -> Events:
    test = hit["test"]
    if hit["owner"]:
        test = f"{hit['owner']}.{test}"
    elif "." not in test.partition("(")[0] and (owner := hit.above(REACH).find_last(_CLASS)):
        test = f"{owner['name']}.{test}"
    owner_name, _, method = test.partition("(")[0].partition("[")[0].partition("{")[0].rpartition(".")
    flakes = hit.below(REACH).find(_FLAKES)
    listed = flakes.below().until(_LIST_END) if flakes else None
    if not (listed and any(listed.find_text(f"{test}{end}") for end in ("\n", "(", " "))):
        command = shell("mvn", "test", f"-Dtest={owner_name.rpartition('.')[2]}#{method}")
        yield found(hit, Kind.TEST, _thrown(hit), test=test, command=command)
    yield Skip(hit.below().until(_FRAME))


def _results(hit: Hit) -> Events:
    """The closing list. It is all there is when Maven runs quietly."""
    entries = hit.below().until(_LIST_END)
    if not hit.above(REACH).find_text("<<< "):
        for entry in entries.find_all(_LISTED):
            yield found(entry, Kind.TEST, mention_of=entry["test"])
    yield Skip(entries)


def _gradle_test(hit: Hit) -> Events:
    if not hit.below().until(Pattern(r"^> Task ")).find_text(f"{hit['test']} PASSED"):  # else a retry passed
        owner, _, method = hit["test"].partition(" > ")
        command = shell("./gradlew", "test", "--tests", f"{owner}.{method.partition('(')[0]}")
        yield found(hit, Kind.TEST, _thrown(hit), command=command)
    yield Skip(hit.indented())


def _javac(hit: Hit) -> Events:
    symbol = hit.below(1000).until(_NEXT_DIAGNOSTIC).group(_SYMBOL, "symbol") if "symbol" in hit["message"] else ""
    kind = Kind.LINT if hit["check"] else Kind.BUILD
    yield found(hit, kind, f"{hit['message']} {symbol}", place=hit["place"].replace(",", ":"))


def _goal(hit: Hit, message: str, detail: Span) -> Events:
    """A build tool's own account of a failed goal or task."""
    kind = Kind.LINT if _STYLE.matches(message.partition(": ")[0]) else Kind.BUILD
    unless = WHOLE_STEP if _SUMS_UP.matches(message) else range(0)
    fetching = _FETCHING.matches(message)
    yield found(
        hit, kind, message, unless=unless, fetching=fetching, detail="" if fetching else "\n".join(detail.lines(20))
    )


def _maven(hit: Hit) -> Events:
    rest = hit.below().until(Pattern(r"\[Help 1\]", rf"{_ERROR}$", r"^[^\[E]"))
    if crashed := hit.below().find(_CRASHED) if "forked VM" in hit.text + rest.words(5) else None:
        yield found(hit, Kind.CRASH, "The forked VM terminated", test=crashed.below().words().split()[-1])
        yield Skip(hit.below())
    else:
        message = hit["message"].removesuffix("-> [Help 1]")
        more = "" if "[Help 1]" in hit.text else rest.words(2).replace("[ERROR]", "")
        yield from _goal(hit, f"{message} {more}", Span(hit.page, hit.end, hit.end))


def _gradle(hit: Hit) -> Events:
    body = hit.below().until(_GRADLE_END)
    lines = [line.removeprefix("> ") for line in body.lines(6)]
    yield from _goal(hit, " ".join(lines), body)


def _jvm_crash(hit: Hit) -> Events:
    yield found(hit, Kind.CRASH, f"The JVM crashed: {hit['signal']}")


TOOLCHAIN = Toolchain(
    facts=[
        Rule(
            "maven", installed, r"^(\[INFO\] )?Downloaded from \S+ \S+/(?P<name>[^/]+)/(?P<version>\d[^/]*)/[^/]+\.jar "
        )
    ],
    rules=[
        Rule(
            "surefire",
            tally,
            r"^(\S+ +)?Tests run: \d+, Failures: (?P<failed>\d+), Errors: (?P<errors>\d+)(, \w+: \d+)*$",
        ),
        Rule("surefire", lambda hit: [Skip(hit)], r"^(\S+ +)?Tests run: .*<<< "),
        Rule(
            "surefire",
            _surefire,
            rf"^({_LEVEL})?(?P<test>\S.*?)(\((?P<owner>\w+(\.[\w$]+)+)\))? +(-- )?Time elapsed:.*<<< (FAILURE|ERROR)",
        ),
        Rule("surefire", _results, rf"{_ERROR}(Failures|Errors): *$"),
        Rule("gradle-test", _gradle_test, r"^(?P<test>[^\s>].* > .+) FAILED$"),
        Rule("gradle-test", tally, r"^\d+ tests? completed, \d+ failed"),
        Rule("scalatest", report(Kind.TEST, more=0), r"^\[info\] +- (?P<test>.+) \*\*\* FAILED \*\*\*"),
        Rule(
            "javac",
            _javac,
            rf"{_ERROR}(?P<file>\S+\.(java|kt|scala)): ?[\[(](?P<place>\d+(, ?\d+)?)[\])] (?P<message>.+)",
            r"^\s*(?P<file>\S+\.java):(?P<place>\d+): error: (?P<message>.+)",
            r"^(\[ant:\w+\] )?\[ERROR\] (?P<file>\S+\.java):(?P<place>[\d:]+): (?P<message>.+(?P<check>\[\w+\]))$",
            r"^(e:|\[ERROR\]) (file://)?(?P<file>\S+\.kts?):( \()?(?P<place>\d+(:|, )\d+)(\):)? (?P<message>.+)",
            r"^\[error\] (?P<file>\S+\.(scala|java)):(?P<place>\d+:\d+): (?P<message>.+)",
        ),
        Rule("maven", _maven, rf"{_ERROR}(?P<message>(Failed to execute goal|Plugin \S+ or one of|Non-resolvable) .+)"),
        Rule("gradle", _gradle, r"^\* What went wrong:"),
        Rule("jvm-crash", _jvm_crash, r"^# +(?P<signal>(SIG[A-Z]+|EXCEPTION_\w+)) \(0x"),
        Rule(
            "jvm-crash",
            report(Kind.CRASH),
            r"^(Exception in thread .*|Caused by: )?(?P<message>java.lang.OutOfMemoryError.*)",
        ),
    ],
    wrappers=[
        r"BUILD FAIL|^FAILURE: Build|^> Task \S+ FAILED|^\* (What went wrong|Try|Get more help)|^> (Run with|Get more)",
        rf"{_ERROR}($|-> \[Help|\[Help|To see the full|Re-run Maven|For more information|After correcting|mvn <args>)",
        r"COMPILATION ERROR|^\d+ actionable tasks?|^\[INFO\] .* (FAILURE \[|SKIPPED$)|^\d+ errors?$",
    ],
    progress=[r"BUILD SUCCESS"],
    started=[r"^(\[INFO\] )?Running (?P<test>\w+(\.[\w$]+)+)$", r"^(?P<test>\S.* > .+) STARTED$"],
    ended=[r"Tests run: .* in (?P<test>\S+)$", r"^(?P<test>\S.* > .+) (PASSED|FAILED|SKIPPED)$"],
)
