"""The account of each trunk: every failure's past, and how often each job ran. They are filled at first use."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("branches", Column("paths", Text))
    op.add_column("branches", Column("former_name", Text))
    op.add_column("repo_records", Column("trunk_examined", Text))
    op.add_column("reports", Column("fixes", Text))
    op.create_table(
        "history_changes",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("repo", BigInteger, nullable=False),
        Column("identity", Text),
        Column("sha", Text),
        Column("time", Float(53)),
        Column("workflow", Text),
        Column("branch", Text),
    )
    _of_a_branch("accounts", Column("root", Text), Column("tip", Text), Column("basis", Text, nullable=False))
    _of_a_branch(
        "pasts",
        Column("identity", Text, primary_key=True),
        Column("stale", Boolean, nullable=False),
        Column("version", Text),
        Column("breaks", Text),
        Column("past", Text),
        Column("summary", Text),
    )
    _of_a_branch(
        "past_spans",
        Column("identity", Text, primary_key=True),
        Column("first", Float(53), primary_key=True),
        Column("last", Float(53), nullable=False),
    )
    _of_a_branch(
        "job_days",
        Column("workflow", Text, primary_key=True),
        Column("day", Float(53), primary_key=True),
        Column("job", Text, primary_key=True),
        Column("on_trunk", Boolean, primary_key=True),
        Column("complete", Integer, nullable=False),
        Column("first", Float(53), nullable=False),
        Column("last", Float(53), nullable=False),
        Column("execution", BigInteger, nullable=False),
    )
    op.create_index("history_changes_by_repo", "history_changes", ["repo"])
    op.create_index("pasts_by_state", "pasts", ["repo", "branch", "stale", "identity", "version"])
    op.create_index("past_spans_by_time", "past_spans", ["repo", "last"])


def _of_a_branch(name: str, *columns: Column[Any]) -> None:
    repo = Column("repo", BigInteger, primary_key=True, autoincrement=False)
    op.create_table(name, repo, Column("branch", Text, primary_key=True), *columns)
