"""The repositories that this service works on."""

import logging
from collections.abc import Sequence

from drci.connect import Bot
from drci.github import Forbidden, GitHubError, NotFound, RateLimited
from drci.model.ci import Repo
from drci.project import Project

log = logging.getLogger(__name__)


class Served:
    def __init__(self, bot: Bot, names: Sequence[str]) -> None:
        """With no names, it serves all that the App is installed on."""
        self._bot, self.chosen = bot, sorted({name.lower() for name in names})
        self.names = self.chosen
        self.connected: dict[str, Project] = {}

    def project(self, name: str) -> Project:
        if name not in self.connected:
            self.connected.setdefault(name, self._bot.fresh_project(name))
        return self.connected[name]

    def name_of(self, repo_id: int, full_name: str) -> str | None:
        """Returns the name under which an event's repository is served, if it is. A rename keeps the id."""
        if full_name.lower() in self.names:
            return full_name.lower()
        return next((name for name, project in self.connected.copy().items() if project.repo.id == repo_id), None)

    def is_public(self, repo: Repo) -> bool:
        """Goes by what GitHub last told this service, since the database may hold another service's repositories."""
        return any(
            project.repo.id == repo.id and not project.repo.private for project in self.connected.copy().values()
        )

    def check(self) -> None:
        """Raises for wrong credentials, permissions, repositories or settings. A spent quota is a reason to wait."""
        try:
            self._list()
            for name in self.names:
                self.project(name)
            for name in self.chosen:
                _try_permissions(self.project(name))
        except RateLimited as error:
            log.warning("%s", error)

    def update(self) -> None:
        """Notices new installations, and a repository that has become private or has another default branch."""
        self._list()
        self.connected = {name: project for name, project in self.connected.copy().items() if name in self.names}
        for name in self.names:
            try:
                if self._bot.github.repository(name).repo != self.project(name).repo:
                    del self.connected[name]
                    self.project(name)
            except GitHubError as error:
                if isinstance(error, NotFound):  # as a private repository looks to a token without access
                    self.connected.pop(name, None)
                log.warning("%s", error, extra={"repository": name})

    def _list(self) -> None:
        self.names = self.chosen or sorted(name.lower() for name in self._bot.repositories())


def _try_permissions(project: Project) -> None:
    """Raises if a permission that every sweep needs is missing. The sweep repeats these reads at no cost."""
    api, trunk = project.api, project.default_trunk
    try:
        next(api.pulls("all"), None)
        next(api.commits(trunk), None)
        api.recent_runs(branch=trunk)
        api.check_permission_to_write("pull_requests")
    except Forbidden:
        raise
    except GitHubError as error:  # any other trouble may pass, and the sweep reports it if not
        log.debug("%s", error)
