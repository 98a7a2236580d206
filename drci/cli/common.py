"""What the commands share: options, naming a PR, and talking to the terminal."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from drci.model.errors import DrciError

ERROR_STATUS = 2

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config file. Default: $DRCI_CONFIG.")
]
RepoOption = Annotated[
    str | None, typer.Option("--repo", "-R", metavar="OWNER/NAME", help="The repository. Default: the git remote's.")
]
ReposOption = Annotated[
    list[str] | None,
    typer.Option("--repo", "-R", metavar="OWNER/NAME", help="A repository; may be repeated. Default: the config's."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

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


def emit(text: str) -> None:
    """Prints a result. A reader that has had enough, such as `head`, does not change the exit status."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(problem: object) -> None:
    print("drci:", "".join(char if char.isprintable() else " " for char in str(problem)), file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line on standard error that says what is going on, where that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda text: status.update(Text(text))
