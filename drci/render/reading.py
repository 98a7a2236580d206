"""One log's reading as JSON. Scripts rely on these keys: add, but never rename."""

from typing import Any

from drci.model.failure import Kind, Reading


def reading_json(reading: Reading) -> dict[str, Any]:
    """The keys that name one failure are about the most important. Only a JUnit report may have none."""
    failures = reading.failures
    first = next(iter(failures), None)
    fields = ("kind", "headline", "signature", "test", "message", "file", "command", "rule", "line", "step", "excerpt")
    return {
        "headline": first and first.headline,
        "tests": list(dict.fromkeys(failure.test for failure in failures if failure.test)),
        "infra": first is not None and first.kind is Kind.INFRA,
        "signature": first and first.signature,
        "cut_short": reading.cut_short,
        "gap": reading.gap,
        "skipped": reading.skipped,
        "stray_errors": [stray.text for stray in reading.stray_errors],
        "retried": [failure.test for failure in reading.retried],
        "failures": [{field: getattr(failure, field) for field in fields} for failure in failures],
    }
