"""Leases. They run on a clock that stands still while no server can reach the database."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from .tables import UPTIME, Now, clock, studies, trials

TICK_SECONDS = 1.0
LONGEST_TICK = 1.5  # a longer gap was an outage

_RUNNING = sa.text("state = 'running'")  # spelled out, for the partial index
# A lease may have been granted just before a tick, so it gets that tick for nothing.
_EXPIRED = sa.and_(_RUNNING, trials.c.lease_ends < UPTIME - LONGEST_TICK)
_RENEW = (
    trials.update()
    .where(
        trials.c.study_id == sa.bindparam("study"),
        trials.c.number == sa.bindparam("trial"),
        trials.c.attempt == sa.bindparam("held_by"),
        trials.c.state == "running",
    )
    .values(lease_seconds=sa.bindparam("seconds"), lease_ends=UPTIME + sa.bindparam("seconds"))
)


def renew(db: sa.Connection, study: int, number: int, attempt: int, seconds: float) -> bool:
    """False unless that attempt holds the trial."""
    values = {"study": study, "trial": number, "held_by": attempt, "seconds": float(seconds)}
    return db.execute(_RENEW, values).rowcount > 0


def any_held(db: sa.Connection) -> bool:
    return db.execute(sa.select(trials.c.lease_ends).where(_RUNNING).limit(1)).first() is not None


def tick(db: sa.Connection) -> None:
    gap = Now() - clock.c.ticked_at
    counted = sa.case((gap > LONGEST_TICK, LONGEST_TICK), (gap < 0, 0.0), else_=gap)
    db.execute(clock.update().values(uptime=clock.c.uptime + counted, ticked_at=Now()))


def studies_with_expired(db: sa.Connection) -> Sequence[str]:
    owners = sa.select(trials.c.study_id).where(_EXPIRED)
    return db.scalars(sa.select(studies.c.name).where(studies.c.id.in_(owners))).all()


def expired(db: sa.Connection, study: int) -> list[dict[str, Any]]:
    query = sa.select(trials).where(_EXPIRED, trials.c.study_id + 0 == study).with_for_update()
    return [dict(row) for row in db.execute(query).mappings()]
