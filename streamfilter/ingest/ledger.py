"""The `ingest` service's ledger, `ingest.sqlite`: what it has already published, kept across restarts."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streamfilter.errors import SettingsError
from streamfilter.events import Document
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.strings import digest

_FORMAT = 1


class Ledger:
    """The version of each watched file or feed item that was last published.

    A scope is a folder or a feed. It is stored as a hash, since a feed's address may hold a key.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, scope: str, name: str) -> str | None:
        query = "SELECT mark FROM marks WHERE name = ? AND scope = ?"
        found = self._connection.execute(query, (_stored(name), digest(scope))).fetchone()
        return found[0] if found else None

    def put(self, scope: str, versions: dict[str, str]) -> None:
        rows = [(_stored(name), digest(scope), version) for name, version in versions.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", rows)

    def publish_changed(
        self, documents: Iterable[Document], scope: str, version_of: Callable[[Document], str], publisher: Publisher
    ) -> int:
        """Publish what is new or has changed. It is noted afterwards, so a crash can repeat it but never lose it."""
        versions: dict[str, str] = {}

        def changed() -> Iterator[Document]:
            for document in documents:
                known, version = versions.get(document.id) or self.get(scope, document.id), version_of(document)
                if version != known:
                    versions[document.id] = version
                    if known or not self._in_any_scope(document.id, version):
                        yield document

        count = publisher.documents(changed()).published
        self.put(scope, versions)
        return count

    def is_new(self, scope: str, name: str, version: str) -> bool:
        """Whether `publish_changed` would publish this version."""
        known = self.get(scope, name)
        return version != known if known else not self._in_any_scope(name, version)

    def _in_any_scope(self, name: str, version: str) -> bool:
        """Whether this version was published already, as when two feeds carry the same item."""
        query = "SELECT 1 FROM marks WHERE name = ? AND mark = ?"
        return self._connection.execute(query, (_stored(name), version)).fetchone() is not None


def _stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")  # a file's name need not be UTF-8


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as connection:
        if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
            raise SettingsError(f"{path} has format {found}, and this release reads {_FORMAT}: upgrade streamfilter")
        connection.executescript(
            "CREATE TABLE IF NOT EXISTS marks (name BLOB, scope TEXT, mark TEXT NOT NULL, PRIMARY KEY (name, scope))"
            f" WITHOUT ROWID; PRAGMA user_version = {_FORMAT};"
        )
        yield Ledger(connection)
