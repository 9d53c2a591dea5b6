"""Which documents were published: those on the documents and backfill topics, and those that only a routing shows."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from streamfilter.bus import Bus, Message, Positions
from streamfilter.documents import backfill
from streamfilter.errors import BusError, RecordError
from streamfilter.events import Document, Routing
from streamfilter.ingest.known_documents import KnownDocuments, Version

_WHOLE_TEXT_BYTES = 2000
"""A routing with less text than this was not cut short."""
_FOLLOW_SECONDS = 5
_Address = tuple[str, int, int]


class DocumentIndex:
    """Read from the topics, so it shows what other publishers wrote too. Thread-safe."""

    def __init__(self, bus: Bus) -> None:
        self._bus, self._lock, self._known = bus, threading.Lock(), KnownDocuments()
        self._positions: dict[str, Positions] = {}
        self._documents: dict[str, _Address] = {}
        self._live: set[str] = set()
        self._routings: dict[str, _Address] = {}

    def catch_up(self) -> KnownDocuments:
        """Read what was published since the last call."""
        topics = self._bus.topics
        with self._lock:
            if self._bus.has_topic(topics.backfill):
                self._read_backfill()
            for topic, apply in ((topics.documents, self._add_document), (topics.routings, self._add_routing)):
                self._read(topic, apply)
        return self._known

    @contextmanager
    def following_backfills(self) -> Iterator[None]:
        """Read along on a thread while a backfill is loaded, or the next live file would wait for all of it."""
        done = threading.Event()

        def follow() -> None:
            while not done.wait(_FOLLOW_SECONDS):
                with suppress(BusError):  # whoever publishes next reports it
                    while backfill.waiting(self._bus) and not done.wait(1):
                        self.catch_up()

        (thread := threading.Thread(target=follow, name="document-index", daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _read(self, topic: str, apply: Callable[[Message], None]) -> None:
        with self._bus.reader(topic, start=self._positions.get(topic)) as reader:
            for message in reader.drain():
                with suppress(RecordError):  # the filter reports what another producer got wrong
                    apply(message)
            self._positions[topic] = reader.positions()

    def _read_backfill(self) -> None:
        """Read what still waits on the backfill topic. The rest is on the documents topic, which is read next."""
        topic = self._bus.topics.backfill
        read = self._positions.get(topic, {})
        if any(max(start, read.get(number, 0)) < end for number, (start, end) in self._bus.bounds(topic).items()):
            moved = self._bus.group_positions(topic, backfill.GROUP) or {}
            self._positions[topic] = {**read, **{number: max(at, read.get(number, 0)) for number, at in moved.items()}}
            self._read(topic, self._add_document)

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
