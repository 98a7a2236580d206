"""Reads logs and test reports into a job's failures, with no I/O. docs/logs.md says how a log is read."""

from drci.logs.checks import LONGEST_CHECK_TEXT, read_check
from drci.logs.failures import upgraded, with_signatures
from drci.logs.junit import read_report
from drci.logs.merge import needs_a_report, points_to_a_report, with_reports
from drci.logs.pattern import check_pattern
from drci.logs.reader import against_green, read, version
from drci.logs.runner import with_annotations
from drci.logs.signature import in_workspace
from drci.logs.uploads import sounds_like_a_report

__all__ = [
    "LONGEST_CHECK_TEXT",
    "against_green",
    "check_pattern",
    "in_workspace",
    "needs_a_report",
    "points_to_a_report",
    "read",
    "read_check",
    "read_report",
    "sounds_like_a_report",
    "upgraded",
    "version",
    "with_annotations",
    "with_reports",
    "with_signatures",
]
