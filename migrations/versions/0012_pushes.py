"""Which PR each pushed commit belongs to, and the suite of each failed test."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "pushes",
        Column("repo", BigInteger, primary_key=True, autoincrement=False),
        Column("sha", Text, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("merge_base", Text),
    )
    op.create_index("pushes_by_pull", "pushes", ["repo", "number"])
    op.execute("INSERT INTO pushes (repo, sha, number) SELECT repo, head_sha, max(number) FROM pulls GROUP BY 1, 2")
    op.add_column("failures", Column("suite", Text))
    op.create_index("failures_by_suite", "failures", ["repo", "suite", "time"])
    op.add_column("repo_records", Column("pushes_listed", Text))
