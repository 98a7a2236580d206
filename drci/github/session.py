"""Typed reads and writes: paging, and ETags that make an unchanged reply free."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import Any, Protocol, TypeVar
from urllib.parse import urlencode
from zlib import crc32

import httpx
from pydantic import TypeAdapter, ValidationError

from drci.github.auth import Account
from drci.github.errors import MAX_QUOTE, Forbidden, NotFound, Rejected, Unreachable, describe
from drci.github.payloads import GraphQLData, GraphQLErrors
from drci.github.wire import Caller, Wire, uncertain

T = TypeVar("T")

PAGE_SIZE = 100
_MAY_BE_ODD = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPE = re.compile(r"(?P<fine>\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u(?:0000|[dD][89a-fA-F]..)")


GRAPHQL_ERRORS = {
    "FORBIDDEN": Forbidden,
    "INSUFFICIENT_SCOPES": Forbidden,
    "NOT_FOUND": NotFound,
    "RATE_LIMITED": Unreachable,
}

CachedReply = tuple[str, str]
"""An ETag, and the text to use while it holds."""


class ReplyCache(Protocol):
    def get(self, key: str) -> CachedReply | None: ...

    def put(self, key: str, reply: CachedReply) -> None: ...


class Session(Caller):
    def __init__(self, wire: Wire, account: Account, replies: ReplyCache) -> None:
        super().__init__(wire, account)
        self._replies = replies

    def url(self, path: str, **query: str | int) -> httpx.URL:
        return httpx.URL(f"{self.wire.api_url}{path}?{urlencode(query)}" if query else self.wire.api_url + path)

    def get(self, shape: type[T], path: str, **query: str | int) -> T:
        return self._page(shape, self.url(path, **query))[0]

    def pages(self, shape: type[T], path: str, query: Mapping[str, str], *, appended: bool = False) -> Iterator[T]:
        """Each page, fetched when it is asked for. `appended` is for a bare list that grows at its end."""
        url: httpx.URL | None = self.url(path, **query, per_page=PAGE_SIZE)
        seen = set()
        while url and url not in seen:
            seen.add(url)
            page, following = self._page(shape, url, appended)
            yield page
            url = url.join(following) if following else None

    def graphql(self, shape: type[T], query: str, **variables: object) -> T:
        """GraphQL refuses with status 200 and a list of errors. A mutation is never sent twice."""
        url = httpx.URL(f"{self.wire.api_url.removesuffix('/v3')}/graphql")
        reply = self.request("POST", url, {"query": query, "variables": variables}, once=query.startswith("mutation"))
        if errors := parse(GraphQLErrors, reply).errors:
            why = "; ".join(error.message or "" for error in errors)[:MAX_QUOTE].rstrip(".")
            raise GRAPHQL_ERRORS.get(errors[0].type or "", Rejected)(f"GitHub refused: {why}")
        return parse(GraphQLData[shape], reply).data  # type: ignore[valid-type]  # the shape is known only at run time

    def _page(self, shape: type[T], url: httpx.URL, appended: bool = False) -> tuple[T, str]:
        adapter, version = _codec(shape)
        key = f"{version} {url}"
        etag, text = self._replies.get(key) or ("", "")
        reply = self.request("GET", url, etag=etag)
        if reply.status_code == HTTPStatus.NOT_MODIFIED:
            following, _, slim = text.partition("\n")
            with suppress(ValidationError):
                return adapter.validate_json(slim), following
            reply = self.request("GET", url)
        page, following = parse(shape, reply), reply.links.get("next", {}).get("url", "")
        # A full last page keeps its ETag when another appears behind it, and a 304 would hide that one.
        may_hide_more = appended and not following and isinstance(page, list) and len(page) >= PAGE_SIZE
        if "ETag" in reply.headers and not may_hide_more:
            self._replies.put(key, (reply.headers["ETag"], f"{following}\n{adapter.dump_json(page).decode()}"))
        return page, following


def well_formed(document: bytes) -> str:
    """Replaces what a JSON document may hold but a string in the database may not: NULs and lone surrogates."""
    text = document.decode(errors="replace")
    return _ESCAPE.sub(lambda escape: escape["fine"] or "\ufffd", text) if _MAY_BE_ODD.search(text) else text


def parse(shape: type[T], reply: httpx.Response) -> T:
    try:
        value: T = _codec(shape)[0].validate_json(well_formed(reply.content))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "body"
        raise Rejected(
            f"The reply to {describe(reply.request)} is not like GitHub's ({where}: {problem['msg']}). "
            "Check GITHUB_API_URL.",
            reply.status_code,
        ) from None
    return value


def created(shape: type[T], reply: httpx.Response) -> T:
    try:
        return parse(shape, reply)
    except Rejected:
        raise uncertain(reply.request, "its reply cannot be read") from None


def _codec(shape: type[T]) -> tuple[TypeAdapter[T], str]:
    return _build_codec(shape)  # type: ignore[arg-type]  # mypy does not take a class for hashable


@cache
def _build_codec(shape: Any) -> tuple[TypeAdapter[Any], str]:
    """The version follows the schema, so a page cached by another release is never misread."""
    adapter = TypeAdapter(shape)
    return adapter, f"{crc32(json.dumps(adapter.json_schema()).encode()):08x}"
