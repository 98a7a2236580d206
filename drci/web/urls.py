"""The addresses that pages link to."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode

from drci.model.ci import JobKey, Repo
from drci.model.failure import Failure
from drci.model.history import identity
from drci.model.report import Span
from drci.model.trunk import Break


class LocalLink(Span):
    """A link to another page of the dashboard. Only drci's own code makes one, so it may be relative."""

    __slots__ = ()


def web_url(url: str | None) -> str:
    """Returns the address if it is a web address, or else nothing: another app's check may point anywhere."""
    return url if url and url.lower().startswith(("https://", "http://")) and url.isprintable() else ""


def chart_url(name: str, device: str, home: str) -> str:
    return f"{home}/benchmarks/history?device={quote(device)}&name={quote(name)}"


def commits_url(shas: Sequence[str], repo: Repo) -> str:
    """Returns GitHub's page of consecutive commits, which are given oldest first."""
    return web_url(repo.commit_url(shas[0]) if len(shas) == 1 else f"{repo.url}/compare/{shas[0]}%5E...{shas[-1]}")


def url_of_test(test: str, home: str) -> str:
    return f"{home}/test?{urlencode({'name': test})}"


def failure_url(failure: Failure, home: str) -> str:
    """Returns the page of the failure's test, or else of its error. One with no known cause has no page."""
    if identity(failure) is None:
        return ""
    return url_of_test(failure.test, home) if failure.test else f"{home}/error?{urlencode({'id': identity(failure)})}"


def job_url(job: JobKey, home: str) -> str:
    return f"{home}/job?{urlencode({'workflow': job[0], 'name': job[1]})}"


def break_url(the_break: Break, home: str) -> str:
    return f"{home}/break?{urlencode({'at': the_break.first_bad.sha, 'id': identity(the_break.failures[0])})}"
