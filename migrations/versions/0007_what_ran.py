"""The tests that each log names, and each job's steps in place of the numbers of those that failed."""

import json
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, Text, text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", Column("listed", Text))
    op.create_table(
        "listed_tests",
        Column("repo", BigInteger, primary_key=True, autoincrement=False),
        Column("key", Text, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    _convert("jobs", "id", "data")
    _convert("pulls", "number", "report")


def _convert(table: str, key: str, column: str) -> None:
    """Only documents that hold a failed step are read, and one at a time."""
    connection, row = op.get_bind(), f"repo = :repo AND {key} = :key"
    has_one = f"""replace(replace({column}, ' ', ''), '"failed_steps":[]', '') LIKE '%"failed_steps"%'"""
    for repo, value in connection.execute(text(f"SELECT repo, {key} FROM {table} WHERE {has_one}")).all():
        place = {"repo": repo, "key": value}
        old = connection.scalar(text(f"SELECT {column} FROM {table} WHERE {row}"), place)
        new = json.dumps(json.loads(old, object_hook=_with_steps))
        connection.execute(text(f"UPDATE {table} SET {column} = :new WHERE {row}"), place | {"new": new})


def _with_steps(value: dict[str, Any]) -> dict[str, Any]:
    if "failed_steps" in value:
        value["steps"] = [(number, "", "failure") for number in value.pop("failed_steps")]
    return value
