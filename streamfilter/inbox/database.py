"""Connections to the inbox database, SQLite or PostgreSQL, and its migrations."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from streamfilter.errors import SettingsError, StreamfilterError, needs_extra
from streamfilter.settings.offices import OfficeSettings

REVISION = "5"
"""The newest migration. A database that has it opens without loading Alembic."""
_LOCK_SECONDS = 60
_UNDEFINED_TABLE = "42P01"
_WRITE_LOCK = int.from_bytes(b"sf-inbox")


class DatabaseError(StreamfilterError):
    """The database cannot be reached or written for now. If it is `lost`, waiting will not bring it back."""

    def __init__(self, message: str, *, lost: bool = False) -> None:
        super().__init__(message)
        self.lost = lost


class Database:
    """A thread-safe pool of connections to the inbox database.

    It connects and migrates on first use, so a service can start before its database does.
    Writers take turns on both engines. So a write transaction may read, decide and write with no further locking.
    """

    def __init__(self, settings: OfficeSettings) -> None:
        url = _url(settings)
        self.sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.sqlite else _postgresql_engine(url)
        self._location = url.database if self.sqlite else f"{url.host or 'localhost'}/{url.database}"
        self._file = self._identity()
        self._migrated = False
        # Threads queue here, where the next one is woken at once, and not in SQLite's sleeping busy handler.
        self._write_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection on which each statement sees what is committed. It waits for no writer."""
        self._migrate()
        with self._connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, during which nobody else writes."""
        self._migrate()
        with self._locked() as connection:
            yield connection

    def drop_caches(self) -> None:
        """Close SQLite's unused connections, each of which keeps up to 32 MB of pages."""
        if self.sqlite:
            self.engine.dispose()

    def ping(self) -> int:
        """The number of the latest change, which falls only in a restore. Raises `DatabaseError` without an answer."""
        with self.reading() as connection:
            return int(connection.exec_driver_sql("SELECT change FROM counter").scalar() or 0)

    def _identity(self) -> tuple[int, int] | None:
        """Which file the SQLite path leads to now."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self.sqlite:
                status = Path(str(self._location)).stat()
                return status.st_dev, status.st_ino
        return None

    def _lost(self, how: str) -> DatabaseError:
        advice = "stop `deliver` and `serve`, restore its backup, and start them. Without one, they start afresh"
        return DatabaseError(f"the inbox database {self._location} {how}: {advice}", lost=True)

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        if self._identity() != self._file:  # open connections would go on writing to a file that nobody can find
            raise self._lost("was deleted or replaced while in use")
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.TimeoutError:
            raise DatabaseError(f"every connection to the inbox database {self._location} is busy") from None
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _UNDEFINED_TABLE or "no such table" in str(error.orig):
                raise self._lost("has lost its tables") from None
            damaged = type(error.orig) is sqlite3.DatabaseError
            if not (isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated or damaged):
                raise
            reason = str(error.orig).strip().partition("\n")[0]
            raise DatabaseError(f"cannot use the inbox database {self._location}: {reason}") from None

    @contextmanager
    def _locked(self) -> Iterator[sa.Connection]:
        with self._write_lock, self._connect() as connection:
            if self.sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # The timeout frees the lock from a process that froze while holding it.
                connection.exec_driver_sql(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{_LOCK_SECONDS}s';"
                    f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
                )
            yield connection
            connection.commit()

    def _migrate(self) -> None:
        if self._migrated:
            return
        with self._connect() as connection:
            current = _revision(connection) == REVISION
        if not current:
            with self._locked() as connection:
                self._upgrade(connection)
        self._migrated = True

    def _upgrade(self, connection: sa.Connection) -> None:
        from alembic import command
        from alembic.config import Config

        if int(found := _revision(connection) or 0) > int(REVISION):
            raise SettingsError(
                f"the inbox database {self._location} has format {found}, and this release reads up to {REVISION}: "
                "upgrade streamfilter"
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        command.upgrade(config, "head")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _url(settings: OfficeSettings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "inbox.db"))
    with suppress(ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise SettingsError("database_url must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    # Without these, a server that vanishes without closing its sockets is waited for during many minutes.
    timeouts = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
    arguments: dict[str, object] = {name: value for name, value in timeouts.items() if name not in url.query}
    arguments["client_encoding"] = "utf8"
    with needs_extra("postgres"):
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=arguments)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    path = Path(str(url.database))
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):  # never reopen it: closing any descriptor would drop this process's SQLite locks
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    arguments = {"timeout": _LOCK_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, hide_parameters=True, connect_args=arguments, max_overflow=40)
    sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:  # when two processes switch a new file to WAL at once, one fails without using the busy timeout
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", "cache_size = -32000"):
        connection.execute(f"PRAGMA {pragma}")
