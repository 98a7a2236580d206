"""Asks the store: a PR's evidence, the trunk's breaks, its flaky tests. The one source for every view."""
