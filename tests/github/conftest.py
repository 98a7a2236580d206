from contextlib import ExitStack

import pytest

from drci.github import GitHub, Token
from tests.fake import FakeGitHub


class Cache(dict):
    puts = 0

    def put(self, key, reply):
        self[key] = reply
        self.puts += 1


@pytest.fixture
def hub(request):
    """Its clock moves only when someone sleeps."""
    with FakeGitHub(clock=lambda: 1_800_000_000, **getattr(request, "param", {})) as hub:
        yield hub


@pytest.fixture
def repo(hub):
    return hub.repo("octo/widgets")


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def connect(hub, cache):
    with ExitStack() as stack:

        def connect(credentials=None, url=None, **options):
            credentials = credentials or Token(hub.token)
            client = GitHub(url or hub.url, credentials, cache, clock=hub.time, sleep=hub.sleep, **options)
            return stack.enter_context(client)

        yield connect


@pytest.fixture
def api(connect, repo):
    return connect().repository(repo.name)
