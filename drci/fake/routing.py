"""Finds the handler of a request, and pages its reply."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

from drci.fake.access import Identity
from drci.fake.repo import FakeRepo
from drci.fake.server import Reply, Request, json_reply
from drci.fake.views import Json

if TYPE_CHECKING:
    from drci.fake.hub import FakeGitHub

T = TypeVar("T")
Handler = Callable[..., Reply | Json]

DEFAULT_PAGE, LARGEST_PAGE = 30, 100


@dataclass
class Call:
    hub: "FakeGitHub"
    request: Request
    who: Identity
    path: str  # below the API's root; a repository's is /repositories/ID/...

    @property
    def repo(self) -> FakeRepo:
        return self.hub.repos[int(self.path.split("/")[2])]

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @cached_property
    def body(self) -> Json:
        return dict(json.loads(self.request.body or b"{}"))

    def time(self, name: str) -> datetime:
        """The query's lower bound of that name, or else the dawn of time."""
        return datetime.fromisoformat(self.query.get(name, "1970-01-01T00:00:00Z").removeprefix(">="))

    def page(self, items: Sequence[T], view: Callable[[T], Json], wrapper: str | None = None) -> Reply:
        size, number = min(int(self.query.get("per_page", DEFAULT_PAGE)), LARGEST_PAGE), int(self.query.get("page", 1))
        shown = [view(item) for item in items[(number - 1) * size : number * size]]
        reply = json_reply({"total_count": len(items), wrapper: shown} if wrapper else shown)
        if number * size < len(items):
            query = urlencode(self.query | {"page": str(number + 1)})
            reply.headers["Link"] = f'<{self.hub.url}{quote(self.path)}?{query}>; rel="next"'
        return reply


@dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern[str]
    permission: str  # "app" for the routes that take the App's JWT, and only that
    handler: Handler


class Router:
    """In a path, ~ is a repository, {n} a number and {s} any text. A handler's KeyError becomes a 404."""

    def __init__(self, *routers: "Router") -> None:
        self._routes: list[Route] = [route for router in routers for route in router._routes]

    def __call__(self, line: str, permission: str = "metadata") -> Callable[[Handler], Handler]:
        method, path = line.split()
        pattern = re.escape(path).replace(r"\~", r"/repositories/\d+")
        pattern = pattern.replace(r"\{n\}", r"(?P<number>\d+)").replace(r"\{s\}", "(.+)")

        def register(handler: Handler) -> Handler:
            self._routes.append(Route(method, re.compile(pattern), permission, handler))
            return handler

        return register

    def find(self, method: str, path: str) -> tuple[Route, Sequence[Any]] | None:
        for route in self._routes:
            if route.method == method and (match := route.pattern.fullmatch(path)):
                return route, [int(match["number"])] if match.lastgroup else match.groups()
        return None
