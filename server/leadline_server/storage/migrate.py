"""Opens a database, bringing its schema up to date."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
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
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(Database(location)))
        with explained(f"Cannot open {database}"):
            database.create_file()
            with database.write() as connection:
                if not database.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
                schema_of(connection)
                command.upgrade(alembic_config(connection), "head")
            database.use_write_ahead_log()  # only now, because that is written into the file
        on_failure.pop_all()
    return database


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Turns whatever goes wrong with a database or its file into one line for an operator."""
    try:
        yield
    except (CannotStart, Unavailable, OSError, sa.exc.DBAPIError) as error:
        cause = getattr(error.__cause__, "orig", getattr(error, "orig", error))
        raise CannotStart(f"{what}: {cause}") from None


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    location = str(files("leadline_server") / "migrations")
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def schema_of(connection: sa.Connection) -> str | None:
    """None for a database that has none yet. One that this release does not know is refused."""
    scripts = ScriptDirectory.from_config(alembic_config(connection)).walk_revisions()
    schemas = MigrationContext.configure(connection).get_current_heads()
    for schema in set(schemas) - {script.revision for script in scripts}:
        raise CannotStart(
            f"its schema ({schema}) is from a newer release of Leadline, or from another"
            " program. Upgrade Leadline, or name another database. Nothing was changed."
        )
    return next(iter(schemas), None)
