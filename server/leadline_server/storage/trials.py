"""Queries on trials, their steps, and the keys that stand for them."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import sqlalchemy as sa

from ..domain.study import Progress
from .bulk import insert_all
from .tables import keys, steps, trials

TrialRow = dict[str, Any]
Keyed = dict[int, int]  # attempts, by trial number
CHUNK = 10_000
FEW_REVISIONS = 5_000

_STUDY = sa.bindparam("study", type_=sa.BigInteger)
_OF_STUDY = sa.select(trials).where(trials.c.study_id == _STUDY)
_ONE = _OF_STUDY.where(trials.c.number == sa.bindparam("trial"))
_SOME = _OF_STUDY.where(trials.c.number.in_(sa.bindparam("numbers", expanding=True)))
# The state is spelled out, or the partial index would not be used.
_QUEUED = _OF_STUDY.where(sa.text("state = 'queued'")).order_by(trials.c.number)
_CHANGED = (
    sa.select(
        trials.c.number,
        # A lost machine says nothing about the parameters.
        sa.case(
            (trials.c.abandoned & trials.c.voided_from.is_(None), sa.literal_column("'lost'")),
            else_=trials.c.state,
        ),
        *trials.c["params", "value", "sem", "memo", "versus", "metrics", "curve", "revision"],
    )
    .where(
        trials.c.study_id == _STUDY,
        sa.tuple_(trials.c.revision, trials.c.number)
        > sa.tuple_(
            sa.bindparam("since", type_=sa.BigInteger), sa.bindparam("after", type_=sa.Integer)
        ),
    )
    .order_by(trials.c.revision, trials.c.number)
    .limit(sa.literal_column(str(CHUNK)))
)
_INSERT = trials.insert()
_UPDATE = trials.update().where(
    trials.c.study_id == _STUDY, trials.c.number == sa.bindparam("trial")
)
_STEP = sa.select(*steps.c["value", "sem", "metrics"]).where(
    *(column == sa.bindparam(column.name) for column in steps.primary_key)
)
_STEPS_BETWEEN = sa.select(*steps.c["value", "metrics"]).where(
    *(steps.c[name] == sa.bindparam(name) for name in ("study_id", "number", "attempt")),
    steps.c.step > sa.bindparam("after"),
    steps.c.step <= sa.bindparam("step"),
)
_INSERT_STEP = steps.insert()
_KEYS = sa.select(*keys.c["key", "numbers", "attempts"]).where(
    keys.c.study_id == _STUDY, keys.c.call == sa.bindparam("call")
)
_ONE_KEY = _KEYS.where(keys.c.key == sa.bindparam("key"))
_INSERT_KEY = keys.insert()


def _rows(result: sa.CursorResult[Any]) -> list[TrialRow]:
    names = list(result.keys())
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def one(db: sa.Connection, study: int, number: int) -> TrialRow | None:
    return next(iter(_rows(db.execute(_ONE, {"study": study, "trial": number}))), None)


def some(db: sa.Connection, study: int, numbers: Sequence[int]) -> list[TrialRow]:
    """In the order asked."""
    found = _rows(db.execute(_SOME, {"study": study, "numbers": numbers}))
    by_number = {row["number"]: row for row in found}
    return [by_number[number] for number in numbers if number in by_number]


def queued(db: sa.Connection, study: int, limit: int) -> list[TrialRow]:
    return _rows(db.execute(_QUEUED.limit(limit), {"study": study}))


def unrun(db: sa.Connection, study: int) -> dict[int, str]:
    """The reasons of the trials without a result that were never handed out here, by number."""
    query = sa.select(trials.c.number, trials.c.reason).where(
        trials.c.study_id == study,
        trials.c.state.in_(["queued", "void"]),
        trials.c.lease_seconds.is_(None),
        trials.c.voided_from.is_(None),
    )
    return {row.number: row.reason for row in db.execute(query)}


def paged(study: Progress, after: int, limit: int, since: int) -> sa.Select[Any]:
    # Adding 0 hides a column's index from the planner, which cannot know which one is better.
    few_changed = since > 0 and study.revision - since < FEW_REVISIONS
    number = trials.c.number + 0 if few_changed else trials.c.number
    revision = trials.c.revision if few_changed else trials.c.revision + 0
    query = sa.select(trials).where(trials.c.study_id == study.id, number > after, revision > since)
    return query.order_by(number).limit(limit)


def page(db: sa.Connection, study: Progress, after: int, limit: int, since: int) -> list[TrialRow]:
    return _rows(db.execute(paged(study, after, limit, since)))


def changes(db: sa.Connection, study: int, since: int) -> Iterator[Sequence[sa.Row[Any]]]:
    """What algorithms need of the trials changed after a revision, oldest first, in chunks."""
    position = {"study": study, "since": since + 1, "after": -1}
    while rows := db.execute(_CHANGED, position).all():
        yield rows
        if len(rows) < CHUNK:
            return
        position |= {"since": rows[-1].revision, "after": rows[-1].number}


def insert(db: sa.Connection, rows: list[TrialRow]) -> None:
    insert_all(db, _INSERT, rows)


def update(db: sa.Connection, study: int, number: int, columns: TrialRow) -> None:
    db.execute(_UPDATE, columns | {"study": study, "trial": number})


def step(db: sa.Connection, place: dict[str, int]) -> dict[str, Any] | None:
    return next(iter(_rows(db.execute(_STEP, place))), None)


def insert_steps(db: sa.Connection, rows: list[dict[str, Any]]) -> None:
    insert_all(db, _INSERT_STEP, rows)


def delete_steps(db: sa.Connection, study: int, number: int) -> None:
    db.execute(steps.delete().where(steps.c.study_id == study, steps.c.number == number))


def steps_between(db: sa.Connection, place: dict[str, int], after: float) -> list[dict[str, Any]]:
    """An attempt's steps up to the one in `place`."""
    return _rows(db.execute(_STEPS_BETWEEN, place | {"after": int(after)}))


def steps_of(db: sa.Connection, study: int, numbers: list[int]) -> list[dict[str, Any]]:
    query = sa.select(*steps.c["number", "attempt", "step", "value", "sem", "metrics"])
    query = query.where(steps.c.study_id == study, steps.c.number.in_(numbers))
    return _rows(db.execute(query.order_by(*steps.primary_key)))


def keyed(db: sa.Connection, study: int, call: str, wanted: list[str]) -> dict[str, Keyed]:
    """What those of the keys that have been used stand for."""
    if not wanted:
        return {}
    query = _ONE_KEY if len(wanted) == 1 else _KEYS.where(keys.c.key.in_(wanted))
    rows = db.execute(query, {"study": study, "call": call, "key": wanted[0]})
    return {
        key: dict(zip(numbers, attempts or repeat(1), strict=False))
        for key, numbers, attempts in rows
    }


def use_keys(db: sa.Connection, study: int, call: str, used: dict[str, Keyed]) -> None:
    shared = {"study_id": study, "call": call}
    rows = [
        shared | {"key": k, "numbers": [*v], "attempts": [*v.values()]} for k, v in used.items()
    ]
    insert_all(db, _INSERT_KEY, rows)


def forget_key(db: sa.Connection, study: int, call: str, key: str) -> None:
    db.execute(
        keys.delete().where(keys.c.study_id == study, keys.c.call == call, keys.c.key == key)
    )
