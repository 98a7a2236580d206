"""Credentials, and the accounts that requests are made as."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from drci.github.errors import Unauthorized
from drci.github.limits import MINUTE, Pacing, Throttle

RENEW_AHEAD = 4 * MINUTE  # longer than a request may wait for its turn
JWT_LIFE = 9 * MINUTE  # GitHub allows ten, by its own clock

Grant = tuple[str, float]
"""A bearer token, and when it expires."""


@dataclass(frozen=True, slots=True)
class Token:
    """A personal, installation or workflow token."""

    value: str = field(repr=False)

    def grant(self) -> Grant:
        if not re.fullmatch(r"[!-~]+", token := self.value.strip()):
            raise Unauthorized("The GitHub token is empty or has stray characters. Set GITHUB_TOKEN to a valid one.")
        return token, float("inf")


@dataclass(frozen=True, slots=True)
class App:
    """A GitHub App's id (or client id) and its private key in PEM form."""

    app_id: str
    private_key: str = field(repr=False)

    def grant(self, now: float) -> Grant:
        import jwt  # slow to import, and most users have a token

        expires = int(now) + JWT_LIFE
        claims = {"iss": self.app_id, "iat": int(now) - MINUTE, "exp": expires}
        pem = self.private_key.replace("\\n", "\n")  # as it is often written in a variable
        try:
            return jwt.encode(claims, pem, algorithm="RS256"), expires
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise Unauthorized(
                "The GitHub App's private key cannot be read. Give the whole .pem file from the App's settings."
            ) from None


@dataclass(frozen=True, slots=True)
class Author:
    """Who drci is in one repository."""

    login: Callable[[], str]  # takes a request the first time
    earlier_logins: Sequence[str]
    permissions: Mapping[str, str] | None  # GitHub lists them only for an App


class Account:
    """One identity with a rate limit of its own, whose token is renewed before it expires."""

    def __init__(self, name: str, grant: Callable[[], Grant], pacing: Pacing, *, cure: str) -> None:
        self.throttle = Throttle(name, pacing)
        self.cure = cure  # for when GitHub refuses the token
        self._grant, self._clock, self._lock = grant, pacing.clock, threading.Lock()
        self._token, self._expires = "", 0.0
        self.renewed = False

    def token(self, refused: str | None = None) -> str:
        """The token to send. Threads that all had the same one refused renew it only once."""
        with self._lock:
            if self._token in ("", refused) or self._clock() > self._expires - RENEW_AHEAD:
                self.renewed = bool(self._token)
                self._token, self._expires = self._grant()
            return self._token
