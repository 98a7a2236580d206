"""What the service's workers share: heartbeats, rate-limit holds and the record of sweeps."""

from alembic import op
from sqlalchemy import Column, Float, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "workers",
        Column("id", Text, primary_key=True),
        Column("seen_at", Float(53), nullable=False),
    )
    op.create_table(
        "brakes",
        Column("account", Text, primary_key=True),
        Column("until", Float(53), primary_key=True),
        Column("held_at", Float(53), nullable=False),
    )
    op.create_table(
        "sweeps",
        Column("name", Text, primary_key=True),
        Column("asked_at", Float(53)),
        Column("succeeded_at", Float(53)),
        Column("seconds", Float(53)),
        Column("error", Text),
    )
