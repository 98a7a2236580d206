"""The addresses that pages link to."""

from urllib.parse import quote


def web_url(url: str | None) -> str:
    """Empty unless it is a web address: another app's check may point anywhere."""
    return url if url and url.lower().startswith(("https://", "http://")) and url.isprintable() else ""


def chart_url(name: str, device: str, home: str) -> str:
    return f"{home}/benchmarks/history?device={quote(device)}&name={quote(name)}"
