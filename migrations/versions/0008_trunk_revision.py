"""A count of the changes to the trunk alone."""

from alembic import op
from sqlalchemy import BigInteger, Column

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("repos", Column("trunk_revision", BigInteger, nullable=False, server_default="0"))
