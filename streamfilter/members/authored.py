"""The authored topic: a lasting copy of the start of each document that has authors, for the trainer to learn from.

The documents topic forgets after 90 days. The trainer makes the copies, as a group on that topic.
"""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator

from streamfilter.bus import Bus, Message, Outgoing
from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.events.inputs import ReplayedDocument

GROUP = "authored"
MAX_TEXT_CHARACTERS = 10_000
MAX_TAGS = 50


def retract_authored(bus: Bus, document_ids: Iterable[str]) -> None:
    """Stop learning from these documents, even those not yet copied. Publishing one again brings it back."""
    bus.publish(Outgoing(bus.topics.authored, document_id, None) for document_id in document_ids)


def authored_copies(
    messages: Iterable[Message], erased: Collection[str]
) -> Iterator[tuple[Message, str, Document | None]]:
    """Each published document's message and id, with what to keep of it. None means that nothing is kept.

    Replays are no new publications, and unreadable messages are the filter's to report: both are passed over. So is
    a backfill's document without authors, since an archive may simply lack them. A message that was moved from the
    backfill topic has the time at which it was published there.
    """
    for message in messages:
        try:
            document = ReplayedDocument.parse(message.value)
        except RecordError:
            continue
        if not document.streamfilter_replay and (document.authors or not document.backfill):
            published = min(message.timestamp, document.streamfilter_published or message.timestamp)
            yield message._replace(timestamp=published), document.id, authored_copy(document, published, erased)


def uncopied(bus: Bus) -> Iterator[Message]:
    """The messages of the documents topic that the trainer has yet to look at."""
    topic = bus.topics.documents
    ends = bus.bounds(topic)  # before the lag, so that a new document can only move the start back
    start = {number: max(ends[number][1] - lag, ends[number][0]) for number, lag in bus.group_lag(topic, GROUP).items()}
    with bus.reader(topic, start=start) as reader:
        yield from reader.drain()


def authored_copy(document: Document, published: float, erased: Collection[str]) -> Document | None:
    """What the authored topic keeps of a document that was published at this time, if anything."""
    authors = tuple(author for author in document.authors if author not in erased)
    if not authors or document.only_for is not None:  # a document for a few is no part of the public record
        return None
    return Document.model_construct(
        id=document.id,
        title=document.title,
        text=document.text and document.text.lstrip()[:MAX_TEXT_CHARACTERS],
        date=document.date or dt.datetime.fromtimestamp(published, dt.UTC).date(),
        tags=document.tags[:MAX_TAGS],
        authors=authors,
        language=document.language and document.language[:64],
    )
