"""The verdicts that were called wrong, and each report's count of causes."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("pulls", Column("causes", Text))
    op.create_table(
        "disputes",
        Column("repo", BigInteger, primary_key=True, autoincrement=False),
        Column("id", BigInteger, primary_key=True),
        Column("time", Float(53), nullable=False),
        Column("data", Text, nullable=False),
        Column("evidence", Text, nullable=False),
    )
