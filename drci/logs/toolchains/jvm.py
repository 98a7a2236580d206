"""The JVM: Maven with Surefire, Gradle, sbt, and the compilers of Java, Kotlin and Scala."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from drci.logs.detail import substance
from drci.logs.pattern import Pattern
from drci.logs.rule import (
    WHOLE_STEP,
    Candidate,
    Claim,
    Events,
    FailedTarget,
    GaveUp,
    Rule,
    Skip,
    Tally,
    Toolchain,
    found,
    gave_up,
    listed,
    report,
    shell,
    tally,
)
from drci.logs.text import BLANK, NEAR, REACH, UNINDENTED, Hit, Region
from drci.model.failure import Kind

_LEVEL = r"(\[ERROR\]|Error:) +"  # GitHub's page shows Maven's prefix in the second form
_ERROR = f"^{_LEVEL}"
_EXECUTORS = r"(Gradle Test .*Executor \d+ > )?"  # its number differs from run to run
_CLASS = Pattern(r"<<< (FAILURE|ERROR)! -+ in (?P<name>\S+)")
_RUNNING = r"Running (?P<test>\w+(\.[\w$]+)+)$"
_CLASS_END = Pattern(
    rf"^\[INFO\] ({_RUNNING}|(?P<lost>Results:|BUILD |--- ))", r"^(\S+ +)?Tests run: .* Time elapsed: "
)
_FRAME = Pattern(r"^\s+(at |Suppressed: )", r"^ *Caused by:")
_MAVEN_LINE = Pattern(r"^(\[(ERROR|INFO|WARNING)\]|Error:  |Tests run: |Results ?:)", r" Time elapsed: ")
_CAUSE = Pattern(r"^ *Caused by:(?P<cause>.*)")
_FLAKES = Pattern(r"^(\[WARNING\]|Warning:) +Flakes:", needle="Flakes:")
_TOTALS = Pattern(r"Tests run: \d+(, \w+: \d+)*$", needle="Tests run: ")
_LIST_END = Pattern(r"Tests run: \d+", r"Flakes:", r"^\[INFO\] BUILD ")
_LISTED = Pattern(
    rf"{_ERROR}  (Run \d+: )?(?P<test>[\w.$>]+[.>][\w$]+(\(.*?\))?(\[.*?\])?)(:\d+(->\S+)?)?( (» )?(?P<message>.*))?$"
)
_SYMBOL = Pattern(r"^(\[ERROR\]|Error:)? *symbol: +(?P<symbol>.+)")
_NEXT_DIAGNOSTIC = Pattern(r"\.java:\[?\d")
_GRADLE_END = Pattern(r"^\* (Try|Exception is):", r"^BUILD FAILED")
_SUMS_UP = Pattern(
    r"(?i)(there (were|are) (failing tests|test failures)|compilation (failed|failure|error)|See (the )?(log|report))",
    r"You have \d+ \w+ violation|rule violations were found",
    r"finished with non-zero exit value|error in the forked process",
)
_POINTS_ABOVE = Pattern(r"(?i)enforcer|compilation (failed|failure|error)")
_STYLE = Pattern(r"(?i)checkstyle|spotless|format|lint|detekt|pmd|spotbugs|license|\brat\b")
_FETCHING = Pattern(
    r"(?i)Could not (resolve|collect|find|get|download|transfer|install)|could not be resolved|Non-resolvable"
)
_GRADLE_FAILED = Pattern(r"^[^\s>].* > .+ FAILED$", needle=" FAILED")
_TASK = Pattern(r"^> Task (?P<name>\S+)")
_FAILED_TASK = Pattern(r"^Execution failed for task '(?P<name>[^']+)'")
_TASK_END = Pattern(r"^(> Task |FAILURE: |\[Incubating\]|Deprecated Gradle|\d+ actionable)")
_GOAL = Pattern(r"^\[INFO\] --- ")
_REACTOR = Pattern(r"^\[INFO\] (Reactor Summary|BUILD )")
_GRADLE_ID = re.compile(
    r"(?P<owner>[\w.$]+) > (?:(?P<method>[^(>]*\w)\([\w, \[\]]*\)"
    r"|(?!initializationError|executionError|classMethod)(?P<bare>[a-z]\w*)(?:\[|$))?"
)
_EXECUTOR = Pattern(r"Gradle Test Executor \d+' finished with non-zero exit value (?P<code>-?\d+)")
_ASIDE = Pattern(r"^(See |Please refer to |Command was |Required by:|(root )?project |Searched in |- (https?|file):|$)")
_FORK_DIED = "The forked VM terminated without properly saying goodbye"
_VERDICT = Pattern(r"<<< (FAILURE|ERROR)! *$", needle="<<< ")
_MAVEN_END = Pattern(rf"{_ERROR}(-> |To see the full|The project )", r"^([^\[E]|\[[^E]|E[^r])")
_PROBLEM = Pattern(rf"{_ERROR}    (?P<message>\S.*?)( -> \[Help.*)?$")
_PROBLEMS_END = Pattern(r"^ @ *$", r"The build could not read")
_SIGNAL = Pattern(r"^# +(?P<signal>SIG[A-Z]+|EXCEPTION_\w+) \(0x")
_VIOLATIONS = Pattern(r"You have \d+ \w+ violation|rule violations were found")
_CRASHED = Pattern(r"Crashed tests:")


def failed(hit: Hit, test: str, trace: Region, command: str) -> Candidate:
    """A test, with the exception in its stack trace and that exception's root cause."""
    message, root = trace.until(_FRAME).words(5), ""
    if cause := trace.find_last(_CAUSE):
        root = cause["cause"] or trace.after(cause).words()
        message += "" if root in message else f" Caused by: {root}"
    kind = Kind.CRASH if "OutOfMemoryError" in message else Kind.TEST
    return found(hit, kind, message, test=test, command=command, detail=f"{root}\n{substance(trace)}")


def _class_output(hit: Hit) -> Events:
    """Surefire reports failures once a class is over. Until then its tests are talking, unless the JVM died."""
    below = hit.below(REACH)
    if (end := below.find(_CLASS_END)) and not end["lost"]:
        yield Skip(below.before(end))


def surefire_command(test: str) -> str:
    """A failure in a class's set-up names no method."""
    path, _, name = re.split(r"[(\[{]", test)[0].rpartition(".")
    owner = path.rpartition(".")[2]
    return shell("mvn", "test", f"-Dtest={owner}#{name}" if owner[:1].isupper() else f"-Dtest={name}")


def _surefire(hit: Hit) -> Events:
    test, trace = hit["test"], hit.below(REACH).until(_MAVEN_LINE)
    if (frame := trace.find(_FRAME)) and (end := trace.after(frame).find(BLANK)):
        trace = trace.before(end)
    if hit["owner"]:
        test = f"{hit['owner']}.{test}"
    elif "." not in test.partition("(")[0] and (owner := hit.above(REACH).find_last(_CLASS)):
        test = f"{owner['name']}.{test}"
    flakes = hit.below(REACH).find(_FLAKES)
    entries = flakes.below().until(_LIST_END) if flakes else None
    retried = bool(entries and any(entries.find_text(f"{test}{end}") for end in ("\n", "(", " ")))
    yield replace(failed(hit, test, trace, surefire_command(test)), retried=retried)
    yield Skip(trace)


def _results(hit: Hit) -> Events:
    """The closing list. It is all there is with `printSummary` off."""
    entries = hit.below().until(_LIST_END)
    if not hit.above(REACH).since(_TOTALS).find(_VERDICT):
        for entry in entries.find_all(_LISTED):
            message = f"{entry['message']} {entry.below().until(_MAVEN_LINE).words(4)}".strip()
            yield found(entry, Kind.TEST, message, mention_of=entry["test"], command=surefire_command(entry["test"]))
    yield Skip(entries)


def gradle_command(test: str, task: str) -> str:
    """Gradle shows display names but filters by real ones, so the whole class runs where the method is not plain."""
    names = _GRADLE_ID.match(test)
    return shell("./gradlew", task, "--tests", ".".join(filter(None, names.groups()))) if names else ""


def _gradle_test(hit: Hit) -> Events:
    body = hit.below(REACH).until(UNINDENTED)
    if hit["test"]:
        rest = hit.below().until(_TASK)
        retried = any(rest.find_text(f"{start}{hit['test']} PASSED") for start in ("\n", "> "))
        task = hit.above(REACH).find_last(_TASK)
        command = gradle_command(hit["test"], task["name"] if task else "test")
        yield replace(failed(hit, hit["test"], body, command), retried=retried)
    yield Skip(body)


def _gradle_totals(hit: Hit) -> Events:
    """Each attempt of a test counts, so the count matters only where it passes the failures that are printed."""
    count, printed = int(hit["failed"][:9]), hit.above(4 * REACH).find_all(_GRADLE_FAILED)
    yield Tally(count if len(list(islice(printed, count))) < count else 0, hit.number)


def _scalatest(hit: Hit) -> Events:
    yield found(hit, Kind.TEST, hit.below().words().removeprefix("[info]"))


def _javac(hit: Hit) -> Events:
    symbol = hit.below(1000).until(_NEXT_DIAGNOSTIC).group(_SYMBOL, "symbol") if "symbol" in hit["message"] else ""
    kind = Kind.LINT if hit["check"] else Kind.BUILD
    if not hit["warning"] or hit.below().find(_VIOLATIONS):
        yield found(hit, kind, f"{hit['message']} {symbol}", place=hit["place"].replace(",", ":"))


def _goal(hit: Hit, lines: Sequence[str], shown: int, said: Sequence[str] = ()) -> Events:
    """A build tool's own account of a failed goal or task. Lines past those shown still tell failures apart.

    The account of a check seldom says what is wrong, so what the check itself `said` counts too.
    """
    lines = [line for line in dict.fromkeys(lines) if not _ASIDE.matches(line)]
    message = " ".join(lines[:shown])
    kind = Kind.LINT if _STYLE.matches(message.partition(": ")[0]) else Kind.BUILD
    candidate = found(hit, kind, message, fetching=_FETCHING.matches(message))
    if _SUMS_UP.matches(message):
        candidate.unless, candidate.restates = WHOLE_STEP, True
    if not candidate.fetching:
        said = said if kind is Kind.LINT or _POINTS_ABOVE.matches(message) else ()
        candidate.message, candidate.detail = " ".join([message, *said[:2]]), "\n".join([*lines[shown:], *said])
    yield candidate


def _fork_died(hit: Hit) -> Events:
    crashed = hit.below().find(_CRASHED)
    test = crashed.below().words().rpartition(" ")[2] if crashed else ""
    yield found(hit, Kind.CRASH, _FORK_DIED, test=test, unless=range(0) if test else WHOLE_STEP, restates=True)
    yield GaveUp()


def _maven(hit: Hit) -> Events:
    message, ends, _ = hit["message"].partition("-> [Help")
    more = [] if ends else [line.partition(" ")[2].strip() for line in hit.below().until(_MAVEN_END).lines(20)]
    yield Claim(hit.below().until(_MAVEN_END))
    if not any(_FORK_DIED in line for line in more):
        output = hit.above(4 * NEAR).since(_GOAL).until(_REACTOR)
        yield from _goal(hit, [message, *more], 3, [line for line in output.lines() if not line.startswith("[INFO]")])


def _problems(hit: Hit) -> Events:
    """Maven lists them again below, by project."""
    yield Claim(hit.below().until(_PROBLEMS_END))


def _pom(hit: Hit) -> Events:
    for problem in hit.below().until(_MAVEN_END).find_all(_PROBLEM):
        yield from _goal(problem, [problem["message"]], 1)


def _gradle(hit: Hit) -> Events:
    account = hit.below().until(_GRADLE_END)
    yield Claim(account)
    if code := account.group(_EXECUTOR, "code"):
        yield found(hit, Kind.CRASH, f"The tests' JVM ended early, with status {code}")
    else:
        name = account.group(_FAILED_TASK, "name")
        yield FailedTarget(name)
        task = hit.above(4 * NEAR).find_text(f"> Task {name} FAILED", last=True)
        said = task.below().until(_TASK_END).lines() if task else ()
        yield from _goal(hit, [line.removeprefix("> ") for line in account.lines(20)], 6, said)


def _jvm_crash(hit: Hit) -> Events:
    signal = hit.below(1000).starting_at(hit).group(_SIGNAL, "signal")
    yield found(hit, Kind.CRASH, f"The JVM crashed: {signal or hit.text.strip('# :')}")


TOOLCHAIN = Toolchain(
    rules=[
        Rule(
            "surefire",
            tally,
            r"^(\S+ +)?Tests run§: \d+, Failures: (?P<failed>\d+), Errors: (?P<errors>\d+)(, \w+: \d+)*$",
        ),
        Rule("surefire", lambda hit: [Skip(hit)], r"^(\S+ +)?Tests run: .*§<<< [EF]"),
        Rule(
            "surefire",
            _surefire,
            rf"^({_LEVEL})?(?P<test>\S.*?)(\((?P<owner>\w+(\.[\w$]+)+)\))? +(-- )?Time elapsed:.*§<<< (FAILURE|ERROR)",
        ),
        Rule("surefire", _class_output, rf"^\[INFO\] {_RUNNING}"),
        Rule("surefire", _results, rf"{_ERROR}(Failures|Errors): *$"),
        Rule(
            "gradle-test",
            _gradle_test,
            rf"^{_EXECUTORS}(?P<test>[^\s>].* > .+) §FAILED$",
            r"^\S.* §STANDARD_(OUT|ERROR)$",
        ),
        Rule("gradle-test", _gradle_totals, r"^\d+ tests? completed, (?P<failed>\d+) failed"),
        Rule("scalatest", _scalatest, r"^\[info\] +- (?P<test>.+) \*\*\* FAILED \*\*\*"),
        Rule(
            "javac",
            _javac,
            rf"{_ERROR}(?P<file>\S+\.(java|kt|scala)): ?[\[(](?P<place>\d+(, ?\d+)?)[\])] (?P<message>.+)",
            r"^\s*(?P<file>\S+\.java):(?P<place>\d+)§: error: (?P<message>.+)",
            r"^(\[ant:\w+\] )?\[(ERROR|(?P<warning>WARN))\] "
            r"(?P<file>\S+\.java):(?P<place>[\d:]+): (?P<message>.+(?P<check>\[\w+\]))$",
            r"^(e:|\[ERROR\]) (file://)?(?P<file>\S+\.kts?):( \()?(?P<place>\d+(:|, )\d+)(\):)? (?P<message>.+)",
            r"^\[error\] (?P<file>\S+\.(scala|java)):(?P<place>\d+:\d+): (?P<message>.+)",
        ),
        Rule("surefire", _fork_died, rf"{_ERROR}.*{_FORK_DIED}"),
        Rule("maven", _maven, rf"{_ERROR}(?P<message>(Failed to execute goal|Plugin \S+ or one of) .+)"),
        Rule("maven", gave_up, r"^\[INFO\] \S.* \.* ?§SKIPPED$"),
        Rule("maven", _problems, rf"{_ERROR}\[ERROR\] Some problems were encountered"),
        Rule("surefire", lambda hit: [Claim(hit.below().until(_LIST_END))], *_FLAKES.alternatives),
        Rule("maven", _pom, rf"{_ERROR}The project .* has \d+ errors?$"),
        Rule("gradle", _gradle, r"^\* What went wrong:"),
        Rule("jvm-crash", _jvm_crash, r"^# (A fatal error has been detected by the Java|There is insufficient memory)"),
        Rule("jvm-crash", _jvm_crash, *_SIGNAL.alternatives),
        Rule(
            "jvm-crash",
            report(Kind.CRASH),
            r"^(Exception in thread .*|Caused by: )?(?P<message>java\.lang\.OutOfMemoryError(: [^:]+)?)",
        ),
    ],
    roster=[
        Rule("surefire", listed, r"^(\S+ +)?Tests run§: [1-9].* in (?P<test>\S+)$"),
        Rule("gradle-test", listed, rf"^{_EXECUTORS}(?P<test>[^\s>].* > .+) (PASSED|FAILED|(?P<skipped>SKIPPED))$"),
        Rule(
            "scalatest", listed, r"^\[info\] +- (?P<test>.+?)( \(\d+ \w*seconds?.*\)| \*\*\* .*|(?P<skipped> !!! .*))?$"
        ),
    ],
    runs=[(r"^(\[INFO\] )? ?T E S T S$", r"^(\S+ +)?(Tests run: \d+(, \w+: \d+)*$|BUILD )")],
    wrappers=[
        r"BUILD FAIL|^FAILURE: Build|^> Task \S+ FAILED|^\* (What went wrong|Try|Get more help)|^> (Run with|Get more)",
        r"^> Check your code and dependencies",
        rf"^\[ERROR\]$|{_ERROR}(There are test failures|Please refer to |The build could not read)",
        rf"{_ERROR}(-> \[Help|\[Help|To see the full|Re-run Maven|For more information|After correcting|mvn <args>)",
        r"COMPILATION ERROR|^\d+ actionable tasks?|^\[INFO\] .* (FAILURE \[|SKIPPED$)|^\d+ errors?$",
    ],
    progress=[r"BUILD SUCCESS"],
    started=[rf"^(\[INFO\] )?{_RUNNING}", rf"^{_EXECUTORS}(?P<test>\S.* > .+) STARTED$"],
    ended=[r"Tests run: .* in (?P<test>\S+)$", rf"^{_EXECUTORS}(?P<test>\S.* > .+) (PASSED|FAILED|SKIPPED)$"],
)
