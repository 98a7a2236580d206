"""pytest, with xdist, rerunfailures and timeout."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import (
    WHOLE_STEP,
    Candidate,
    Events,
    Listed,
    Rule,
    Skip,
    Tally,
    Toolchain,
    found,
    gave_up,
    report,
    shell,
)
from drci.logs.signature import forward_slashes
from drci.logs.text import REACH, Hit, Region
from drci.logs.toolchains.python import CHAINED, detail, raised, stack_dump
from drci.model.failure import Kind

_ID = r"[^\s:]+\.\w+::[^\s\[]+(\[.*?\])?"
_OUTCOME = r"(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN)"
_LISTED = (
    rf"^(FAILED|ERROR|SUBFAILED(?P<subtest>[\[(].*?[\])])) (\[[\d.]+s\] )?((?P<test>{_ID})|(?P<file>[^\s:]+\.py))"
    r"( - (?P<message>.*)| *$)"
)
_TOTALS = r"^=* ?(\d+ \w+( \w+)?, )*\d+ (passed|failed|errors?|skipped|warnings?|deselected|x\w+|rerun).* in [\d.]+ ?s"

_SUMMARY_LINE = Pattern(_LISTED)
_REPORT_END = Pattern(_TOTALS, r"^=+ test session starts", r"^!{3,} ")
_BANNER = Pattern(r"^={3,} (?P<title>[^=]+) ={3,}$")
_SECTION = Pattern(r"^_+ (ERROR (at \w+ of |(?P<collecting>collecting) ?)|\[doctest\] )?(?P<title>[^_ ].*?|_\w.*?) _+$")
_CAPTURED = Pattern(r"^-{3,} (Captured|generated|coverage)", r"^={3,} \w")
_CAPTURED_OUTPUT = Pattern(r"^-{3,} Captured stdout")
_EXPLANATION = Pattern(r"^E( +(?P<message>.*))?$")
_EXCEPTION = Pattern(r"^E +[\w.]*(Error|Exception)\b")
_ASIDE = Pattern(r"^(\+ +(where|and) |\? |Use -v|Skipping \d+ |Omitting \d+ |\.\.\.Full output|Full diff|Falsifying)")
_OF_A_PROCESS = Pattern(r"(?i)return ?code|exit.?(code|status)|returned|subprocess|CalledProcess|os\.system")
_CAPTURED_ERRORS = Pattern(r"^-{3,} Captured stderr call")
_PROCESS_ERROR = Pattern(r"^[\w.]*(Error|Exception)\b", r"(?i)\b(error|fatal)\b")
_STATEMENT = Pattern(r"^> ")
_LOCATION = Pattern(r"^(?P<file>[^\s:]+\.py):\d+: ")
_DOCTEST = Pattern(r"^(Expected( nothing|:)|UNEXPECTED EXCEPTION|Differences)")
_WORKER_DIED = Pattern(r"worker '?gw\d+'? crashed while running '(?P<test>.+)'")
_COUNTS_SUBTESTS = Pattern(r"^contains \d+ failed sub")
_COUNT = Pattern(r"\b(?P<count>\d+) failed")


def _spelt(test: str) -> str:
    file, separator, name = test.partition("::")
    return f"{forward_slashes(file)}::{name}" if separator else test


def failed(hit: Hit, test: str, message: str, *, full: bool) -> Candidate:
    test = _spelt(test)
    file, _, name = test.partition("::") if "::" in test else ("", "", "")
    short = escape(test.rpartition("/")[2] if "/" not in name else test)
    died = _WORKER_DIED.matches(message)
    return found(
        hit,
        Kind.CRASH if died else Kind.TEST,
        "its worker crashed" if died else message,
        test=test,
        file=file,
        command=shell("pytest", test) if file and not file.startswith("-") else "",
        mention_of="" if full else _name(test) if died else name or test,
        passed=rf"{short} (<- \S+ )?PASSED|PASSED (\S*/)?{short}( |$)",
    )


def uncollected(hit: Hit, file: str, message: str) -> Candidate:
    return found(hit, Kind.BUILD, message or "could not be collected", file=file, command=shell("pytest", file))


def error(body: Region) -> str:
    """The last exception of a section. The summary has it too, but cut to the width of the terminal."""
    body = body.until(_CAPTURED).since(CHAINED)
    if first := body.find(_EXPLANATION):
        if first["message"].startswith("File "):  # a syntax error quotes the source first
            first = body.find(_EXCEPTION) or first
        lines = [hit["message"] for hit in body.starting_at(first).find_all(_EXPLANATION)]
        lines = [line for line in lines[:6] if line] or [""]
        return " ".join(lines[:3]) if lines[0].endswith(":") else lines[0]
    if doctest := body.find(_DOCTEST):
        return f"{doctest.text} {body.after(doctest).words(3)}"
    return raised(body)


def details(section: Region) -> str:
    """All that is said of each exception, the statement that failed, and the last error of a process that did."""
    body = section.until(_CAPTURED)
    lines = [line["message"] for line in islice(body.find_all(_EXPLANATION), 60)]
    if not lines:
        return detail(body)
    statement = body.since(CHAINED).find(_STATEMENT) or body.find(_LOCATION)
    source = statement and (statement.text[1:] if statement.text[0] == ">" else statement.indented().words())
    lines = [*(line for line in lines if not _ASIDE.matches(line)), source or ""]
    if any(map(_OF_A_PROCESS.matches, lines)) and (heading := section.find(_CAPTURED_ERRORS)):
        errors = section.after(heading).until(_CAPTURED)
        last = errors.find_last(_PROCESS_ERROR)
        lines += [last.text] if last else errors.last_lines(1)
    return "\n".join(lines)


def _sections(whole: Region) -> Iterator[tuple[Hit, Region]]:
    """The sections under FAILURES and ERRORS; not those of passes and reruns."""
    for banner in whole.find_all(_BANNER):
        if banner["title"] in ("FAILURES", "ERRORS"):
            part = whole.after(banner).until(_BANNER)
            for header in part.find_all(_SECTION):
                yield header, part.after(header).until(_SECTION)


def _extent(hit: Hit) -> tuple[Region, bool]:
    """The whole report, and whether a test in it ran pytest itself."""
    rest, depth, nested = hit.below(4 * REACH).starting_at(hit), 0, False
    for line in rest.find_all(_REPORT_END):
        if "session starts" in line.text and line.above(1000).find(_CAPTURED_OUTPUT):
            depth, nested = depth + 1, True
        elif not depth:
            return rest.before(line), nested
        elif not line.text.startswith("!"):
            depth -= 1
    last = rest.find_last(_SUMMARY_LINE)  # with -qq there are no totals
    return Region(hit.buffer, hit.start, last.end if last else rest.end), nested


def _report(hit: Hit) -> Events:
    """Join each failure's section, which has its message, with its line in the summary, which has its id."""
    whole, nested = _extent(hit)
    summary = whole.find_text(" short test summary info ", last=True)
    listed: defaultdict[str, deque[Hit]] = defaultdict(deque)
    for line in whole.after(summary).find_all(_SUMMARY_LINE) if summary else ():
        listed[f"{_title(line['test'])} {line['subtest']}".strip() or forward_slashes(line["file"])].append(line)
    for header, body in _sections(whole):
        title = forward_slashes(header["title"]) if header["collecting"] else header["title"]
        entry = listed[title].popleft() if listed[title] else None
        message = error(body) or (entry["message"] if entry else body.words())
        own_lines = body.until(_CAPTURED).starting_at(header).clipped()
        if header["collecting"]:
            yield replace(uncollected(header, title, message), own_lines=own_lines)
        elif died := body.find(_WORKER_DIED):
            yield failed(header, died["test"], died.text, full=False)
        elif entry or not nested:
            candidate = failed(header, _listed_id(entry) if entry else _id(title, body), message, full=True)
            candidate.detail, candidate.own_lines = details(body), own_lines
            yield replace(candidate, unless=whole.numbers()) if _COUNTS_SUBTESTS.matches(message) else candidate
    for lines in listed.values():
        for line in lines:
            yield from _listed(line)
    yield Skip(whole)


def _name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def _title(test: str) -> str:
    path, bracket, parameters = test.partition("[")
    return ".".join(path.split("::")[1:]) + bracket + parameters


def _id(title: str, body: Region) -> str:
    """A test's id where no summary gives it."""
    path, bracket, parameters = title.partition("[")
    file = body.group(_LOCATION, "file")
    return f"{file}::{path.replace('.', '::')}{bracket}{parameters}" if file else title


def _listed_id(line: Hit) -> str:
    return f"{line['test']} {line['subtest']}".strip()


def _listed(hit: Hit) -> Events:
    if hit["test"]:
        candidate = failed(hit, _listed_id(hit), hit["message"], full=False)
        yield replace(candidate, unless=WHOLE_STEP) if _COUNTS_SUBTESTS.matches(hit["message"]) else candidate
    else:
        yield uncollected(hit, hit["file"], hit["message"])


def _rerun(hit: Hit) -> Events:
    yield replace(failed(hit, hit["test"], "", full=False), retried=True)


def _ran(hit: Hit) -> Events:
    yield Listed(_spelt(hit["test"]), hit["outcome"] in ("SKIPPED", "XFAIL"))


def _file_ran(hit: Hit) -> Events:
    yield Listed(forward_slashes(hit["file"]), not hit["marks"].strip("sx"))


def _totals(hit: Hit) -> Events:
    yield Tally(int(hit.group(_COUNT, "count")[:9] or 0), hit.number)


def _consistent(hit: Hit) -> Events:
    for test in hit["tests"].strip("'").split("', '"):
        yield failed(hit, test, "", full=False)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("pytest", _report, r"^=+ (FAILURES|ERRORS|short test summary info) =+$"),
        Rule(
            "pytest",
            _listed,
            _LISTED,
            rf"^(?P<test>{_ID})( <- \S+)? §FAILED( |$)",
            rf"^(?P<test>{_ID})( <- \S+)? §ERROR( |$)",
            rf"^\[gw\d+\] (\[ *\d+%\] )?(FAILED|ERROR) (?P<test>{_ID}) *$",
        ),
        Rule(
            "pytest",
            _rerun,
            rf"^(?P<test>{_ID})( <- \S+)? R§ERUN( |$)",
            rf"^\[gw\d+\] (\[ *\d+%\] )?RERUN (?P<test>{_ID}) *$",
        ),
        Rule("pytest", _consistent, r"^The following tests failed consistently: \[(?P<tests>.+)\]"),
        Rule("pytest", _totals, _TOTALS),
        Rule("pytest", gave_up, r"^!+ (stopping after|Interrupted: |xdist.*Interrupted)"),
        Rule("pytest-timeout", stack_dump(Kind.TIMEOUT), r"\+{4}§\+ (?P<message>Timeout) \+{5}"),
        Rule("pytest-timeout", report(Kind.TIMEOUT), r"^!+ (?P<message>KeyboardInterrupt)"),
    ],
    roster=[
        Rule(
            "pytest",
            _ran,
            rf"^(?P<test>{_ID}) (<- \S+ )?(?P<outcome>{_OUTCOME})",
            rf"^(\[gw\d+\] (\[ *\d+%\] )?)?(?P<outcome>{_OUTCOME}) (\[[\d.]+s\] )?(?P<test>{_ID})( |$)",
        ),
        Rule("pytest", _file_ran, r"^(?P<file>[^\s:]+\.py) (?P<marks>[.sxXFER]+) *(\[ *\d+%\])?$"),
    ],
    runs=[(r"^=+ test session starts", _TOTALS)],
    wrappers=[_TOTALS, r"^[=!_-]{3,} .* [=!_-]{3,}$"],
    progress=[r"^=+ test session starts", rf"^{_ID} PASSED"],
    started=[rf"^(?P<test>{_ID})( |$)", r"^(?P<test>[^\s:]+\.py) [.sxXFE]*($|[A-Z+][a-z+])"],
    rerun=lambda start: "" if start["test"].startswith("-") else shell("pytest", _spelt(start["test"])),
    ended=[
        rf"^(?P<test>{_ID}) (<- \S+ )?{_OUTCOME}",
        rf"^(\[gw\d+\] (\[ *\d+%\] )?)?{_OUTCOME} (?P<test>{_ID})( |$)",
        _TOTALS,
    ],
)
