"""Queries on studies. Statements are built once: building costs more than running them."""

from typing import Any

import sqlalchemy as sa

from ..domain.study import Progress
from .tables import UPTIME, Now, definitions, sources, studies

_OVERDUE = Now() >= studies.c.started_at + studies.c.time_limit
_FIND = sa.select(studies, _OVERDUE, Now(), UPTIME).where(studies.c.name == sa.bindparam("name"))
_LOCK = _FIND.with_for_update(of=studies, key_share=True)
_SAVE = studies.update().where(studies.c.id == sa.bindparam("study"))
_DEFINITIONS = (
    sa.select(definitions.c.definition)
    .where(definitions.c.study_id == sa.bindparam("study"))
    .order_by(definitions.c.edition.desc())
)
_STORED = studies.c.keys()
_NEWEST = _DEFINITIONS.limit(1)


def find(db: sa.Connection, name: str, lock: bool = False) -> tuple[Progress, float, float] | None:
    """The study, the time and the uptime. A lock is held until the transaction ends."""
    row = db.execute(_LOCK if lock else _FIND, {"name": name}).first()
    return None if row is None else (Progress(*row[:-2]), row[-2], row[-1])


def page(
    db: sa.Connection, after: str, limit: int, prefix: str
) -> list[tuple[Progress, dict[str, Any]]]:
    query = (
        sa.select(studies, _OVERDUE, definitions.c.definition)
        .join(definitions)
        .where(studies.c.name > after, definitions.c.edition == studies.c.edition)
        .where(sa.func.substr(studies.c.name, 1, len(prefix)) == prefix)  # LIKE may ignore case
        .order_by(studies.c.name)
        .limit(limit)
    )
    return [(Progress(*row[:-1]), row[-1]) for row in db.execute(query)]


def totals(db: sa.Connection, columns: list[str]) -> dict[str, int]:
    sums = (sa.func.coalesce(sa.func.sum(studies.c[name]), 0) for name in columns)
    row = db.execute(sa.select(sa.func.count(), *sums)).one()
    return dict(zip(["studies", *columns], row, strict=True))


def now(db: sa.Connection) -> float:
    return db.execute(sa.select(Now())).scalar_one()


def insert(db: sa.Connection, study: Progress) -> bool:
    """False if the name is taken, after which the transaction can only end."""
    try:
        db.execute(studies.insert(), {name: getattr(study, name) for name in _STORED})
    except sa.exc.IntegrityError:
        return False
    return True


def save(db: sa.Connection, study: Progress, before: Progress) -> None:
    changed = {k: getattr(study, k) for k in _STORED if getattr(study, k) != getattr(before, k)}
    db.execute(_SAVE, changed | {"study": study.id})


def delete(db: sa.Connection, study: Progress) -> None:
    db.execute(studies.delete().where(studies.c.id == study.id))


def define(db: sa.Connection, study: Progress, definition: dict[str, Any]) -> None:
    row = {"study_id": study.id, "edition": study.edition, "definition": definition}
    db.execute(definitions.insert(), row)


def definition(db: sa.Connection, study: Progress) -> dict[str, Any] | None:
    """None if the study has just been deleted."""
    return next(iter(db.scalars(_NEWEST, {"study": study.id}).all()), None)


def all_definitions(db: sa.Connection, study: Progress) -> list[dict[str, Any]]:
    """Newest first."""
    return list(db.scalars(_DEFINITIONS, {"study": study.id}))


def add_source(db: sa.Connection, study: Progress, place: int, source: dict[str, Any]) -> None:
    db.execute(sources.insert(), {"study_id": study.id, "place": place, "source": source})


def sources_of(db: sa.Connection, study: Progress) -> list[dict[str, Any]]:
    query = sa.select(sources.c.source).where(sources.c.study_id == study.id)
    return list(db.scalars(query.order_by(sources.c.place)))
