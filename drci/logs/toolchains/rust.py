"""Rust: cargo test, nextest, rustc, clippy and cargo's own errors."""

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import Events, Finding, Rule, Skip, Toolchain, found, report, shell, stopped, tally
from drci.logs.text import BLANK, NEAR, REACH, Hit, Span
from drci.model.failure import Kind

_TIME = r"\[([ >\d.]+s| +)\]"
_NEXTEST = rf"{_TIME} +(\([^)]*\) +)?(?P<binary>\S+) +(?P<test>\S.*)"
_IN_FULL = {"TMT": "TIMEOUT", "SEGV": "SIGSEGV", "ABRT": "SIGABRT"}  # nextest shortens verdicts when it retries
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


def _panic(output: Span) -> tuple[str, str]:
    """The message and the file."""
    if panic := output.find(_PANIC):
        more = output.after(panic).until(_PANIC_END).words(3)
        return f"{panic['message']} {more}".strip(), panic["file"]
    return output.group(_RETURNED, "message"), ""


def _failed(hit: Hit, test: str, output: Span) -> Finding:
    test = test.removesuffix(" - should panic")
    test, doctest, _ = test.partition(" (line ")  # a doctest moves with its file
    message, file = _panic(output)
    return found(
        hit,
        Kind.TEST,
        message,
        test=test,
        file=file,
        command="cargo test --doc" if doctest else shell("cargo", "test", "--", "--exact", test),
        mention_of="" if message else test,
        passed=rf"(TRY \d+ PASS|FLAKY \S+) .* {escape(test)}$|^test {escape(test)} \.\.\. ok",
    )


def _captured(hit: Hit) -> Events:
    output = hit.below(REACH).until(_OUTPUT_END)
    yield _failed(hit, hit["test"], output)
    yield Skip(output)


def _named(hit: Hit) -> Events:
    """With --nocapture, a test's panic is somewhere above."""
    above = hit.above(4 * NEAR)
    panic = above.find_text(f"thread '{hit['test']}'", last=True)
    finding = _failed(hit, hit["test"], above.starting_at(panic or hit))
    finding.mention_of = finding.test
    yield finding


def _list(hit: Hit) -> Events:
    for line in hit.below(REACH).until(BLANK).find_all(_LISTED):
        yield from _named(line)


def _successes(hit: Hit) -> Events:
    yield Skip(hit.below(REACH).until(_SUCCESSES_END))


def _nextest(hit: Hit) -> Events:
    output = hit.below(REACH).until(_NEXT_VERDICT)
    finding, verdict = _failed(hit, hit["test"], output), _IN_FULL.get(hit["verdict"], hit["verdict"])
    if stream := output.find_last(_STREAM):
        finding.mention_of = ""
        if not finding.message and stream["name"].lower() == "stderr":
            finding.message = " ".join(output.after(stream).until(_EPITAPH).last_lines(1))
    if verdict == "TIMEOUT":
        finding.kind, finding.message = Kind.TIMEOUT, verdict
    elif verdict != "FAIL":
        finding.kind, finding.message = Kind.CRASH, ": ".join(filter(None, (verdict, finding.message)))
    finding.passed = rf"(TRY \d+ PASS|FLAKY \S+) \[.* {escape(hit['binary'])} +{escape(finding.test)}$"
    yield finding
    yield Skip(output)


def _passed_output(hit: Hit) -> Events:
    """A failed test's output was skipped with its verdict, so this is of a test that passed."""
    yield Skip(hit.indented().until(_NEXT_VERDICT))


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
        Rule("cargo-test", tally, r"^test result: \w+\. \d+ passed; (?P<failed>\d+) failed"),
        Rule("nextest", tally, r"^ +Summary \[.*\] \d+ tests? run: (.* (?P<failed>\d+) failed)?"),
        Rule("nextest", stopped, r"^ +Summary \[.*\] \d+/\d+ tests? run"),
        Rule(
            "rust-crash",
            report(Kind.CRASH),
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
    wrappers=[
        r"^(Warning: )?error: (could not compile|aborting due to|(doc)?test( run)? failed|\d+ targets? failed)",
        r"^error: command `.*` exited with code",
        r"^ *(process didn't exit successfully|Caused by:$|failures:$|test result: |For more information about)",
    ],
    progress=[r"^ +Finished .* in \d", r"^test .* \.\.\. ok$"],
    started=[
        r"^test (?P<test>\S+) (\.\.\.|has been running for)",
        rf"^ *(TRY \d+ )?(SLOW|START|TERMINATING) {_NEXTEST}",
    ],
    ended=[
        r"^test (?P<test>\S+) \.\.\. (ok|FAILED|ignored)",
        rf"^ *(TRY \d+ )?(PASS|FAIL|LEAK|TIMEOUT|TMT) {_NEXTEST}",
        "^test result: ",
    ],
)
