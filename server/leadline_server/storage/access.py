"""Queries on tokens and sign-ins. Only digests are stored, so a copy of them opens nothing."""

from typing import Any

import sqlalchemy as sa

from ..domain.access import Caller, NewToken
from .tables import Now, sessions, tokens

_HOLDER = sa.select(*tokens.c["digest", "role", "prefix"]).where(
    tokens.c.digest == sa.bindparam("digest")
)
_PUBLIC = tokens.c["name", "role", "prefix", "created_at"]


def holder(db: sa.Connection, digest: str) -> Caller | None:
    row = db.execute(_HOLDER, {"digest": digest}).first()
    return None if row is None else Caller._make(row)


def add_token(db: sa.Connection, token: NewToken, digest: str) -> dict[str, Any] | None:
    """None if the name is taken."""
    query = tokens.insert().values(**dict(token), digest=digest, created_at=Now())
    try:
        return dict(db.execute(query.returning(*_PUBLIC)).mappings().one())
    except sa.exc.IntegrityError:
        return None


def all_tokens(db: sa.Connection) -> list[dict[str, Any]]:
    return [dict(row) for row in db.execute(sa.select(*_PUBLIC).order_by(tokens.c.name)).mappings()]


def remove_token(db: sa.Connection, name: str) -> bool:
    return db.execute(tokens.delete().where(tokens.c.name == name)).rowcount > 0


def open_session(db: sa.Connection, digest: str, token: str, seconds: float) -> None:
    db.execute(sessions.delete().where(sessions.c.expires_at < Now()))
    db.execute(sessions.insert().values(digest=digest, token=token, expires_at=Now() + seconds))


def token_of_session(db: sa.Connection, digest: str) -> str | None:
    live = (sessions.c.digest == digest) & (sessions.c.expires_at > Now())
    return next(iter(db.scalars(sa.select(sessions.c.token).where(live)).all()), None)


def close_session(db: sa.Connection, digest: str) -> None:
    db.execute(sessions.delete().where(sessions.c.digest == digest))
