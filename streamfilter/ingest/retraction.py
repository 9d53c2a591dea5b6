"""Takes back speeches or authored documents that were published by mistake, so that no later model learns them."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

from streamfilter.bus import Bus, Outgoing
from streamfilter.bus.topics import RETRACTION_KEY
from streamfilter.documents.backfill import waiting_messages
from streamfilter.errors import RecordError
from streamfilter.events import Document, Intervention
from streamfilter.members import Directory
from streamfilter.members.authored import authored_copies, retract_authored, uncopied

Retractable = Literal["interventions", "authored"]


@dataclass(frozen=True)
class Selection:
    """What to take back: the records that meet every condition given. Dates are the records' own, and inclusive."""

    records: Iterable[Intervention | Document] | None = None
    """What some files hold."""
    mp_ids: Iterable[str] = ()
    since: dt.date | None = None
    until: dt.date | None = None

    def __post_init__(self) -> None:
        if self.records is None and not (self.mp_ids or self.since or self.until):
            raise RecordError("say what to retract: give files, a member, a first date or a last date")
        if self.since and self.until and self.since > self.until:
            raise RecordError(f"the first date, {self.since}, is after the last, {self.until}")


class _Published(NamedTuple):
    """What a selection needs to know of a record on the bus."""

    key: str
    mp_ids: tuple[str, ...]
    date: dt.date | None
    checksum: int


@dataclass
class Retraction:
    """The records that a selection finds: a preview, until `apply` is called."""

    kind: Retractable
    held: int = 0
    """How many records the bus holds in all."""
    replaced: int = 0
    """Speeches of the files that stay, because the bus now has another version of them."""
    found: dict[str, _Published] = field(default_factory=dict)

    @property
    def members(self) -> dict[str, int]:
        """How many of the records are each member's, the most first."""
        return dict(Counter(mp_id for record in self.found.values() for mp_id in record.mp_ids).most_common())

    @property
    def dates(self) -> tuple[dt.date, dt.date] | None:
        """The first and the last, if any record is dated."""
        dates = [record.date for record in self.found.values() if record.date]
        return (min(dates), max(dates)) if dates else None

    def apply(self, bus: Bus) -> None:
        """Delete the records. If this is cut short, find them and apply again."""
        if self.kind == "authored":
            retract_authored(bus, self.found)
        elif self.found:
            # Another producer's key may differ from the id: compaction goes by the one, and the trainer by the other.
            keys = dict.fromkeys(key for speech_id, record in self.found.items() for key in (speech_id, record.key))
            bus.publish(
                Outgoing(bus.topics.interventions, key, None) for key in (RETRACTION_KEY, *keys, RETRACTION_KEY)
            )


def find_retraction(bus: Bus, kind: Retractable, selection: Selection) -> Retraction:
    """Look for the selected records, and change nothing. A member's id covers their aliases."""
    given = None if selection.records is None else {record.id: _checksum(record) for record in selection.records}
    directory, mp_ids = Directory.read(bus), set(selection.mp_ids)
    mp_ids |= {alias for mp_id in mp_ids if directory.canonical(mp_id) == mp_id for alias in directory.ids_of(mp_id)}
    held = _authored(bus, directory) if kind == "authored" else _held(bus, bus.topics.interventions, Intervention)[0]
    for mp_id in mp_ids - (named := {mp_id for record in held.values() for mp_id in record.mp_ids}):
        directory.known(mp_id, named)
    retraction, first, last = (
        Retraction(kind, len(held)),
        selection.since or dt.date.min,
        selection.until or dt.date.max,
    )
    for record_id, record in held.items():
        in_period = first <= record.date <= last if record.date else not (selection.since or selection.until)
        if not in_period or (mp_ids and mp_ids.isdisjoint(record.mp_ids)):
            continue
        if given is None or given.get(record_id) == record.checksum:
            retraction.found[record_id] = record
        elif record_id in given:
            retraction.replaced += 1
    return retraction


def _checksum(record: Intervention | Document) -> int:
    """Tells a speech from its corrections. Only part of a document is kept, so there its id has to do."""
    if isinstance(record, Document):
        return 0
    return hash((record.mp_id, record.text, record.date, record.title, record.role, record.revision))


def _describe(record: Intervention | Document, key: str | None) -> _Published:
    mp_ids = (record.mp_id,) if isinstance(record, Intervention) else record.authors
    return _Published(key or record.id, mp_ids, record.date, _checksum(record))


def _held(bus: Bus, topic: str, kind: type[Intervention | Document]) -> tuple[dict[str, _Published], dict[str, float]]:
    """A compacted topic's records by id, and when each deleted one was deleted."""
    held: dict[str, _Published] = {}
    deleted: dict[str, float] = {}
    with bus.reader(topic) as reader:
        for message in reader.drain():
            if message.value is None:
                held.pop(message.key or "", None)
                deleted[message.key or ""] = message.timestamp
                continue
            with suppress(RecordError):
                record = kind.parse(message.value)
                held[record.id] = _describe(record, message.key)
    return held, deleted


def _authored(bus: Bus, directory: Directory) -> dict[str, _Published]:
    """The authored documents, with those that the trainer has yet to copy, a waiting backfill's among them."""
    messages = chain(waiting_messages(bus), uncopied(bus))
    waiting = [
        (document_id, message.timestamp, copy and _describe(copy, None))
        for message, document_id, copy in authored_copies(messages, directory.erased)
    ]
    held, deleted = _held(bus, bus.topics.authored, Document)
    for document_id, published, record in waiting:
        if record and published > deleted.get(document_id, 0):
            held[document_id] = record
    return held
