"""Python itself: tracebacks, fatal errors, unittest and doctest."""

from itertools import islice

from drci.logs.detail import substance
from drci.logs.pattern import Pattern, escape
from drci.logs.rule import WHOLE_STEP, Events, Listed, Reader, Rule, Skip, Toolchain, found, report, shell, tally
from drci.logs.signature import in_workspace
from drci.logs.text import NEAR, Hit, Region
from drci.model.failure import Kind

_FRAME = Pattern(r'^[ |]*File "(?P<path>.*)", line \d+(,|$)')  # faulthandler's have no comma
_RAISED = Pattern(r"^[ |]*([A-Za-z_]\w*\.)*[A-Z_]\w*(: .*|:)?$")
_BEFORE_FRAMES = Pattern(r"^\S", r"Traceback \(most recent")
_DUMP_END = Pattern(r"^([^\sCT~]|C[^u]|T[^h])")  # a dump's frames stand below "Thread", "Current thread" or "~~~"
_TEST_FRAME = Pattern(r'^ +File "(?P<file>[^"]+)", line \d+,? in (?P<test>test\w*)')
_ELSEWHERE = Pattern(r"^([/-]|[A-Za-z]:)|-packages/")  # a path that the reader's own checkout does not have
_UNITTEST_MAIN = Pattern(r'unittest[/\\]main\.py"')
_CASE = r"(?P<name>\w+) \((?P<path>[\w.]+)\)"
_VERDICT = Pattern(r" \.\.\.(?P<verdict>.*)")
_CASE_END = Pattern(r"^={60,}$", r"^Ran \d+ tests? in ", r"^Std(out|err):$")
_EXAMPLE = Pattern(r'^File "(?P<file>.+)", line [\d?]+, in (?P<test>\S+)$')
_EXAMPLE_END = Pattern(r"^(\*{70}|Trying:|Process completed)")
CHAINED = Pattern(r"^ *(During handling of the above|The above exception was)")
_VERBOSE_TEST = Pattern(r"^(?P<test>[^\s:]+\.py::\S+?(\[.*\])?)( |$)")


def _exception(traceback: Region) -> Hit | None:
    return traceback.since(_FRAME).find(_RAISED)


def _sentence(exception: Hit) -> str:
    text = exception.text.lstrip("| ")
    return f"{text} {exception.below().words(2)}" if text.endswith(":") else text


def raised(traceback: Region) -> str:
    """The exception that ends a traceback."""
    exception = _exception(traceback)
    return _sentence(exception) if exception else ""


def detail(traceback: Region) -> str:
    """Each exception of a chain, all that the last one says, and the statement at which the stack starts."""
    causes = [raised(traceback.before(link)) for link in islice(traceback.find_all(CHAINED), 5)]
    exception, first = _exception(traceback), traceback.since(CHAINED).find(_FRAME)
    said = substance(traceback.starting_at(exception)) if exception else ""
    return "\n".join([*causes, said, first.indented().words() if first else ""])


def _case(hit: Hit) -> Events:
    name, path = hit["name"], hit["path"].removesuffix(f".{hit['name']}")  # only Python 3.11 and later repeat the name
    body = hit.below().until(_CASE_END)
    if "_FailedTest" in path:
        yield found(hit, Kind.BUILD, raised(body), file=name)
    else:
        yield found(
            hit,
            Kind.TEST,
            raised(body),
            test=f"{path}.{name} {hit['parameters']}".strip(),
            command=shell("python", "-m", "unittest", f"{path}.{name}"),
            detail=detail(body),
            passed=rf"^{escape(name)} \({escape(path)}[\w.]*\) \.\.\. ok",
        )
    yield Skip(body)


def _ran(hit: Hit) -> Events:
    """A test with a docstring has its verdict on the next line."""
    verdict = hit.below(500).starting_at(hit).group(_VERDICT, "verdict")
    yield Listed(
        f"{hit['path'].removesuffix('.' + hit['name'])}.{hit['name']}", verdict.startswith(("skip", "expected"))
    )


def _doctest(hit: Hit) -> Events:
    body = hit.below().until(_EXAMPLE_END)
    if place := hit.above(1000).find_last(_EXAMPLE):
        yield found(hit, Kind.TEST, raised(body) if body.find(_FRAME) else body.words(5), **place.groups())
        yield Skip(body)


def stack_dump(kind: Kind) -> Reader:
    """Reads a crash or a time-out whose stack follows. The stack names the test even where the run is not verbose."""

    def read(hit: Hit) -> Events:
        dump = hit.below(4 * NEAR).until(_DUMP_END)
        frame = dump.find(_TEST_FRAME) or hit.below().find(_TEST_FRAME)
        verbose = hit.find(_VERBOSE_TEST) or hit.above(400).find_last(_VERBOSE_TEST)
        test, file = (frame["test"], frame["file"]) if frame else ("", "")
        if verbose and test and f"::{test}" in verbose["test"]:
            test = verbose["test"]
        command = test and _dump_command(test, file, dump)
        yield found(hit, kind, test=test, file=file, command=command, own_lines=dump.starting_at(hit).clipped())

    return read


def _dump_command(test: str, file: str, dump: Region) -> str:
    """A stack gives a test's function but not its class, so the test is picked by its name."""
    if "::" in test:
        return shell("pytest", test)
    path = in_workspace(file)
    path = "" if _ELSEWHERE.matches(path) else path
    by_unittest = dump.find(_UNITTEST_MAIN) and not dump.find_text("_pytest")
    return shell(*(("python", "-m", "unittest") if by_unittest else ("pytest",)), path, "-k", test)


def _rerun(start: Hit) -> str:
    name, _, path = start["test"].removesuffix(")").partition(" (")
    return shell("python", "-m", "unittest", f"{path.removesuffix(f'.{name}')}.{name}")


def _uncaught(hit: Hit) -> Events:
    """Called on each frame; only the last one of the last traceback of a chain reports."""
    rest = hit.below(4096)
    exception = rest.until(_FRAME).find(_RAISED)
    if exception and len(source := Region(hit.buffer, hit.end, exception.start).lines()) < 6:
        if not rest.after(exception).until(_FRAME).find(CHAINED):
            file = "" if ", in " in hit.text else hit["path"]  # a syntax error is in no function
            link = hit.above().find_last(CHAINED)
            place, cause = " ".join([hit.text, *source[:1]]), raised(link.above()) if link else ""
            stack = Region(hit.buffer, hit.above().since(_BEFORE_FRAMES).start, exception.end).clipped()
            detail = f"{place}\n{cause}"
            yield found(exception, Kind.ERROR, _sentence(exception), file=file, detail=detail, own_lines=stack)
        yield Skip(exception)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("unittest", _case, rf"^(FAIL|ERROR|UNEXPECTED SUCCESS)( \[[\d.]+s\])?: {_CASE}(?P<parameters> [\[(].*)?$"),
        Rule(
            "unittest", tally, r"^OK( \(.*\))?$", r"^FAILED \((failures=(?P<failed>\d+))?(, )?(errors=(?P<errors>\d+))?"
        ),
        Rule("doctest", _doctest, r"^Failed example:$"),
        Rule(
            "python-crash",
            stack_dump(Kind.CRASH),
            r"(?P<message>Fatal Python error: .*)",
            r"(?P<message>Windows §fatal exception: .*)",
        ),
        Rule("python-timeout", stack_dump(Kind.TIMEOUT), r"(?P<message>Timeout) \(\d+§:\d\d:\d\d[.\d]*\)!$"),
        Rule("coverage", report(Kind.ERROR, unless=WHOLE_STEP), r"^(FAIL Required test coverage|Coverage failure).*"),
    ],
    last_words=[Rule("python-traceback", _uncaught, *_FRAME.alternatives)],
    roster=[Rule("unittest", _ran, r"^(?P<name>test\w*) \((?P<path>[\w.]+)\)( \.\.\.|$)")],
    runs=[(r"^test\w* \([\w.]+\)( \.\.\.|$)", r"^Ran \d+ tests? in ")],
    wrappers=[
        r"^Traceback \(most recent|^(During handling of|The above exception was)|^FAILED \(\w+=\d",
        r"^nox > |^\S+: (FAIL code|exit) \d|evaluation failed :\(|InvocationError|\d+/\d+ failed!$",
        r"^\d+ items? had failures:",
    ],
    started=[r"^(?P<test>\w+ \([\w.]+\))( \.\.\.|$)"],
    rerun=_rerun,
    ended=[r"^(?P<test>\w+ \([\w.]+\)) \.\.\. (ok|FAIL|ERROR|skipped|expected)", r"^Ran \d+ tests? in "],
)
