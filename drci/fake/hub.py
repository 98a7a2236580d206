"""Serves made-up repositories over HTTP, to anyone who asks."""

import re
import threading
import time
from collections.abc import Callable
from typing import Self

from drci.fake.repo import FakeRepo
from drci.fake.routes import route
from drci.fake.routing import Call
from drci.fake.server import Refusal, Reply, Request, Server
from drci.fake.world import World


class DemoGitHub(World):
    login = "ci-bot"
    token = "ghp_demo"

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        super().__init__(clock)
        self.lock = threading.RLock()
        self.repos: dict[int, FakeRepo] = {}
        self._names: dict[str, FakeRepo] = {}  # in lower case
        self._offered: dict[str, bytes] = {}  # by path
        self._server = Server(self.answer)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def repo(self, name: str = "octo/widgets", *, trunk: str = "main", private: bool = False) -> FakeRepo:
        repo = FakeRepo(self, name, trunk=trunk, private=private, writers=[self.login])
        self.repos[repo.id] = self._names[name.lower()] = repo
        return repo

    def offer(self, content: bytes) -> Reply:
        """The reply to a request for a log or an artifact."""
        path = f"/storage/{self.next_id()}"
        self._offered[path] = content
        return Reply(302, headers={"Location": self.url + path})

    def answer(self, request: Request) -> Reply | None:
        if request.path in self._offered:
            return Reply(200, self._offered.pop(request.path))
        path = re.sub(r"^/repos/([^/]+/[^/]+)", lambda name: f"/repositories/{self._names[name[1]].id}", request.path)
        if not (found := route.find(request.method, path)):
            return Refusal(404, "Not Found").reply
        with self.lock:
            return found[0].answer(Call(self, request, self.login, path), found[1])
