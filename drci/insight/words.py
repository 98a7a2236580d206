"""Sentences that the terminal and the dashboard share."""

from drci.model.report import Depth
from drci.render.words import counted, printable


def coverage(depth: Depth, branch: str) -> str:
    """How much history a ranking rests on."""
    commits = f"{depth.commits:,} of {counted(depth.known_commits, 'commit')} on {printable(branch)}"
    since = f" since {depth.since:%Y-%m-%d}" if depth.since else ""
    return f"From {commits}{since}, and {counted(depth.merged_pulls, 'merged PR')}."
