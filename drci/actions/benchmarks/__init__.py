"""Benchmarks PRs and the trunk on the repository's runners. No code under test runs on this host."""

from drci.actions.benchmarks.report import look_up, sections
from drci.actions.benchmarks.schedule import advance, cancel_closed, is_busy, request
from drci.actions.benchmarks.trunk import advance_trunk

__all__ = ["advance", "advance_trunk", "cancel_closed", "is_busy", "look_up", "request", "sections"]
