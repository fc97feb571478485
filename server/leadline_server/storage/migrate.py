"""Opens a database, bringing its schema up to date."""

from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from ..domain.errors import CannotStart, Unavailable
from .database import Database

MIGRATION_LOCK = int.from_bytes(b"leadline")


def open_database(location: str) -> Database:
    database = Database(location)
    try:
        database.create_file()
        with database.write() as connection:
            if not database.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            _upgrade(connection)
        if database.is_sqlite:
            # Only now, because the journal mode is written into the file.
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    except (CannotStart, Unavailable, OSError, sa.exc.DBAPIError) as error:
        database.close()
        cause = getattr(error.__cause__, "orig", getattr(error, "orig", error))
        raise CannotStart(f"Cannot open {database}: {cause}") from error
    return database


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    location = str(files("leadline_server") / "migrations")
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def _upgrade(connection: sa.Connection) -> None:
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    for revision in set(MigrationContext.configure(connection).get_current_heads()) - known:
        raise CannotStart(
            f"its schema ({revision}) is from a newer release of Leadline, or from another"
            " program. Upgrade Leadline, or name another database. Nothing was changed."
        )
    command.upgrade(config, "head")
