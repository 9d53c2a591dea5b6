"""The files that documents came as, kept in a folder or an fsspec store under their SHA-256."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from streamfilter.events.inputs import Original
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.model.store.storage import Storage

_CHUNK_BYTES = 2**20


class Originals:
    """The store of original files. The same content is kept once, whatever its names."""

    def __init__(self, settings: Settings) -> None:
        self._location = settings.originals or str(settings.data_dir / "originals")

    @cached_property
    def _storage(self) -> "Storage":
        from streamfilter.model.store.storage import open_storage

        return open_storage(self._location, "store of originals")

    def put(self, name: str, content: bytes) -> Original:
        """Store a file. It appears whole or not at all."""
        digest = hashlib.sha256(content).hexdigest()
        self._storage.write(digest, [content])
        return Original(name=name.encode(errors="replace").decode()[-255:], sha256=digest, size=len(content))

    def read(self, digest: str) -> Iterator[bytes]:
        """A file's content, in pieces. The first raises `FileNotFoundError` if the store lacks it."""
        with self._storage.open(digest) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    def remove(self, digest: str) -> None:
        self._storage.remove(digest)
