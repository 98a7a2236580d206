"""The routes, and who may see what."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from drci.config import Settings
from drci.model.ci import Repo
from drci.model.errors import DrciError
from drci.store import Database, RepoStore
from drci.web import benchmarks, login, markup, overview, pages, search, subjects
from drci.web.freshness import freshness
from drci.web.home import home
from drci.web.page import Page, Scope, refusal, root_of
from drci.web.pull import pull_page
from drci.web.pulls import pulls
from drci.web.quarantine import quarantine
from drci.web.snapshots import Snapshots

View = Callable[[Request], Page]
Format = Callable[[Request, Page], Response]
Vouches = Callable[[Repo], bool]  # whether this process itself has seen that a repository is public

REPO_PAGES: dict[str, Callable[[Scope], Page]] = {
    "": pulls,
    "/pull/{number}": pull_page,
    "/overview": overview.overview,
    "/trunk": pages.trunk_page,
    "/break": pages.one_break,
    "/search": search.everything,
    "/test": subjects.test,
    "/error": subjects.error,
    "/job": subjects.job,
    "/flaky": pages.flaky,
    "/quarantine": quarantine,
    "/benchmarks": benchmarks.benchmark_list,
    "/benchmarks/history": benchmarks.benchmark,
    "/{rest:path}": pages.wrong_address,
}
STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}

log = logging.getLogger(__name__)


def routes(database: Database, settings: Settings, vouches: Vouches = lambda repo: True) -> list[BaseRoute]:
    """Returns the dashboard's routes. Mount them last, since they take every path of two parts or more.

    Where others write to the database, pass `vouches`: a repository stored as public may have turned private since.
    """
    site = Site(database, settings, vouches)
    views: dict[str, View] = {"": site.home}
    views |= {"/{owner}/{name}" + path: partial(site.in_repo, view) for path, view in REPO_PAGES.items()}
    return [
        *(Route(f"/{file.name}", partial(_static, file)) for file in STATIC.iterdir()),
        Route("/login", site.log_in),
        Route("/help", partial(_answer, pages.help_page, _html)),
        *(Route(f"/api{path}", partial(_answer, view, _json)) for path, view in views.items()),
        *(Route(path or "/", partial(_answer, view, _html)) for path, view in views.items()),
    ]


class Site:
    def __init__(self, database: Database, settings: Settings, vouches: Vouches) -> None:
        self.database, self.settings, self.vouches = database, settings, vouches
        self.snapshots = Snapshots(database, settings)
        markup.compile_templates()
        self.snapshots.follow()

    def home(self, request: Request) -> Page:
        logged_in = login.authorized(request, self.settings)
        stores = [store for _, store in sorted(self._visible(logged_in=logged_in).items())]
        return home(
            stores, self.settings, self.snapshots, offer_login=bool(self.settings.service.password) and not logged_in
        )

    def in_repo(self, view: Callable[[Scope], Page], request: Request) -> Page:
        """A stranger gets the same answer about a private repository as about one that does not exist."""
        logged_in = login.authorized(request, self.settings)
        store = self._visible(logged_in=logged_in).get("{owner}/{name}".format_map(request.path_params).lower())
        if store is None:
            raise self._refusal(request, logged_in=logged_in)
        scope, repo = Scope(request, store, self.settings.for_repo(store.repo.name), self.snapshots), store.repo
        try:
            page = view(scope)
        except HTTPException as error:
            page = _refusal_page(error)
        if page.status != 200:
            return replace(page, values={"repo": repo, **page.values})
        synced = freshness(store, self.settings)
        values = {"repo": repo, "pull_link": scope.pull_link, "limit": scope.limit, "synced": synced, **page.values}
        return Page(page.template, values, lambda: {"repo": repo.name, **synced.json, **page.json()})

    def log_in(self, request: Request) -> Response:
        """A browser sends the password only after it was asked for it."""
        if login.authorized(request, self.settings):
            return RedirectResponse("./")
        return _html(request, _refusal_page(self._refusal(request, logged_in=False)))

    def _visible(self, *, logged_in: bool) -> dict[str, RepoStore]:
        """Maps lower-case names to the repositories that may be shown. Of two with one name, the newer has it."""
        stores = sorted(RepoStore.all(self.database), key=lambda store: store.repo.id)
        named = {store.repo.name.lower(): store for store in stores}
        return {name: store for name, store in named.items() if logged_in or self._is_public(store.repo)}

    def _is_public(self, repo: Repo) -> bool:
        return not repo.private and self.vouches(repo)

    def _refusal(self, request: Request, *, logged_in: bool) -> HTTPException:
        if self.settings.service.password and not logged_in:
            return login.challenge(request)
        return HTTPException(404, "drci shows no such repository. A private one needs the service.password setting.")


def not_found(request: Request, error: Exception) -> Response:
    """Answers an address that no route takes."""
    respond = _json if request.scope["path"].startswith("/api/") else _html
    return respond(request, refusal(pages.NO_SUCH_PAGE))


def _answer(view: View, respond: Format, request: Request) -> Response:
    try:
        return respond(request, view(request))
    except HTTPException as error:
        return respond(request, _refusal_page(error))
    except DrciError as error:  # its words may hold the database's address
        log.warning("the dashboard could not answer: %s", error)
        return respond(request, refusal("The database cannot be read. The service's log says why.", 503))


def _refusal_page(error: HTTPException) -> Page:
    return refusal(error.detail, error.status_code, error.headers)


def _html(request: Request, page: Page) -> Response:
    values = {"root": root_of(request), "request": request, "repo": None, **page.values}
    return HTMLResponse(markup.render(page.template, values), page.status, {**HEADERS, **page.headers})


def _json(request: Request, page: Page) -> Response:
    return JSONResponse(page.json(), page.status, {**HEADERS, **page.headers})


def _static(file: Path, request: Request) -> Response:
    return FileResponse(file, headers={**HEADERS, "Cache-Control": "max-age=600"})
