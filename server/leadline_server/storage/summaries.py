"""Queries that read a little of many trials."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from ..domain.study import Progress
from .tables import steps, trials
from .trials import CHUNK, paged

Rows = Sequence[sa.Row[*tuple[Any, ...]]]


def columns(
    db: sa.Connection, study: Progress, names: list[str], after: int, limit: int, since: int
) -> Rows:
    query = paged(study, after, limit, since)
    return db.execute(query.with_only_columns(*trials.c[tuple(names)])).all()


def stream(
    db: sa.Connection, study: Progress, names: list[str]
) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    for start in range(0, study.next_number, CHUNK):
        yield from columns(db, study, names, start - 1, CHUNK, 0)


def lowest(db: sa.Connection, study: int, sign: float, width: int) -> Rows:
    """For each run of `width` trials, its last result's number and its lowest signed value."""
    last = sa.func.max(trials.c.number)
    query = sa.select(last, sa.func.min(trials.c.value * sign))
    query = query.where(trials.c.study_id == study, trials.c.state == "complete")
    return db.execute(query.group_by(trials.c.number // width).order_by(last)).all()


def curves(db: sa.Connection, study: int, sign: float, limit: int) -> Rows:
    stepped = sa.select(steps.c.number).where(steps.c.study_id == study)
    latest = list(db.scalars(stepped.distinct().order_by(steps.c.number.desc()).limit(limit)))
    best = sa.select(trials.c.number).where(
        trials.c.study_id == study, trials.c.state == "complete"
    )
    best = best.order_by(trials.c.value * sign).limit(limit // 2 if latest else 0)
    numbers = list(dict.fromkeys([*db.scalars(best), *latest]))[:limit]
    same_trial = (trials.c.study_id == steps.c.study_id) & (trials.c.number == steps.c.number)
    query = sa.select(*steps.c["number", "step", "value"], trials.c.state).join(trials, same_trial)
    query = query.where(steps.c.study_id == study, steps.c.number.in_(numbers))
    return db.execute(query.order_by(*steps.primary_key)).all()


def results(db: sa.Connection, study: int) -> Rows:
    query = sa.select(*trials.c["number", "value", "metrics"]).order_by(trials.c.number)
    return db.execute(query.where(trials.c.study_id == study, trials.c.state == "complete")).all()


def trials_within(db: sa.Connection, study: int, after: int, most_steps: int) -> int:
    """How many of the trials that follow `after` have that many steps between them."""
    query = sa.select(steps.c.number).where(steps.c.study_id == study, steps.c.number > after)
    last = db.scalar(query.order_by(steps.c.number).offset(most_steps).limit(1))
    return CHUNK if last is None else int(last - after)
