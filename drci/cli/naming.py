"""Which repository or pull request is meant, by the arguments or by the checkout."""

import re
import subprocess

from drci.model.errors import DrciError

_PULL = re.compile(
    r"(?:(?P<repo>[\w.-]+/[\w.-]+)#|#?|https?://(?P<host>[^/]+)/(?P<path>[\w.-]+/[\w.-]+)/pull/)"
    r"(?P<number>[1-9]\d{0,8})(?(path)(?:[/?#].*)?)",
    re.ASCII,
)


def parse_pull(text: str, host: str) -> tuple[str | None, int]:
    """`12`, `OWNER/NAME#12` or a PR's URL, which must be on the host that the token is for."""
    found = _PULL.fullmatch(text.strip())
    if not found:
        raise DrciError(f"{text!r} does not name a pull request; write 12, OWNER/NAME#12 or its URL")
    named = (found["host"] or host).lower().partition(":")[0].removeprefix("www.")
    if named != host and host not in ("127.0.0.1", "localhost", "::1"):
        raise DrciError(f"that PR is on {named}, but drci is set up for {host}; set GITHUB_API_URL to its API")
    return found["repo"] or found["path"], int(found["number"])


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
