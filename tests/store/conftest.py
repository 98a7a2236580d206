from contextlib import closing

import pytest

from drci.store import Database, RepoStore
from tests.postgres import database_url  # noqa: F401  (every test here runs on both databases)
from tests.store.builders import REPO


@pytest.fixture
def database(database_url):  # noqa: F811
    with closing(Database(database_url)) as database:
        yield database


@pytest.fixture
def store(database):
    store = RepoStore(database, REPO)
    store.register()
    return store
