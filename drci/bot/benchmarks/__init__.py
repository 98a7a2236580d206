"""Benchmarks PRs and the trunk on the repository's runners. No code under test runs on this host."""

from drci.bot.benchmarks.report import look_up, sections
from drci.bot.benchmarks.schedule import advance, advance_trunk, cancel_closed, is_busy, request
from drci.bot.benchmarks.watch import is_benchmark

__all__ = ["advance", "advance_trunk", "cancel_closed", "is_benchmark", "is_busy", "look_up", "request", "sections"]
