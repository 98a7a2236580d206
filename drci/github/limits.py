"""Keeps one account within GitHub's primary and secondary rate limits."""

import math
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Protocol

import httpx

from drci.github.errors import RateLimited, quoted

MINUTE, HOUR = 60, 3600
LONGEST_WAIT = 2 * MINUTE  # past this we raise, and let the caller come back later
PAUSE_LOOKUP_INTERVAL = 1.0
POINTS_A_MINUTE, POINTS_A_WRITE = 900, 5
CREATIONS = ((80, MINUTE), (500, HOUR))
PATH_VARIABLES = re.compile(
    r"/repos/[^/]+/[^/]+|/repositories/\d+|(?<=/compare)/.*|(?<=/collaborators)/[^/]+|/(?:[0-9a-f]{40}|\d+)(?=/|$)"
)


class Pauses(Protocol):
    """Lets several processes share what each learns about rate limits. Times are seconds since the epoch."""

    def until(self, account: str) -> float:
        """The time before which this account must send nothing; 0 if there is none."""

    def hold(self, account: str, until: float) -> None:
        """Stop this account's requests until then, unless they are already held for longer."""


class LocalPauses:
    def __init__(self) -> None:
        self._holds: dict[str, float] = {}

    def until(self, account: str) -> float:
        return self._holds.get(account, 0.0)

    def hold(self, account: str, until: float) -> None:
        self._holds[account] = max(until, self.until(account))


@dataclass(frozen=True, slots=True)
class Quota:
    limit: int
    remaining: int
    reset_at: datetime


@dataclass(frozen=True, slots=True)
class Pacing:
    """What all the accounts of one client have in common."""

    hosted: bool  # by GitHub itself, where the secondary limits are known
    write_interval: float
    clock: Callable[[], float]
    sleep: Callable[[float], None]
    pauses: Pauses


class Window:
    """Allows `size` requests in any `seconds`."""

    def __init__(self, size: int, seconds: float) -> None:
        self.starts: deque[float] = deque(maxlen=size)
        self._seconds = seconds

    @property
    def opens_at(self) -> float:
        return self.starts[0] + self._seconds if len(self.starts) == self.starts.maxlen else 0.0


class Throttle:
    def __init__(self, account: str, pacing: Pacing) -> None:
        self.quota: Quota | None = None
        self._account, self._pacing, self._lock = account, pacing, threading.Lock()
        self._spent_until = self._held_until = 0.0
        self._pauses_read_at = -math.inf
        self._writes = Window(1, pacing.write_interval)
        self._creations = [Window(*limit) for limit in CREATIONS]
        self._endpoints: dict[tuple[str, str], Window] = {}

    def admit(self, method: str, path: str) -> None:
        """Wait for this request's turn, or raise if that is too far off."""
        with self._lock:
            now = self._pacing.clock()
            if now < self._spent_until:
                raise RateLimited(self._spent_until)
            if now - self._pauses_read_at >= PAUSE_LOOKUP_INTERVAL:
                self._held_until = max(self._held_until, self._pacing.pauses.until(self._account))
                self._pauses_read_at = now
            windows = self._windows(method, path)
            start = max(now, self._held_until, *(window.opens_at for window in windows))
            if start - now > LONGEST_WAIT + self._pacing.write_interval:
                raise RateLimited(start)
            for window in windows:
                window.starts.append(start)
        if start > now:
            self._pacing.sleep(start - now)

    def observe(self, reply: httpx.Response, attempt: int) -> RateLimited | None:
        """Learn from a reply. Raises if the primary limit refused it, and returns the error if a secondary one did."""
        quota, pause = _quota(reply), _number(reply, "retry-after")
        refused = reply.status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
        if quota and on_quota(reply):
            self._track(quota)
        if refused and quota and not quota.remaining and pause is None:
            raise RateLimited(quota.reset_at.timestamp())
        if refused and pause is None and (reply.status_code != HTTPStatus.FORBIDDEN or _cites_limit(reply)):
            pause = MINUTE * 2**attempt
        if pause is None or not reply.is_error:
            return None
        until = self._pacing.clock() + pause
        self._hold(until)
        return RateLimited(until) if refused else None

    def _track(self, quota: Quota) -> None:
        self.quota = quota
        if not quota.remaining:
            self._spent_until = quota.reset_at.timestamp()
            self._hold(self._spent_until)

    def _hold(self, until: float) -> None:
        with self._lock:
            self._held_until = max(self._held_until, until)
            self._pacing.pauses.hold(self._account, until)

    def _windows(self, method: str, path: str) -> list[Window]:
        writing = method != "GET" and "/repos" in path
        windows = [self._writes] if writing else []
        if self._pacing.hosted:
            key = method, endpoint(path)
            if key not in self._endpoints:
                self._endpoints[key] = Window(POINTS_A_MINUTE // (POINTS_A_WRITE if writing else 1), MINUTE)
            windows.append(self._endpoints[key])
            if writing and method == "POST":
                windows += self._creations
        return windows


def endpoint(path: str) -> str:
    """The path without the parts that name a repository, a commit, a user or a number."""
    return PATH_VARIABLES.sub("/*", path)


def on_quota(reply: httpx.Response) -> bool:
    """Whether the request falls under the REST quota. GraphQL has one of its own."""
    return bool(reply.headers.get("x-ratelimit-resource", "core") == "core")


def _cites_limit(reply: httpx.Response) -> bool:
    return bool(re.search("rate limit|abuse detection", quoted(reply), re.IGNORECASE))


def _quota(reply: httpx.Response) -> Quota | None:
    limit, remaining, reset = (_number(reply, f"x-ratelimit-{name}") for name in ("limit", "remaining", "reset"))
    if remaining is None or reset is None:
        return None
    return Quota(limit or remaining, remaining, datetime.fromtimestamp(reset, UTC))


def _number(reply: httpx.Response, header: str) -> int | None:
    text = reply.headers.get(header, "")
    return int(text) if re.fullmatch("[0-9]{1,10}", text) else None
