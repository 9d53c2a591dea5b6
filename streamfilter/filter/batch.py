"""Turns a batch of messages into all that the filter writes for it. It touches no clock and no connection."""

from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from streamfilter.bus import Message, Outgoing, Topics
from streamfilter.bus.dead_letters import dead_letter, position
from streamfilter.bus.messages import SURELY_SMALL
from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.routing import Routed, Router

Outputs = Callable[[Topics, Message, Routed], list[Outgoing]]
"""Gives what to write for a message that was routed."""


@dataclass
class BatchResult:
    """The notifications, routings and dead letters for some messages."""

    outputs: list[Outgoing] = field(default_factory=list)
    notified: list[int] = field(default_factory=list)
    """For each document that was routed, how many members it goes to."""
    refused: list[tuple[str, str]] = field(default_factory=list)
    """For each dead letter, the message's position and the reason."""

    def __iadd__(self, other: Self) -> Self:
        self.outputs += other.outputs
        self.notified += other.notified
        self.refused += other.refused
        return self

    def refuse(self, topics: Topics, message: Message, reason: object) -> None:
        """Give a message a dead letter."""
        self.outputs.append(dead_letter(topics, message, reason))
        self.refused.append((position(message), message.error or str(reason)))


def notifications_of(topics: Topics, routed: Routed) -> list[Outgoing]:
    """A document's notifications, for each topic that takes them. An office's own topic gets no backfill."""
    if routed.document.backfill or topics.member_template is None:
        return [Outgoing(topics.notifications, mp_id, value) for mp_id, value in routed.notifications.items()]
    return [
        Outgoing(topic, mp_id, notification)
        for mp_id, notification in routed.notifications.items()
        for topic in topics.notification_targets(mp_id)
    ]


def outputs_of(topics: Topics, message: Message, routed: Routed) -> list[Outgoing]:
    """A document's notifications and its routing."""
    outputs = notifications_of(topics, routed)
    # The topic is compacted: the routing of a replay for a few members would replace the one that names them all.
    if routed.document.only_for is None:
        outputs.append(Outgoing(topics.routings, routed.document.id, routed.routing))
    return outputs


def route_batch(
    router: Router,
    topics: Topics,
    limit: Callable[[str], int],
    messages: Sequence[Message],
    write: Outputs = outputs_of,
    withdrawn: Container[str] = (),
) -> BatchResult:
    """Parse, and route what is not withdrawn. `limit` gives the largest message that a topic takes."""
    result, sources = BatchResult(), deque[Message]()

    def documents() -> Iterator[Document]:
        for message in messages:
            try:
                if (document := Document.parse(message.value)).id not in withdrawn:
                    sources.append(message)
                    yield document
            except RecordError as error:
                result.refuse(topics, message, error)

    for routed in router.stream(documents()):  # so the first are scored while the rest are parsed
        message = sources.popleft()
        outputs = write(topics, message, routed)
        for topic, key, value in outputs:
            if (size := len(value or b"")) > SURELY_SMALL and size + len((key or "").encode()) > limit(topic):
                result.refuse(
                    topics, message, f"it would write {size:,} bytes to {topic}, which takes {limit(topic):,}"
                )
                break
        else:
            result.outputs += outputs
            result.notified.append(len(routed.notifications))
    return result


def probe(router: Router) -> Message:
    """A small document in the model's own words, which any working filter can route."""
    words = router.model.vocabulary.words
    text = " ".join(["probe", *words[:: len(words) // 200 + 1]])
    return Message("probe", 0, 0, "probe", Document(id="probe", title=text[:100], text=text).dump(), 0)
