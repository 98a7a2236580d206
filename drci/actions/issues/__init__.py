"""Keeps one issue for each break, slowdown and flaky test, and tells the culprit's PR and a chat."""

from drci.actions.issues.keep import keep_current

__all__ = ["keep_current"]
