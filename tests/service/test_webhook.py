import asyncio
from urllib.parse import urlencode

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Route

from drci.config import Settings
from drci.service.inbox import Inbox
from drci.service.served import Served
from drci.service.webhook import LARGEST_BODY, Webhook
from tests.service.process import SECRET, event, signed


@pytest.fixture
def deliver(repo, start_bot):
    """Gives the reply's status, and the keys of the tasks that came of it."""
    served = Served(start_bot(), [repo.name])
    served.check()

    async def deliver(body, headers=None, secret=SECRET):
        hook, tasks = Webhook(Settings(github={"webhook_secret": secret}), served, Inbox()), []
        transport = httpx.ASGITransport(Starlette(routes=[Route("/", hook.receive, methods=["POST"])]))
        headers = signed("pull_request", body) if headers is None else headers
        async with httpx.AsyncClient(transport=transport) as client:
            reply = await client.post("http://drci.example/", content=body, headers=headers)
        hook.inbox.release(0, tasks.append)
        return reply.status_code, [task.key for task in tasks]

    return lambda *arguments, **options: asyncio.run(deliver(*arguments, **options))


@pytest.fixture
def body(repo):
    return event(repo, pull_request={"number": 7, "title": "a + b"})


def test_a_signed_event_is_taken_as_json_or_as_a_form(deliver, body):
    assert deliver(body) == deliver(urlencode({"payload": body}).encode()) == (202, ["pull octo/widgets 7"])


@pytest.mark.parametrize("signature", [b"", b"sha256=00", b"sha256=\xff"])
def test_the_signature_is_checked_before_the_body_is_read_as_json(deliver, signature):
    assert deliver(b"not JSON", {"X-Hub-Signature-256": signature}) == (401, [])


@pytest.mark.parametrize("secret", [None, ""])
def test_with_no_secret_nothing_is_taken(deliver, body, secret):
    assert deliver(body, secret=secret) == (403, [])


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"issue": {"number": 1e30}}'], ids=len)
def test_a_signed_body_that_is_no_event_is_refused(deliver, body):
    assert deliver(body) == (400, [])


def test_an_endless_body_is_cut_off(deliver):
    sent = []

    async def endless():
        while True:
            sent.append(2**20)
            yield bytes(2**20)

    assert deliver(endless(), {}) == (413, [])
    assert sum(sent) == LARGEST_BODY + 2**20


def test_only_served_repositories_count_under_any_name(hub, repo, deliver):
    assert deliver(event(hub.repo("octo/other"), pull_request={"number": 7})) == (202, [])
    assert deliver(b'{"zen": "A ping."}') == (202, [])
    hub.rename(repo, "octo/gadgets")
    assert deliver(event(repo, pull_request={"number": 7})) == (202, ["pull octo/widgets 7"])
