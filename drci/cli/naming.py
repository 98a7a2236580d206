"""Which repository, pull request, commit or time is meant, by the arguments or by the checkout."""

import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from drci.model.errors import DrciError

_URL = r"https?://(?P<host>[^/]+)/(?P<path>[\w.-]+/[\w.-]+)"
_PULL = re.compile(
    rf"(?:(?P<repo>[\w.-]+/[\w.-]+)#|#?|{_URL}/pull/)(?P<number>[1-9]\d{{0,8}})(?(path)(?:[/?#].*)?)", re.ASCII
)
_RUN = re.compile(rf"{_URL}/actions/runs/(?P<run>\d{{1,18}})(?:/job/(?P<job>\d{{1,18}}))?(?:[/?#].*)?", re.ASCII)
_COMMIT = re.compile(rf"{_URL}/commit/(?P<ref>[0-9a-f]{{7,64}})(?:[/?#].*)?", re.ASCII)
_REF = re.compile(r"(?!-|\d{1,6}$|.*\.\.)(?:[\w-]+:(?!/))?[^\s#:?*\[\\~^]{1,255}")
_SPAN = re.compile(r"(\d{1,4}) ?([hdw])")


@dataclass(frozen=True, slots=True)
class Named:
    """Exactly one of `pull`, `ref` and `run` is set."""

    repo: str | None = None
    pull: int | None = None
    ref: str | None = None  # a branch, a fork's OWNER:BRANCH, or a SHA
    run: int | None = None
    job: int | None = None


def parse_name(text: str, host: str) -> Named:
    """An address must be on the host that the token is for."""
    text = text.strip()
    if found := _PULL.fullmatch(text):
        named = Named(found["repo"] or found["path"], pull=int(found["number"]))
    elif found := _RUN.fullmatch(text):
        named = Named(found["path"], run=int(found["run"]), job=int(found["job"]) if found["job"] else None)
    elif found := _COMMIT.fullmatch(text):
        named = Named(found["path"], ref=found["ref"])
    elif _REF.fullmatch(text):
        return Named(ref=text)
    else:
        raise DrciError(f"{text!r} does not name a pull request; write 12, OWNER/NAME#12, a branch, a SHA or a URL")
    given = (found["host"] or host).lower().partition(":")[0].removeprefix("www.")
    if given != host and host not in ("127.0.0.1", "localhost", "::1"):
        raise DrciError(f"that address is on {given}, but drci is set up for {host}; set GITHUB_API_URL to its API")
    return named


def parse_since(text: str, now: datetime) -> datetime:
    """`12h`, `7d`, `2w`, or a date or time, which is in UTC unless it says otherwise."""
    if span := _SPAN.fullmatch(text.strip().lower()):
        return now - int(span[1]) * {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}[span[2]]
    try:
        since = datetime.fromisoformat(text.strip())
    except ValueError:
        raise DrciError(f"--since {text!r} is no time; write 12h, 7d, 2w or a date such as {now:%Y-%m-%d}") from None
    since = since if since.tzinfo else since.replace(tzinfo=UTC)
    if since > now:
        raise DrciError(f"--since {text!r} lies in the future; name an earlier time")
    return since


def git(*arguments: str) -> str | None:
    """What git prints in the current folder, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def which_repo(given: str | None) -> str:
    """The one given, or else the checkout's; in a fork's checkout, PRs are upstream's."""
    from drci.config.fields import repo_name

    address = given or git("remote", "get-url", "upstream") or git("remote", "get-url", "origin")
    if not address:
        raise DrciError("no repository was named, and this folder has no git remote; pass --repo OWNER/NAME")
    try:
        return repo_name(address)
    except ValueError:
        what = repr(given) if given else "the git remote"  # a remote's address can hold a token
        raise DrciError(f"{what} does not name a GitHub repository; pass --repo OWNER/NAME") from None
