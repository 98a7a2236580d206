from contextlib import ExitStack, closing
from datetime import timedelta

import httpx
import pytest

from drci import web
from drci.config import Settings
from drci.fake import example
from drci.store import Database, RepoStore, benchmarks
from drci.web import login
from drci.web.server import listen, serving
from tests.fake import FakeGitHub
from tests.web.sites import sweep_into


@pytest.fixture(autouse=True)
def _no_guesses_yet(monkeypatch):
    monkeypatch.setattr(login, "guesses", login.Guesses())


@pytest.fixture(scope="session")
def example_database(tmp_path_factory):
    """The demo's repository after a sweep. Its GitHub is gone, so no page can ask it anything."""
    url = f"sqlite:///{tmp_path_factory.mktemp('example')}/drci.db"
    with FakeGitHub() as hub:
        sweep_into(url, hub, example.build(hub), **example.SETTINGS)
    with closing(Database(url)) as database:
        [store] = RepoStore.all(database)
        for day in range(3):
            timings = {"bench/test_a.py::test_sum[a&b]": 0.002 + day / 1000}
            benchmarks.save_times(store, "cpu", str(day) * 40, hub.now() + timedelta(days=day), timings)
        yield database


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


@pytest.fixture
def visit():
    """Serves a database on loopback, and gives a client for it."""
    with ExitStack() as stack:

        def visit(database, vouches=lambda repo: True, **settings):
            routes = web.routes(database, Settings.model_validate(settings), vouches)
            url = stack.enter_context(serving(routes, listen("127.0.0.1", 0)))
            return stack.enter_context(httpx.Client(base_url=url, follow_redirects=True, trust_env=False, timeout=60))

        yield visit
