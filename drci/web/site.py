"""The routes, and who may see what."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from drci.config import Settings
from drci.store import Database
from drci.web import login


def routes(database: Database, settings: Settings) -> list[BaseRoute]:
    def log_in(request: Request) -> Response:
        if not login.authorized(request, settings):
            raise login.challenge(request)
        return RedirectResponse("./")

    return [Route("/login", log_in)]
