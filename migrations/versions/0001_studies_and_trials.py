"""Studies, their definitions, trials, steps and keys."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _key(kind: Any, *names: str) -> list[sa.Column[Any]]:
    """A primary key within one study."""
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    study = sa.Column("study_id", sa.BigInteger, owner, primary_key=True)
    return [study, *(sa.Column(name, kind, primary_key=True) for name in names)]


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *_required(sa.Text, "name"),
        *_optional(sa.Integer, "budget", "max_failures"),
        *_required(sa.Double, "created_at", "updated_at"),
        *_required(sa.BigInteger, "revision"),
        *_required(sa.Boolean, "paused", "exhausted"),
        *_required(sa.Integer, "edition", "next_number", "spent"),
        *_required(sa.Integer, "queued", "running", "complete", "failed", "pruned", "void"),
        sa.UniqueConstraint("name", name="one_study_per_name"),
    )
    op.create_table("definitions", *_key(sa.Integer, "edition"), *_required(sa.Text, "definition"))
    op.create_table(
        "trials",
        *_key(sa.Integer, "number"),
        *_required(sa.BigInteger, "seed", "revision"),
        *_required(sa.Integer, "attempt"),
        *_required(sa.Double, "created_at"),
        *_optional(sa.Double, "value", "sem", "started_at", "finished_at"),
        *_required(sa.Text, "state", "params", "reason", "metrics", "reported"),
        *_optional(sa.Text, "worker", "failure", "memo"),
    )
    op.create_index("trials_by_revision", "trials", ["study_id", "revision", "number"])
    queued = sa.text("state = 'queued'")
    op.create_index(
        "queued_trials",
        "trials",
        ["study_id", "state", "number"],
        sqlite_where=queued,
        postgresql_where=queued,
    )
    op.create_table(
        "steps",
        *_key(sa.Integer, "number", "attempt", "step"),
        *_required(sa.Double, "value"),
        *_optional(sa.Double, "sem"),
        *_required(sa.Text, "metrics"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "keys",
        *_key(sa.Text, "call", "key"),
        *_required(sa.Text, "numbers"),
        sqlite_with_rowid=False,
    )
