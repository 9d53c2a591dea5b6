"""What the `ingest` service has already published, kept across restarts."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streamfilter.errors import SettingsError
from streamfilter.events import Document
from streamfilter.ingest.names import digest
from streamfilter.ingest.publisher import Publisher

_FORMAT = 1


class Memory:
    """A mark for each name within a scope. Scopes are stored as hashes, since a feed's address may hold a key."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, scope: str, name: str) -> str | None:
        query = "SELECT mark FROM marks WHERE name = ? AND scope = ?"
        found = self._connection.execute(query, (_stored(name), digest(scope))).fetchone()
        return found[0] if found else None

    def put(self, scope: str, marks: dict[str, str]) -> None:
        rows = [(_stored(name), digest(scope), mark) for name, mark in marks.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", rows)

    def publish_changed(
        self, documents: Iterable[Document], scope: str, mark_of: Callable[[Document], str], publisher: Publisher
    ) -> int:
        """Publish what is new or has changed. It is noted afterwards, so a crash can repeat it but never lose it."""
        marks: dict[str, str] = {}

        def changed() -> Iterator[Document]:
            for document in documents:
                known, mark = marks.get(document.id) or self.get(scope, document.id), mark_of(document)
                if mark != known:
                    marks[document.id] = mark
                    if known or not self._anywhere(document.id, mark):
                        yield document

        count = publisher.documents(changed()).published
        self.put(scope, marks)
        return count

    def _anywhere(self, name: str, mark: str) -> bool:
        """Two feeds may carry the same item."""
        query = "SELECT 1 FROM marks WHERE name = ? AND mark = ?"
        return self._connection.execute(query, (_stored(name), mark)).fetchone() is not None


def _stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")  # a file's name need not be UTF-8


@contextmanager
def open_memory(path: Path) -> Iterator[Memory]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as connection:
        if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
            raise SettingsError(f"{path} has format {found}, and this release reads {_FORMAT}: upgrade streamfilter")
        connection.executescript(
            "CREATE TABLE IF NOT EXISTS marks (name BLOB, scope TEXT, mark TEXT NOT NULL, PRIMARY KEY (name, scope))"
            f" WITHOUT ROWID; PRAGMA user_version = {_FORMAT};"
        )
        yield Memory(connection)
