"""HTTP to GitHub: retries, redirects, and who gets to see the token."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from http import HTTPStatus
from typing import TypeVar

import httpx

from drci import __version__
from drci.github.auth import Account
from drci.github.errors import GitHubError, Rejected, Unauthorized, Uncertain, Unreachable, describe, quoted, refusal
from drci.github.limits import endpoint, on_quota
from drci.github.outages import Outages

T = TypeVar("T")

TRIES = 5
FIRST_BACKOFF = 0.1
MAX_REDIRECTS = 5
STALL_PAUSE = 60  # seconds for which a download that stalled is not tried again
TIMEOUT = httpx.Timeout(20, connect=3)  # GitHub gives up on a request after 10 s
API_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
UNPROXIED = {"all://127.0.0.1": None, "all://localhost": None}  # a proxy cannot reach the demo's stand-in

log = logging.getLogger(__name__)
_certificates = cache(httpx.create_ssl_context)
BASE_SECONDS, BYTES_A_SECOND, LONGEST_SECONDS = 10.0, 50_000, 300  # these make up the deadline of a reply


class Wire:
    """The connections that all accounts share."""

    def __init__(self, api_url: str, concurrency: int, sleep: Callable[[float], None]) -> None:
        self.api_url = api_url.strip().rstrip("/")
        self._api = _address(self.api_url)
        self._slots, self._sleep = threading.Semaphore(concurrency), sleep
        self._has_answered = False
        self._http = httpx.Client(
            headers={"User-Agent": f"drci/{__version__}"},
            timeout=TIMEOUT,
            verify=_certificates(),
            mounts=UNPROXIED,
            event_hooks={"response": [_set_deadline]},
        )
        for library in ("httpx", "httpcore"):
            logging.getLogger(library).setLevel(logging.WARNING)  # below that they log signed URLs

    @property
    def hosted(self) -> bool:
        return self._api.host.endswith((".github.com", ".ghe.com"))

    def close(self) -> None:
        self._http.close()

    def is_api(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self._api.scheme, self._api.host, self._api.port)

    def attempts(self) -> Iterator[int]:
        for attempt in range(TRIES):
            if attempt:
                self._sleep(FIRST_BACKOFF * 2 ** (attempt - 1))
            yield attempt

    def send(self, method: str, url: httpx.URL, headers: dict[str, str], body: object) -> httpx.Response:
        with self._slots:
            reply = self._http.request(method, url, headers=API_HEADERS | headers, json=body)
        self._has_answered = True
        return reply

    def hopeless(self, error: httpx.RequestError) -> bool:
        """A host that has never answered is not worth a second time-out."""
        return isinstance(error, httpx.TimeoutException) and not self._has_answered

    def stream(self, url: httpx.URL, reader: Callable[[Iterator[bytes]], T]) -> T:
        """Read a signed URL, with no token. Raises httpx's errors, even if the reader swallowed them."""
        breaks: list[httpx.RequestError] = []

        def chunks(reply: httpx.Response) -> Iterator[bytes]:
            try:
                yield from reply.iter_bytes()
            except httpx.RequestError as error:
                breaks.append(error)
                raise

        with self._http.stream("GET", url, headers={"Accept-Encoding": "identity"}, follow_redirects=True) as reply:
            result = reader(chunks(reply.raise_for_status()))
        if breaks:
            raise breaks[0]
        return result


class _Count:
    requests = 0


_OWN_COUNT = ContextVar[_Count]("own count")


@contextmanager
def own_count() -> Iterator[None]:
    """Within it, `counted` tells only of this context's requests, so that tasks do not spend each other's budgets."""
    token = _OWN_COUNT.set(_Count())
    try:
        yield
    finally:
        _OWN_COUNT.reset(token)


class Caller:
    """Makes requests as one account, and counts those that cost quota."""

    def __init__(self, wire: Wire, account: Account) -> None:
        self.wire, self.account = wire, account
        self._count, self.outages = _Count(), Outages()
        self._stalled: dict[httpx.URL, tuple[float, str]] = {}  # until when, and the error
        self._lock = threading.Lock()

    @property
    def counted(self) -> int:
        return _OWN_COUNT.get(self._count).requests

    def request(
        self, method: str, url: httpx.URL, body: object = None, *, etag: str = "", once: bool = False
    ) -> httpx.Response:
        """A reply that is no error. With `once`, a request that may have taken effect is never sent again."""
        send = partial(self._follow, method, url, body, etag, once)
        if method != "GET":  # a write that fails is never passed over
            return send()
        return self.outages.watch(endpoint(url.path), send, partial(self.request, method, url, etag=etag))

    def download(self, url: httpx.URL, reader: Callable[[Iterator[bytes]], T]) -> T:
        """Stream the file that `url` redirects to."""
        read, sample = partial(self._download, url, reader), partial(self.download, url, lambda body: next(body, b""))
        return self.outages.watch(f"download {endpoint(url.path)}", read, sample)

    def _follow(self, method: str, url: httpx.URL, body: object, etag: str, once: bool) -> httpx.Response:
        for _ in range(MAX_REDIRECTS):
            reply = self._persist(method, url, body, etag, once)
            if not reply.has_redirect_location or _leads_to_file(reply):
                return reply
            url = url.join(reply.headers["Location"])
        raise Rejected(f"GitHub keeps redirecting {describe(reply.request)}. Check GITHUB_API_URL.")

    def _download(self, url: httpx.URL, reader: Callable[[Iterator[bytes]], T]) -> T:
        """A signed address lasts a minute, so each try asks for a new one."""
        self._stalled = {each: stall for each, stall in self._stalled.copy().items() if stall[0] > time.monotonic()}
        if stall := self._stalled.get(url):  # or each PR that needs this log would wait out its deadline
            raise StorageError(stall[1])
        for _ in self.wire.attempts():
            reply = self.request("GET", url)
            if not reply.has_redirect_location:
                raise Rejected(f"GitHub gave no address for {describe(reply.request)}. Check GITHUB_API_URL.")
            signed = reply.url.join(reply.headers["Location"])
            try:
                return self.wire.stream(signed, reader)
            except httpx.HTTPStatusError as error:
                status, why = error.response.status_code, f"status {error.response.status_code}"
                if error.response.is_client_error and status != HTTPStatus.TOO_MANY_REQUESTS:
                    break
            except httpx.ReadTimeout as error:
                message = f"The download for {describe(reply.request)} stalled ({error}). Try again later."
                self._stalled[url] = time.monotonic() + STALL_PAUSE, message
                log.warning("%s", message)
                raise StorageError(message) from None
            except httpx.RequestError as error:
                status, why = 0, type(error).__name__
        raise StorageError(f"The download from {signed.host} failed ({why}). Try again later.", status)

    def _persist(self, method: str, url: httpx.URL, body: object, etag: str, once: bool) -> httpx.Response:
        refused: str | None = None
        failure: GitHubError
        for attempt in self.wire.attempts():
            self.account.throttle.admit(method, url.path)
            token = self.account.token()
            headers = {"If-None-Match": etag} if etag else {}
            if self.wire.is_api(url):
                headers["Authorization"] = f"Bearer {token}"
            try:
                reply = self.wire.send(method, url, headers, body)
            except httpx.RequestError as error:
                why = str(error).rstrip(".") or type(error).__name__
                if once and not isinstance(error, NEVER_SENT):
                    raise uncertain(error.request, why) from None
                failure = Unreachable(f"Cannot reach {url.host}: {why}. Check the network and GITHUB_API_URL.")
                if self.wire.hopeless(error):
                    break
                continue
            status = reply.status_code
            if limited := self.account.throttle.observe(reply, attempt):
                failure = limited
            elif reply.is_server_error:
                if once:
                    raise uncertain(reply.request, f"status {status}")
                failure = Unreachable(f"GitHub answers {describe(reply.request)} with {status}. Try later.", status)
            elif status == HTTPStatus.UNAUTHORIZED:
                failure = Unauthorized(f"GitHub refused the credentials: {quoted(reply)}. {self.account.cure}", status)
                if refused or self.account.token(refused=token) == token:
                    break
                refused = token
            else:
                return self._accept(reply)
        raise failure

    def _accept(self, reply: httpx.Response) -> httpx.Response:
        with self._lock:
            _OWN_COUNT.get(self._count).requests += reply.status_code != HTTPStatus.NOT_MODIFIED and on_quota(reply)
        if reply.is_error:
            raise refusal(reply)
        return reply


class StorageError(Unreachable):
    """The host that keeps logs and artifacts refused, stalled, or kept breaking off."""


def uncertain(request: httpx.Request, why: str) -> Uncertain:
    return Uncertain(f"{describe(request)} may or may not have taken effect ({why}). Look before repeating it.")


def _leads_to_file(reply: httpx.Response) -> bool:
    """A renamed repository redirects to the same resource; a log or an artifact, to storage."""
    resource = reply.url.path.rpartition("/")[2]
    moved = reply.status_code != HTTPStatus.FOUND and httpx.URL(reply.headers["Location"]).path.endswith(resource)
    return "/actions/" in reply.url.path and resource in ("logs", "zip") and not moved


def _address(api_url: str) -> httpx.URL:
    try:
        url = httpx.URL(api_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise Unreachable(
            "GitHub's API address is not a plain URL. Set GITHUB_API_URL to https://api.github.com "
            "or https://HOST/api/v3."
        )
    return url


def _set_deadline(reply: httpx.Response) -> None:
    """Gives the body a deadline. A time-out on each read does not, since a trickle of bytes keeps renewing it."""
    if isinstance(reply.stream, httpx.SyncByteStream):
        reply.stream = _TimedBody(reply.stream)


class _TimedBody(httpx.SyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        """A large body earns more time as it comes. What its reader spends between chunks does not count."""
        waited, size, asked_at = 0.0, 0, time.monotonic()
        for chunk in self._stream:
            waited, size = waited + time.monotonic() - asked_at, size + len(chunk)
            if waited > min(BASE_SECONDS + size / BYTES_A_SECOND, LONGEST_SECONDS):
                raise httpx.ReadTimeout(f"only {size:,} bytes came in {waited:.0f} seconds")
            yield chunk
            asked_at = time.monotonic()

    def close(self) -> None:
        self._stream.close()
