"""POST /webhook: checks a delivery's signature, and queues the tasks that its event calls for."""

import asyncio
import hmac
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from urllib.parse import unquote_to_bytes

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from drci.config import Settings
from drci.github import well_formed
from drci.service.events import Event, tasks_for
from drci.service.metrics import WEBHOOKS
from drci.service.served import Served
from drci.service.worker import Submit
from drci.store.database import StoreError

LARGEST_BODY = 5 * 2**20
IN_MEMORY = 2**16  # the rest of a body waits on disk until it proves to be GitHub's
READ_SECONDS = 10  # GitHub gives up on a delivery after this long
QUEUE_SECONDS = 5
MINOR_DELAY_SECONDS = 30
FORM_PREFIX = b"payload="


class BadDelivery(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        self.status, self.text = status, text


@dataclass(frozen=True)
class Webhook:
    settings: Settings
    served: Served
    submit: Submit
    # Threads of its own, so that deliveries which wait for a locked database do not hold up /healthz and the pages.
    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    async def receive(self, request: Request) -> Response:
        try:
            body = await self._signed_body(request)
            text = await self._take(request.headers.get("X-GitHub-Event", ""), _parse(body))
            status = HTTPStatus.ACCEPTED
        except BadDelivery as bad:
            status, text = bad.status, bad.text
        WEBHOOKS.labels(status.value).inc()
        return PlainTextResponse(text, status)

    async def _signed_body(self, request: Request) -> bytes:
        secret = self.settings.github.webhook_secret
        if not secret:
            raise BadDelivery(HTTPStatus.FORBIDDEN, "Webhooks are off. Set github.webhook_secret to turn them on.")
        _check_size(int(request.headers.get("Content-Length", 0)))
        signature = hmac.new(secret.get_secret_value().encode(), digestmod="sha256")
        with SpooledTemporaryFile(IN_MEMORY) as body:
            try:
                async with asyncio.timeout(READ_SECONDS):
                    async for chunk in request.stream():
                        _check_size(body.tell() + len(chunk))
                        signature.update(chunk)
                        body.write(chunk)
            except (TimeoutError, ClientDisconnect):
                raise BadDelivery(HTTPStatus.REQUEST_TIMEOUT, "The body did not arrive in time.") from None
            given = request.headers.get("X-Hub-Signature-256", "")
            if not hmac.compare_digest(given.encode(), f"sha256={signature.hexdigest()}".encode()):
                raise BadDelivery(
                    HTTPStatus.UNAUTHORIZED, "The signature is wrong. Give GitHub and drci the same secret."
                )
            body.seek(0)
            return body.read()

    async def _take(self, name: str, event: Event) -> str:
        about = event.repository
        repo = self.served.name_of(about.id, about.full_name) if about else None
        if about is None or repo is None:
            return "Ignored: it is about no repository that is served here."
        tasks = tasks_for(name, event, repo, self.settings.for_repo(repo, about.full_name))
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                for task in tasks:
                    await asyncio.wrap_future(self.threads.submit(self.submit, task, MINOR_DELAY_SECONDS * task.minor))
        except (StoreError, TimeoutError):
            text = "The database is not taking events. The next sweep catches up."
            raise BadDelivery(HTTPStatus.SERVICE_UNAVAILABLE, text) from None
        return "Accepted." if tasks else "Ignored: it changes nothing."


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        raise BadDelivery(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is larger than {LARGEST_BODY // 2**20} MB.")


def _parse(body: bytes) -> Event:
    if body.startswith(FORM_PREFIX):  # what a repository's webhook sends by default
        body = unquote_to_bytes(body.removeprefix(FORM_PREFIX).replace(b"+", b" "))
    try:
        return Event.model_validate_json(well_formed(body))
    except ValidationError:
        raise BadDelivery(HTTPStatus.BAD_REQUEST, "The body is not one of GitHub's events.") from None
