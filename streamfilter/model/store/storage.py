"""Where a store keeps its files: a local folder, or what an fsspec URL names. A file appears whole or not at all."""

import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Protocol

from streamfilter.errors import ModelError, SettingsError, StreamfilterError
from streamfilter.model.store.lease import Lease

PARTIAL = ".partial"
"""Ends the name of a file that is being written, or whose writer was killed."""
_OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "az"}
"""These have no folders to make. Asking for one would create the bucket, however it was spelt."""


class Storage(Protocol):
    """A flat set of named files. A missing one raises `FileNotFoundError`."""

    def names(self) -> list[str]: ...

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    def write(self, name: str, chunks: Iterable[bytes | memoryview]) -> None: ...

    def remove(self, name: str) -> None: ...

    def locked(self) -> AbstractContextManager[object]:
        """Keep other writers out. The storage is created if need be, but never a bucket."""


def open_storage(location: str, kind: str = "model store") -> Storage:
    """The storage that a path or a URL names. Errors call it by its `kind`."""
    if location.startswith("file://") or "://" not in location:
        return LocalStorage(Path(location.removeprefix("file://")).expanduser())
    return RemoteStorage(location, kind)


def without_secrets(location: str) -> str:
    """A URL without its user, password and query."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", location) if "://" in location else location


def _partial(name: str) -> str:
    return f"{name}.{secrets.token_hex(4)}{PARTIAL}"


class LocalStorage:
    """A folder. Its files and new folders are private to their owner: a model reveals its members' interests."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def names(self) -> list[str]:
        return [path.name for path in self._path.iterdir()] if self._path.exists() else []

    def open(self, name: str) -> IO[bytes]:
        return (self._path / name).open("rb")

    def write(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        with self._descriptor() as folder:
            partial = self._path / _partial(name)
            try:
                with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.writelines(chunks)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self._path / name)
            finally:
                partial.unlink(missing_ok=True)
            if folder is not None:
                os.fsync(folder)  # so that, after a power cut, no pointer names a file that never arrived

    def remove(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._descriptor() as folder:
            if folder is not None:
                import fcntl

                fcntl.flock(folder, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _descriptor(self) -> Iterator[int | None]:
        """The folder, created if need be, open for locking and syncing. None on Windows, which cannot open one."""
        for path in [*reversed(self._path.parents), self._path]:
            if not path.is_dir():
                path.mkdir(mode=0o700, exist_ok=True)
        if sys.platform == "win32":
            yield None
            return
        descriptor = os.open(self._path, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


class RemoteStorage:
    """An fsspec file system. Credentials and endpoints are its own settings, such as `AWS_*` and `FSSPEC_*`."""

    def __init__(self, url: str, kind: str = "model store") -> None:
        import fsspec

        self._shown, self._kind = without_secrets(url), kind
        try:
            self._fs, root = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            hint = " (run pip install '.[s3]' in the checkout)" if url.startswith("s3") else ""
            raise SettingsError(f"cannot use the {kind} {self._shown}: {error}{hint}") from error
        self._root = root.rstrip("/")
        protocols = self._fs.protocol
        self._has_folders = _OBJECT_STORES.isdisjoint([protocols] if isinstance(protocols, str) else protocols)
        self._lease: Lease | None = None

    def names(self) -> list[str]:
        with suppress(FileNotFoundError), self._reaching():
            return [path.rsplit("/", 1)[-1] for path in self._fs.ls(self._root, detail=False)]
        return []

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self._reaching(), self._fs.open(f"{self._root}/{name}", "rb", block_size=2**20) as file:
            yield file

    def write(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        partial = f"{self._root}/{_partial(name)}"
        with self._reaching():
            if self._has_folders and not self._lease:
                self._fs.makedirs(self._root, exist_ok=True)
            # Closing a remote file commits it even after an error, so it gets its name only once it is whole.
            with self._fs.open(partial, "wb") as file:
                for chunk in chunks:
                    file.write(chunk)
            if self._lease and not self._lease.held():
                raise ModelError(f"another writer has taken over the model store {self._shown}: try again")
            self._fs.mv(partial, f"{self._root}/{name}")

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), self._reaching():
            self._fs.rm_file(f"{self._root}/{name}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._reaching():
                if self._has_folders:
                    self._fs.makedirs(self._root, exist_ok=True)
                self._lease = stack.enter_context(Lease(self._fs, f"{self._root}/lock"))
            try:
                yield
            finally:
                self._lease = None
                with self._reaching():
                    stack.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        self._fs.invalidate_cache()  # other processes change the store
        try:
            yield
        except FileNotFoundError as error:
            if getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") == "NoSuchBucket":
                raise ModelError(f"the bucket of {self._shown} does not exist: check its name, or create it") from None
            raise
        except StreamfilterError:
            raise
        except Exception as error:  # each back end has exceptions of its own
            raise ModelError(f"cannot use the {self._kind} {self._shown}: {type(error).__name__}: {error}") from error
