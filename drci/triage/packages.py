"""Compares the packages that two jobs installed."""

import re
from collections.abc import Sequence

from drci.model.ci import Repo
from drci.model.trunk import PackageChange

Packages = Sequence[tuple[str, str]]


def package_changes(then: Packages, now: Packages, repo: Repo, sha: str) -> tuple[PackageChange, ...]:
    """Returns the packages that both installed in different versions. `now` was installed at that commit.

    The project's own package is left out, since its version may change with every commit.
    """
    earlier, own = dict(then), _squashed(repo.name.partition("/")[2])
    others = ((name, version) for name, version in now if _squashed(name) != own and sha[:7] not in version)
    return tuple(sorted((name, earlier[name], new) for name, new in others if earlier.get(name, new) != new))


def names_one_of(text: str, changes: Sequence[PackageChange]) -> bool:
    """Tells whether an error's text names one of the packages."""
    words = set(map(_squashed, re.findall(r"[\w-]+", text)))
    return any(_squashed(name) in words for name, _, _ in changes)


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
