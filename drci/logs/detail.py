"""Picks the lines of a failed test's report that tell its failure from another with the same message."""

import re
from functools import lru_cache

from drci.logs.pattern import Pattern
from drci.logs.text import Region

_MOST_LINES = 60
_FRAME = Pattern(r"^(at \S|❯ \S+( \S+)?:\d|# \S+:\d|\S+:\d+:in |\.\.\. \d+ more)")
_is_frame = lru_cache(maxsize=1024)(_FRAME.matches)  # the failures of a job share most of their frames
_LIBRARY = Pattern(
    r"node_modules|node:|<anonymous>\)|/gems/|\(index \d",
    r"^at (\S+/)?(java|jdk|sun|kotlin|scala|junit|System|Microsoft|Xunit|NUnit)\.",
    r"^at (\S+/)?org\.(junit|opentest4j|assertj|hamcrest|testng|mockito|gradle|apache\.maven)\.",
)
# The code around a statement, and marks below a line.
_FILLER = Pattern(r"^\d* *\||^\d+: ", r"^[\W_]*$", r"^(⎯|\? |@@ |::error )")
# What follows such a line describes the machine or the run, and not the failure.
ENVIRONMENT = Pattern(
    r'^\s*(".*" .*\b(prio|tid|Id)=\d|Timestamp: |Full thread dump)', r"^\s*\(?(Build|System|Driver|Session) info: "
)
_NUMBERING = re.compile(r"^> *\d+ *\||(?<=lambda)\$\w+\$\d+")


def substance(report: Region) -> str:
    """Gives the report's diff, values and failed statement, and the innermost frame in the project's own code."""
    lines = report.until(ENVIRONMENT).lines(4 * _MOST_LINES)
    frames = dict.fromkeys(filter(_is_frame, lines))
    said = [line for line in lines if line not in frames and not _FILLER.matches(line)][:_MOST_LINES]
    own = next((frame for frame in frames if not _LIBRARY.matches(frame)), "")
    return "\n".join(_NUMBERING.sub("", line) for line in (*said, own))
