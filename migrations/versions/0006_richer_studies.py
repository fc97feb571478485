"""Early stopping, warm starts, endings, voided results and attributes."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("studies", sa.Column("time_limit", sa.Double))
    op.add_column("studies", sa.Column("started_at", sa.Double))
    op.add_column("studies", sa.Column("reached", sa.Text))
    op.execute(
        "UPDATE studies SET started_at ="
        " (SELECT min(trials.started_at) FROM trials WHERE trials.study_id = studies.id)"
    )
    for name in ("curve", "stop_reason", "voided_from", "attributes"):
        op.add_column("trials", sa.Column(name, sa.Text))
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    op.create_table(
        "sources",
        sa.Column("study_id", sa.BigInteger, owner, primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
    )
