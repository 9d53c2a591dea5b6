"""A watched folder. Its files are never moved or changed."""

import errno
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from streamfilter.ingest.ledger import Ledger
from streamfilter.ingest.sources import names_in

_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload", ".download", ".swp")
OPEN_FILE_SECONDS = 600
"""Seconds for which an unchanging file may seem open for writing. Some network file systems say that of every file."""


class WatchedFolder:
    """Finds the new and changed files in a folder. It polls, since network shares send no notice of changes."""

    def __init__(
        self, path: Path, ledger: Ledger, settle: float, clock: Callable[[], float] = time.monotonic, options: str = ""
    ) -> None:
        self.path, self._ledger, self._settle, self._clock = path, ledger, settle, clock
        self._scope = f"folder {path.resolve()}"
        self._seen: dict[str, tuple[str, float]] = {}
        """Each file's signature, and when that was first seen."""
        self._done: dict[str, str | None] = {}
        self._options, self._refused = options, False
        self.listing_seconds = 0.0
        """The processor time of the last look through the folder."""

    def finished_files(self, on_error: Callable[[OSError], None]) -> Iterator[Path]:
        """New and changed files that are completely written, oldest first. One is done once the next is asked for."""
        now, seen, ready, started = self._clock(), {}, [], time.thread_time()
        for parent, names in names_in(self.path, on_error):
            for file in (os.path.join(parent, name) for name in names):  # noqa: PTH118 (a Path costs more than the stat)
                try:
                    status = os.stat(file)  # noqa: PTH116
                except OSError as error:
                    if error.errno in (errno.ENOENT, errno.ELOOP, errno.ENOTDIR):  # gone, or a link to nothing
                        continue
                    raise
                signature, previous = _signature(status), self._seen.get(file)
                seen[file] = previous if previous and previous[0] == signature else (signature, now)
                settled = now - seen[file][1] >= self._settle and status.st_size and stat.S_ISREG(status.st_mode)
                if settled and self._is_new(file, signature):
                    ready.append((status.st_mtime_ns, Path(file), file))
        self._seen, self._done = seen, {path: done for path, done in self._done.items() if path in seen}
        self.listing_seconds = time.thread_time() - started
        for _, path, file in sorted(ready):
            signature, since = seen[file]
            if _is_complete(path, signature, check_open=now - since < OPEN_FILE_SECONDS):
                self._refused = False
                yield path
                version = f"{signature} {self._options}" if self._refused else signature
                self._ledger.put(self._scope, {self._name(path): version})
                self._done[file] = version

    def retry_with_other_options(self) -> None:
        """Note that some of the current file was refused. Another encoding or order of dates may be all it needs."""
        self._refused = True

    def _is_new(self, file: str, signature: str) -> bool:
        if file not in self._done:
            self._done[file] = self._ledger.get(self._scope, self._name(Path(file)))
        done = self._done[file] in (signature, f"{signature} {self._options}")
        return not done and Path(file).suffix.lower() not in _UNFINISHED

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()


def _signature(status: os.stat_result) -> str:
    """What shows that a file changed. With its mode and owner, an unreadable file is retried once those are fixed."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_mode} {status.st_uid} {status.st_gid}"


def _is_complete(path: Path, signature: str, *, check_open: bool) -> bool:
    try:
        if _signature(path.stat()) != signature:  # it changed while earlier files were being read
            return False
        if sys.platform == "linux" and check_open:
            import fcntl

            # Linux grants a read lease only if nobody has the file open for writing.
            with path.open("rb") as file:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # harmless, if a writer comes at this very moment
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:
        pass  # leases are for the file's owner, so the quiet time must do
    return True
