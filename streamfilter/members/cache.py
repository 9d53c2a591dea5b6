"""A thread-safe copy of the members topic, and who on it may use an inbox."""

import datetime as dt
import threading
from collections.abc import Callable, Iterable

from streamfilter.bus.interface import Message
from streamfilter.errors import RecordError
from streamfilter.members import Directory


def barred(directory: Directory, mp_id: str) -> bool:
    """Whether the member was erased or has left. One who has yet to take their seat may already set up their office."""
    entry = directory.entry(mp_id)
    return mp_id in directory.erased or bool(entry and entry.end and entry.end < dt.date.today())


def admit(directory: Directory, mp_id: str) -> str:
    """The id under which to issue a member's token."""
    if not 0 < len(mp_id := mp_id.strip()) <= 512 or min(mp_id) < " ":
        raise RecordError("a member's id is one line of 1 to 512 characters")
    if barred(directory, mp_id):
        raise RecordError(f"the roster says that {mp_id} has left or was erased")
    return directory.canonical(mp_id)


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
            self.directory = Directory([*self._working.roster.values(), *self._working.preferences.values()])
            self.loaded = True
            self._changed.notify_all()
