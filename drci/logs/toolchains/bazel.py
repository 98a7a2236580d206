"""Bazel."""

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Events, Rule, Toolchain, found, report, shell, stopped
from drci.logs.text import REACH, Hit
from drci.model.failure import Kind

_OUTPUT_END = Pattern(r"^={70,}$")
_ACTION_END = Pattern(r"^(ERROR|INFO|FAILED|Target)\b")


def _target(hit: Hit) -> Events:
    """A target's verdict yields to the failed tests in its output, where that is shown."""
    kind = Kind.TIMEOUT if hit["verdict"] == "TIMEOUT" else Kind.TEST
    finding = found(hit, kind, hit["verdict"], command=shell("bazel", "test", hit["test"]))
    if header := hit.above(REACH).find_text(f"Test output for {hit['test']}", last=True):
        output = header.below(REACH).until(_OUTPUT_END)
        finding.unless, finding.detail = output.numbers(), "\n".join(output.last_lines(5))
    yield finding


def _action(hit: Hit) -> Events:
    output = hit.below().until(_ACTION_END)
    message = hit["message"].partition(": (Exit ")[0]
    yield found(
        hit,
        Kind.BUILD,
        message,
        unless=output.numbers(),
        detail="\n".join(output.lines(5)),
        fetching="fetch" in message,
    )


TOOLCHAIN = Toolchain(
    rules=[
        Rule("bazel-test", _target, r"^(?P<test>@{0,2}[\w.~+-]*//\S*:\S+) +(?P<verdict>FAILED|TIMEOUT) in "),
        Rule("bazel-test", stopped, r"^@{0,2}[\w.~+-]*//\S*:\S+ +(NO STATUS|FAILED TO BUILD)"),
        Rule("bazel", _action, r"^ERROR: (?P<file>\S+(BUILD|WORKSPACE|\.bazel|\.bzl)):\d+:\d+: (?P<message>.+)"),
        Rule(
            "bazel",
            report(Kind.BUILD, unless=WHOLE_STEP, fetching=True),
            r"^ERROR: (no such (package|target)|Error computing the main repo|An error occurred during the fetch).*",
        ),
    ],
    wrappers=[r"Build did NOT complete|^Target \S+ failed to build|^Executed \d+ out of|Analysis of target .* failed"],
)
