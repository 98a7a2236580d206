"""The fake GitHub itself: what happens to every request on its way to a route and back."""

import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from hashlib import sha256
from random import Random
from urllib.parse import quote, urlencode

from drci.fake.hub import DemoGitHub
from drci.fake.issues import Pull
from drci.fake.repo import FakeRepo
from drci.fake.routing import Call
from drci.fake.runs import Job
from drci.fake.server import Refusal, Reply, Request, Server
from tests.fake.access import Access, Identity
from tests.fake.routes import route as router
from tests.fake.storage import Storage

CALLS_KEPT = 10_000
TRICKLE_SECONDS = 0.05
SECONDARY_LIMIT = "You have exceeded a secondary rate limit."


class Fault(Enum):
    BAD_GATEWAY = auto()  # a 502, and nothing happened
    LATE_GATEWAY = auto()  # a 502, though the request took effect
    LOST = auto()  # the request took effect, and no reply came
    CUT = auto()  # the request took effect, and half a reply came
    TRICKLE = auto()  # the reply comes a byte at a time
    SLOW_DOWN = auto()  # a secondary rate limit, with Retry-After: 1
    SLOW_DOWN_VAGUELY = auto()  # a secondary rate limit that does not say for how long


class CutReply(Reply):
    def send_body(self, stream):
        stream.write(self.body[: len(self.body) // 2])
        stream.flush()
        raise ConnectionAbortedError


class TrickledReply(Reply):
    def send_body(self, stream):
        for index in range(len(self.body)):
            stream.write(self.body[index : index + 1])
            stream.flush()
            time.sleep(TRICKLE_SECONDS)


@dataclass
class KnownCall(Call):
    """A call whose token has been identified."""

    who: Identity


SPOILED_BODIES = {Fault.CUT: CutReply, Fault.TRICKLE: TrickledReply}
RANDOM_FAULTS = (Fault.BAD_GATEWAY, Fault.LATE_GATEWAY, Fault.LOST, Fault.CUT)
BAD_GATEWAY = Reply(502, b"<html>Bad gateway</html>")
FAULTS_UP_FRONT = {
    Fault.BAD_GATEWAY: BAD_GATEWAY,
    Fault.SLOW_DOWN: Refusal(429, SECONDARY_LIMIT, {"Retry-After": "1"}).reply,
    Fault.SLOW_DOWN_VAGUELY: Refusal(403, SECONDARY_LIMIT).reply,
}


@dataclass
class Stats:
    requests: int = 0  # to the API
    counted: int = 0  # that cost quota
    refused: int = 0  # for want of quota
    writes: int = 0  # that changed a repository
    reruns: int = 0
    dispatches: int = 0
    downloads: int = 0


class FakeGitHub(DemoGitHub):
    """With `enterprise` it is an older Enterprise Server: under /api/v3, with no rate limit or dispatched run's id."""

    def __init__(
        self, *, quota: int = 5000, enterprise: bool = False, seed: int = 0, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__(clock)
        self.enterprise, self.fault_rate = enterprise, 0.0
        self.stats = Stats()
        self.calls: deque[str] = deque(maxlen=CALLS_KEPT)  # such as "GET /repos/octo/widgets 304"
        self.problems: list[str] = []
        self.refused_words: set[str] = set()  # a comment or a check's summary that holds one gets a 422
        self.merge_states: dict[Pull, str] = {}  # in place of what its checks give, such as "blocked"
        self.conflicting: set[Pull] = set()  # merged PRs that cannot be reverted
        self.manifests: dict[str, dict] = {}  # of the Apps that wait for their key, by code
        self.scopes: str | None = None  # set it to make users' tokens classic ones
        self.cut_logs: dict[int, int] = {}  # how many bytes are served, by job id
        self.access = Access(self, None if enterprise else quota)
        self.token = self.user_token(self.login)
        self._dice, self._root = Random(seed), "/api/v3" if enterprise else ""
        self._planned: list[tuple[Fault | Reply, str, str]] = []
        self._log_host = Server(partial(self._answer, self._download))
        self.url, self.storage = self.url + self._root, Storage(self, self._log_host.url)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._log_host.stop()
        if self.problems:
            raise AssertionError(f"The fake GitHub could not serve: {'; '.join(self.problems)}")

    def offer(self, content: bytes) -> Reply:
        return self.storage.redirect(content)

    def answer(self, request: Request) -> Reply | None:
        return self._answer(self._api, request)

    def cut_log(self, job: Job, *, before: str) -> None:
        """Serve only the lines before the one with this text, as GitHub does while a log is still being uploaded."""
        self.cut_logs[job.id] = job.log.rindex(b"\n", 0, job.log.index(before.encode())) + 1

    def complete_log(self, job: Job) -> None:
        del self.cut_logs[job.id]

    def rename(self, repo: FakeRepo, name: str) -> None:
        repo.name, self._names[name.lower()] = name, repo

    def user_token(self, login: str) -> str:
        return self.access.issue(Identity("user", login))

    def workflow_token(self) -> str:
        return self.access.issue(Identity("workflow", "github-actions[bot]"))

    def install(self, owner: str) -> None:
        """Install the App on all of an owner's repositories."""
        self.access.installations[owner] = self.next_id()

    def revoke_tokens(self) -> None:
        self.access.tokens.clear()

    def withdraw(self, permission: str, *, leaving: str = "none") -> None:
        """Lower every token's permission, such as "checks" or "pull_requests". `leaving="write"` restores it."""
        self.access.permissions[permission] = leaving

    def leave_quota(self, requests: int) -> None:
        """Spend all but this much of every account's quota, until the hour is over."""
        self.access.leave(requests)

    def fail(self, fault: Fault | Reply, *, times: int = 1, method: str = "", path: str = "") -> None:
        """Spoil, or answer outright, the next requests whose path matches `path`. The log host's is /storage."""
        self._planned += [(fault, method, path)] * times

    def mend(self) -> None:
        """Drop the faults that are still planned."""
        with self.lock:
            self._planned.clear()

    def _answer(self, host: Callable[[Request], Reply], request: Request) -> Reply | None:
        with self.lock:
            self.stats.requests += host == self._api
            try:
                reply = self._spoil(host, request)
            except Exception as error:
                self.problems.append(f"{request.method} {request.path}: {error!r}")
                reply = Refusal(400, self.problems[-1]).reply
            self.calls.append(f"{request.method} {request.path} {reply.status if reply else 'lost'}")
            return reply

    def _spoil(self, host: Callable[[Request], Reply], request: Request) -> Reply | None:
        fault = self._draw_fault(request)
        if isinstance(fault, Reply):
            return fault
        if fault in FAULTS_UP_FRONT:
            return FAULTS_UP_FRONT[fault]
        reply = host(request)
        if shape := SPOILED_BODIES.get(fault):
            return shape(reply.status, reply.body, reply.headers)
        return None if fault is Fault.LOST else BAD_GATEWAY if fault is Fault.LATE_GATEWAY else reply

    def _draw_fault(self, request: Request) -> Fault | Reply | None:
        for index, (_, method, path) in enumerate(self._planned):
            if method in ("", request.method) and re.search(path, request.path):
                return self._planned.pop(index)[0]
        return self._dice.choice(RANDOM_FAULTS) if self._dice.random() < self.fault_rate else None

    def _download(self, request: Request) -> Reply:
        self.stats.downloads += 1
        return self.storage.answer(request)

    def _api(self, request: Request) -> Reply:
        path = request.path.removeprefix(self._root)
        if (open_route := router.find(request.method, path)) and open_route[0].permission == "anyone":
            return open_route[0].answer(Call(self, request, "", path), open_route[1])
        try:
            who = self.access.identify(request.headers.get("Authorization", ""))
        except Refusal as refusal:
            return refusal.reply
        if not self.access.remaining(who):
            self.stats.refused += 1
            return Refusal(403, "API rate limit exceeded", self.access.headers(who)).reply
        try:
            reply = _conditional(request, self._route(request, who))
        except Refusal as refusal:
            reply = refusal.reply
        if reply.status != 304 and who.kind != "app":
            self.stats.counted += 1
            self.access.charge(who)
        self.stats.writes += request.method != "GET" and reply.status < 300 and "/repos" in request.path
        reply.headers |= self.access.headers(who)
        if who.kind == "user" and self.scopes is not None:
            reply.headers["X-OAuth-Scopes"] = self.scopes
        return reply

    def _route(self, request: Request, who: Identity) -> Reply:
        path = self._locate(request, who)
        if not (found := router.find(request.method, path)):
            raise NotImplementedError("no such route")
        route, arguments = found
        if (route.permission == "app") != (who.kind == "app"):
            raise Refusal(401, "Bad credentials")
        self.access.require(who, route.permission, "read" if request.method == "GET" else "write")
        return route.answer(KnownCall(self, request, who.login, path, who), arguments)

    def _locate(self, request: Request, who: Identity) -> str:
        """The path below the API's root, with a repository named by its id."""
        if self.enterprise and request.path == "/api/graphql":
            return "/graphql"
        if not request.path.startswith(self._root):
            raise NotImplementedError("outside the API")
        path = request.path.removeprefix(self._root)
        if not (match := re.fullmatch(r"(?:/repos/([^/]+/[^/]+)|/repositories/(\d+))(.*)", path)):
            return path
        name, key, rest = match.groups()
        repo = self._names.get(name.lower()) if name else self.repos.get(int(key))
        if not repo or not who.sees(repo):
            raise Refusal(404, "Not Found")
        path = f"/repositories/{repo.id}{rest}"
        if name and name.lower() != repo.name.lower():
            location = f"{self.url}{quote(path)}?{urlencode(request.query)}".removesuffix("?")
            raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently", {"Location": location})
        return path


def _conditional(request: Request, reply: Reply) -> Reply:
    """As on GitHub, an ETag covers the body and the token, but not the Link header."""
    if request.method != "GET" or reply.status != 200:
        return reply
    etag = f'W/"{sha256(request.headers["Authorization"].encode() + reply.body).hexdigest()}"'
    if request.headers.get("If-None-Match") == etag:
        reply = Reply(304)
    reply.headers["ETag"] = etag
    return reply
