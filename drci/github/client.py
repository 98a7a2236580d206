"""The way in: turns credentials and a repository's name into its API."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from drci.github import payloads
from drci.github.auth import Account, App, Author, Grant, Token
from drci.github.errors import Forbidden, NotFound, Unauthorized, if_missing
from drci.github.limits import LocalPauses, Pacing, Pauses
from drci.github.repository import RepoApi
from drci.github.session import ReplyCache, Session, parse
from drci.github.wire import Wire

REPO_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)
INSTALLATION_PREFIX = "ghs_"


class GitHub:
    def __init__(
        self,
        api_url: str,
        credentials: Token | App,
        cache: ReplyCache,
        *,
        concurrency: int = 4,
        write_interval: float = 1.0,
        pauses: Pauses | None = None,
        earlier_logins: Sequence[str] = (),
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._credentials, self._cache, self._wire = credentials, cache, Wire(api_url, concurrency, sleep)
        self._pacing = Pacing(self._wire.hosted, write_interval, clock, sleep, pauses or LocalPauses())
        self._own = self._session(_own_account(credentials, self._pacing))
        self._installations: dict[int, Account] = {}
        self._login, self._earlier_logins, self._lock = "", earlier_logins, threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._wire.close()

    def repository(self, name: str) -> RepoApi:
        """The repository that is called OWNER/NAME, or was before a rename."""
        if not REPO_NAME.fullmatch(name):
            raise NotFound(f"{name!r} is not a repository's name. Write it as OWNER/NAME.")
        account, permissions = self._account_for(name)
        session, author = self._session(account), Author(self.login, self._earlier_logins, permissions)
        with if_missing(f"Repository {name} was not found. Check its name, and that the token can see it."):
            return RepoApi(session, session.get(payloads.Repo, f"/repos/{name}").value(), author)

    def installed_repositories(self) -> list[str]:
        """The repositories that an App can work on. A token has none."""
        if isinstance(self._credentials, Token):
            return []
        pages = self._own.pages(list[payloads.Installation], "/app/installations", {}, appended=True)
        active = [installation.id for page in pages for installation in page if not installation.suspended_at]
        names: list[str] = []
        for installation in active:
            session = self._session(self._installation(installation))
            for page in session.pages(payloads.Wrapped[payloads.Repo], "/installation/repositories", {}):
                names += [repo.full_name for repo in page.items if not repo.archived]
        return names

    def _session(self, account: Account) -> Session:
        return Session(self._wire, account, self._cache)

    def _account_for(self, name: str) -> tuple[Account, Mapping[str, str] | None]:
        """The account to use for a repository, and its permissions there if GitHub lists them."""
        if isinstance(self._credentials, Token):
            return self._own.account, None
        with if_missing(f"The GitHub App is not installed on {name}. Check the name, and install the App there."):
            installation = self._own.get(payloads.Installation, f"/repos/{name}/installation")
        return self._installation(installation.id), installation.permissions

    def _installation(self, installation: int) -> Account:
        grant, cure = partial(self._installation_grant, installation), "Check that the App is still installed."
        account = Account(f"installation-{installation}", grant, self._pacing, cure=cure)
        return self._installations.setdefault(installation, account)

    def _installation_grant(self, installation: int) -> Grant:
        url = self._own.url(f"/app/installations/{installation}/access_tokens")
        try:
            access = parse(payloads.AccessToken, self._own.request("POST", url))
        except NotFound:  # which callers would take to be about their pull request or log
            raise Unauthorized("The GitHub App has been uninstalled. Install it again.") from None
        return access.token, access.expires_at.timestamp()

    def login(self) -> str:
        with self._lock:
            self._login = self._login or self._ask_login()
            return self._login

    def _ask_login(self) -> str:
        if isinstance(self._credentials, App):
            return f"{self._own.get(payloads.App, '/app').slug}[bot]"
        if not self._own.account.token().startswith(INSTALLATION_PREFIX):
            with suppress(Forbidden):
                return self._own.get(payloads.User, "/user").login
        return f"{self._own.graphql(payloads.Viewer, '{viewer{login}}').viewer.login.removesuffix('[bot]')}[bot]"


def _own_account(credentials: Token | App, pacing: Pacing) -> Account:
    if isinstance(credentials, App):
        cure = "Check the App's id, its private key and this machine's clock."
        return Account(f"app-{credentials.app_id}", lambda: credentials.grant(pacing.clock()), pacing, cure=cure)
    fingerprint = hashlib.sha256(credentials.grant()[0].encode()).hexdigest()[:12]
    return Account(f"token-{fingerprint}", credentials.grant, pacing, cure="Set GITHUB_TOKEN to a valid token.")
