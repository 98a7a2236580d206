"""Rust: cargo test, nextest, rustc, clippy and cargo's own errors."""

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import (
    Candidate,
    Events,
    GaveUp,
    Listed,
    Printed,
    Rule,
    Skip,
    Toolchain,
    found,
    gave_up,
    shell,
    tally,
)
from drci.logs.text import BLANK, NEAR, REACH, Hit, Region
from drci.model.failure import Kind

_TIME = r"\[([ >\d.]+s| +)\]"
_NEXTEST = rf"{_TIME} +(\([^)]*\) +)?(?P<binary>\S+) +(?P<test>\S.*)"
_IN_FULL = {"TMT": "TIMEOUT", "SEGV": "SIGSEGV", "ABRT": "SIGABRT"}  # nextest shortens verdicts when it retries
_RUN_STARTS = Pattern(r"^running \d+ tests?$")
_HEADING = Pattern(
    r"^ +Running .*deps[/\\](?P<binary>\w+)-[\da-f]{16}", r"^ +Doc-tests (?P<binary>\S+)", "^test result: "
)
_RERUN = Pattern(r"^error: test failed, to rerun pass `(-p \S+ --test |--test |-p )(?P<package>[\w-]+)")
_RESULT = Pattern(r"^test result: ")
_VERDICT = Pattern(r"^test (?P<test>.+?) \.\.\. ((?P<skipped>ignored)|ok|FAILED)")
_ALL_TARGETS_RAN = Pattern(r"^error: \d+ targets? failed")
_OUTPUT_END = Pattern(r"^---- .* ----$", r"^(failures|successes):$", r"^test result: ")
_PANIC = Pattern(
    r"thread '.*' (\(\d+\) )?panicked at "
    r"('(?P<message>.*?)(', (?P<file>\S+?):\d+:\d+)?|(?P<file>\S+?):\d+:\d+:(?P<message>.*))$"
)
_PANIC_END = Pattern(r"^ *(note: |stack backtrace|thread '|test |error: |Cancell?ing|Process completed|FAILED$|$)")
_RETURNED = Pattern(r"^ *(?P<message>(Error: |error(\[E\d+\])?: |note: test did not panic).*)")
_LISTED = Pattern(r"^    (?P<test>\S.*)")
_SUCCESSES_END = Pattern(r"^failures:$", r"^test result: ")
_NEXT_VERDICT = Pattern(rf"^ *[A-Z][\w /+-]* {_TIME} ", r"^(error: test run failed| *Cancell?ing due to|(─){12}$)")
_STREAM = Pattern(r"^ *(?P<name>stdout|stderr|output) ─", r"^(---|────) (TRY \d+ )?(?P<name>STDOUT|STDERR):")
_EPITAPH = Pattern(r"^ *\(test (aborted|failed|timed out)")
_PLACE = Pattern(r"^(Warning: )? *--> (?P<file>\S+?):(?P<place>\d+:\d+)")
_DIAGNOSTIC_END = Pattern(r"^ *$", r"^(Warning: )?(error|warning)\b")
_LABEL = Pattern(r"^ *\|.* \^+ (?P<label>.+)")
_LINT = Pattern(r"clippy|-D warnings|#\[deny\(")
_CHAIN_END = Pattern(r"^(error|warning|Process completed|make|#\d|[+$] |-{5})")
_STDERR = Pattern("--- stderr")
_LINKER = Pattern(r"(?P<message>(undefined (reference|symbol)|cannot find -l|unable to find library|error LNK).*)")


def _panic(output: Region) -> tuple[str, str]:
    """The message and the file."""
    if panic := output.find(_PANIC):
        more = output.after(panic).until(_PANIC_END).words(3)
        return f"{panic['message']} {more}".strip(), panic["file"]
    return output.group(_RETURNED, "message"), ""


def _name(printed: str) -> str:
    """A doctest moves with its file, so its line is left out."""
    return printed.removesuffix(" - should panic").partition(" (line ")[0]


def _binary(hit: Hit) -> str:
    """The crate or integration test whose run holds a line. Cargo's next heading may overtake a run's last lines."""
    above = hit.above(REACH)
    start = hit if hit.text.startswith("running ") else above.find_last(_RUN_STARTS)
    heading = start and start.above().find_last(_HEADING)
    if heading and heading["binary"]:
        return heading["binary"]
    return hit.below(REACH).until(_RUN_STARTS).group(_RERUN, "package").replace("-", "_")  # with -q


def _spelt(binary: str, name: str) -> str:
    return f"{binary} {_name(name)}".lstrip()


def _command(name: str) -> str:
    return shell("cargo", "test", "--", "--exact", name)


def _crashed(hit: Hit) -> Events:
    yield found(hit, Kind.CRASH, command=hit["test"] and _command(hit["test"]))


def failed(hit: Hit, binary: str, printed: str, output: Region) -> Candidate:
    name, (message, file) = _name(printed), _panic(output)
    return found(
        hit,
        Kind.TEST,
        message,
        test=_spelt(binary, name),
        file=file,
        command="cargo test --doc" if " (line " in printed else _command(name),
        detail="\n".join(output.after(panic).until(_PANIC_END).lines(40)) if (panic := output.find(_PANIC)) else "",
        mention_of="" if message else _spelt(binary, name),
        passed=rf"^test {escape(name)} \.\.\. ok",
    )


def _captured(hit: Hit) -> Events:
    output = hit.below(REACH).until(_OUTPUT_END)
    yield failed(hit, _binary(hit), hit["test"], output)
    yield Skip(output)


def _named(hit: Hit) -> Events:
    """With --nocapture, a test's panic is somewhere above."""
    above = hit.above(4 * NEAR)
    panic = above.find_text(f"thread '{hit['test']}'", last=True)
    candidate = failed(hit, _binary(hit), hit["test"], above.starting_at(panic or hit))
    candidate.mention_of = candidate.test
    yield candidate


def _list(hit: Hit) -> Events:
    for line in hit.below(REACH).until(BLANK).find_all(_LISTED):
        yield from _named(line)


def _result(hit: Hit) -> Events:
    """With --nocapture, the tests' output stands among their verdicts."""
    yield from tally(hit)
    if start := hit.above(REACH).find_last(_RUN_STARTS):
        yield Printed(range(start.number, hit.number))


def _successes(hit: Hit) -> Events:
    yield Skip(hit.below(REACH).until(_SUCCESSES_END))


def _nextest(hit: Hit) -> Events:
    output = hit.below(REACH).until(_NEXT_VERDICT)
    candidate, verdict = failed(hit, hit["binary"], hit["test"], output), _IN_FULL.get(hit["verdict"], hit["verdict"])
    if stream := output.find_last(_STREAM):
        candidate.mention_of = ""
        if not candidate.message and stream["name"].lower() == "stderr":
            candidate.message = " ".join(output.after(stream).until(_EPITAPH).last_lines(1))
    if verdict == "TIMEOUT":
        candidate.kind, candidate.message = Kind.TIMEOUT, verdict
    elif verdict != "FAIL":
        candidate.kind, candidate.message = Kind.CRASH, ": ".join(filter(None, (verdict, candidate.message)))
    candidate.passed = rf"(TRY \d+ PASS|FLAKY \S+) \[.* {escape(hit['binary'])} +{escape(hit['test'])}$"
    yield candidate
    yield Skip(output)


def _passed_output(hit: Hit) -> Events:
    """A failed test's output was skipped with its verdict, so this is of a test that passed."""
    yield Skip(hit.indented().until(_NEXT_VERDICT))


def _target_failed(hit: Hit) -> Events:
    """Only with --no-fail-fast does Cargo go on to the other targets, and count those that failed."""
    if not hit.below(REACH).find(_ALL_TARGETS_RAN):
        yield GaveUp()


def _binary_ran(hit: Hit) -> Events:
    binary = _binary(hit)
    for line in hit.below(REACH).until(_RESULT).find_all(_VERDICT):
        yield Listed(_spelt(binary, line["test"]), bool(line["skipped"]))


def _nextest_ran(hit: Hit) -> Events:
    yield Listed(_spelt(hit["binary"], hit["test"]), bool(hit["skipped"]))


def _main_panicked(hit: Hit) -> Events:
    message, file = _panic(hit.below().starting_at(hit))
    yield found(hit, Kind.ERROR, message, detail=file)


def _error(hit: Hit) -> Events:
    body = hit.below().until(_DIAGNOSTIC_END)
    place = body.find(_PLACE)
    if place:
        kind = Kind.LINT if "[E" not in hit["message"] and body.find(_LINT) else Kind.BUILD
        message = ": ".join(filter(None, (hit["message"], body.group(_LABEL, "label"))))
        yield found(hit, kind, message, file=place["file"], place=place["place"])
    elif "[E" in hit["message"]:
        yield found(hit, Kind.BUILD)


def _cargo(hit: Hit) -> Events:
    chain = hit.below().until(_CHAIN_END)
    if "custom build command" in hit.text:
        reason = _panic(chain)[0] or chain.since(_STDERR).words(3)
        yield found(hit, Kind.BUILD, f"{hit.text}: {reason}", fetching=True, unless=chain.numbers())
    elif "linking with" in hit.text:
        yield found(hit, Kind.BUILD, f"{hit.text.partition(': exit')[0]}: {chain.group(_LINKER, 'message')}")
        yield Skip(chain)
    else:
        reasons = [line for line in chain.lines(8) if not line.startswith(("Caused by", "candidate", "versions that"))]
        yield found(hit, Kind.BUILD, " ".join([hit.text, *reasons[:3]]), fetching=True)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("cargo-test", _captured, r"^---- (?P<test>.+) stdout ----$"),
        Rule("cargo-test", _named, r"^test (?P<test>.+?) \.\.\. FAILED"),
        Rule("cargo-test", _list, r"^failures:$"),
        Rule("cargo-test", _successes, r"^successes:$"),
        Rule("nextest", _nextest, rf"^ *(TRY \d+ )?(?P<verdict>FAIL|TIMEOUT|TMT|ABORT|SIG[A-Z]+|SEGV|ABRT) {_NEXTEST}"),
        Rule("nextest", _passed_output, r"^  (stdout|stderr|output) ─"),
        Rule("cargo-test", _target_failed, r"^error: test failed, to rerun pass"),
        Rule("cargo-test", _result, r"^test result: \w+\. \d+ passed; (?P<failed>\d+) failed"),
        Rule("nextest", tally, r"^ +Summary \[.*\] \d+ tests? run: (.* (?P<failed>\d+) failed)?"),
        Rule("nextest", gave_up, r"^ +Summary \[.*\] \d+/\d+ tests? run"),
        Rule(
            "rust-crash",
            _crashed,
            r"^thread '(main|<unknown>|(?P<test>.+))' (\(\d+\) )?(?P<message>has overflowed its stack)",
            r"^ *process didn't exit successfully: .*\((?P<message>signal: \d+, SIG.*|exit code: 0xc.*)\)",
            r"(?P<message>memory allocation o§f \d+ bytes failed)",
        ),
        Rule("rustc", _error, r"^(Warning: )?(?P<message>error(\[E\d+\])?: .+)"),
        Rule(
            "cargo",
            _cargo,
            r"^error: (failed to (select|get|download|load|parse|run custom|fetch|update|verify)|no matching package)",
            r"^error: (linking with|package `.*cannot be built|rustc \S+ is not supported|the lock file)",
        ),
    ],
    last_words=[Rule("rust-panic", _main_panicked, r"^thread 'main' (\(\d+\) )?panicked at")],
    roster=[
        Rule("cargo-test", _binary_ran, *_RUN_STARTS.alternatives),
        Rule("nextest", _nextest_ran, rf"^ *(TRY \d+ )?(PASS|FAIL|LEAK|(?P<skipped>SKIP)) {_NEXTEST}"),
    ],
    runs=[(r"^running \d+ tests?$", r"^test result: "), (r"^ +Starting \d+ tests? across", r"^ +Summary \[")],
    wrappers=[
        r"^(Warning: )?error: (could not compile|aborting due to|(doc)?test( run)? failed|\d+ targets? failed)",
        r"^could not compile `|^Some errors have detailed",
        r"^error: command `.*` exited with code",
        r"^ *(process didn't exit successfully|Caused by:$|failures:$|test result: |For more information about)",
    ],
    progress=[r"^ +Finished .* in \d", r"^test .* \.\.\. ok$"],
    started=[
        r"^test (?P<test>\S+) (\.\.\.|has been running for)",
        rf"^ *(TRY \d+ )?(SLOW|START|TERMINATING) {_NEXTEST}",
    ],
    rerun=lambda start: _command(start["test"]),
    ended=[
        r"^test (?P<test>\S+) \.\.\. (ok|FAILED|ignored)",
        rf"^ *(TRY \d+ )?(PASS|FAIL|LEAK|TIMEOUT|TMT) {_NEXTEST}",
        "^test result: ",
    ],
)
