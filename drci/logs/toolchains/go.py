"""Go: go test, gotestsum, Ginkgo, the compiler, vet, golangci-lint and modules."""

import re
from itertools import islice

from drci.logs.pattern import Pattern, escape, other_than
from drci.logs.rule import Candidate, Claim, Events, Listed, Rule, Skip, Toolchain, found, listed, report, shell, tally
from drci.logs.signature import mask
from drci.logs.text import NEAR, REACH, UNINDENTED, Hit, Region
from drci.model.failure import Kind

_FATAL = r"^(panic: |fatal error: |SIG[A-Z]+: |runtime: (out of memory|goroutine stack exceeds)).*"
_PACKAGE_RESULT = Pattern(
    r"^(ok|FAIL|\?) *\t(?P<package>\S+)",
    r"^(PASS|FAIL) ((?P<package>\S+?)\.)?(Test|Fuzz|Example)\S* \(",  # gotestsum's line below a test's output
)
_STACK_END = Pattern(*_PACKAGE_RESULT.alternatives, r"^(\S+ +)?(test result|Tests run): ")  # or another tool's totals
_VERDICT = Pattern(r"^\s*--- (PASS|FAIL|(?P<skipped>SKIP)): (?P<test>\S+)")
_STARTED = Pattern(r"^=== (RUN|CONT) +(?P<test>\S+)")
_TEST_OUTPUT = Pattern(r"^(=== RUN|--- FAIL|\d{4}[/-]\d\d[/-]\d\d|[IWEF]\d{4} |time=|\{\")")
_RUNS = Pattern(r"^DONE ((?P<count>\d{1,3}) runs)?")
_NO_PASSED_PACKAGE = Pattern(r"^([^o?]|o[^k])")
_DURATION = re.compile(r"(?:(\d{1,6})h)?(?:(\d{1,6})m(?!s))?(?:(\d{1,6})[.\d]*s)?")
_BOUNDARY = Pattern(r"^ *(--- (FAIL|PASS|SKIP)|=== [A-Z]+\b)", r"^(FAIL|PASS|ok|DONE)\b")
_ENTRY = Pattern(r"^\s+(?P<file>[\w./-]+\.go):\d+:( (?P<message>.*)|$)")
_COMPLAINT = Pattern(r"(?i)error|fail|expect|want|\bgot\b|mismatch|panic|timed? ?out|race detected|should|\.go:\d+: *$")
_FEW_ENTRIES = 10  # a test that logs more is taken to log its progress, which differs from run to run
_TESTIFY = Pattern(r"^\s+Error: +\t?(?P<message>.*)")
_TESTIFY_NOTE = Pattern(r"^\s+Messages: +\t?(?P<note>.*)")
_TESTIFY_END = Pattern(r"^\s+(Test|Diff):", *_ENTRY.alternatives)
_PANIC = Pattern(_FATAL)
_TEST_FRAME = Pattern(r"^\S+\.(?P<test>(Test|Fuzz|Example)\w*)[.(]")
_FRAME = Pattern(r"^\t(?P<source>\S+\.go):\d")
_HUNG = Pattern(r"^\s+(?P<test>(Test|Fuzz|Example)\S*) \((?P<time>\d\S*)\)")
_GINKGO_REASON = Pattern(r"^ *\[(FAILED|PANICKED|TIMEDOUT)\] (?P<message>.+)")
_GINKGO_END = Pattern(r"^ *In \[", r"^-{20}")
_DOWNLOAD = Pattern(r'(Get|Head) "https?://|reading https?://|\S+@v\d\S*: ')


def _package_of(hit: Hit) -> str:
    """go test names it below its tests. gotestsum gives its path within the module, and "." for the root."""
    return (hit["package"] or hit.below(REACH).group(_PACKAGE_RESULT, "package")).removesuffix(".")


def spelt(package: str, name: str) -> str:
    return f"{package}.{name}" if package and name else name


def command(package: str, name: str) -> str:
    only = "/".join(f"^{escape(part)}$" for part in name.split("/"))
    is_import_path = package[:1].isalnum() and "." in package
    return shell("go", "test", *(("-run", only) if name else ()), package if is_import_path else "./...")


def _failed(hit: Hit, kind: Kind, name: str, detail: str = "") -> Candidate:
    package = _package_of(hit)
    return found(hit, kind, test=spelt(package, name), command=name and command(package, name), detail=detail)


def _output(hit: Hit) -> Region:
    """A test's output is below its verdict, or with -v, above it."""
    below = hit.below().until(_BOUNDARY)
    if hit["package"] or below.until(UNINDENTED).lines(1):
        return below if hit["package"] else below.until(UNINDENTED)
    above = hit.above(16 * NEAR)
    for _ in range(4):  # parallel tests take turns
        if not (start := above.find_text(f" {hit['test']}\n", last=True)):
            break
        turn = Region(hit.buffer, start.end + 1, hit.start).until(_BOUNDARY)
        if start.text.startswith("===") and turn.lines(1):
            return turn
        above = Region(hit.buffer, above.start, start.start)
    return Region(hit.buffer, hit.end, hit.end)


def _entry(entry: Hit, output: Region) -> str:
    rest = output.after(entry).until(_TESTIFY_END)
    if error := rest.find(_TESTIFY):
        note = output.after(entry).until(_ENTRY).group(_TESTIFY_NOTE, "note")
        return f"{error['message']} {rest.after(error).words(2)} {note}"
    return f"{entry['message']} {rest.words(3)}" if entry["message"][-1:] in ("", ":") else entry["message"]


def explain(candidate: Candidate, output: Region) -> None:
    """Logs and errors look alike, so the message has the first and last entries that complain, and the last of all.

    A loop over a map prints its entries in any order, so of those from one place the least is taken.
    """
    entries = list(output.find_all(_ENTRY))[-200:]
    if not entries:
        candidate.message = output.words(2)
        return
    complaints = [entry for entry in entries if _COMPLAINT.matches(entry.text)]
    last = {_place(entry): entry for entry in (*complaints[:1], *complaints[-1:], entries[-1])}
    groups = [_at(place, complaints) or _at(place, entries) for place in last]
    candidate.message = "; ".join(min((_entry(entry, output) for entry in group), key=mask) for group in groups)
    candidate.file = next(iter(last.values()))["file"]
    if len(entries) > _FEW_ENTRIES:
        entries = [entry for entry in entries if _place(entry) in last or entry in complaints]
    said = [(entry["message"], *output.after(entry).until(_ENTRY).until(UNINDENTED).lines(30)) for entry in entries]
    candidate.detail = "\n".join(line for lines in said for line in lines)


def explain_in_report(candidate: Candidate, text: Region) -> None:
    """A JUnit report holds a test's output with the lines that begin and end it."""
    explain(candidate, text.since(_STARTED).until(_VERDICT) if not text.find(_ENTRY) else text)
    candidate.message = "" if _BOUNDARY.matches(candidate.message) else candidate.message
    if panic := text.find(_PANIC):
        candidate.kind, candidate.message = Kind.CRASH, panic.text.partition(" [recovered")[0]


def _place(entry: Hit) -> str:
    return entry.text.partition(" ")[0]


def _at(place: str, entries: list[Hit]) -> list[Hit]:
    return [entry for entry in entries if _place(entry) == place]


def _test(hit: Hit) -> Events:
    test = hit["test"]
    candidate = _failed(hit, Kind.TEST, test)
    package = escape(candidate.test.removesuffix(test).rpartition("/")[2])
    candidate.passed = rf"--- PASS: {escape(test)} \(|^PASS (\S*/)?{package}{escape(test)} \("
    output = _output(hit)
    explain(candidate, output)
    if not candidate.file and _has_failed_subtest(hit, test):
        return
    if panic := hit.below().until(_BOUNDARY).find(_PANIC):
        candidate.kind, candidate.message = Kind.CRASH, panic.text.partition(" [recovered")[0]
        candidate.own_lines = hit.below().until(_BOUNDARY).starting_at(hit).clipped()
        yield Skip(panic)
    if not candidate.message or hit["package"]:  # gotestsum's closing list repeats what it has printed
        candidate.mention_of = candidate.test
    if hit["package"] and (runs := hit.below(REACH).group(_RUNS, "count")):  # it lists every attempt that failed
        last_attempt = f"=== FAIL: {hit['package']} {test} (re-run {int(runs) - 1})"
        candidate.retried = not hit.below(REACH).starting_at(hit).find_text(last_attempt)
    yield candidate
    yield Skip(output) if output.start > hit.start and not hit["package"] else Claim(output)


def _has_failed_subtest(hit: Hit, test: str) -> bool:
    if hit["package"]:  # gotestsum lists them first
        return bool(hit.above(REACH).find_text(f"FAIL: {hit['package']} {test}/", last=True))
    return bool(hit.below(REACH).find_text(f"FAIL: {test}/"))


def _crash(hit: Hit) -> Events:
    stack = hit.below(4 * NEAR).until(_STACK_END)
    yield Claim(stack)
    if "test timed out" in hit.text:
        limit, running = _seconds(hit.text.rpartition(" ")[2]), list(stack.until(UNINDENTED).find_all(_HUNG))
        hung = [line["test"] for line in running if _seconds(line["time"]) >= limit / 2]
        if running and not hung:  # the package is too slow as a whole, and any test might have been running
            package = _package_of(hit)
            yield found(hit, Kind.TIMEOUT, file=package, command=command(package, ""))
        else:
            hung = [test for test in hung if not any(other.startswith(f"{test}/") for other in hung)]
            yield from (_failed(hit, Kind.TIMEOUT, test) for test in hung or [stack.group(_TEST_FRAME, "test")])
    else:
        test = stack.group(_TEST_FRAME, "test") or hit.above().since(_VERDICT).group(_STARTED, "test")
        frames = () if test else (frame["source"] for frame in islice(stack.find_all(_FRAME), 10))
        source = next((frame for frame in frames if "/runtime/" not in frame), "")
        yield _failed(hit, Kind.CRASH, test, source)


def _seconds(duration: str) -> int:
    parts = _DURATION.match(duration)
    return sum(int(part or 0) * unit for part, unit in zip(parts.groups(), (3600, 60, 1), strict=True)) if parts else 0


def _package_ran(hit: Hit) -> Events:
    """Without -v, only the package is named."""
    verdicts = list(hit.above(REACH).since(_PACKAGE_RESULT).find_all(_VERDICT))
    yield from (Listed(spelt(hit["package"], line["test"]), bool(line["skipped"])) for line in verdicts)
    if all(line.text.startswith("--- FAIL") for line in verdicts) and "no tests to run" not in hit.text:
        yield Listed(hit["package"])


def _ginkgo(hit: Hit) -> Events:
    body = hit.below()
    reason = body.find(_GINKGO_REASON)
    message = f"{reason['message']} {body.after(reason).until(_GINKGO_END).words(3)}" if reason else ""
    yield found(hit, Kind.TEST, message, test=body.words())


def _package_output(hit: Hit) -> Events:
    """A package's verdict speaks for what its tests printed. Above the first package may be another tool's output."""
    above = hit.above(REACH)
    start = above.find_last(_PACKAGE_RESULT) or above.find(_TEST_OUTPUT)
    yield Claim(above.starting_at(start or hit))


def _packages_passed(hit: Hit) -> Events:
    yield from _package_output(hit)
    if last := hit.below().until(_NO_PASSED_PACKAGE).find_last(_PACKAGE_RESULT):
        yield Skip(Region(hit.buffer, hit.start, last.end))


def _package(hit: Hit) -> Events:
    """A package can fail with no failed test, as when TestMain exits."""
    output = hit.above(REACH).since(_PACKAGE_RESULT)
    yield from _package_output(hit)
    if last := [line for line in output.last_lines(4) if line != "FAIL"]:
        yield found(hit, Kind.ERROR, " ".join(last), file=hit["package"], unless=output.numbers())


def _diagnostic(hit: Hit) -> Events:
    if _DOWNLOAD.matches(hit["message"]):
        yield found(hit, Kind.BUILD, file="", place="", fetching=True)
    elif hit["message"] != "too many errors":
        yield found(hit, Kind.LINT if hit["linter"] or hit["vet"] else Kind.BUILD)


def _module(hit: Hit) -> Events:
    if not hit["routine"]:
        yield found(hit, Kind.BUILD, f"{hit.text} {hit.indented().words(3)}", fetching=True)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("go-test", _test, r"^\s*--- FAIL: (?P<test>\S+)", r"^=== FAIL: (?P<package>\S+) (?P<test>[^\s(]\S*) \("),
        Rule("go-test", _package, r"^FAIL\t(?P<package>\S+)\t[\d.]+s"),
        Rule("go-test", _packages_passed, r"^ok  \t"),
        Rule("go-test", tally, r"^DONE (\d+ runs, )?\d+ tests"),
        Rule("go-panic", _crash, _FATAL),
        Rule("ginkgo", _ginkgo, r"^• \[(FAILED|PANICKED|TIMEDOUT)\]"),
        Rule(
            "go-build",
            _diagnostic,
            r"^(?P<vet>vet: )?(Error: )?(?P<file>\S+\.§go):(?P<place>\d+:\d+): (?P<message>.+?(?P<linter> \(\w+\))?)$",
            r"^(?P<file>\S+\.§go):(?P<place>\d+): (?P<message>.+(?P<linter> \([a-z]+\)))$",
        ),
        Rule(
            "go-modules",
            _module,
            r"^go: ((?P<routine>\s|(finding|found|extracting|added|upgraded|downgraded|removed|warning"
            rf"|creating|to add|switching|trying|retrying)\b)|{other_than('downloading')})",
        ),
        Rule("go-modules", report(Kind.BUILD, more=2), r"^verifying \S+: checksum mismatch"),
    ],
    roster=[
        Rule("go-test", _package_ran, r"^(ok|FAIL) *\t(?P<package>\S+)\t"),
        Rule(
            "gotestsum",
            listed,
            r"^(PASS|FAIL|(?P<skipped>SKIP)) (?P<test>(\S+\.)?(Test|Fuzz|Example)\S*) \(",
            r"^(✓|✖)  (?P<test>[\w./-]+) \((\d|cached)",
        ),
    ],
    runs=[(r"^=== RUN ", r"^((ok|FAIL) *\t|DONE \d|(PASS|FAIL)( \S+)?$)"), (r"^=== Failed$", r"^DONE \d")],
    wrappers=[
        r"^(FAIL|✖) +\S+( \(re-run \d+\))?( \([\d.]+m?s\))?$",
        r"^FAIL(\s+\S+\s+([\d.]+s|\[\w+ failed\]))?$|^exit status \d+$|^# \S+( \[\S+\])?$|issues found$",
    ],
    progress=[r"^ok  \t", r"^\s*--- PASS: "],
    started=[*_STARTED.alternatives],
    rerun=lambda start: command("", start["test"]),
    ended=[r"^\s*--- (PASS|FAIL|SKIP): (?P<test>\S+)", r"^=== PAUSE (?P<test>\S+)", r"^ok  \t"],
)
