"""The SQLite file: its format, and safe access from many threads and processes."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamfilter.errors import BusError

FORMAT = 1
_BUSY_SECONDS = 60
_SCHEMA = (
    """CREATE TABLE topics (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, compacted INTEGER NOT NULL, retention INTEGER,
        start INTEGER NOT NULL DEFAULT 0, next INTEGER NOT NULL DEFAULT 0, compacted_to INTEGER NOT NULL DEFAULT 0)""",
    # The value comes last, so that reading the other columns never touches its overflow pages.
    """CREATE TABLE messages (
        topic INTEGER NOT NULL, offset INTEGER NOT NULL, timestamp REAL NOT NULL, compacted INTEGER NOT NULL,
        key BLOB, value BLOB)""",
    "CREATE INDEX by_offset ON messages (topic, offset, timestamp)",
    "CREATE INDEX by_key ON messages (topic, key, offset) WHERE compacted",
    "CREATE INDEX tombstones ON messages (topic, timestamp) WHERE compacted AND value IS NULL",
    """CREATE TABLE groups (
        name TEXT NOT NULL, topic INTEGER NOT NULL, offset INTEGER NOT NULL DEFAULT 0,
        holder TEXT, instance TEXT, renewed REAL NOT NULL DEFAULT 0, PRIMARY KEY (name, topic))""",
    f"PRAGMA user_version = {FORMAT}",
)


class Database:
    """The bus's SQLite file. Reading has a connection of its own, so that a waiting writer stalls no reader."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing any descriptor of the file would drop this process's SQLite locks
            path.touch(mode=0o600)  # SQLite gives its journal files the same mode
        self._read_lock, self._write_lock = threading.Lock(), threading.Lock()
        with self._as_bus_errors():
            self._reader, self._writer = self._connect(), self._connect()
            self._reader.execute("PRAGMA cache_size = -128")  # in KB: any write empties it, and a message is read once
        try:
            self._prepare()
        except BusError:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._read_lock, self._as_bus_errors():
            yield self._reader

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on the disk when the block ends."""
        with self._write_lock, self._as_bus_errors(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def empty_journal(self) -> None:
        """Truncate the write-ahead log, in which deleted messages would linger."""
        with self._write_lock, self._as_bus_errors():
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._read_lock, self._write_lock:
            self._reader.close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864"
        )
        return connection

    def _prepare(self) -> None:
        with self.reading() as connection:
            found = _format(connection)
        if found > FORMAT:
            raise BusError(f"{self.path} has format {found}, and this release reads up to {FORMAT}: upgrade it")
        if found == 0:
            with self._as_bus_errors():
                self._use_write_ahead_log()
            with self.writing() as connection:
                if _format(connection) == 0:  # another process may have been quicker
                    for statement in _SCHEMA:
                        connection.execute(statement)

    def _use_write_ahead_log(self) -> None:
        """Switch to WAL mode, with retries: SQLite does not wait for the lock, and services start together."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._writer.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _as_bus_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise BusError(f"cannot use the embedded bus {self.path}: {error}") from error


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
