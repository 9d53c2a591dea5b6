"""The backfill topic, on which the documents of an archive wait so that live ones need not wait behind them."""

from collections.abc import Generator, Iterable, Iterator

from streamfilter.bus import Bus, Message
from streamfilter.events import Document

GROUP = "backfill"
"""The consumer group in which `deliver` moves them to the documents topic, after the topic prefix."""


def as_backfill(documents: Iterable[Document]) -> Iterator[Document]:
    """The same documents, declared a backfill."""
    return (document.model_copy(update={"backfill": True}) for document in documents)


def waiting(bus: Bus) -> int:
    """How many offsets of the topic have yet to be moved. A deployment that lacks the topic has none."""
    topic = bus.topics.backfill
    if not bus.has_topic(topic) or all(start == end for start, end in bus.bounds(topic).values()):
        return 0
    return sum(bus.group_lag(topic, GROUP).values())


def waiting_messages(bus: Bus) -> Generator[Message, None, None]:
    """Those that have yet to be moved, oldest first. Read them before the documents topic, and none is missed."""
    if waiting(bus):
        topic = bus.topics.backfill
        with bus.reader(topic, start=bus.group_positions(topic, GROUP)) as reader:
            yield from reader.drain()
