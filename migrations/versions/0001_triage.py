"""What triage stores: pull requests, commits, runs, jobs and GitHub's replies."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "repos",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("data", Text, nullable=False),
        Column("revision", BigInteger, nullable=False, server_default="0"),
    )
    op.create_table(
        "pulls",
        Column("repo", BigInteger, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("open", Boolean, nullable=False),
        Column("head_sha", Text, nullable=False),
        Column("updated_at", Float(53), nullable=False),
        Column("merged_at", Float(53)),
        Column("data", Text, nullable=False),
        Column("head", Text),
        Column("publication", Text),
        Column("status", Text),
        Column("flaked", Text),
        Column("outline", Text),
        Column("report", Text),
    )
    op.create_table(
        "commits",
        Column("repo", BigInteger, primary_key=True),
        Column("sha", Text, primary_key=True),
        Column("time", Float(53), nullable=False),
        Column("data", Text, nullable=False),
    )
    op.create_table(
        "listings",
        Column("repo", BigInteger, primary_key=True),
        Column("sha", Text, primary_key=True),
        Column("listed_at", Float(53), nullable=False),
    )
    op.create_table(
        "runs",
        Column("repo", BigInteger, primary_key=True),
        Column("id", BigInteger, primary_key=True),
        Column("head_sha", Text, nullable=False),
        Column("attempt", Integer, nullable=False),
        Column("updated_at", Float(53), nullable=False),
        Column("data", Text, nullable=False),
        Column("jobs_stamp", Text),
    )
    op.create_table(
        "jobs",
        Column("repo", BigInteger, primary_key=True),
        Column("id", BigInteger, primary_key=True),
        Column("run_id", BigInteger, nullable=False),
        Column("data", Text, nullable=False),
        Column("parser", Text),
        Column("reading", Text),
    )
    op.create_table(
        "notes",
        Column("repo", BigInteger, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("data", Text, nullable=False),
        Column("written_at", Float(53), nullable=False),
    )
    op.create_table(
        "reruns",
        Column("repo", BigInteger, primary_key=True),
        Column("job_id", BigInteger, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("asked_at", Float(53), nullable=False),
    )
    op.create_table(
        "replies",
        Column("key", Text, primary_key=True),
        Column("etag", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("written_at", Float(53), nullable=False),
    )
    op.create_index("pulls_by_head", "pulls", ["repo", "head_sha"])
    op.create_index("runs_by_head", "runs", ["repo", "head_sha"])
    op.create_index("jobs_by_run", "jobs", ["repo", "run_id"])
