"""Which version of each sitting the interventions topic holds."""

import time
from collections import defaultdict
from typing import NamedTuple

import orjson

from streamfilter.bus import Bus, Message, Positions
from streamfilter.bus.topics import TOMBSTONE_SECONDS


class IndexedSpeech(NamedTuple):
    """The revision of a published speech, and a hash of its record."""

    revision: str
    checksum: int


class SittingIndex:
    """The published speeches of each sitting. Read from the topic, it shows what other publishers wrote too."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._sittings: defaultdict[str, dict[str, IndexedSpeech]] = defaultdict(dict)
        self._sitting_of: dict[str, str] = {}
        self._positions: Positions | None = None
        self._read_at = 0.0

    def catch_up(self) -> None:
        """Read what was published since the last call."""
        if time.time() - self._read_at > TOMBSTONE_SECONDS / 2:  # deletions may have been compacted away unseen
            self._sittings.clear()
            self._sitting_of.clear()
            self._positions = None
        with self._bus.reader(self._bus.topics.interventions, start=self._positions) as reader:
            for message in reader.drain():
                self._apply(message)
            self._positions, self._read_at = reader.positions(), time.time()

    def speeches(self, sitting: str) -> dict[str, IndexedSpeech]:
        """A sitting's speeches by id. They have several revisions only if a publisher stopped half way."""
        return self._sittings.get(sitting, {})

    def _apply(self, message: Message) -> None:
        key, value = message.key or "", message.value
        if (previous := self._sitting_of.pop(key, None)) is not None:
            del self._sittings[previous][key]
        if value is None or b'"revision"' not in value:
            return
        try:
            fields = orjson.loads(value)
            sitting, revision = fields["sitting"], fields["revision"]
        except (ValueError, KeyError, TypeError):
            return  # the trainer reports what another producer got wrong
        if isinstance(sitting, str) and isinstance(revision, str):
            self._sitting_of[key] = sitting
            self._sittings[sitting][key] = IndexedSpeech(revision, hash(value))
