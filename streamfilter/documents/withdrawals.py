"""The withdrawals topic: the documents that were taken back, and must be neither routed nor learnt from."""

import datetime as dt
from collections.abc import Collection, Iterable
from contextlib import suppress

from streamfilter.bus import Bus, Message, Outgoing, Reader
from streamfilter.documents.backfill import waiting_messages
from streamfilter.errors import RecordError
from streamfilter.events import Document, Withdrawal
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.members.authored import authored_copies, authored_copy, retract_authored

_POLL_SECONDS = 0.5


def withdraw(bus: Bus, document_ids: Collection[str], reason: str | None = None) -> list[Withdrawal]:
    """Announce that these documents are withdrawn, and stop the trainer learning from them."""
    now = dt.datetime.now(dt.UTC)
    records = [Withdrawal(document_id=one, withdrawn_at=now, reason=reason or None) for one in document_ids]
    bus.publish(Outgoing(bus.topics.withdrawals, record.document_id, record.dump()) for record in records)
    retract_authored(bus, document_ids)
    return records


def reinstate(bus: Bus, document_ids: Iterable[str]) -> None:
    """Undo the withdrawal of these documents."""
    bus.publish(Outgoing(bus.topics.withdrawals, document_id, None) for document_id in document_ids)


def bring_back_waiting(bus: Bus, document_ids: Collection[str], erased: Collection[str]) -> None:
    """Have reinstated documents learnt from that still wait in a backfill. They are routed when their turn comes."""
    found = authored_copies(waiting_messages(bus) if document_ids else (), erased)
    copies = {document_id: copy for _, document_id, copy in found if document_id in document_ids}
    bus.publish(Outgoing(bus.topics.authored, copy.id, copy.dump()) for copy in copies.values() if copy)


def bring_back(bus: Bus, document: Document, published: float, erased: Collection[str]) -> None:
    """Have a reinstated document routed and learnt from: the filter may have passed over this version."""
    replay = ReplayedDocument.model_construct(**vars(document), streamfilter_replay=True)
    bus.publish([Outgoing(bus.topics.documents, document.id, replay.dump())])
    if copy := authored_copy(document, published, erased):
        bus.publish([Outgoing(bus.topics.authored, copy.id, copy.dump())])


def changes(messages: Iterable[Message]) -> dict[str, Withdrawal | None]:
    """The last word of these messages on each document. None means that it was reinstated."""
    found: dict[str, Withdrawal | None] = {}
    for message in messages:
        with suppress(RecordError):  # not ours: someone else wrote to the topic
            if message.key:
                found[message.key] = None if message.value is None else Withdrawal.parse(message.value)
    return found


def read_withdrawals(bus: Bus) -> dict[str, Withdrawal]:
    """The withdrawals that stand now, by document id."""
    with bus.reader(bus.topics.withdrawals) as reader:
        return {key: record for key, record in changes(reader.drain()).items() if record}


def published_ids(bus: Bus, document_ids: Collection[str]) -> set[str]:
    """Those of these ids that the bus has heard of."""
    wanted, found = set(document_ids), set[str]()
    topics = bus.topics
    waiting = [topics.backfill] * bus.has_topic(topics.backfill)
    for topic in (topics.withdrawals, topics.routings, topics.documents, topics.authored, *waiting):
        if found != wanted:
            with bus.reader(topic) as reader:
                found.update(message.key for message in reader.drain() if message.key in wanted)
    return found


class WithdrawnIds:
    """Follows the topic. Calling it gives the ids that are withdrawn at that moment."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._ids = reader, set[str]()

    def __call__(self) -> set[str]:
        while any(self._reader.lag().values()):
            for document_id, record in changes(self._reader.poll(_POLL_SECONDS)).items():
                (self._ids.add if record else self._ids.discard)(document_id)
        return self._ids
