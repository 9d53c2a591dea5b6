"""Publishing documents and interventions to the bus."""

import copy
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import orjson

from streamfilter.bus import Bus, Outgoing
from streamfilter.bus.messages import MAX_MESSAGE_BYTES, batches
from streamfilter.documents.originals import Originals
from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES, Document, Intervention, Refusal
from streamfilter.events.inputs import FileDocument
from streamfilter.ingest.document_index import DocumentIndex
from streamfilter.ingest.report import Report
from streamfilter.ingest.revisions import order_of, superseded
from streamfilter.ingest.sitting_index import SittingIndex
from streamfilter.members.authored import authored_copy

_REFUSALS_TOLD = 20
"""Of one file or request. A table may have a million bad rows."""


@dataclass
class PublishCounts:
    """How many records one call published, left unchanged and deleted."""

    published: int = 0
    unchanged: int = 0
    """Speeches of a sitting that the topic held already."""
    deleted: int = 0
    """Speeches that a corrected sitting no longer has."""


class Publisher:
    """Sends records to their topics. A call returns only once the bus has every record. Thread-safe."""

    def __init__(self, bus: Bus, originals: Originals | None = None, source: str = "command") -> None:
        self._bus, self._lock, self._originals, self._source = bus, threading.Lock(), originals, source
        self.sitting_index, self.documents_index = SittingIndex(bus), DocumentIndex(bus)
        """What is published already. The readers take them, to keep new records off the ids of others."""

    def for_source(self, source: str) -> Self:
        """The same publisher, for documents that come in another way."""
        other = copy.copy(self)
        other._source = source
        return other

    def documents(self, documents: Iterable[Document]) -> PublishCounts:
        """Publish documents, each with its source. A file is stored before the message that names it.

        Those with `backfill` go to the topic of that name, where no live document waits behind them.
        """
        return PublishCounts(self._send(Outgoing(self._topic(one), one.id, self._marked(one)) for one in documents))

    def refusals(self, report: Report) -> None:
        """Tell the desk what was refused."""
        refused = [problem for problem in report.problems if problem.outcome == "refused"][:_REFUSALS_TOLD]
        texts = ([part[:1000].encode(errors="replace").decode() for part in problem[1:]] for problem in refused)
        records = (Refusal(source=self._source, place=place, reason=reason) for place, reason in texts)
        self._send(Outgoing(self._bus.topics.refusals, None, record.dump()) for record in records)

    def authored(self, documents: Iterable[Document], report: Report, erased: Collection[str]) -> PublishCounts:
        """Publish documents for the trainer alone. They are not routed, so an archive alerts nobody."""

        def copies() -> Iterator[Outgoing]:
            for document in documents:
                if kept := authored_copy(document, time.time(), erased):
                    yield Outgoing(self._bus.topics.authored, kept.id, kept.dump())
                else:
                    report.skip(f"document {document.id}", "it has no `authors`, or it has `only_for`")

        return PublishCounts(self._send(copies()))

    def within_limit(self, documents: Iterable[Document], report: Report) -> Iterator[Document]:
        """The documents that the bus can take. Managed Kafka allows less than a record may have."""
        for one in documents:
            capped = self._bus.max_message_bytes(topic := self._topic(one)) < MAX_MESSAGE_BYTES
            if not capped or self._fits(Outgoing(topic, one.id, one.dump()), report):
                yield one

    def interventions(self, speeches: Iterable[Intervention], report: Report, erased: Collection[str]) -> PublishCounts:
        """Publish speeches, except those of `erased` members and of a revision older than the topic's."""
        outcome = PublishCounts()
        with self._lock:
            accepted: dict[tuple[str, str], bool] = {}
            self._send(self._changes(speeches, report, erased, outcome, accepted))
            if outcome.published and accepted:
                self._send(self._repairs({sitting for sitting, _ in accepted}))
        return outcome

    def _topic(self, document: Document) -> str:
        return self._bus.topics.backfill if document.backfill else self._bus.topics.documents

    def _marked(self, document: Document) -> bytes:
        """A document's JSON with the fields of `ReplayedDocument`, unless they would take it past the limit."""
        marks: dict[str, object] = {"streamfilter_source": self._source}
        if self._originals and isinstance(document, FileDocument):
            marks["streamfilter_original"] = self._originals.put(document.file_name, document.content).model_dump()
        plain = document.dump()
        marked = b"%b,%b" % (plain[:-1], orjson.dumps(marks)[1:])
        limit = min(self._bus.max_message_bytes(self._topic(document)), MAX_RECORD_BYTES)
        return marked if len(marked) + len(document.id.encode()) <= limit else plain

    def _changes(
        self,
        speeches: Iterable[Intervention],
        report: Report,
        erased: Collection[str],
        outcome: PublishCounts,
        accepted: dict[tuple[str, str], bool],
    ) -> Iterator[Outgoing]:
        topic = self._bus.topics.interventions
        given: set[str] = set()
        for speech in speeches:
            stored = None
            if (sitting := speech.sitting) and (revision := speech.revision) is not None:
                if not accepted:
                    self.sitting_index.catch_up()
                if (sitting, revision) not in accepted:
                    accepted[sitting, revision] = self._is_current(sitting, revision, report)
                if not accepted[sitting, revision]:
                    continue
                stored = self.sitting_index.speeches(sitting).get(speech.id)
            if speech.mp_id in erased:
                report.skip(f"speech {speech.id}", "its speaker was erased")
                continue
            value = speech.dump()
            given.add(speech.id)
            if stored and stored.checksum == hash(value):
                outcome.unchanged += 1
            elif self._fits(message := Outgoing(topic, speech.id, value), report):
                outcome.published += 1
                yield message
        # Deletions come last, so stopping half way loses nothing, and publishing again finishes the job.
        for sitting, revision in filter(accepted.get, accepted):
            for key, old in self.sitting_index.speeches(sitting).items():
                if old.revision != revision and key not in given:
                    outcome.deleted += 1
                    yield Outgoing(topic, key, None)

    def _repairs(self, sittings: set[str]) -> Iterator[Outgoing]:
        """Restore the newest revision of sittings that another publisher wrote at the same time."""
        index, topic = self.sitting_index, self._bus.topics.interventions
        start = index.positions
        written = index.catch_up().revisions
        contested = (sitting for sitting in sittings if len({tuple(order_of(one)) for one in written[sitting]}) > 1)
        if not (newest := {sitting: max(written[sitting], key=order_of) for sitting in contested}):
            return
        wanted: dict[str, bytes] = {}
        with self._bus.reader(topic, start=start) as reader:  # a replaced message stays for an hour
            for message in reader.drain():
                with suppress(RecordError):
                    speech = Intervention.parse(message.value)
                    if message.value and speech.revision and newest.get(speech.sitting or "") == speech.revision:
                        wanted[speech.id] = message.value
        yield from (Outgoing(topic, key, value) for key, value in wanted.items())
        for sitting, revision in newest.items():
            stale = (key for key, old in index.speeches(sitting).items() if old.revision != revision)
            yield from (Outgoing(topic, key, None) for key in stale if key not in wanted)

    def _is_current(self, sitting: str, revision: str, report: Report) -> bool:
        newest = max(
            {old.revision for old in self.sitting_index.speeches(sitting).values()}, key=order_of, default=None
        )
        if older := order_of(revision) < order_of(newest):
            report.skip(f"sitting {sitting}", f"{superseded(sitting, revision, newest)}, which is already published")
        return not older

    def _fits(self, message: Outgoing, report: Report) -> bool:
        size, limit = (
            len(message.value or b"") + len(str(message.key).encode()),
            self._bus.max_message_bytes(message.topic),
        )
        if size > limit:
            report.refuse(f"record {message.key}", f"it has {size:,} bytes, and the broker's limit is {limit:,}")
        return size <= limit

    def _send(self, messages: Iterable[Outgoing]) -> int:
        """Publish in batches, so that the bus is not held while a file is being read. Returns the count."""
        count = 0
        for batch in batches(messages):
            self._bus.publish(batch)
            count += len(batch)
        return count
