"""One log's reading as JSON. Scripts rely on these keys: add, but never rename."""

from typing import Any

from drci.model.failure import Kind, Reading


def reading_json(reading: Reading) -> dict[str, Any]:
    """Of a log that did not pass. The keys that name one failure are about the most important."""
    failures = reading.failures
    fields = ("kind", "headline", "signature", "test", "message", "file", "command", "rule", "line")
    return {
        "headline": failures[0].headline,
        "tests": list(dict.fromkeys(failure.test for failure in failures if failure.test)),
        "infra": failures[0].kind is Kind.INFRA,
        "signature": failures[0].signature,
        "cut_short": reading.cut_short,
        "gap": reading.gap,
        "skipped": reading.skipped,
        "failures": [{field: getattr(failure, field) for field in fields} for failure in failures],
    }
