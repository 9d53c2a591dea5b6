"""Which documents were published: those on the documents topic, and those that only their routing still shows."""

import threading
from contextlib import suppress
from functools import partial

from streamfilter.bus import Bus, Message, Positions
from streamfilter.errors import RecordError
from streamfilter.events import Document, Routing
from streamfilter.ingest.known_documents import KnownDocuments, Version

_WHOLE_TEXT_BYTES = 2000
"""A routing with less text than this was not cut short."""
_Address = tuple[int, int]


class DocumentIndex:
    """Read from the topics, so it shows what other publishers wrote too. Thread-safe."""

    def __init__(self, bus: Bus) -> None:
        self._bus, self._lock, self._known = bus, threading.Lock(), KnownDocuments()
        self._positions: dict[str, Positions] = {}
        self._documents: dict[str, _Address] = {}
        self._routings: dict[str, _Address] = {}

    def catch_up(self) -> KnownDocuments:
        """Read what was published since the last call."""
        topics = self._bus.topics
        with self._lock:
            for topic, apply in ((topics.documents, self._add_document), (topics.routings, self._add_routing)):
                with self._bus.reader(topic, start=self._positions.get(topic)) as reader:
                    for message in reader.drain():
                        with suppress(RecordError):  # the filter reports what another producer got wrong
                            apply(message)
                    self._positions[topic] = reader.positions()
        return self._known

    def _add_document(self, message: Message) -> None:
        if (document := Document.parse(message.value)).only_for is None:
            self._documents[document.id] = message.partition, message.offset
            self._add(document)

    def _add_routing(self, message: Message) -> None:
        routing = Routing.parse(message.value)
        self._routings[routing.document_id] = message.partition, message.offset
        self._known.routed[routing.document_id] = routing.fingerprint
        if routing.document_id not in self._documents:
            self._add(_version(routing).document)

    def _add(self, document: Document) -> None:
        self._known.add(document, partial(self._load, document.id))

    def _load(self, identifier: str) -> Version | None:
        topics = self._bus.topics
        if (at := self._documents.get(identifier)) and (message := self._bus.fetch(topics.documents, *at)):
            return Version(Document.parse(message.value))
        if (at := self._routings.get(identifier)) and (message := self._bus.fetch(topics.routings, *at)):
            return _version(Routing.parse(message.value))
        return None


def _version(routing: Routing) -> Version:
    shared = {name: getattr(routing, name) for name in ("title", "text", "date", "url", "language", "reading")}
    document = Document.model_construct(id=routing.document_id, **shared)
    return Version(document, whole=len((routing.text or "").encode()) < _WHOLE_TEXT_BYTES)
