"""Opens the database, brings its schema up to date, and lends out connections and locks."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import Connection, Engine, Executable, Table, bindparam, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from drci.model.errors import DrciError
from drci.store import schema, tables

Values = Mapping[str, Any]

BUSY_SECONDS = 60
_REPLY = select(tables.replies.c.etag, tables.replies.c.body).where(tables.replies.c.key == bindparam("key"))
# A machine that vanishes closes no connection. With these, either end gives up on the other in 25 seconds.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
_PROBE_HOLDER = select(*(func.set_config(f"tcp_{name}", str(value), True) for name, value in _KEEPALIVES.items()))


class StoreError(DrciError):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self.sqlite = self.engine.dialect.name == "sqlite"
        self.name = self.engine.url.database if self.sqlite else self.engine.url.set(query={}).render_as_string()
        self.lock_folder = Path(f"{self.name}.locks")  # where SQLite's locks are kept, as files
        with self.lock("schema"), self.transaction() as connection:
            upgraded = schema.upgrade(connection, str(self.name))
        if upgraded and self.sqlite:  # the file's free pages still hold the credentials that the upgrade hid
            with self.transaction() as connection:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
        self._file = Path(str(self.name)).stat() if self.sqlite else None

    def was_deleted(self) -> bool:
        """Tells whether the SQLite file that was opened is gone, or another has taken its place."""
        try:
            return self._file is not None and not os.path.samestat(self._file, Path(str(self.name)).stat())
        except FileNotFoundError:
            return True

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise self.failure(error.orig) from None

    def execute(self, statement: Executable, values: Values | None = None) -> None:
        with self.transaction() as connection:
            connection.execute(statement, values)

    def upsert(self, table: Table, rows: Sequence[Values]) -> None:
        with self.transaction() as connection:
            upsert(connection, table, rows)

    def rows(self, query: Executable, values: Values | None = None) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query, values).all()

    def values(self, query: Executable) -> list[Any]:
        return [row[0] for row in self.rows(query)]

    def value(self, query: Executable, values: Values | None = None) -> Any:
        """Returns the first column of the first row, or None if there is no row."""
        return next((row[0] for row in self.rows(query, values)), None)

    def failure(self, error: object) -> StoreError:
        cause = str(error).partition("\n")[0]
        return StoreError(f"cannot use the database {self.name}: {cause}; check DRCI_DATABASE_URL")

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Waits until no other thread or process holds `name`. The lock of a process that dies is free at once."""
        digest = hashlib.sha256(name.encode()).digest()
        if self.sqlite:
            with _file_lock(self.lock_folder / digest[:8].hex()):
                yield
        else:
            with self.transaction() as connection:
                connection.execute(_PROBE_HOLDER)
                connection.execute(select(func.pg_advisory_xact_lock(int.from_bytes(digest[:8], signed=True))))
                yield

    def get(self, key: str) -> tuple[str, str] | None:
        """Returns a cached ETag with its reply. This and `put` are the GitHub client's cache."""
        return next(((etag, body) for etag, body in self.rows(_REPLY, {"key": key})), None)

    def put(self, key: str, reply: tuple[str, str]) -> None:
        row = {"key": key, "etag": reply[0], "body": reply[1], "written_at": datetime.now(UTC)}
        self.upsert(tables.replies, [row])


def upsert(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
    """Inserts the rows. Where one exists, only the columns given change."""
    if not rows:
        return
    keys = table.primary_key.columns.keys()
    in_order = sorted(rows, key=lambda row: [row[key] for key in keys])  # so that rival writers cannot deadlock
    connection.execute(_upsert_statement(connection.dialect.name, table, tuple(rows[0])), in_order)


@cache
def _upsert_statement(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    keys = table.primary_key.columns.keys()
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    changed = {name: insert.excluded[name] for name in columns if name not in keys}
    return (
        insert.on_conflict_do_update(index_elements=keys, set_=changed) if changed else insert.on_conflict_do_nothing()
    )


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(path).acquire()
    except OSError as error:
        raise StoreError(f"cannot write to {path.parent}: {error.strerror}; check DRCI_DATABASE_URL") from None
    with held:
        yield


def _engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise StoreError("database_url is not a URL; write sqlite:///PATH or postgresql://USER@HOST/NAME") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        try:
            return create_engine(
                url.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                max_overflow=-1,  # a held lock keeps a connection, so a bound could starve its holder
                connect_args={"connect_timeout": 10, **_KEEPALIVES},
            )
        except ImportError:
            raise StoreError("PostgreSQL needs its driver; install drci with the `postgres` extra") from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise StoreError("database_url must be a file, sqlite:///PATH, or postgresql://USER@HOST/NAME")
    path = str(Path(url.database).expanduser())
    engine = create_engine(url.set(database=path), max_overflow=-1, connect_args={"timeout": BUSY_SECONDS})
    event.listen(engine, "connect", _tune)
    return engine


def _tune(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous=NORMAL")
