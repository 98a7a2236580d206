"""Finds where a failure lies in the lines that the PR changed."""

from collections.abc import Sequence
from dataclasses import replace

from drci.model.ci import Changes
from drci.model.failure import Failure, Place
from drci.model.report import Verdict
from drci.triage.edits import Edits


def with_changed_lines(verdicts: Sequence[Verdict], changes: Changes | None) -> list[Verdict]:
    """Sets `changed_line` on each finding that is not excused."""
    if changes is None or not changes.lines:
        return list(verdicts)
    edits = Edits(changes.files)
    return [
        replace(
            verdict,
            findings=tuple(
                replace(finding, changed_line=place)
                if not finding.category.excused and (place := _changed_line(finding.failure, changes, edits))
                else finding
                for finding in verdict.findings
            ),
        )
        for verdict in verdicts
    ]


def _changed_line(failure: Failure, changes: Changes, edits: Edits) -> Place | None:
    """Returns the innermost line of the traceback that the PR changed. An ambiguous file name is passed over."""
    for place in failure.places:
        paths = edits.matching(place.path)
        paths = [place.path] if place.path in paths else paths
        if len(paths) == 1 and any(first <= place.line <= last for first, last in changes.lines.get(paths[0], ())):
            return Place(paths[0], place.line)
    return None
