"""After the migrations, mends what an older drci stored and only today's code can: credentials, and signatures."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, Connection, Table, Text, or_, select, tuple_

from drci.model.failure import Failure
from drci.secrets import document_without_secrets, without_secrets
from drci.store import tables

_BATCH = 200


def hide_stored_secrets(connection: Connection) -> None:
    """Goes through every table, so that a new one needs no code here."""
    _forget_replies(connection)
    for table in tables.metadata.sorted_tables:
        for column in table.columns:
            if column.name == "test":
                _hide_in_test_ids(connection, table, column)
            elif isinstance(column.type, Text) and not column.primary_key:
                _hide_in_documents(connection, table, column)


def sign_old_failures(connection: Connection) -> None:
    """Gives the failures that release 0.1.0 stored the signatures that history is searched by."""
    from drci.logs import with_signatures

    def signed(value: dict[str, Any]) -> Any:
        if not {"kind", "headline", "signature"} <= value.keys():
            return value
        return json.loads(tables.dump(with_signatures(tables.load(Failure, json.dumps(value)))))

    for column in (tables.jobs.c.reading, tables.reports.c.data):
        for row in _rows(connection, column.table, column, column.is_not(None)):
            text = json.dumps(json.loads(row[-1], object_hook=signed), separators=(",", ":"))
            connection.execute(column.table.update().where(*_at(column.table, row)).values({column: text}))


def _forget_replies(connection: Connection) -> None:
    """A cached reply must match its ETag, so one that holds a credential is dropped, and fetched again when needed."""
    replies = tables.replies
    may_quote = or_(*(replies.c.body.contains(f'"{field}":"') for field in ("message", "body", "title", "description")))
    for row in _rows(connection, replies, replies.c.body, may_quote):
        if without_secrets(body := row.body.replace("\\n", "\n")) != body:
            connection.execute(replies.delete().where(*_at(replies, row)))


def _hide_in_documents(connection: Connection, table: Table, column: Column[str]) -> None:
    for row in _rows(connection, table, column, or_(column.startswith('{"'), column.startswith('[{"'))):
        try:
            document = json.loads(row[-1])
        except ValueError:  # a name that only starts like a document
            continue
        if (hidden := document_without_secrets(document)) != document:
            text = json.dumps(hidden, separators=(",", ":"))
            connection.execute(table.update().where(*_at(table, row)).values({column: text}))


def _hide_in_test_ids(connection: Connection, table: Table, column: Column[str]) -> None:
    """Where the id is part of a row's key, two rows may become one."""
    for test in connection.scalars(select(column).distinct().where(column.is_not(None))).all():
        if (hidden := without_secrets(test)) != test:
            if column.primary_key:
                others = [key for key in table.primary_key if key is not column]
                taken = tuple_(*others).in_(select(*others).where(column == hidden).correlate(None))
                connection.execute(table.delete().where(column == test, taken))
            connection.execute(table.update().where(column == test).values({column: hidden}))


def _rows(connection: Connection, table: Table, column: Column[str], condition: Any) -> Iterator[Any]:
    """Each row's key and then the column, a batch at a time, so that a large database needs little memory."""
    keys = list(table.primary_key)
    query = page = select(*keys, column).where(condition).order_by(*keys).limit(_BATCH)
    while batch := connection.execute(page).all():
        yield from batch
        page = query.where(tuple_(*keys) > tuple(batch[-1][:-1]))


def _at(table: Table, row: Any) -> list[Any]:
    return [key == value for key, value in zip(table.primary_key, row[:-1], strict=True)]
