"""A failure is kept only in its job's reading. The store fills the new columns from the stored runs and jobs."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("DELETE FROM failures")
    op.drop_column("failures", "data")
    op.add_column("failures", Column("headline", Text))
    op.add_column("failures", Column("reading", BigInteger))
