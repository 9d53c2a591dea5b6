"""Which documents were published: those on the documents and backfill topics, and those that only a routing shows."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from streamfilter.bus import Bus, Message, Positions
from streamfilter.documents import backfill
from streamfilter.errors import BusError, RecordError
from streamfilter.events import Document, Routing
from streamfilter.ingest.known_documents import KnownDocuments, Version, family_of

_WHOLE_TEXT_BYTES = 2000
"""A routing with less text than this was not cut short."""
_FOLLOW_SECONDS = 5
_MESSAGES_FOR_A_FETCH = 1000
"""About as many can be parsed in a row in the time that Kafka takes to fetch one by its address."""
_Address = tuple[str, int, int]


class DocumentIndex:
    """Read from the topics, so it shows what other publishers wrote too. Thread-safe.

    At first it notes only where each family of ids has its messages, and parses those of the families that are asked
    for. Once that would cost more than parsing them all, it does so.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus, self._lock, self._known = bus, threading.Lock(), KnownDocuments(self._complete)
        self._positions: dict[str, Positions] = {}
        self._documents: dict[str, _Address] = {}
        self._live: set[str] = set()
        self._routings: dict[str, _Address] = {}
        self._unparsed: defaultdict[str, list[_Address]] = defaultdict(list)
        self._asked_for: set[str] = set()
        self._noted, self._fetched, self._parses_all = 0, 0, False

    def catch_up(self) -> KnownDocuments:
        """Read what was published since the last call."""
        topics = self._bus.topics
        with self._lock:
            if self._bus.has_topic(topics.backfill):
                self._read_backfill()
            self._read(topics.documents)
            self._read(topics.routings)
        return self._known

    @contextmanager
    def following_backfills(self) -> Iterator[None]:
        """Read along on a thread while a backfill is loaded, or the next live file would wait for all of it."""
        done = threading.Event()
        with self._lock:
            self._parse_the_rest()

        def follow() -> None:
            while not done.wait(_FOLLOW_SECONDS):
                with suppress(BusError):  # whoever publishes next reports it
                    while not done.is_set() and backfill.waiting(self._bus):
                        self.catch_up()
                        done.wait(1)

        (thread := threading.Thread(target=follow, name="document-index", daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _read(self, topic: str) -> None:
        with self._bus.reader(topic, start=self._positions.get(topic)) as reader:
            for message in reader.drain():
                if self._parses_all or (family := self._family(message)) in self._asked_for:
                    self._parse(message)
                elif family is not None:
                    self._unparsed[family].append((topic, message.partition, message.offset))
                    self._noted += 1
            self._positions[topic] = reader.positions()

    def _read_backfill(self) -> None:
        """Read what still waits on the backfill topic. The rest is on the documents topic, which is read next."""
        topic = self._bus.topics.backfill
        read = self._positions.get(topic, {})
        if any(max(start, read.get(number, 0)) < end for number, (start, end) in self._bus.bounds(topic).items()):
            moved = self._bus.group_positions(topic, backfill.GROUP) or {}
            self._positions[topic] = {**read, **{number: max(at, read.get(number, 0)) for number, at in moved.items()}}
            self._read(topic)

    def _family(self, message: Message) -> str | None:
        """That of the message's document, or None if it is unreadable. Another producer's key may not be the id."""
        key, routed = message.key or "", message.topic == self._bus.topics.routings
        opening = f'{{"id":"{key}"'.encode(errors="replace")
        if key and (routed or ((message.value or b"").startswith(opening) and key == key.strip() and "\\" not in key)):
            return family_of(key)
        with suppress(RecordError):
            return family_of(Routing.parse(message.value).document_id if routed else Document.parse(message.value).id)
        return None

    def _complete(self, identifier: str) -> None:
        with self._lock:
            if self._parses_all or (family := family_of(identifier)) in self._asked_for:
                return
            addresses = self._unparsed.get(family, ())
            self._fetched += len(addresses)
            if self._fetched * _MESSAGES_FOR_A_FETCH > self._noted:
                self._parse_the_rest()
                return
            for message in filter(None, [self._bus.fetch(*address) for address in addresses]):
                self._parse(message)
            self._unparsed.pop(family, None)
            self._asked_for.add(family)

    def _parse_the_rest(self) -> None:
        topics, wanted = self._bus.topics, {address for family in self._unparsed.values() for address in family}
        for topic in (topics.backfill, topics.documents, topics.routings):
            latest_first = sorted((address[1:] for address in wanted if address[0] == topic), reverse=True)
            if latest_first:
                with self._bus.reader(topic, start=dict(latest_first)) as reader:
                    for message in reader.drain():
                        if (topic, message.partition, message.offset) in wanted:
                            self._parse(message)
        self._unparsed.clear()
        self._parses_all = True

    def _parse(self, message: Message) -> None:
        with suppress(RecordError):  # the filter reports what another producer got wrong
            (self._add_routing if message.topic == self._bus.topics.routings else self._add_document)(message)

    def _add_document(self, message: Message) -> None:
        document = Document.parse(message.value)
        live = not document.backfill and message.topic == self._bus.topics.documents
        if document.only_for is None and (live or document.id not in self._live):
            if live:
                self._live.add(document.id)
            self._documents[document.id] = message.topic, message.partition, message.offset
            self._add(document)

    def _add_routing(self, message: Message) -> None:
        routing = Routing.parse(message.value)
        self._routings[routing.document_id] = message.topic, message.partition, message.offset
        self._known.routed[routing.document_id] = routing.fingerprint
        if routing.document_id not in self._documents:
            self._add(_version(routing).document)

    def _add(self, document: Document) -> None:
        self._known.add(document, partial(self._load, document.id))

    def _load(self, identifier: str) -> Version | None:
        if (at := self._documents.get(identifier)) and (message := self._bus.fetch(*at)):
            return Version(Document.parse(message.value))
        if (at := self._routings.get(identifier)) and (message := self._bus.fetch(*at)):
            return _version(Routing.parse(message.value))
        return None


def _version(routing: Routing) -> Version:
    shared = {name: getattr(routing, name) for name in ("title", "text", "date", "url", "language", "reading")}
    document = Document.model_construct(id=routing.document_id, **shared)
    return Version(document, whole=len((routing.text or "").encode()) < _WHOLE_TEXT_BYTES)
