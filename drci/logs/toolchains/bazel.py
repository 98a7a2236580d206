"""Bazel."""

from collections.abc import Iterator
from dataclasses import replace

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Claim, Events, Rule, Skip, Toolchain, found, gave_up, listed, report, shell
from drci.logs.text import REACH, Hit
from drci.model.failure import Kind

_LABEL = r"@{0,2}[\w.~+-]*//\S*:\S+"
_HEADER = f"{'=' * 20} Test output for "
_OUTPUT_END = Pattern(r"^={80}$")
_COMMAND_END = Pattern(r"^(Use --sandbox_debug|# Execution platform)")
_ACTION_END = Pattern(
    r"^(ERROR|INFO|FAILED|FAIL|Loading|Analyzing):|^(Target |Use --verbose_failures|\[[\d,]+ / )",
    r"^WARNING: (Target pattern|errors encountered)",
)
_FETCHING = Pattern(r"fetch|download")
_KNOCK_ON = Pattern(r"which failed to fetch|no such package '@.*: java\.io\.IOException")


def _run_failed(header: Hit) -> bool:
    """The status of a run, or of a shard, comes before its output. A pass may have none."""
    run = header.text.removeprefix(_HEADER).removesuffix(":")
    status = header.above().find_text(f": {run} (", last=True)
    return bool(status and not status.text.startswith(("PASS", "FLAKY")))


def _passed_output(hit: Hit) -> Events:
    below = hit.below(REACH)
    if not _run_failed(hit) and (end := below.find(_OUTPUT_END)):
        yield Skip(below.before(end))


def _headers(verdict: Hit) -> Iterator[Hit]:
    """Where the output of each of a target's shards and attempts begins."""
    for ending in (":\n", " ("):
        above = verdict.above(REACH)
        while header := above.find_text(f"{_HEADER}{verdict['test']}{ending}"):
            yield header
            above = above.after(header)


def _target(hit: Hit) -> Events:
    """A target's verdict yields to the failed tests in its output, where that is shown. A time-out never does."""
    kind = Kind.TIMEOUT if hit["verdict"] == "TIMEOUT" else Kind.TEST
    verdict = found(hit, kind, hit["verdict"], command=shell("bazel", "test", hit["test"]))
    headers = list(_headers(hit))
    if not headers:
        yield verdict
    for header in list(filter(_run_failed, headers)) or headers:
        output = header.below(REACH).until(_OUTPUT_END)
        lines = output.last_lines(5)
        candidate = replace(verdict, detail="\n".join(lines))
        if kind is Kind.TEST:
            candidate.message, candidate.unless = ": ".join([candidate.message, *lines[-1:]]), output.numbers()
        yield candidate


def _error(hit: Hit) -> Events:
    """An action's output, or a Starlark traceback, ends with the reason."""
    output = hit.below().until(_ACTION_END).since(_COMMAND_END)
    message, ran, _ = hit["message"].partition(": (Exit ")
    if ran or hit.text.endswith(":"):
        message = ": ".join(filter(None, [message.removesuffix(":"), *output.last_lines(1)]))
    candidate = found(hit, Kind.BUILD, message, fetching=not ran and _FETCHING.matches(message))
    candidate.restates = _KNOCK_ON.matches(message)
    candidate.unless = WHOLE_STEP if candidate.restates else output.numbers()
    candidate.detail = "\n".join(output.lines(5)) if ran else ""
    if "/external/bazel_tools/" in candidate.file:
        candidate.file = ""
    yield candidate


TOOLCHAIN = Toolchain(
    rules=[
        Rule("bazel-test", _passed_output, f"^{_HEADER}"),
        Rule("bazel-test", _target, rf"^(?P<test>{_LABEL}) +(?P<verdict>FAILED|TIMEOUT) in "),
        Rule("bazel-test", report(Kind.TEST, retried=True), rf"^(?P<test>{_LABEL}) +FLAKY, failed in "),
        Rule("bazel-test", gave_up, rf"^{_LABEL} +(NO STATUS|FAILED TO BUILD)"),
        Rule(
            "bazel",
            _error,
            r"^ERROR: (?P<file>\S+(BUILD|WORKSPACE|\.bazel|\.bzl)):\d+:\d+: (?P<message>.+)",
            r"^ERROR: Traceback .*:$",
        ),
        Rule("bazel", lambda hit: [Claim(hit.below().until(_ACTION_END))], r"^ERROR: package contains errors"),
        Rule(
            "bazel",
            report(Kind.BUILD, unless=WHOLE_STEP, fetching=True, restates=True),
            r"^ERROR: (no such (package|target)|An error occurred during the fetch).*",
        ),
        Rule("bazel", report(Kind.BUILD, unless=WHOLE_STEP, fetching=True), r"^ERROR: Error computing the main repo.*"),
    ],
    roster=[
        Rule("bazel-test", listed, rf"^(?P<test>{_LABEL}) +(\(cached\) )?(PASSED|FAILED in|FLAKY|(?P<skipped>SKIPPED))")
    ],
    wrappers=[
        r"Build did NOT complete|^Target \S+ failed to build|^Executed \d+ out of|Analysis of target .* failed",
        r"^ERROR: (No test targets were found|Couldn't start the build|Skipping '|Error evaluating ')",
        r"^\[[\d,]+ / [\d,]+\] |^There were tests whose specified size|^Use --verbose_failures",
        r"^\* https?://\S+: not found$| FAILED TO BUILD$",
    ],
)
