"""Every toolchain's rules, joined. Where two rules match a line, the earlier toolchain's is tried first."""

from drci.logs import totals
from drci.logs.pattern import Openings, Pattern, bare, cue
from drci.logs.scan import Scanner
from drci.logs.text import Hit
from drci.logs.toolchains import (
    bazel,
    dotnet,
    go,
    javascript,
    jvm,
    linters,
    native,
    node,
    other_tests,
    pip,
    pytest,
    python,
    ruby,
    rust,
    system,
    verdicts,
)

_MODULES = (
    pytest,
    python,
    pip,
    go,
    rust,
    javascript,
    node,
    jvm,
    dotnet,
    ruby,
    bazel,
    other_tests,
    verdicts,
    linters,
    native,
    system,
)
TOOLCHAINS = [module.TOOLCHAIN for module in _MODULES]

RULES = Scanner([rule for toolchain in TOOLCHAINS for rule in toolchain.rules])
ROSTER = Scanner([rule for toolchain in TOOLCHAINS for rule in toolchain.roster] + totals.RULES)
LAST_WORDS = Scanner([rule for toolchain in TOOLCHAINS for rule in toolchain.last_words])
RUNS = [(Pattern(first), Pattern(last)) for toolchain in TOOLCHAINS for first, last in toolchain.runs]
RUN_BEGINS = Openings("|".join(sorted(cue(first) for toolchain in TOOLCHAINS for first, _ in toolchain.runs)))
WRAPPER = Pattern(*(pattern for toolchain in TOOLCHAINS for pattern in toolchain.wrappers))
PROGRESS = Pattern(*(pattern for toolchain in TOOLCHAINS for pattern in toolchain.progress))
ENDED = Pattern(*(pattern for toolchain in TOOLCHAINS for pattern in toolchain.ended))
STARTED_OR_ENDED = Pattern(
    *(pattern for toolchain in TOOLCHAINS for pattern in toolchain.started), *map(bare, ENDED.alternatives)
)
_RERUNS = [(Pattern(*toolchain.started), toolchain.rerun) for toolchain in TOOLCHAINS if toolchain.rerun]


def rerun(start: Hit) -> str:
    """The command that runs the test which this line starts; empty where its tool has none."""
    return next((command(hit) for started, command in _RERUNS if (hit := start.find(started))), "")
