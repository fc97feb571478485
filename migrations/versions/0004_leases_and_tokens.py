"""Leases on running trials, the clock that they run on, and named tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for column in (
        sa.Column("lease_seconds", sa.Double),
        sa.Column("lease_ends", sa.Double),
        sa.Column("losses", sa.Integer, nullable=False, server_default="0"),
        sa.Column("abandoned", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("free", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("replicates", sa.Text, nullable=False, server_default="[]"),
    ):
        op.add_column("trials", column)
    op.execute(
        "UPDATE trials SET lease_seconds = 86400, lease_ends = 86400 WHERE state = 'running'"
    )
    running = sa.text("state = 'running'")
    op.create_index(
        "leases", "trials", ["lease_ends"], sqlite_where=running, postgresql_where=running
    )
    op.create_table(
        "clock",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("uptime", sa.Double, nullable=False),
        sa.Column("ticked_at", sa.Double, nullable=False),
    )
    op.execute("INSERT INTO clock (id, uptime, ticked_at) VALUES (1, 0, 0)")
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("prefix", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.UniqueConstraint("digest", name="one_name_per_token"),
    )
