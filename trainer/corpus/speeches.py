"""Speeches whose texts stay in a temporary file, so that a service can hold a whole corpus in little memory."""

import datetime as dt
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any, NamedTuple, TypeAlias

from streamfilter.events import Intervention, Role


class StoredSpeech(NamedTuple):
    """What training reads of an `Intervention`. A child process that inherits the file can read its text too."""

    id: str
    mp_id: str
    mp_name: str | None
    role: Role
    date: dt.date | None
    debate_id: str | None
    position: int | None
    title: str | None
    tags: tuple[str, ...]
    language: str | None
    descriptor: int
    start: int
    """Where the text is in the file. A place is used only once."""
    size: int

    @property
    def text(self) -> str:
        return os.pread(self.descriptor, self.size, self.start).decode()

    def model_copy(self, *, update: Mapping[str, Any]) -> "StoredSpeech":
        """With other values in some fields, as `Intervention.model_copy` gives."""
        return self._replace(**update)


Speech: TypeAlias = Intervention | StoredSpeech


def text_key(speech: Speech) -> int:
    """A hash that changes with the text. It does not read a stored one."""
    return hash((speech.start, speech.size) if isinstance(speech, StoredSpeech) else speech.text)


class TextFile:
    """Appends speeches' texts to an open file, and overwrites those that are no longer wanted."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor, self._end = file.fileno(), 0

    def store(self, speech: Intervention) -> Speech:
        """The speech without its text. On a full disk, it stays as it is."""
        text, start = speech.text.encode(), self._end
        try:
            if os.pwrite(self._descriptor, text, start) < len(text):
                return speech
        except OSError:
            return speech
        self._end += len(text)
        shared: list[Any] = [
            sys.intern(value) if isinstance(value, str) else _shared(value)
            for value in map(vars(speech).get, StoredSpeech._fields[1:-3])
        ]
        return StoredSpeech._make([speech.id, *shared, self._descriptor, start, len(text)])

    def wipe(self, speech: Speech) -> None:
        if isinstance(speech, StoredSpeech):
            with suppress(OSError):  # a full disk must not stop the deletion, and the file has no name to find it by
                os.pwrite(self._descriptor, bytes(speech.size), speech.start)


@lru_cache(1024, typed=True)
def _shared(value: object) -> object:
    """One object for the equal dates and tags of neighbouring speeches."""
    return value
