"""Log bytes and JUnit reports to a job's failures. Pure. docs/logs.md says how a log is read."""

from drci.logs.failures import with_signatures
from drci.logs.junit import read_report
from drci.logs.merge import with_report
from drci.logs.pattern import check_pattern
from drci.logs.reader import against_green, read, version
from drci.logs.runner import with_annotations
from drci.logs.secrets import without_secrets

__all__ = [
    "against_green",
    "check_pattern",
    "read",
    "read_report",
    "version",
    "with_annotations",
    "with_report",
    "with_signatures",
    "without_secrets",
]
