"""The commits that a merge queue has tested."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Integer, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "queue_entries",
        Column("repo", BigInteger, primary_key=True, autoincrement=False),
        Column("sha", Text, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("base_ref", Text, nullable=False),
        Column("parent", Text, nullable=False),
        Column("time", Float(53), nullable=False),
        Column("merged_at", Float(53)),
    )
    op.create_index("queue_entries_by_pull", "queue_entries", ["repo", "number", "time"])
