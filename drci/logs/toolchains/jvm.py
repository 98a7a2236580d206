"""The JVM: Maven with Surefire, Gradle, the compilers of Java, Kotlin and Scala, Checkstyle and SpotBugs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from drci.logs import network
from drci.logs.detail import ENVIRONMENT, substance
from drci.logs.pattern import Pattern
from drci.logs.rule import (
    WHOLE_STEP,
    Candidate,
    Claim,
    Events,
    FailedTarget,
    GaveUp,
    Printed,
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
_CLASS_LOST = Pattern(r"^\[INFO\] (Results:|BUILD |--- )")
_CLASS_END = Pattern(rf"^\[INFO\] {_RUNNING}", *_CLASS_LOST.alternatives, r"^(\S+ +)?Tests run: .* Time elapsed: ")
_FRAME = Pattern(r"^\s+(at |Suppressed: )", r"^ *Caused by:")
_MESSAGE_END = Pattern(*_FRAME.alternatives, *ENVIRONMENT.alternatives)
_MAVEN_LINE = Pattern(r"^(\[(ERROR|INFO|WARNING)\]|Error:  |Tests run: |Results ?:)", r" Time elapsed: ")
_CAUSE = Pattern(r"^ *Caused by:(?P<cause>.*)")
_FLAKES = Pattern(r"^(\[WARNING\]|Warning:) +§Flakes:")
_TOTALS = Pattern(r"§Tests run: \d+(, \w+: \d+)*$")
_LIST_END = Pattern(r"Tests run: \d+", r"Flakes:", r"^\[INFO\] BUILD ")
_LISTED = Pattern(
    rf"{_ERROR}  (Run \d+: )?(?P<test>[\w.$>]+[.>][\w$]+(\(.*?\))?(\[.*?\])?)(:\d+(->\S+)?)?( (» )?(?P<message>.*))?$"
)
_SYMBOL = Pattern(r"^(\[ERROR\]|Error:)? *symbol: +(?P<symbol>.+)")
_NEXT_DIAGNOSTIC = Pattern(r"\.java:\[?\d")
_GRADLE_END = Pattern(r"^\* (Try|Exception is):", r"^BUILD FAILED")
_SUMS_UP = Pattern(
    r"(?i)(there (were|are) (failing tests|test failures)|compilation (failed|failure|error)|See (the )?(log|report))",
    r"You have \d+ \w+ violation|rule violations were found|failed with \d+ bugs|files with unapproved licen",
    r"finished with non-zero exit value|error in the forked process|for the individual test results",
)
_POINTS_ABOVE = Pattern(r"(?i)enforcer|compilation (failed|failure|error)")
_RAN_A_PROGRAM = Pattern(r"Process exited with an error|Command execution failed|Failed to run task")
_COMPLAINS = Pattern(r"(?i)\b(error|fail\w*|fatal|exit code)\b.{3}")
_STYLE = Pattern(r"(?i)checkstyle|spotless|format|lint|detekt|pmd|(spot|find)bugs|license|\brat\b")
_FETCHING = Pattern(
    r"(?i)Could not (resolve|collect|find|get|download|transfer|install)|could not be resolved|Non-resolvable",
    r"(?i)(Failed|Unable) to (resolve artifact|collect dependencies|read artifact descriptor|pull|download)",
)
_GRADLE_FAILED = Pattern(r"^[^\s>].* > .+ §FAILED$")
_TASK = Pattern(r"^> Task (?P<name>\S+)")
_FAILED_TASK = Pattern(r"^Execution failed for task '(?P<name>[^']+)'")
_TASK_END = Pattern(r"^(> Task |FAILURE: |\[Incubating\]|Deprecated Gradle|\d+ actionable)")
_GOAL = Pattern(r"^\[INFO\] (--- |Reactor Summary|BUILD )")
_FAILED_GOAL = Pattern(r"(\((?P<execution>[^)]+)\) )?on project (?P<project>[^\s:]+)")
_ACCOUNT_END = Pattern(rf"{_ERROR}(Failed to execute goal|To see the full|Re-run Maven|For more info)", r"^\[INFO")
_BUILD_END = Pattern(r"^\[INFO\] (Reactor Summary|BUILD )")
_NOT_AN_ACCOUNT = Pattern(r"^([^\[E\sCa-z]|\[[^E]|E[^r]|C[^a]|[a-z]+([^a-z.]|$))")  # nor a line of a stack trace
_COMPILER_ERROR = Pattern(rf"{_ERROR}\S+\.(java|kts?|scala):", r"^e: ")
_PREFACE = "Error executing Maven."
_HELP = Pattern(r"-> \[Help ")
_CLASS_STARTED = Pattern(rf"^(\[INFO\] )?§{_RUNNING}")
_CLASS_ENDED = Pattern(r"§Tests run: .* in (?P<test>\S+)$")
_NOT_A_CLASS = Pattern(r"^\S*\s*$", r"^\S+ +(\S+\s+\S|[^\s.]*$)", r"^\S+ +\t")
_FORK_TIMED_OUT = Pattern(r"There was a timeout (or other error )?in the fork")
_CLASS_IN_TEXT = r"\b((?:[a-z]\w*\.)+){}\b"
_GRADLE_ID = re.compile(
    r"(?P<owner>[\w.$]+) > (?:(?P<method>[^(>]*\w)\([\w, \[\]]*\)"
    r"|(?!initializationError|executionError|classMethod)(?P<bare>[a-z]\w*)(?:\[|$))?"
)
_EXECUTOR = Pattern(r"Gradle Test Executor \d+' finished with non-zero exit value (?P<code>-?\d+)")
_ASIDE = Pattern(
    r"^(See |Please refer to |Command was |Required by:|(root )?project |Searched in |- (https?|file):|at |\.\.\.|$)"
)
_FORK_DIED = "The forked VM terminated without properly saying goodbye"
_VERDICT = Pattern(r"§<<< (FAILURE|ERROR)! *$")
_MAVEN_END = Pattern(rf"{_ERROR}(-> |To see the full|The project )", r"^([^\[E]|\[[^E]|E[^r])")
_PROBLEM = Pattern(rf"{_ERROR}    (?P<message>\S.*?)( -> \[Help.*)?$")
_PROBLEMS_END = Pattern(r"^ @ *$", r"The build could not read")
_SIGNAL = Pattern(r"^# +(?P<signal>SIG[A-Z]+|EXCEPTION_\w+) \(0x")
_VIOLATIONS = Pattern(r"You have \d+ \w+ violation|rule violations were found")
_CRASHED = Pattern(r"Crashed tests:")


def failed(hit: Hit, test: str, trace: Region, command: str) -> Candidate:
    """A test, with the exception in its stack trace and that exception's root cause."""
    message, root = trace.until(_MESSAGE_END).words(5), ""
    if cause := trace.find_last(_CAUSE):
        root = cause["cause"] or trace.after(cause).words()
        message += "" if root in message else f" Caused by: {root}"
    kind = Kind.CRASH if "OutOfMemoryError" in message else Kind.TEST
    return found(hit, kind, message, test=test, command=command, detail=f"{root}\n{substance(trace)}")


def _class_output(hit: Hit) -> Events:
    """Surefire reports failures once a class is over. Until then its tests are talking, unless the JVM died."""
    below = hit.below(REACH)
    if (end := below.find(_CLASS_END)) and not end.find(_CLASS_LOST):
        yield Skip(below.before(end))


def surefire_command(test: str) -> str:
    """A failure in a class's set-up names no method."""
    path, _, name = re.split(r"[(\[{]", test)[0].rpartition(".")
    owner = path.rpartition(".")[2]
    return shell("mvn", "test", f"-Dtest={owner}#{name}" if owner[:1].isupper() else f"-Dtest={name}")


def _surefire(hit: Hit) -> Events:
    test, trace, unless = hit["test"], hit.below(REACH).until(_MAVEN_LINE), range(0)
    if (frame := trace.find(_FRAME)) and (end := trace.after(frame).find(BLANK)):
        trace = trace.before(end)
    if hit["owner"]:
        test = f"{hit['owner']}.{test}"
    elif "." not in test.partition("(")[0] and (owner := hit.above(REACH).find_last(_CLASS)):
        if test == "Test mechanism":  # a second report of a test's error, or the only one of an error outside any test
            unless = range(owner.number, hit.number)
        test = f"{owner['name']}.{test}"
    flakes = hit.below(REACH).find(_FLAKES)
    entries = flakes.below().until(_LIST_END) if flakes else None
    retried = bool(entries and any(entries.find_text(f"{test}{end}") for end in ("\n", "(", " ")))
    yield replace(failed(hit, test, trace, surefire_command(test)), retried=retried, unless=unless)
    yield Skip(trace)


def _totals(hit: Hit) -> Events:
    """With -q, nothing shows where the tests began. What a JVM printed as it died is the cause of that."""
    yield from tally(hit)
    above = hit.above(REACH)
    if not above.find(_CLASS_STARTED) and not hit.below().find_text(_FORK_DIED):
        other_module = above.find_last(_COMPILER_ERROR)
        yield Printed(range(other_module.number + 1 if other_module else 0, hit.number))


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


def _javac(hit: Hit) -> Events:
    symbol = hit.below(1000).until(_NEXT_DIAGNOSTIC).group(_SYMBOL, "symbol") if "symbol" in hit["message"] else ""
    kind = Kind.LINT if hit["check"] else Kind.BUILD
    if not hit["warning"] or hit.below().find(_VIOLATIONS):
        yield found(hit, kind, f"{hit['message']} {symbol}", place=hit["place"].replace(",", ":"))


def _spotbugs(hit: Hit) -> Events:
    """It gives a file's name alone, but often the class with its package too."""
    package = re.search(_CLASS_IN_TEXT.format(re.escape(hit["file"].partition(".")[0])), hit.text[:1000])
    yield found(hit, Kind.LINT, file=(package[1].replace(".", "/") if package else "") + hit["file"])


def _goal(hit: Hit, lines: Sequence[str], shown: int, said: Sequence[str] = (), chain: Sequence[str] = ()) -> Candidate:
    """A build tool's own account of a failed goal or task. Lines past those shown still tell failures apart.

    The account of a check seldom says what is wrong, so what the check itself `said` counts too. `chain` has the
    causes that a stack trace adds.
    """
    sums_up = any(map(_SUMS_UP.matches, lines[: 2 * shown]))
    lines = [line for line in dict.fromkeys(lines) if not _ASIDE.matches(line) or "individual test results" in line]
    message = " ".join(lines[:shown])
    if _FETCHING.matches(message):
        fault = network.fault_among([*lines, *chain])
        return found(hit, Kind.INFRA if fault else Kind.BUILD, fault or message, fetching=True)
    kind = Kind.LINT if _STYLE.matches(message.partition(": ")[0]) else Kind.BUILD
    if _RAN_A_PROGRAM.matches(message):
        said = [line for line in said if line != "[INFO]" and not line.startswith("[INFO] --")]
        said = list(dict.fromkeys([*filter(_COMPLAINS.matches, said), *said[-3:]]))
    elif kind is not Kind.LINT and not _POINTS_ABOVE.matches(message):
        said = ()
    else:
        said = [line for line in said if not line.startswith("[INFO]")]
    candidate = found(hit, kind, " ".join([message, *said[:2]]), detail="\n".join([*lines[shown:], *said]))
    return replace(candidate, unless=WHOLE_STEP, restates=True) if sums_up else candidate


def _output_of_goal(account: Hit) -> Region:
    """What the goal printed while it ran. With --fail-at-end, other projects were built after it."""
    above = account.above(4 * REACH)
    names = _FAILED_GOAL.groups(account.buffer.text, account.start, account.end)
    heading = above.find_text(f"{names.get('execution')}) @ {names.get('project')} ---", last=True)
    return above.after(heading).until(_GOAL) if heading else account.above(4 * NEAR).until(_BUILD_END).since(_GOAL)


def _lost_forks(hit: Hit, account: Region) -> Events:
    """A JVM that died or was stopped fails the classes that Surefire lists, or else those that never ended."""
    output, timed_out = _output_of_goal(hit), account.find(_FORK_TIMED_OUT)
    started = [line["test"] for line in output.find_all(_CLASS_STARTED)]
    ended = {line["test"] for line in output.find_all(_CLASS_ENDED)}
    lists = (heading.below().until(_NOT_A_CLASS).lines() for heading in account.find_all(_CRASHED))
    crashed = [line.rpartition(" ")[2] for lines in lists for line in lines]
    tests = dict.fromkeys(crashed or [test for test in started if test not in ended])
    kind, message = (Kind.TIMEOUT, "There was a timeout in the fork") if timed_out else (Kind.CRASH, _FORK_DIED)
    for test in tests:
        went_on = test in started and started[-1] not in tests
        yield found(hit, kind, message, test=test, command=surefire_command(test), contained=went_on)
    if not tests:
        yield found(hit, kind, message, unless=range(0) if timed_out else WHOLE_STEP, restates=True)
        yield GaveUp()


def _maven(hit: Hit) -> Events:
    """The account ends at the pointer to Maven's help. With -e, a stack trace follows."""
    rest = hit.below(REACH)
    end = rest.find(_ACCOUNT_END)
    whole = (rest.before(end) if end else rest.until(_NOT_AN_ACCOUNT)).starting_at(hit)
    if whole.find_text(_FORK_DIED) or hit.find(_FORK_TIMED_OUT):
        yield from _lost_forks(hit, whole)
    else:
        pointer = whole.find(_HELP)
        account = Region(hit.buffer, hit.start, pointer.end) if pointer else whole
        lines = [line for line in map(_without_level, account.lines(60)) if line != _PREFACE] or [_PREFACE]
        chain = [line.text for line in whole.find_all(_CAUSE)]
        ignored = rest.find_text("] Build failures were ignored")  # --fail-never, so a script decides what counts
        failure = _goal(hit, lines, 3, _output_of_goal(hit).last_lines(200), chain)
        yield replace(failure, unless=WHOLE_STEP) if ignored else failure
    yield Skip(whole)


def _without_level(line: str) -> str:
    """The line without Maven's level, its pointer to help, and its second naming of the goal."""
    return re.sub(rf"^{_LEVEL}\s*|^\[ERROR\]$| *-> \[Help \d+\]$|Execution \S+ of goal \S+ failed: ", "", line)


def _problems(hit: Hit) -> Events:
    """Maven lists them again below, by project."""
    yield Claim(hit.below().until(_PROBLEMS_END))


def _pom(hit: Hit) -> Events:
    """A parent or an import that was not fetched leaves versions missing, which are then no errors of their own."""
    lines = hit.below().until(_MAVEN_END).find_all(_PROBLEM)
    problems = [_goal(line, [line["message"]], 1) for line in lines]
    yield from [problem for problem in problems if problem.fetching] or problems
    yield Claim(hit.below().until(_MAVEN_END))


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
        yield _goal(hit, [line.removeprefix("> ") for line in account.lines(20)], 6, said)


def _jvm_crash(hit: Hit) -> Events:
    signal = hit.below(1000).starting_at(hit).group(_SIGNAL, "signal")
    yield found(hit, Kind.CRASH, f"The JVM crashed: {signal or hit.text.strip('# :')}")


def _rerun(start: Hit) -> str:
    return gradle_command(start["test"], "test") if " > " in start["test"] else surefire_command(start["test"])


TOOLCHAIN = Toolchain(
    rules=[
        Rule(
            "surefire",
            _totals,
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
        Rule(
            "javac",
            _javac,
            rf"{_ERROR}(?P<file>\S+\.(java|kt|scala)): ?[\[(](?P<place>\d+(, ?\d+)?)[\])] "
            r"(?P<message>(?P<check>\(\w+\) [A-Z]\w+: )?.+)",
            r"^\s*(?P<file>\S+\.java):(?P<place>\d+)§: error: (?P<message>.+)",
            r"^(\[ant:\w+\] )?\[(ERROR|(?P<warning>WARN))\] "
            r"(?P<file>\S+\.java):(?P<place>[\d:]+): (?P<message>.+(?P<check>\[\w+\]))$",
            r"^(e:|\[ERROR\]) (file://)?(?P<file>\S+\.kts?):( \()?(?P<place>\d+(:|, )\d+)(\):)? (?P<message>.+)",
            r"^\[error\] (?P<file>\S+\.(scala|java)):(?P<place>\d+:\d+): (?P<message>.+)",
        ),
        Rule(
            "spotbugs",
            _spotbugs,
            rf"^([HML] [A-Z] \w+( \w+)?|{_LEVEL}(High|Medium|Low)): (?P<message>.+?)"
            r" +(\w+ )?([Aa]t|In) (?P<file>[\w$]+\.(java|kt|scala|groovy))(:\[lines? (?P<place>\d+).*)?( [A-Z_]+)?$",
        ),
        Rule(
            "maven",
            _maven,
            rf"{_ERROR}(Failed to execute goal|(Plugin|Extension) \S+ or one of|{_PREFACE})",
        ),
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
        Rule("gradle-test", listed, rf"^{_EXECUTORS}(?P<test>[^\s>].* §> .+) (PASSED|FAILED|(?P<skipped>SKIPPED))$"),
    ],
    runs=[
        (r"^\[INFO\] Scanning for projects", rf"^\[INFO\] BUILD |{_ERROR}To see the full"),
        (r"^(\[INFO\] )? ?T E S T S$", r"^(\S+ +)?(Tests run: \d+(, \w+: \d+)*$|BUILD )"),
    ],
    wrappers=[
        r"BUILD FAIL|^FAILURE: Build|^> Task \S+ FAILED|^\* (What went wrong|Try|Get more help)|^> (Run with|Get more)",
        r"^> Check your code and dependencies|Build failures were ignored",
        rf"^\[ERROR\]$|{_ERROR}(There are test failures|Please refer to |The build could not read)",
        rf"{_ERROR}(-> \[Help|\[Help|To see the full|Re-run Maven|For more information|After correcting|mvn <\w+> )",
        r"COMPILATION ERROR|^\d+ actionable tasks?|^\[INFO\] .* (FAILURE \[|SKIPPED$)|^\d+ errors?$",
    ],
    progress=[r"BUILD SUCCESS"],
    started=[*_CLASS_STARTED.alternatives, rf"^{_EXECUTORS}(?P<test>\S.* > .+) STARTED$"],
    rerun=_rerun,
    ended=[*_CLASS_ENDED.alternatives, rf"^{_EXECUTORS}(?P<test>\S.* > .+) (PASSED|FAILED|SKIPPED)$"],
)
