"""Benchmarks: their runs, maintainers' requests for them, and the trunk's timings."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "bench_runs",
        Column("repo", BigInteger, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("head_sha", Text, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("open", Boolean, nullable=False),
        Column("created_at", Float(53), nullable=False),
        Column("data", Text, nullable=False),
        Column("comparison", Text),
    )
    op.create_table(
        "bench_requests",
        Column("repo", BigInteger, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("head_sha", Text, primary_key=True),
        Column("asked_by", Text, nullable=False),
        Column("asked_at", Float(53), nullable=False),
    )
    op.create_table(
        "bench_times",
        Column("repo", BigInteger, primary_key=True),
        Column("device", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("sha", Text, primary_key=True),
        Column("time", Float(53), nullable=False),
        Column("seconds", Float(53), nullable=False),
    )
