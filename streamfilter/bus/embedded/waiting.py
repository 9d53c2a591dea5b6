"""Lets readers of the embedded bus sleep until a message is written, by any process. SQLite cannot wake them itself."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_LONGEST_SLEEP = 0.5
"""A writer may be killed between its commit and its announcement, and a lease lapses without either."""
_SHORTEST_POLL, _LONGEST_POLL = 0.001, 0.025


class WriteSignal:
    """A writer touches the bus's file, and Linux tells the readers through inotify. Without inotify, they poll."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._watches: list[Any] = []
        """Those that no thread is using. They are kept, since closing one takes milliseconds."""
        self._active = time.monotonic()

    def announce(self) -> None:
        """Call it after a commit that added messages."""
        with suppress(OSError):
            os.utime(self._path)

    def wait(self, look: Callable[[], list[T]], timeout: float) -> list[T]:
        """The first messages that `look` finds, or none after `timeout` seconds."""
        if not (found := look()) and timeout > 0:
            deadline = time.monotonic() + timeout
            with self._sleeper() as sleep:
                while not found and (left := deadline - time.monotonic()) > 0:
                    sleep(left)
                    found = look()
        if found:
            self._active = time.monotonic()
        return found

    def close(self) -> None:
        while self._watches:
            self._watches.pop().close()

    @contextmanager
    def _sleeper(self) -> Iterator[Callable[[float], object]]:
        """A sleep that may end early. A watch keeps the announcements made since its last sleep, so none is missed."""
        try:
            watch = self._watches.pop()
        except IndexError:
            watch = self._new_watch()
        if watch is None:
            yield self._pause
            return
        try:
            yield lambda seconds: watch.read(timeout=1000 * min(seconds, _LONGEST_SLEEP))
        finally:
            self._watches.append(watch)

    def _new_watch(self) -> Any:
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            with suppress(OSError):  # a user may have only so many
                watch = INotify()
                watch.add_watch(self._path, flags.ATTRIB)
                os.utime(self._path)  # for what was written before the watch began
                return watch
        return None

    def _pause(self, seconds: float) -> None:
        """Short while messages flow, and longer otherwise."""
        time.sleep(min(seconds, _LONGEST_POLL, max(_SHORTEST_POLL, (time.monotonic() - self._active) / 20)))
