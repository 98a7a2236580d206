"""Who owns a file, by the repository's CODEOWNERS."""

import re
from contextlib import suppress

import re2

from drci.github import Forbidden, NotFound, RepoApi

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub takes the first that is there
MOST_OWNERS = 5
_OWNER = re.compile(r"@[\w-]+(/[\w.-]+)?", re.ASCII)
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fetch(api: RepoApi, branch: str) -> str:
    for place in PLACES:
        with suppress(Forbidden, NotFound):
            return api.file(place, branch).decode("utf-8-sig", errors="replace")
    return ""


def owners_of(path: str, codeowners: str) -> list[str]:
    """The last line that matches decides. Email addresses are left out."""
    for line in reversed(codeowners.splitlines()):
        pattern, *owners = re.split(r"(?<!\\)\s+", line.partition(" #")[0].strip())
        if pattern and not pattern.startswith("#") and _matches(pattern, path):
            return [owner for owner in owners if _OWNER.fullmatch(owner)][:MOST_OWNERS]
    return []


def _matches(pattern: str, path: str) -> bool:
    """Matches as .gitignore does, except that `docs/*` takes in no subfolder."""
    tokens = re.findall(r"\*\*/|\*\*|\\?.", pattern.strip("/"))
    start = "" if "/" in pattern.rstrip("/") else "(.*/)?"
    end = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(/.*)?"
    return bool(
        re2.fullmatch(start + "".join(_WILDCARDS.get(token) or re2.escape(token[-1]) for token in tokens) + end, path)
    )
