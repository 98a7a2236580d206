from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from drci.model.errors import DrciError
from drci.store import Database
from tests.postgres import free_port


def refusal(url):
    with pytest.raises(DrciError) as refused:
        Database(url)
    assert "\n" not in str(refused.value)
    return str(refused.value)


def test_the_reply_cache_keeps_the_latest(database):
    assert database.get("url") is None
    database.put("url", ("1", "old"))
    database.put("url", ("2", "né'w"))
    assert database.get("url") == ("2", "né'w")


def test_a_lock_has_one_holder_across_connections(database, database_url):
    def add_one(each):
        with each.lock("counter"):
            each.put("counter", ("", str(int(each.get("counter")[1]) + 1)))

    database.put("counter", ("", "0"))
    with closing(Database(database_url)) as rival, ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, [database, rival] * 10))
    assert database.get("counter") == ("", "20")


def test_a_failed_transaction_leaves_nothing(database):
    database.put("url", ("1", "kept"))
    with pytest.raises(DrciError, match="cannot use the database"), database.transaction() as connection:
        connection.execute(text("DELETE FROM replies"))
        connection.execute(text("SELECT * FROM nowhere"))
    assert database.get("url") == ("1", "kept")


def test_a_corrupt_file_is_refused_untouched(tmp_path):
    path = tmp_path / "drci.db"
    path.write_bytes(b"not a database\n" * 100)
    assert "not a database; check DRCI_DATABASE_URL" in refusal(f"sqlite:///{path}")
    assert path.read_bytes() == b"not a database\n" * 100


def test_an_unwritable_path_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert f"cannot write to {tmp_path}/file" in refusal(f"sqlite:///{tmp_path}/file/drci.db")


@pytest.mark.parametrize("url", ["drci.db", "sqlite://", "mysql://host/name"])
def test_a_wrong_url_is_shown_the_right_form(url):
    assert "sqlite:///PATH" in refusal(url)


@pytest.mark.parametrize("url", ["drci:hunter2@127.0.0.1:{}/drci", "drci@127.0.0.1:{}/drci?password=hunter2"])
def test_a_server_that_is_away_is_named_without_its_password(url):
    pytest.importorskip("psycopg", exc_type=ImportError)
    said = refusal("postgresql://" + url.format(free_port()))
    assert "127.0.0.1" in said
    assert "hunter2" not in said
