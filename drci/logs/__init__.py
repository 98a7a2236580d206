"""Log bytes to a job's failures. Pure. docs/logs.md says how a log is read."""

from drci.logs.failures import with_signatures
from drci.logs.pattern import check_pattern
from drci.logs.reader import against_green, read, version
from drci.logs.runner import with_annotations

__all__ = ["against_green", "check_pattern", "read", "version", "with_annotations", "with_signatures"]
