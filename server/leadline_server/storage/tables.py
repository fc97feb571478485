"""The schema. A change here needs a migration; a test holds the two equal."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class Json(sa.TypeDecorator[Any]):
    """JSON kept as text, which both databases hand back exactly as it went in."""

    impl = sa.Text
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], str | None]:
        return lambda value: None if value is None else to_json(value, ensure_ascii=True).decode()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else from_json(value)


class Now(FunctionElement[float]):
    """The database's clock, in seconds since 1970. Every stored time comes from it."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "round((julianday('now') - 2440587.5) * 86400.0, 3)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _study_id() -> sa.Column[Any]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study_id", sa.BigInteger, owner, primary_key=True)


def _partial_index(name: str, state: str, *columns: str) -> sa.Index:
    where = sa.text(f"state = '{state}'")
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)


metadata = sa.MetaData()

studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    _required("name", sa.Text),
    sa.Column("budget", sa.Integer),
    sa.Column("max_failures", sa.Integer),
    _required("created_at", sa.Double),
    _required("updated_at", sa.Double),
    _required("edition", sa.Integer),
    _required("revision", sa.BigInteger),
    _required("next_number", sa.Integer),
    _required("paused", sa.Boolean),
    _required("exhausted", sa.Boolean),
    _required("spent", sa.Integer),
    _required("queued", sa.Integer),
    _required("running", sa.Integer),
    _required("complete", sa.Integer),
    _required("failed", sa.Integer),
    _required("pruned", sa.Integer),
    _required("void", sa.Integer),
    sa.Column("time_limit", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("reached", sa.Text),
    sa.UniqueConstraint("name", name="one_study_per_name"),
)

# Every definition that a study has had. The newest is in force.
definitions = sa.Table(
    "definitions",
    metadata,
    _study_id(),
    sa.Column("edition", sa.Integer, primary_key=True),
    _required("definition", Json),
)

# What a warm start took from each earlier study, which may since have changed or gone.
sources = sa.Table(
    "sources",
    metadata,
    _study_id(),
    sa.Column("place", sa.Integer, primary_key=True),
    _required("source", Json),
)

trials = sa.Table(
    "trials",
    metadata,
    _study_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    _required("state", sa.Text),
    _required("params", Json),
    sa.Column("versus", Json),
    _required("seed", sa.BigInteger),
    _required("attempt", sa.Integer),
    _required("reason", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("sem", sa.Double),
    _required("metrics", Json),
    sa.Column("failure", sa.Text),
    _required("reported", Json),  # the fingerprint of each attempt's final report
    sa.Column("memo", Json),  # the algorithm's own
    _required("revision", sa.BigInteger),
    _required("created_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("lease_seconds", sa.Double),
    sa.Column("lease_ends", sa.Double),  # by the uptime clock; null once handed back
    _required("losses", sa.Integer),  # how many of its leases ran out
    _required("abandoned", sa.Boolean),  # failed for that reason, and not for its parameters
    _required("free", sa.Boolean),  # ended too late to have a place in the budget
    _required("replicates", Json),
    sa.Column("curve", Json),  # its steps, thinned to checkpoints
    sa.Column("stop_reason", sa.Text),
    sa.Column("voided_from", sa.Text),  # the state that it had, if a user made it void
    sa.Column("attributes", Json),
    _partial_index("leases", "running", "lease_ends"),
    sa.Index("trials_by_revision", "study_id", "revision", "number"),
    _partial_index("queued_trials", "queued", "study_id", "state", "number"),
)

steps = sa.Table(
    "steps",
    metadata,
    _study_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True),
    sa.Column("step", sa.Integer, primary_key=True),
    _required("value", sa.Double),
    sa.Column("sem", sa.Double),
    _required("metrics", Json),
    sqlite_with_rowid=False,
)

# Which trials a call's key stands for, so that the call can be repeated.
keys = sa.Table(
    "keys",
    metadata,
    _study_id(),
    sa.Column("call", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    _required("numbers", Json),
    sa.Column("attempts", Json),  # one for each number; null stands for first attempts
    sqlite_with_rowid=False,
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    _required("token", sa.Text),  # the digest of the token that signed in
    _required("expires_at", sa.Double),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("digest", sa.Text),
    _required("role", sa.Text),
    _required("prefix", sa.Text),
    _required("created_at", sa.Double),
    sa.UniqueConstraint("digest", name="one_name_per_token"),
)

# One row: the seconds for which some server has been up, with leases to watch.
clock = sa.Table(
    "clock",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    _required("uptime", sa.Double),
    _required("ticked_at", sa.Double),
)
UPTIME = sa.select(clock.c.uptime).scalar_subquery()
