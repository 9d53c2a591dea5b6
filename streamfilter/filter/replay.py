"""Publishes past messages again. The last published version wins, so only each one's latest is ever repeated."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from streamfilter.bus import Bus, Message, Outgoing, Reader, Topics
from streamfilter.bus.messages import batches
from streamfilter.documents.withdrawals import read_withdrawals
from streamfilter.errors import RecordError
from streamfilter.events import DeadLetter, Document, Intervention
from streamfilter.events.inputs import ReplayedDocument


class _Position(NamedTuple):
    timestamp: float
    partition: int
    offset: int

    @classmethod
    def of(cls, message: Message) -> "_Position":
        return cls(message.timestamp, message.partition, message.offset)

    def follows(self, other: "_Position") -> bool:
        """Whether this was published later: by offset within a partition, and by the clock between partitions."""
        return self.offset > other.offset if self.partition == other.partition else self > other


class _Versions:
    """Where the latest version of each record of a topic is."""

    def __init__(self, reader: Reader, topics: Topics) -> None:
        self.latest: dict[str, _Position] = {}
        self._reader, self._topics = reader, topics
        self._live: set[str] = set()

    def identify(self, message: Message) -> str | None:
        """A document's id, whatever its key. None if unreadable, a replay's copy, or a backfill of a live document."""
        if message.topic not in (self._topics.documents, self._topics.backfill):
            return message.key
        try:
            document = ReplayedDocument.parse(message.value)
        except RecordError:
            return None
        if document.streamfilter_replay or (document.backfill and document.id in self._live):
            return None
        if not document.backfill and message.topic == self._topics.documents:
            self._live.add(document.id)
        return document.id

    def catch_up(self, watched: Collection[str] = ()) -> dict[str, Message]:
        """Read to the topic's end. Returns the new latest versions of the `watched` ids."""
        changed = {}
        for message in self._reader.drain():
            name, place = self.identify(message), _Position.of(message)
            if name is not None and (name not in self.latest or place.follows(self.latest[name])):
                self.latest[name] = place
                if name in watched:
                    changed[name] = message
        return changed

    def repeat(self, bus: Bus, messages: dict[str, Message], copy: Callable[[Message], bytes | None]) -> int:
        """Publish copies of the messages that are still the latest, and return their number.

        An amendment may slip in just ahead of its predecessor's copy. It is then repeated too, so that it ends up last.
        """
        self.catch_up()
        messages = {
            name: message for name, message in messages.items() if self.latest.get(name) == _Position.of(message)
        }
        count = len(messages)
        while messages:
            copies = {name: Outgoing(message.topic, name, copy(message)) for name, message in messages.items()}
            bus.publish(copies.values())
            messages = {name: new for name, new in self.catch_up(copies).items() if new.value != copies[name].value}
        return count


def last_published(bus: Bus, document_ids: Collection[str]) -> dict[str, Message]:
    """The latest version of each of these documents that the topic still holds. A replay's copy does not count."""
    with bus.reader(bus.topics.documents) as reader:
        return _Versions(reader, bus.topics).catch_up(document_ids)


class Replayed(NamedTuple):
    """How many documents a replay queued."""

    queued: int
    older: int
    """Left out for their own date, although published in the period."""


def replay_documents(
    bus: Bus,
    since: float,
    mp_ids: Collection[str] = (),
    progress: Callable[[float, float], None] = lambda *_: None,
    *,
    by_date: bool = True,
) -> Replayed:
    """Have the documents since then routed again, for these members or for all.

    With `by_date`, a document's own date counts if it has one, so an archive published yesterday stays in the past.
    """
    first_day = dt.date.fromtimestamp(since)

    def in_period(document: Document, message: Message) -> bool:
        if by_date and (document.date or document.backfill):
            return document.date is not None and document.date >= first_day
        return message.timestamp >= since

    def audience(document: Document) -> tuple[str, ...] | None:
        """The members for whom to route it again: never more than its publisher allowed."""
        if not mp_ids:
            return document.only_for
        return tuple(mp_id for mp_id in mp_ids if document.only_for is None or mp_id in document.only_for)

    def copy(message: Message) -> bytes:
        document = ReplayedDocument.parse(message.value)
        return document.model_copy(update={"only_for": audience(document), "streamfilter_replay": True}).dump()

    topic, seen, queued, older = bus.topics.documents, 0, 0, 0
    withdrawn = read_withdrawals(bus)
    start = None if by_date else since  # an order paper is published before its date
    with bus.reader(topic, since=start) as ahead, bus.reader(topic, since=start) as reader:
        versions = _Versions(ahead, bus.topics)
        versions.catch_up()
        wanted = {place for name, place in versions.latest.items() if name not in withdrawn}
        for chunk in batches(message for message in reader.drain() if _Position.of(message) in wanted):
            chosen = {}
            for message in chunk:
                if not in_period(document := ReplayedDocument.parse(message.value), message):
                    older += message.timestamp >= since
                elif audience(document) != ():
                    chosen[document.id] = message
            queued += versions.repeat(bus, chosen, copy)
            seen += len(chunk)
            progress(seen, len(wanted))
    return Replayed(queued, older)


def replay_dead_letters(bus: Bus, letters: Iterable[DeadLetter]) -> Iterator[tuple[DeadLetter, str | None]]:
    """Publish again the sources that can now be read. Yields each letter with None, or with why it was left."""
    usable: dict[str, list[tuple[DeadLetter, _Position]]] = {}
    for letter in letters:
        try:
            usable.setdefault(letter.topic, []).append((letter, _Position.of(_usable_source(bus, letter))))
        except RecordError as error:
            yield letter, str(error)
    for topic, found in usable.items():
        if not found:
            continue
        with bus.reader(topic, since=min(place.timestamp for _, place in found) - 1) as reader:
            versions = _Versions(reader, bus.topics)
            for letter, place in found:
                source = bus.fetch(topic, place.partition, place.offset)
                name = source and versions.identify(source)
                done = source and name and versions.repeat(bus, {name: source}, lambda message: message.value)
                yield letter, None if done else "already replayed, or replaced by a later version"


def _usable_source(bus: Bus, letter: DeadLetter) -> Message:
    topics = bus.topics
    kind = {topics.documents: Document, topics.backfill: Document, topics.interventions: Intervention}.get(letter.topic)
    if kind is None:
        raise RecordError("only documents and interventions are replayed")
    if (source := bus.fetch(letter.topic, letter.partition, letter.offset)) is None:
        raise RecordError("the source has expired or was replaced")
    try:
        kind.parse(source.value)  # type: ignore[attr-defined]
    except RecordError as error:
        raise RecordError(f"still unusable: {error}") from None
    return source
