"""A thread-safe copy of the members topic."""

import threading
from collections.abc import Callable, Iterable

from streamfilter.bus.interface import Message
from streamfilter.members.directory import Directory


class RosterCache:
    """The latest `Directory`. One thread applies messages; the others read `directory`, which is replaced whole."""

    def __init__(self) -> None:
        self.directory = Directory()
        self.loaded = False
        self._working = Directory()
        self._changed = threading.Condition()

    def load(self, messages: Iterable[Message]) -> None:
        """Start again from the whole topic."""
        self._working = Directory()
        for message in messages:
            self._working.apply(message)
        self._publish()

    def apply(self, messages: Iterable[Message]) -> bool:
        """Take in later messages, and say whether they changed anything."""
        if changed := sum(map(self._working.apply, messages)):
            self._publish()
        return bool(changed)

    def wait(self, condition: Callable[[], bool], timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout)

    def _publish(self) -> None:
        with self._changed:
            self.directory = self._working.copy()
            self.loaded = True
            self._changed.notify_all()
