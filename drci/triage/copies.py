"""Whether another change is a copy of a PR: its revert, its reland, its backport, or the same thing sent twice."""

import re
from functools import lru_cache

from drci.model.ci import Pull

_REUSE = re.compile(r"\b(?:revert|re-?land|re-?apply|cherry-?pick|backport)\b", re.IGNORECASE)
_TITLE_NOISE = re.compile(rf"\(#\d+\)|{_REUSE.pattern}|\W", re.IGNORECASE)


def is_copy(pull: Pull, title: str, *authors: str | None) -> bool:
    """Tells whether another change copies the PR.

    Strangers write "Update README.md" too, so a like title counts only with the same author or a word like "reland".
    """
    is_alike = bool(_gist(title)) and _gist(title) == _gist(pull.title)
    return is_alike and (pull.author in authors or bool(_REUSE.search(f"{title} {pull.title}")))


@lru_cache(maxsize=4096)
def _gist(title: str) -> str:
    """Returns the part of a title that its revert, its reland and its backport share."""
    return _TITLE_NOISE.sub("", title).lower()
