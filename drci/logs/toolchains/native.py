"""C and C++: gcc, clang, linkers, CMake, Meson, ninja, CTest, GoogleTest, Catch2 and the sanitizers."""

from itertools import chain

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import (
    WHOLE_STEP,
    Events,
    GaveUp,
    Rule,
    Skip,
    Toolchain,
    failed_target,
    found,
    gave_up,
    listed,
    mention,
    report,
    shell,
    tally,
)
from drci.logs.text import BLANK, REACH, Hit, Region
from drci.model.failure import Kind

_GTEST_NAME = r"(?P<test>[\w/]+\.[\w/]+)"
_GTEST_MARK = Pattern(r"^\[ +[A-Z]+ +\]")
_GTEST_FAILURE = Pattern(r"^((?P<file>\S+?)(:\d+|\(\d+\))|unknown file): (Failure$|error: (?P<message>.*))")
_GTEST_END = Pattern(*_GTEST_MARK.alternatives, r"^(Stack trace|Google Test trace)", *_GTEST_FAILURE.alternatives)
_CTEST = r"^ *(\d+/\d+ )?Test +#(?P<number>\d+): (?P<test>.+?) \.* *"
_CTEST_END = Pattern(r"^ *(\d+/\d+ )?Test +#\d+: |^ +Start +\d+: |^\d+% tests passed")
_CTEST_PROGRESS = Pattern(r"^ *(?P<done>\d+)/(?P<all>\d+) Test +#")
_TIDY = Pattern(r"\[[a-z]+-[\w.,-]+\]$")
_SYSTEM = Pattern(
    r"^/(usr|opt|Library|Applications|nix)/|/(site-packages|_deps|third_party|vcpkg\w*|\.conan2?|Program Files.*)/"
)
_ERROR = Pattern(r": (fatal )?error: ")
_PLACE = r"(?P<file>[^\s:]+):(?P<place>\d+(:\d+)?)"
_ORIGIN = Pattern(rf"^{_PLACE}: +required from", rf"^(In file included| +) from {_PLACE}[:,]$")
_REQUESTED = Pattern(rf"^{_PLACE}: note: .*requested here")
_NINJA_END = Pattern(r"^ *(\[\d+/\d+\] |FAILED: |ninja: )")
_CMAKE_FETCHES = Pattern(r"ownload|clone|FetchContent|ExternalProject")
_CATCH_TITLE = Pattern(r"^-{79}$")
_SANITIZER_END = Pattern(r"SUMMARY: \w+Sanitizer")
_PASSING_TEST = Pattern(
    r"^(\s*--- (?P<passed>PASS)|=== RUN|\[ +(?P<passed>OK) \]|\[ RUN|(?P<passed>PASSED)\b)", r"::\S+ "
)


def _rerun(hit: Hit) -> str:
    return shell("ctest", "-R", f"^{escape(hit['test'])}$")


def _gtest(hit: Hit) -> Events:
    start = hit.above(REACH).find_text(f"[ RUN      ] {hit['test']}\n", last=True)
    output = Region(hit.buffer, start.end, hit.start) if start else hit.above().since(_GTEST_MARK)
    failures = list(output.find_all(_GTEST_FAILURE))[:5]
    messages = [f"{failure['message']} {output.after(failure).until(_GTEST_END).words(5)}" for failure in failures]
    candidate = found(hit, Kind.TEST, messages[0] if messages else output.words(3), detail="\n".join(messages[1:]))
    candidate.file = failures[0]["file"] if failures else ""
    candidate.command, candidate.own_lines = _rerun(hit), Region(hit.buffer, output.start, hit.end).clipped()
    candidate.passed = rf"\[       OK \] {escape(hit['test'])} "
    yield candidate


def _ctest(hit: Hit) -> Events:
    """CTest's verdict yields to what the test's own output tells."""
    test, verdict = hit["test"], hit["verdict"]
    output = hit.below(REACH).until(_CTEST_END)
    again = hit.below(REACH).find_text(f"#{hit['number']}: {test} ")
    if again and again.find_text(" Passed "):  # with --repeat until-pass
        yield found(hit, Kind.TEST, " ".join(output.last_lines(3)) or verdict, retried=True)
        yield Skip(output)
        return
    kind = Kind.TIMEOUT if "Timeout" in verdict else Kind.CRASH if "Exception" in verdict else Kind.TEST
    last = output.last_lines(3) if kind is Kind.TEST else []
    candidate = found(hit, kind, " ".join(last) or verdict, command=_rerun(hit))
    if kind is Kind.TEST:
        candidate.unless = output.numbers() if last else hit.above(REACH).since(_CTEST_END).numbers()
    yield candidate


def _ctest_totals(hit: Hit) -> Events:
    yield from tally(hit)
    if (last := hit.above(REACH).find_last(_CTEST_PROGRESS)) and last["done"] != last["all"]:
        yield GaveUp()


def _catch(hit: Hit) -> Events:
    rules = list(hit.above().find_all(_CATCH_TITLE))
    test = rules[-2].below().until(_CATCH_TITLE).words(3) if len(rules) > 1 else ""
    yield found(hit, Kind.TEST, hit.below().until(BLANK).words(4), test=test)


def _diagnostic(hit: Hit) -> Events:
    verdict = hit.below(2000).find(_PASSING_TEST)
    if not (verdict and verdict["passed"]):
        yield found(hit, Kind.LINT if _TIDY.matches(hit["message"]) else Kind.BUILD, **_project_place(hit))


def _project_place(hit: Hit) -> dict[str, str]:
    """An error inside a system header lies with the project's line that led to it: gcc names it above, clang below."""
    if _SYSTEM.matches(hit["file"]):
        above, below = hit.above().since(_ERROR).find_backwards(_ORIGIN), hit.below().until(_ERROR).find_all(_REQUESTED)
        for line in chain(below, above):
            if not _SYSTEM.matches(line["file"]):
                return line.groups()
    return {}


def _cmake(hit: Hit) -> Events:
    message = f"{hit['message']} {hit.indented().words(3)}"
    yield found(hit, Kind.BUILD, f"CMake Error: {message}", fetching=_CMAKE_FETCHES.matches(f"{hit.text} {message}"))


def _ninja(hit: Hit) -> Events:
    output = hit.below(REACH).until(_NINJA_END)
    if len(lines := output.lines()) > 1:  # the first is the command
        yield found(
            hit,
            Kind.BUILD,
            f"{hit['target']}: {' '.join(lines[1:][-2:])}",
            unless=WHOLE_STEP,
            fetching=True,
            restates=True,
        )


def _sanitizer(hit: Hit) -> Events:
    end = hit.below().find(_SANITIZER_END)
    yield found(hit, Kind.CRASH, detail=end.text if end else "")
    if end:
        yield Skip(end)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("gtest", _gtest, rf"^\[  FAILED  \] {_GTEST_NAME}(, where .*)? \(\d+ ms\)"),
        Rule("gtest", mention, rf"^\[  FAILED  \] {_GTEST_NAME}(, where .*)?$"),
        Rule("gtest", tally, r"^\[  FAILED  \] (?P<failed>\d+) tests?, listed", r"^\[  PASSED  \] \d+ test"),
        Rule("ctest", _ctest, rf"{_CTEST}\*\*\*(?P<verdict>(Failed|Timeout|Exception|Not Run).*?) +[\d.]+ sec"),
        Rule("ctest", _ctest, rf"{_CTEST}(?P<verdict>(Subprocess|Child) aborted)\*\*\*Exception"),
        Rule("ctest", _ctest_totals, r"^\d+% tests passed, (?P<failed>\d+) tests failed"),
        Rule("make", failed_target, r"^g?make: \*\*\* \[(\S+:\d+: )?(?P<target>[^\]]+)\] Error \d+$"),
        Rule(
            "make",
            report(Kind.CRASH, unless=WHOLE_STEP, restates=True),
            r"^g?make\S*: \*\*\* \[(\S+:\d+: )?(?P<file>[^\]]+)\] "
            r"(?P<message>(Terminated|Killed|Hangup|Segm|Abort|Bus|Illegal).*)",
        ),
        Rule("make", gave_up, r"^g?make\S*: (\*\*\* Waiting for unfinished|Target .* not remade)"),
        Rule("catch2", _catch, r"^(?P<file>\S+):\d+§: FAILED:$"),
        Rule(
            "compiler",
            _diagnostic,
            r"^\s*(?P<file>([A-Z]:)?[^\s:]+\.[\w+]+):(?P<place>\d+(:\d+)?)§: "
            r"(?P<message>(fatal |internal compiler )?(error|Error|ERROR): .+)",
            r"^\s*(?P<file>\S+\.cuh?)\((?P<place>\d+)\)§: (?P<message>error: .+)",
        ),
        Rule(
            "linker",
            report(Kind.BUILD),
            r": (?P<message>(undefined reference to|multiple definition of) [`'‘][^;]+)",
            r"^ *\S*\b(ld(\.\w+)?|lld|mold)§: (?P<message>(error: |cannot find |library .*not found).+)",
            r"^ *(?P<message>ninja: error: .+|make\S*: \*\*\* No rule to make target .+)",
        ),
        Rule("linker", report(Kind.BUILD, more=1), r"^ *Undefined symbols for architecture"),
        Rule("cmake", _cmake, r"^ *CMake Error( (at|in) (?P<file>.+?)(:\d+ \(\w+\))?)?:( (?P<message>.*))?$"),
        Rule("ninja", _ninja, r"^ *FAILED: (\[code=\d+\] )?(?P<target>\S*[/.]\S+)"),
        Rule(
            "sanitizer",
            _sanitizer,
            r"(ERROR|WARNING)§: (?P<message>\w+Sanitizer: .+?)( on (unknown )?address.*| \(pid.*)?$",
        ),
        Rule(
            "abort",
            report(Kind.CRASH, more=1),
            r"(?P<message>terminate called a§fter throwing .*)",
            r"(?P<message>libc\+\+abi§: terminating .*)",
        ),
        Rule("abort", report(Kind.CRASH), r"^\S+: \S+§:\d+: .*(?P<message>Assertion `.*' failed)"),
        Rule("compiler", report(Kind.CRASH), r"^ *\S+§: fatal error: (?P<message>Killed signal terminated program.*)"),
    ],
    roster=[
        Rule("gtest", listed, rf"^\[ +(OK|FAILED|(?P<skipped>SKIPPED)) +\] {_GTEST_NAME}"),
        Rule("ctest", listed, rf"{_CTEST}(Passed|\*\*\*(Failed|Timeout|Exception|(?P<skipped>Skipped|Not Run)))"),
    ],
    runs=[(r"^\[=+\] Running \d+ test", r"^\[=+\] \d+ tests? from"), (r"^Test project ", r"^\d+% tests passed")],
    wrappers=[
        r"^ *\d+ FAILED TESTS?$|^\d+ - .* \((Failed|Timeout|SEGFAULT|Not Run|\w+ aborted)\)|^Use \"--rerun-failed",
        r"^ *(g?make|mingw32-make)\S*: (\*\*\* (\[|Waiting)|Leaving|Entering|Target .* not remade)",
        r"ninja: build stopped",
        r"lto-wrapper|ld returned \d|linker command failed",
        r"compilation terminated|errors? generated|too many errors emitted",
        r"Configuring incomplete|^Errors while running CTest|^The following tests FAILED",
        r"^ *FAILED: (\[code=\d+\] )?\S+ *$",
    ],
    progress=[
        r"^(-- (Performing Test|Looking for|Detecting|Fetching|Downloading)|checking .*\.\.\.) ",
        r"^\[       OK \] ",
        r"^-- Build files have been written",
    ],
    started=[rf"^\[ RUN      \] {_GTEST_NAME}", r"^ +Start +\d+: (?P<test>.+)"],
    rerun=_rerun,
    ended=[rf"\[ +(OK|FAILED|SKIPPED) +\] {_GTEST_NAME}", rf"{_CTEST}(Passed|\*\*\*(Failed|Skipped))"],
)
