"""Finds the handler of a request, and pages its reply."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

from drci.fake.repo import FakeRepo
from drci.fake.server import Refusal, Reply, Request, json_reply
from drci.fake.views import Json

if TYPE_CHECKING:
    from drci.fake.hub import DemoGitHub

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Reply | Json])

DEFAULT_PAGE, LARGEST_PAGE = 30, 100
FIRST_TIME, LAST_TIME = "1970-01-01T00:00:00Z", "9999-01-01T00:00:00Z"


@dataclass
class Call:
    hub: "DemoGitHub"
    request: Request
    login: str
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

    def period(self, name: str) -> tuple[datetime, datetime]:
        """The first and last time that the query's filter of that name allows: T, >=T, <=T or A..B."""
        text = self.query.get(name, "").removeprefix(">=").replace("<=", "..")
        first, _, last = text.partition("..")
        return datetime.fromisoformat(first or FIRST_TIME), datetime.fromisoformat(last or LAST_TIME)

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
    handler: Callable[..., Reply | Json]

    def answer(self, call: Call, arguments: Sequence[Any]) -> Reply:
        try:
            result = self.handler(call, *arguments)
        except KeyError:
            return Refusal(404, "Not Found").reply
        return result if isinstance(result, Reply) else json_reply(result)


class Router:
    """In a path, ~ is a repository, {n} a number, {sha} a commit and {s} any text. A KeyError becomes a 404."""

    def __init__(self, fallback: "Router | None" = None) -> None:
        self._routes: list[Route] = []
        self._fallback = fallback

    def __call__(self, line: str, permission: str = "metadata") -> Callable[[Handler], Handler]:
        method, path = line.split()
        pattern = re.escape(path).replace(r"\~", r"/repositories/\d+")
        pattern = pattern.replace(r"\{n\}", r"(?P<number>\d+)").replace(r"\{sha\}", "([^/]+)").replace(r"\{s\}", "(.+)")

        def register(handler: Handler) -> Handler:
            self._routes.append(Route(method, re.compile(pattern), permission, handler))
            return handler

        return register

    def find(self, method: str, path: str) -> tuple[Route, Sequence[Any]] | None:
        for route in self._routes:
            if route.method == method and (match := route.pattern.fullmatch(path)):
                return route, [int(match["number"])] if match.lastgroup else match.groups()
        return self._fallback.find(method, path) if self._fallback else None
