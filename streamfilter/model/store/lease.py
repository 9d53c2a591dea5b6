"""A lock for storage that has none of its own: a file that one writer creates, keeps changing, and removes.

It needs exclusive creation, which on S3 is a conditional write. No clocks are compared: a waiter that sees the same
content for `EXPIRY_SECONDS` concludes that the holder is dead.
"""

import errno
import hashlib
import secrets
import threading
import time
from contextlib import suppress
from typing import Any, Self

from streamfilter.errors import ModelError

EXPIRY_SECONDS = 30.0
_RENEWALS = 6
"""In one expiry, so that a few may fail."""
_MAX_WAIT_SECONDS = 600
_POLL_SECONDS = 0.2


class Lease:
    """Holds the lock at `path` of an fsspec file system, as a context manager."""

    def __init__(self, fs: Any, path: str) -> None:
        self._fs, self._path = fs, path
        self._token = secrets.token_hex(16).encode()
        self._released = threading.Event()
        self._renewing = threading.Thread(target=self._renew, name="model-store-lease", daemon=True)

    def __enter__(self) -> Self:
        started = since = time.monotonic()
        seen = None
        while (content := self._claim(self._path)) != self._token:
            now = time.monotonic()
            if content != seen:
                seen, since = content, now
            elif now - since > EXPIRY_SECONDS:
                self._break(content)
            if now - started > _MAX_WAIT_SECONDS:
                raise ModelError(f"another writer holds the model store: if none is running, delete {self._path}")
            time.sleep(_POLL_SECONDS)
        self._renewing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewing.join()
        if self.held():
            self._fs.rm_file(self._path)

    def held(self) -> bool:
        """False if this process stalled for so long that another took the lock."""
        return self._read(self._path).startswith(self._token)

    def _claim(self, path: str) -> bytes:
        """Create the file with our token unless it exists, and return what it then holds."""
        if content := self._read(path):
            return content
        try:
            self._fs.pipe_file(path, self._token, mode="create")
        except FileExistsError:
            pass
        except OSError as error:
            if error.errno == errno.ENOSYS:  # a server without conditional writes: the last writer wins
                self._fs.pipe_file(path, self._token)
                time.sleep(_POLL_SECONDS)
            elif not self._read(path):  # servers word a lost race in several ways
                raise
        return self._read(path)

    def _break(self, expired: bytes) -> None:
        """Remove a dead holder's lock. One waiter alone may, or a second would remove the next holder's."""
        permit = f"{self._path}.{hashlib.sha256(expired).hexdigest()[:16]}"
        if self._claim(permit) == self._token:
            if self._read(self._path) == expired:
                self._fs.rm_file(self._path)
            self._fs.rm_file(permit)

    def _renew(self) -> None:
        while not self._released.wait(EXPIRY_SECONDS / _RENEWALS):
            with suppress(Exception):  # the holder's own next request reports an outage
                if self.held():
                    self._fs.pipe_file(self._path, self._token + secrets.token_hex(4).encode())

    def _read(self, path: str) -> bytes:
        try:
            return bytes(self._fs.cat_file(path))
        except FileNotFoundError:
            return b""
