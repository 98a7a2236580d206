"""What can go wrong with GitHub, each said in one line with its cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus

import httpx
from pydantic import ValidationError

from drci.github.payloads import Problem
from drci.model.errors import DrciError

MAX_QUOTE = 300
# For servers that do not name the missing permission. The first path segment found here decides.
PERMISSIONS = {
    "actions": "actions",
    "check-runs": "checks",
    "status": "statuses",
    "commits": "contents",
    "compare": "contents",
    "contents": "contents",
    "pulls": "pull_requests",
    "comments": "pull_requests",
    "issues": "issues",
}


class GitHubError(DrciError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # of GitHub's reply; 0 where there was none


class Unauthorized(GitHubError):
    """The credentials are missing, malformed or refused."""


class Forbidden(GitHubError):
    """A permission is missing, or the action is not allowed now."""


class NotFound(GitHubError):
    """It does not exist, is gone, or is hidden from these credentials."""


class Unreachable(GitHubError):
    """No usable reply came, though we tried again."""


class Rejected(GitHubError):
    """GitHub found the request invalid, or we found its reply so."""


class Uncertain(GitHubError):
    """A write may or may not have taken effect: look before repeating it."""


class RateLimited(GitHubError):
    def __init__(self, until: float) -> None:
        self.reset_at = datetime.fromtimestamp(until, UTC)
        super().__init__(f"GitHub's rate limit is spent. Try again after {self.reset_at:%Y-%m-%d %H:%M:%S} UTC.")


class LogUnavailable(GitHubError):
    """A job's log has expired, is not there, or was refused by its host."""

    @property
    def expired(self) -> bool:
        return self.status == HTTPStatus.GONE


@contextmanager
def if_missing(message: str) -> Iterator[None]:
    """Say plainly what a "not found" means here."""
    try:
        yield
    except NotFound as error:
        raise NotFound(message, error.status) from None


def describe(request: httpx.Request) -> str:
    return f"{request.method} {request.url.copy_with(query=None).raw_path.decode()}"


def quoted(reply: httpx.Response) -> str:
    """GitHub's own explanation, as one short line that is safe to show."""
    try:
        text = Problem.model_validate_json(reply.content).text
    except ValidationError:
        text = reply.reason_phrase
    if token := reply.request.headers.get("Authorization", "").removeprefix("Bearer "):
        text = " ".join("***" if token == word.strip("\"'.,:;()") else word for word in text.split())
    return "".join(char if char.isprintable() else " " for char in text[:MAX_QUOTE]).rstrip(". ")


def refusal(reply: httpx.Response) -> GitHubError:
    """The error for a reply that trying again would not change."""
    status, what, why = reply.status_code, describe(reply.request), quoted(reply)
    if status == HTTPStatus.FORBIDDEN:
        if "not accessible" in why:
            return Forbidden(f"GitHub refused {what}: {why}. Grant the permission {_needed(reply)}.", status)
        return Forbidden(f"GitHub refused {what}: {why}. Check that the token is allowed to do this.", status)
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return NotFound(f"GitHub found nothing for {what}. Check that it exists and that the token can see it.", status)
    return Rejected(f"GitHub rejected {what} ({status}): {why}. Correct that and try again.", status)


def _needed(reply: httpx.Response) -> str:
    segments = reply.request.url.path.split("/repos/", 1)[-1].split("/")[2:]
    area = next((name for segment, name in PERMISSIONS.items() if segment in segments), "metadata")
    guess = f"{area}={'read' if reply.request.method == 'GET' else 'write'}"
    named: str = reply.headers.get("X-Accepted-GitHub-Permissions", guess)
    return " or ".join(choice.strip().replace("=", ": ") for choice in named.split(";"))
