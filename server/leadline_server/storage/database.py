"""Connections and transactions. The few differences between the two databases live here."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ..domain.errors import CannotStart, Unavailable

log = logging.getLogger("leadline")
CONNECTIONS = 10
WAIT_SECONDS = 30
IDLE_SECONDS = 0.1
UNDEFINED_TABLE = "42P01"
POSTGRES_WAITS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 30_000}


class Database:
    def __init__(self, location: str) -> None:
        """`location` is a SQLAlchemy URL or a file path."""
        self.url = parse_location(location)
        self._quiet_until = 0.0
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        waiting = {"timeout": WAIT_SECONDS} if self.is_sqlite else POSTGRES_WAITS
        self.engine = sa.create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",  # reads need no transaction; `write` begins its own
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            connect_args=waiting,
        )
        sa.event.listen(self.engine, "connect", self._configure)
        if not self.is_sqlite:
            sa.event.listen(self.engine, "checkout", _ping_if_idle)
        # SQLite's own lock is polled with sleeps, so queueing here is quicker and fairer.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    def __str__(self) -> str:
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.difference_update_query(["password"]).render_as_string()

    def on_lost_connection(self, react: Callable[[], None]) -> None:
        sa.event.listen(self.engine, "invalidate", lambda *_: react())

    def _configure(self, connection: Any, _: Any) -> None:
        if self.is_sqlite:
            connection.executescript(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON"
            )
        else:
            connection.execute(
                "SELECT set_config('synchronous_commit', 'on', false)"
                " WHERE current_setting('synchronous_commit') = 'off'"
            )
            # A server that is cut off in mid-write must not keep its study locked.
            connection.execute("SET idle_in_transaction_session_timeout = '60s'")

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.ProgrammingError) as error:
            emptied = getattr(error.orig, "sqlstate", None) == UNDEFINED_TABLE
            if isinstance(error, sa.exc.ProgrammingError) and not emptied:
                raise
            cause = str(error.orig).partition("\n")[0]
            if time.monotonic() > self._quiet_until:  # every waiting worker meets the same fault
                self._quiet_until = time.monotonic() + 10
                log.warning("The database is failing: %s", cause)
            raise Unavailable(f"database: {cause}. Try again once it is mended.") from error
        except sa.exc.TimeoutError as error:
            raise Unavailable("database: every connection is busy. Try again.") from error

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk by the time the block ends."""
        with self._writer, self.read() as connection:
            begin = "BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN ISOLATION LEVEL READ COMMITTED"
            connection.exec_driver_sql(begin)
            yield connection
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see one moment, and hold up no writer."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def use_write_ahead_log(self) -> None:
        """SQLite does not wait for the lock that this takes, and another server may be starting."""
        for tries_left in reversed(range(100 * self.is_sqlite)):
            try:
                with self.read() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                return
            except Unavailable:
                if not tries_left:
                    raise
                time.sleep(0.05)

    def create_file(self) -> None:
        """Studies are as private as the token. SQLite gives its side files the same mode."""
        if self.is_sqlite and not (path := Path(str(self))).exists():
            path.touch(0o600)

    def close(self) -> None:
        self.engine.dispose()


def _ping_if_idle(connection: Any, record: Any, _: Any) -> None:
    """Replaces a connection that was dropped while idle. Pinging every time costs a tenth."""
    last_used, record.info["used"] = record.info.get("used", math.inf), time.monotonic()
    if record.info["used"] - last_used > IDLE_SECONDS:
        try:
            connection.execute("SELECT 1")
        except connection.Error as error:
            raise sa.exc.DisconnectionError from error


def parse_location(location: str) -> sa.URL:
    try:
        url = (
            sa.make_url(location)
            if "://" in location
            else sa.URL.create("sqlite", database=location)
        )
    except (sa.exc.ArgumentError, ValueError):
        raise CannotStart("--db: not a URL; write postgresql://USER:PASSWORD@HOST/NAME") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise CannotStart(f"--db: {backend} is not supported; use a file or a postgresql:// URL")
    if not url.database or url.database == ":memory:":
        raise CannotStart("--db: a database in memory would lose every result; name a file")
    return sa.URL.create("sqlite", database=os.path.abspath(os.path.expanduser(url.database)))
