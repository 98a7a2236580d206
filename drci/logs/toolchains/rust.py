"""Rust: cargo test, nextest, rustc, clippy and cargo's own errors."""

from drci.logs.pattern import Pattern, escape
from drci.logs.rule import Events, Rule, Skip, Toolchain, found, installed, report, shell, stopped, tally
from drci.logs.text import REACH, Hit, Span
from drci.model.failure import Kind

_NEXTEST = r"\[[ >\d.]+s\] (\( *[\d─]+/\d+\) |\(─+\) )?\S+ (?P<test>\S+)"
_OUTPUT_END = Pattern(r"^---- .* ----$", r"^(failures|successes):$", r"^test result: ")
_PANIC = Pattern(
    r"^ *thread '.*' (\(\d+\) )?panicked at "
    r"('(?P<message>.*?)(', (?P<file>\S+?):\d+:\d+)?|(?P<file>\S+?):\d+:\d+:(?P<message>.*))$"
)
_PANIC_END = Pattern(r"^ *(note: |stack backtrace|thread '|test |error: |Cancell?ing|(FAIL|PASS|TRY) )|^ *$")
_RETURNED = Pattern(r"^ *(?P<message>(Error: |error(\[E\d+\])?: |note: test did not panic).*)")
_NEXT_VERDICT = Pattern(r"^ +(TRY \d+ )?[A-Z]+ \[")
_PLACE = Pattern(r"^(Warning: )? *--> (?P<file>\S+?):(?P<place>\d+:\d+)")
_DIAGNOSTIC_END = Pattern(r"^ *$", r"^(Warning: )?(error|warning)\b")
_LABEL = Pattern(r"^ *\|.* \^+ (?P<label>.+)")
_LINT = Pattern(r"clippy|-D warnings|#\[deny\(")
_CHAIN_END = Pattern(r"^(error|warning|Process completed|make|#\d|[+$] |-{5})")
_LINKER = Pattern(r"(?P<message>(undefined (reference|symbol)|cannot find -l|unable to find library|error LNK).*)")


def _panic(output: Span) -> tuple[str, str]:
    """The message and the file."""
    if panic := output.find(_PANIC):
        more = output.after(panic).until(_PANIC_END).words(3)
        return f"{panic['message']} {more}".strip(), panic["file"]
    return output.group(_RETURNED, "message"), ""


def _output(hit: Hit, test: str) -> Span:
    below = hit.below(REACH)
    if hit["nextest"]:
        return hit.below().until(_NEXT_VERDICT)
    if header := hit if hit.text.startswith("----") else below.find_text(f"---- {test} stdout ----"):
        return header.below(REACH).until(_OUTPUT_END)
    panic = hit.above().find_text(f"thread '{test}'", last=True)  # with --nocapture
    return Span(hit.page, panic.start, hit.start) if panic else Span(hit.page, hit.end, hit.end)


def _test(hit: Hit) -> Events:
    test = hit["test"].removesuffix(" - should panic")
    output = _output(hit, test)
    if hit.text.startswith("----") and hit.above(REACH).since(Pattern("^failures:$")).find_text("\nsuccesses:\n"):
        yield Skip(output)
        return
    message, file = _panic(output)
    kind = {"TIMEOUT": Kind.TIMEOUT, "TMT": Kind.TIMEOUT, "FAIL": Kind.TEST, "": Kind.TEST}.get(
        hit["nextest"], Kind.CRASH
    )
    if " (line " in test:  # a doctest moves with its file
        test, command = test.partition(" (line ")[0], "cargo test --doc"
    else:
        command = shell("cargo", "test", "--", "--exact", test)
    finding = found(hit, kind, message if kind is Kind.TEST else hit["nextest"], test=test, file=file, command=command)
    finding.mention_of = "" if finding.message else test
    finding.passed = rf"(TRY \d+ PASS|FLAKY \S+) .* {escape(test)}$|^test {escape(test)} \.\.\. ok"
    if not hit["inner"]:
        yield finding
    if hit["nextest"] or hit.text.startswith("----"):
        yield Skip(output.until(Pattern(r"^ +Summary \[", r"^error: ")))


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
        reason = _panic(chain)[0] or chain.since(Pattern("--- stderr")).words(3)
        yield found(hit, Kind.BUILD, f"{hit.text}: {reason}", fetching=True, unless=chain.numbers())
    elif "linking with" in hit.text:
        yield found(hit, Kind.BUILD, f"{hit.text.partition(': exit')[0]}: {chain.group(_LINKER, 'message')}")
        yield Skip(chain)
    else:
        reasons = [line for line in chain.lines(8) if not line.startswith(("Caused by", "candidate", "versions that"))]
        yield found(hit, Kind.BUILD, " ".join([hit.text, *reasons[:3]]), fetching=True)


TOOLCHAIN = Toolchain(
    facts=[Rule("cargo", installed, r"^ +(Downloaded|Compiling|Checking) (?P<name>[\w-]+) v(?P<version>\d\S*)$")],
    rules=[
        Rule(
            "cargo-test",
            _test,
            r"^test (?P<test>.+?) \.\.\. FAILED",
            r"^---- (?P<test>.+) stdout ----$",
            rf"^ *(TRY \d+ )?(?P<nextest>FAIL|TIMEOUT|TMT|ABORT|SIG[A-Z]+|SEGV|ABRT) {_NEXTEST}",
        ),
        Rule("cargo-test", tally, r"^test result: \w+\. \d+ passed; (?P<failed>\d+) failed"),
        Rule("nextest", tally, r"^ +Summary \[.*\] \d+ tests? run: (.* (?P<failed>\d+) failed)?"),
        Rule("nextest", stopped, r"^ +Summary \[.*\] \d+/\d+ tests? run"),
        Rule(
            "rust-crash",
            report(Kind.CRASH),
            r"^thread '(main|<unknown>|(?P<test>.+))' (\(\d+\) )?(?P<message>has overflowed its stack)",
            r"^ *process didn't exit successfully: .*\((?P<message>signal: \d+, SIG.*|exit code: 0xc.*)\)",
            r"(?P<message>memory allocation of \d+ bytes failed)",
        ),
        Rule("rustc", _error, r"^(Warning: )?(?P<message>error(\[E\d+\])?: .+)"),
        Rule(
            "cargo",
            _cargo,
            r"^error: (failed to (select|get|download|load|parse|run custom|fetch|update|verify)|no matching package)",
            r"^error: (linking with|package `.*cannot be built|rustc \S+ is not supported|the lock file)",
        ),
    ],
    last_words=[
        Rule(
            "rust-panic",
            lambda hit: [found(hit, Kind.ERROR, _panic(Span(hit.page, hit.start, hit.below().end))[0])],
            r"^thread 'main' (\(\d+\) )?panicked at",
        )
    ],
    wrappers=[
        r"^(Warning: )?error: (could not compile|aborting due to|(doc)?test( run)? failed|\d+ targets? failed)",
        r"^ *(process didn't exit successfully|Caused by:$|failures:$|test result: |For more information about)",
    ],
    progress=[r"^ +Finished .* in \d", r"^test .* \.\.\. ok$"],
    started=[r"^test (?P<test>\S+) (\.\.\.|has been running for)", rf"^ +(SLOW|START|TERMINATING) {_NEXTEST}"],
    ended=[r"^test (?P<test>\S+) \.\.\. (ok|FAILED|ignored)", rf"^ +(PASS|FAIL|LEAK) {_NEXTEST}"],
)
