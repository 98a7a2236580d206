"""From settings to an open database, a GitHub client and the repositories to work on."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from platformdirs import user_data_path

from drci.config import Settings
from drci.config.files import read_text
from drci.config.settings import GitHubSettings
from drci.github import App, GitHub, Pauses, Token
from drci.model.errors import DrciError
from drci.project import Context, Project
from drci.store import Database


class Bot:
    def __init__(self, settings: Settings, database: Database, github: GitHub, context: Context) -> None:
        self.settings, self.database, self.github, self.context = settings, database, github, context
        self._projects: dict[str, Project] = {}

    def project(self, name: str) -> Project:
        if (key := name.lower()) not in self._projects:
            self._projects.setdefault(key, self.fresh_project(name))
        return self._projects[key]

    def fresh_project(self, name: str) -> Project:
        """As GitHub shows the repository now."""
        api = self.github.repository(name)
        return Project(api, self.database, self.settings.for_repo(name, api.repo.name), self.context)

    def repositories(self) -> list[str]:
        """Those in the settings, or else all that the App is installed on."""
        return list(self.settings.repositories) or self.github.installed_repositories()


@contextmanager
def connect(settings: Settings, context: Context | None = None, pauses: Pauses | None = None) -> Iterator[Bot]:
    options = settings.github
    secret = credentials(options)
    with (
        closing(open_database(settings)) as database,
        GitHub(
            options.api_url,
            secret,
            database,
            concurrency=options.concurrency,
            write_interval=options.write_interval,
            pauses=pauses,
            earlier_logins=options.earlier_logins,
        ) as github,
    ):
        yield Bot(settings, database, github, context or Context())


def open_database(settings: Settings) -> Database:
    """By default a file for each GitHub host, since two hosts may give one id to different things."""
    if settings.database_url:
        return Database(settings.database_url.get_secret_value())
    host = re.sub(r"[^\w.-]", "_", urlsplit(settings.github.api_url).netloc)
    return Database(f"sqlite:///{user_data_path('drci') / host}.db")


def credentials(options: GitHubSettings) -> Token | App:
    if options.app_id:
        if options.private_key:
            return App(options.app_id, options.private_key.get_secret_value())
        if options.private_key_file:
            return App(options.app_id, read_text(options.private_key_file, "the App's private key"))
        raise DrciError("github.app_id is set without a key; set github.private_key_file too")
    configured = options.token.get_secret_value() if options.token else None
    token = configured or os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or _gh_token(options.api_url)
    if not token:
        raise DrciError("no GitHub token was found; set GITHUB_TOKEN, or run `gh auth login`")
    return Token(token.strip())


def web_host(api_url: str) -> str:
    return (urlsplit(api_url).hostname or "").removeprefix("api.")


def _gh_token(api_url: str) -> str | None:
    """The GitHub CLI's token for this very host."""
    try:
        command = ["gh", "auth", "token", "--hostname", web_host(api_url)]
        return subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
