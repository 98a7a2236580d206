"""The addresses that pages link to."""

from collections.abc import Sequence
from urllib.parse import quote

from drci.model.ci import Repo


def web_url(url: str | None) -> str:
    """Empty unless it is a web address: another app's check may point anywhere."""
    return url if url and url.lower().startswith(("https://", "http://")) and url.isprintable() else ""


def chart_url(name: str, device: str, home: str) -> str:
    return f"{home}/benchmarks/history?device={quote(device)}&name={quote(name)}"


def commits_url(shas: Sequence[str], repo: Repo) -> str:
    """GitHub's page of these consecutive commits, oldest first."""
    return web_url(repo.commit_url(shas[0]) if len(shas) == 1 else f"{repo.url}/compare/{shas[0]}%5E...{shas[-1]}")
