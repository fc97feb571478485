"""Copies a whole database. A backup is a SQLite file, whichever database it came from."""

import os
import secrets
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command

from ..domain.errors import CannotStart
from .database import Database
from .migrate import alembic_config, explained, open_database, schema_of

CHUNK = 2000
NOT_COPIED = ("alembic_version", "sessions")


def back_up(location: str, path: Path) -> int:
    """One consistent moment of a live database, at its own schema. Gives the number of studies."""
    with closing(Database(location)) as source, explained(f"Cannot back up {source}"):
        if path.exists():
            raise CannotStart(f"{path} exists already; name a new file")
        if not path.parent.is_dir():
            raise CannotStart(f"there is no folder {path.parent}")
        if source.is_sqlite and not Path(str(source)).exists():
            raise CannotStart("there is no such file; name the server's database with --db")
        # Made aside, so that a backup that broke off is never taken for a whole one.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, source.snapshot() as old:
            with closing(Database(f"{folder}/draft")) as draft:
                draft.create_file()
                with draft.write() as new:
                    command.upgrade(alembic_config(new), _schema_of_ours(old))
                    studies = _copy(old, new, keep_ids=True)
            os.replace(f"{folder}/draft", path)
    return studies


def restore(path: Path, location: str, keep_ids: bool) -> int:
    """All or nothing, into a database that has no studies. The backup itself is never written.

    Trial numbers handed out since the backup will be used again. New ids make the workers that
    hold them join afresh, so that their results cannot land on other trials.
    """
    with explained(f"Cannot restore {path}"), tempfile.TemporaryDirectory() as folder:
        if Path(f"{path}-wal").exists():
            raise CannotStart(
                "a server has this file open, or crashed; use `leadline backup` on it first"
            )
        copy = shutil.copyfile(path, f"{folder}/backup")
        with closing(Database(copy)) as unchanged, unchanged.read() as old:
            _schema_of_ours(old)
        with (
            closing(open_database(copy)) as source,
            closing(open_database(location)) as target,
            source.snapshot() as old,
            target.write() as new,
        ):
            if any(_count(new, table) for table in ("studies", "tokens")):
                raise CannotStart(f"{target} has studies or tokens already; name an empty one")
            return _copy(old, new, keep_ids)


def _schema_of_ours(db: sa.Connection) -> str:
    if (schema := schema_of(db)) is None:
        raise CannotStart("it is not a Leadline database")
    return schema


def _copy(old: sa.Connection, new: sa.Connection, keep_ids: bool) -> int:
    mask = 0 if keep_ids else secrets.randbits(63)
    schema = sa.MetaData()
    schema.reflect(new, only=lambda name, _: name not in NOT_COPIED)
    ours = set(sa.inspect(old).get_table_names())
    for table in (table for table in schema.sorted_tables if table.name in ours):
        new.execute(table.delete())  # the clock comes with a row
        study_id = "id" if table.name == "studies" else "study_id"
        rows = old.execute(sa.select(table), execution_options={"yield_per": CHUNK})
        for chunk in rows.mappings().partitions():
            copies = [dict(row) for row in chunk]
            for row in copies if study_id in table.c else ():
                row[study_id] ^= mask
            new.execute(table.insert(), copies)
    return _count(new, "studies")


def _count(db: sa.Connection, table: str) -> int:
    return db.execute(sa.select(sa.func.count()).select_from(sa.table(table))).scalar_one()
