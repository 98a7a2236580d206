import asyncio
from urllib.parse import urlencode

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Route

from drci.config import Settings
from drci.service.served import Served
from drci.service.webhook import LARGEST_BODY, MINOR_DELAY_SECONDS, Webhook
from drci.store.database import StoreError
from tests.service.process import SECRET, event, signed


@pytest.fixture
def deliver(repo, start_bot):
    """Gives the reply's status, and the keys of the tasks that came of it."""
    served = Served(start_bot(), [repo.name])
    served.check()

    async def deliver(body, headers=None, secret=SECRET, submit=None):
        tasks, settings = [], Settings(github={"webhook_secret": secret})
        hook = Webhook(settings, served, submit or (lambda task, delay: tasks.append(task)))
        transport = httpx.ASGITransport(Starlette(routes=[Route("/", hook.receive, methods=["POST"])]))
        headers = signed("pull_request", body) if headers is None else headers
        async with httpx.AsyncClient(transport=transport) as client:
            reply = await client.post("http://drci.example/", content=body, headers=headers)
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


def test_an_odd_title_does_not_spoil_its_event(repo, deliver):
    assert deliver(event(repo, pull_request={"number": 7, "title": "\ud83d \0"})) == (202, ["pull octo/widgets 7"])


def test_a_job_that_starts_waits_and_stands_in_for_no_result(repo, deliver):
    queued = []
    for action in ("in_progress", "completed"):
        body = event(repo, action=action, workflow_job={"head_sha": "abc", "run_attempt": 2})
        deliver(body, signed("workflow_job", body), submit=lambda task, delay: queued.append((task.identity, delay)))
    assert (len(dict(queued)), [delay for _, delay in queued]) == (2, [MINOR_DELAY_SECONDS, 0])


def test_an_event_that_cannot_be_queued_is_refused(deliver, body):
    def fail(task, delay):
        raise StoreError("the disk is full")

    assert deliver(body, submit=fail) == (503, [])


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
