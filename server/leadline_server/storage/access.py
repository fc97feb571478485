"""Queries on sign-ins. Only digests are stored, so a copy of the database opens nothing."""

import sqlalchemy as sa

from .tables import Now, sessions


def open_session(db: sa.Connection, digest: str, token: str, seconds: float) -> None:
    db.execute(sessions.delete().where(sessions.c.expires_at < Now()))
    db.execute(sessions.insert().values(digest=digest, token=token, expires_at=Now() + seconds))


def token_of_session(db: sa.Connection, digest: str) -> str | None:
    live = (sessions.c.digest == digest) & (sessions.c.expires_at > Now())
    return next(iter(db.scalars(sa.select(sessions.c.token).where(live)).all()), None)


def close_session(db: sa.Connection, digest: str) -> None:
    db.execute(sessions.delete().where(sessions.c.digest == digest))
