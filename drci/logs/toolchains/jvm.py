"""The JVM: Maven with Surefire, Gradle, sbt, and the compilers of Java, Kotlin and Scala."""

from collections.abc import Sequence

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Events, Finding, Rule, Skip, Toolchain, found, report, shell, tally
from drci.logs.text import REACH, Hit
from drci.model.failure import Kind

_LEVEL = r"(\[ERROR\]|Error:) +"  # GitHub's page shows Maven's prefix in the second form
_ERROR = f"^{_LEVEL}"
_CLASS = Pattern(r"<<< (FAILURE|ERROR)! -+ in (?P<name>\S+)")
_FRAME = Pattern(
    r"^\s+at ",
    r"^(\d+ tests? completed|> Task|FAILURE: )",
    r"^\[(ERROR|INFO|WARNING)\]",
    r"^\S.* (FAILED|PASSED|SKIPPED|STARTED)$",
)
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
    r"You have \d+ \w+ violation|rule violations were found",
    r"finished with non-zero exit value|error in the forked process",
)
_STYLE = Pattern(r"(?i)checkstyle|spotless|format|lint|detekt|pmd|spotbugs|license|\brat\b")
_FETCHING = Pattern(r"(?i)Could not (resolve|find|get|download|transfer|install)|could not be resolved|Non-resolvable")
_TASK = Pattern(r"^> Task ")
_VERDICT = Pattern(r"<<< (FAILURE|ERROR)! *$")
_MAVEN_END = Pattern(rf"{_ERROR}(-> |$)", r"^[^\[E]")
_SIGNAL = Pattern(r"^# +(?P<signal>SIG[A-Z]+|EXCEPTION_\w+) \(0x")
_VIOLATIONS = Pattern(r"You have \d+ \w+ violation|rule violations were found")
_CRASHED = Pattern(r"Crashed tests:")


def _failed(hit: Hit, test: str, command: str) -> Finding:
    """A test, with the exception on the lines below it."""
    lines = hit.below().until(_FRAME).lines(5) or [""]
    message = " ".join(lines) if lines[0].endswith(":") else lines[0]
    return found(hit, Kind.CRASH if "OutOfMemoryError" in message else Kind.TEST, message, test=test, command=command)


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
        yield _failed(hit, test, command)
    yield Skip(hit.below().until(_FRAME))


def _results(hit: Hit) -> Events:
    """The closing list. It is all there is when Maven runs quietly."""
    entries = hit.below().until(_LIST_END)
    if not hit.above(REACH).find(_VERDICT):
        for entry in entries.find_all(_LISTED):
            yield found(entry, Kind.TEST, mention_of=entry["test"])
    yield Skip(entries)


def _gradle_test(hit: Hit) -> Events:
    if not hit.below().until(_TASK).find_text(f"{hit['test']} PASSED"):  # else a retry passed
        owner, _, method = hit["test"].partition(" > ")
        command = shell("./gradlew", "test", "--tests", f"{owner}.{method.partition('(')[0]}")
        yield _failed(hit, hit["test"], command)
    yield Skip(hit.indented())


def _javac(hit: Hit) -> Events:
    symbol = hit.below(1000).until(_NEXT_DIAGNOSTIC).group(_SYMBOL, "symbol") if "symbol" in hit["message"] else ""
    kind = Kind.LINT if hit["check"] else Kind.BUILD
    if not hit["warning"] or hit.below().find(_VIOLATIONS):
        yield found(hit, kind, f"{hit['message']} {symbol}", place=hit["place"].replace(",", ":"))


def _goal(hit: Hit, message: str, detail: Sequence[str] = ()) -> Events:
    """A build tool's own account of a failed goal or task."""
    kind = Kind.LINT if _STYLE.matches(message.partition(": ")[0]) else Kind.BUILD
    finding = found(hit, kind, message, fetching=_FETCHING.matches(message))
    finding.unless = WHOLE_STEP if _SUMS_UP.matches(message) else range(0)
    finding.detail = "" if finding.fetching else "\n".join(detail)
    yield finding


def _fork_died(hit: Hit) -> Events:
    crashed = hit.below().find(_CRASHED)
    test = crashed.below().words().rpartition(" ")[2] if crashed else ""
    yield found(hit, Kind.CRASH, test=test, unless=range(0) if test else WHOLE_STEP)


def _maven(hit: Hit) -> Events:
    message, ends, _ = hit["message"].partition("-> [Help")
    more = [] if ends else [line.removeprefix("[ERROR]") for line in hit.below().until(_MAVEN_END).lines(20)]
    yield from _goal(hit, " ".join([message, *more[:2]]), more)


def _gradle(hit: Hit) -> Events:
    lines = [line.removeprefix("> ") for line in hit.below().until(_GRADLE_END).lines(20)]
    yield from _goal(hit, " ".join(lines[:6]), lines[6:])


def _jvm_crash(hit: Hit) -> Events:
    signal = hit.below(1000).starting_at(hit).group(_SIGNAL, "signal")
    yield found(hit, Kind.CRASH, f"The JVM crashed: {signal or hit.text.strip('# :')}")


TOOLCHAIN = Toolchain(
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
        Rule("scalatest", report(Kind.TEST), r"^\[info\] +- (?P<test>.+) \*\*\* FAILED \*\*\*"),
        Rule(
            "javac",
            _javac,
            rf"{_ERROR}(?P<file>\S+\.(java|kt|scala)): ?[\[(](?P<place>\d+(, ?\d+)?)[\])] (?P<message>.+)",
            r"^\s*(?P<file>\S+\.java):(?P<place>\d+): error: (?P<message>.+)",
            r"^(\[ant:\w+\] )?\[(ERROR|(?P<warning>WARN))\] "
            r"(?P<file>\S+\.java):(?P<place>[\d:]+): (?P<message>.+(?P<check>\[\w+\]))$",
            r"^(e:|\[ERROR\]) (file://)?(?P<file>\S+\.kts?):( \()?(?P<place>\d+(:|, )\d+)(\):)? (?P<message>.+)",
            r"^\[error\] (?P<file>\S+\.(scala|java)):(?P<place>\d+:\d+): (?P<message>.+)",
        ),
        Rule(
            "surefire", _fork_died, rf"{_ERROR}.*(?P<message>The forked VM terminated without properly saying goodbye)"
        ),
        Rule("maven", _maven, rf"{_ERROR}(?P<message>(Failed to execute goal|Plugin \S+ or one of|Non-resolvable) .+)"),
        Rule("gradle", _gradle, r"^\* What went wrong:"),
        Rule("jvm-crash", _jvm_crash, r"^# (A fatal error has been detected by the Java|There is insufficient memory)"),
        Rule("jvm-crash", _jvm_crash, *_SIGNAL.alternatives),
        Rule(
            "jvm-crash",
            report(Kind.CRASH),
            r"^(Exception in thread .*|Caused by: )?(?P<message>java\.lang\.OutOfMemoryError(: [^:]+)?)",
        ),
    ],
    wrappers=[
        r"BUILD FAIL|^FAILURE: Build|^> Task \S+ FAILED|^\* (What went wrong|Try|Get more help)|^> (Run with|Get more)",
        r"^\[ERROR\]$",
        rf"{_ERROR}(-> \[Help|\[Help|To see the full|Re-run Maven|For more information|After correcting|mvn <args>)",
        r"COMPILATION ERROR|^\d+ actionable tasks?|^\[INFO\] .* (FAILURE \[|SKIPPED$)|^\d+ errors?$",
    ],
    progress=[r"BUILD SUCCESS"],
    started=[r"^(\[INFO\] )?Running (?P<test>\w+(\.[\w$]+)+)$", r"^(?P<test>\S.* > .+) STARTED$"],
    ended=[r"Tests run: .* in (?P<test>\S+)$", r"^(?P<test>\S.* > .+) (PASSED|FAILED|SKIPPED)$"],
)
