"""Every toolchain's rules, joined. Where two rules match a line, the earlier toolchain's is tried first."""

from drci.logs import totals
from drci.logs.cues import cue
from drci.logs.pattern import Openings, Pattern, bare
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

RULES = Scanner([rule for each in TOOLCHAINS for rule in each.rules])
ROSTER = Scanner([rule for each in TOOLCHAINS for rule in each.roster] + totals.RULES)
LAST_WORDS = Scanner([rule for each in TOOLCHAINS for rule in each.last_words])
RUNS = [(Pattern(first), Pattern(last)) for each in TOOLCHAINS for first, last in each.runs]
RUN_BEGINS = Openings("|".join(sorted(cue(first) for each in TOOLCHAINS for first, _ in each.runs)))
WRAPPER = Pattern(*(pattern for each in TOOLCHAINS for pattern in each.wrappers))
PROGRESS = Pattern(*(pattern for each in TOOLCHAINS for pattern in each.progress))
ENDED = Pattern(*(pattern for each in TOOLCHAINS for pattern in each.ended))
STARTED_OR_ENDED = Pattern(
    *(pattern for each in TOOLCHAINS for pattern in each.started), *map(bare, ENDED.alternatives)
)
_RERUNS = [(Pattern(*toolchain.started), toolchain.rerun) for toolchain in TOOLCHAINS if toolchain.rerun]


def rerun(start: Hit) -> str:
    """The command that runs the test which this line starts; empty where its tool has none."""
    return next((command(hit) for started, command in _RERUNS if (hit := start.find(started))), "")
