"""What the interventions topic holds: each sitting's version, the speeches with serial ids, and members' seats."""

import datetime as dt
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple, Self

import orjson

from streamfilter.bus import Bus, Message, Positions
from streamfilter.bus.topics import TOMBSTONE_SECONDS
from streamfilter.ingest.speech_ids import SERIAL, SerialSpeeches


class IndexedSpeech(NamedTuple):
    """The revision of a published speech, and a hash of its record."""

    revision: str
    checksum: int


class SittingIndex:
    """The published speeches of each sitting. Read from the topic, it shows what other publishers wrote too."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._clear()
        self._read_at = 0.0

    def _clear(self) -> None:
        self.serials = SerialSpeeches()
        self.seats: dict[tuple[str, str], dt.date | None] = {}
        """When each member last spoke for each constituency."""
        self._sittings: defaultdict[str, dict[str, IndexedSpeech]] = defaultdict(dict)
        self._sitting_of: dict[str, str] = {}
        self.positions: Positions | None = None
        self.revisions: defaultdict[str, set[str]] = defaultdict(set)
        """For each sitting, those that the last `catch_up` came across."""

    def catch_up(self) -> Self:
        """Read what was published since the last call."""
        if time.time() - self._read_at > TOMBSTONE_SECONDS / 2:  # deletions may have been compacted away unseen
            self._clear()
        self.revisions.clear()
        with self._bus.reader(self._bus.topics.interventions, start=self.positions) as reader:
            for message in reader.drain():
                self._apply(message)
            self.positions, self._read_at = reader.positions(), time.time()
        return self

    def speeches(self, sitting: str) -> dict[str, IndexedSpeech]:
        """A sitting's speeches by id. They have several revisions only if a publisher stopped half way."""
        return self._sittings.get(sitting, {})

    def _apply(self, message: Message) -> None:
        key, value = message.key or "", message.value
        if (previous := self._sitting_of.pop(key, None)) is not None:
            del self._sittings[previous][key]
        self.serials.hashes.pop(key, None)
        if value is None or not (b'"revision"' in value or b'"constituency"' in value or SERIAL.match(key)):
            return
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # the trainer reports other producers' faults
            fields = orjson.loads(value)
            sitting, revision = fields.get("sitting"), fields.get("revision")
            if isinstance(sitting, str) and isinstance(revision, str):
                self._sitting_of[key] = sitting
                self.revisions[sitting].add(revision)
                self._sittings[sitting][key] = IndexedSpeech(revision, hash(value))
            self.serials.add(key, fields)
            if isinstance(seat := fields.get("constituency"), str):
                day = dt.date.fromisoformat(fields["date"]) if "date" in fields else None
                self.seats[str(fields["mp_id"]), seat] = day
