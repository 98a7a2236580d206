"""The login: HTTP Basic with any user name and the configured password, and a limit on wrong guesses."""

import base64
import hashlib
import hmac
import threading
import time
from collections import deque
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request

from drci.config import Settings

PERIOD = 60  # seconds for which a wrong guess counts
GUESSES_EACH, GUESSES_IN_ALL = 10, 100


class Guesses:
    """The recent wrong passwords. Past a limit none is looked at, or the right one would still give itself away."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._wrong: deque[tuple[float, str]] = deque(maxlen=GUESSES_IN_ALL)

    def used_up(self, address: str) -> bool:
        since = self._clock() - PERIOD
        recent = [guesser for when, guesser in self._wrong.copy() if when > since]
        return len(recent) >= GUESSES_IN_ALL or recent.count(address) >= GUESSES_EACH

    def accepts(self, address: str, given: bytes, password: bytes) -> bool:
        with self._lock:
            if self.used_up(address):
                return False
            right = hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(password).digest())
            if not right:
                self._wrong.append((self._clock(), address))
            return right


guesses = Guesses()


def authorized(request: Request, settings: Settings) -> bool:
    """Tells whether the request has the right password. While none is set, no request has."""
    password, given = settings.service.password, _given_password(request)
    if not password or given is None:
        return False
    return guesses.accepts(_address(request), given, password.get_secret_value().encode())


def challenge(request: Request) -> HTTPException:
    """Returns the answer to a visitor who must log in first."""
    if guesses.used_up(_address(request)):
        return HTTPException(429, "Too many wrong passwords. Try again in a minute.", {"Retry-After": str(PERIOD)})
    ask = {"WWW-Authenticate": 'Basic realm="drci", charset="UTF-8"'}
    return HTTPException(401, "Log in with any user name and the dashboard's password.", ask)


def _given_password(request: Request) -> bytes | None:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
