"""Finds the pull request of the branch that is checked out."""

import re
from contextlib import suppress
from dataclasses import dataclass

from drci.cli.naming import git
from drci.config.fields import repo_name
from drci.github import RepoApi
from drci.model.errors import DrciError

_CURE = "name the pull request, as in `drci classify 12`"


@dataclass(frozen=True)
class Branch:
    name: str
    remote: str  # that it tracks: a remote's name or an address
    tracked: str  # the ref there

    @classmethod
    def current(cls) -> "Branch":
        if git("rev-parse", "--git-dir") is None:
            raise DrciError(f"this folder is not a git checkout; {_CURE}")
        if not (ref := git("symbolic-ref", "--quiet", "HEAD")):
            raise DrciError(f"HEAD is detached, so there is no branch to look up; {_CURE}")
        name = ref.removeprefix("refs/heads/")
        return cls(name, git("config", f"branch.{name}.remote") or "", git("config", f"branch.{name}.merge") or "")

    @property
    def number(self) -> int | None:
        """`gh pr checkout` makes a branch track the PR's own ref where it may not push to the fork."""
        found = re.fullmatch(r"refs/pull/([0-9]{1,9})/(?:head|merge)", self.tracked)
        return int(found[1]) if found else None

    @property
    def base_repo(self) -> str | None:
        """The repository of the PR, where the branch itself tells."""
        return _repo_at(self.remote) if self.number else None

    def pull_number(self, api: RepoApi) -> int:
        if self.number:
            return self.number
        heads = self._heads(api.repo.name, api.repo.default_branch)
        for owner, branch in heads:
            if pull := api.pull_from(branch, owner):
                return pull.number
        tried = " or ".join(f"{owner}:{branch}" for owner, branch in heads)
        raise DrciError(f"{api.repo.name} has no open pull request from {tried}; open one, or {_CURE}")

    def _heads(self, base: str, trunk: str) -> list[tuple[str, str]]:
        """The owners and names under which it may have been pushed, the likeliest first."""
        pushed_to = git("config", f"branch.{self.name}.pushRemote") or git("config", "remote.pushDefault")
        upstream, tracked = _repo_at(self.remote), self.tracked.removeprefix("refs/heads/")
        places = [(_repo_at(pushed_to or self.remote), self.name), (_repo_at("origin"), self.name)]
        if tracked and ((upstream or "").lower(), tracked) != (base.lower(), trunk):  # else it only started there
            places.insert(1, (upstream, tracked))
        known = [(repo, branch) for repo, branch in places if repo] or [(base, self.name)]
        return list(dict.fromkeys((repo.partition("/")[0], branch) for repo, branch in known))


def _repo_at(remote: str) -> str | None:
    with suppress(ValueError):
        return repo_name(git("remote", "get-url", "--", remote) or remote)
    return None
