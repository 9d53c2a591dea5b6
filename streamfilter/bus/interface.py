"""The interface that Kafka and the embedded log both implement. Only committed messages are ever read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from streamfilter.bus.topics import Topics

Positions = Mapping[int, int]
"""For each partition, the offset of the next message to read."""


class Message(NamedTuple):
    """A message read from a topic. A value of None is a tombstone."""

    topic: str
    partition: int
    offset: int
    key: str | None
    value: bytes | None
    timestamp: float
    """When it was published, in seconds since the epoch."""
    error: str | None = None
    """Why the bus could not read it, if it is damaged or too large. The value is then empty."""


class Outgoing(NamedTuple):
    """A message to write."""

    topic: str
    key: str | None
    value: bytes | None


class Reader(Protocol):
    """Follows every partition of a topic, outside any group. The caller keeps the positions if it needs them."""

    def poll(self, timeout: float) -> list[Message]:
        """The next messages, a batch bounded in bytes. Empty if none arrived in time."""

    def drain(self) -> Iterator[Message]:
        """Every message up to the topic's end as it is now."""

    def positions(self) -> Positions:
        """Where to start a reader that carries on after the messages returned so far."""

    def lag(self) -> Mapping[int, int]:
        """Unread offsets in each partition: zero when caught up."""


class Worker(Protocol):
    """One of a group of processes that share a topic and turn each message into outputs exactly once."""

    def poll(self, timeout: float, share: float = 1) -> list[Message]:
        """The next batch, of at most this share of the usual size. A batch that was not committed comes again."""

    def commit(self, outputs: Sequence[Outgoing]) -> bool:
        """Write the outputs and mark the last batch as done, both or neither.

        False means that the commit was not confirmed. Carry on polling: the batch comes again, here or to another
        worker, unless it was in fact committed.
        """

    def overtaken(self) -> bool:
        """Whether part of the last batch has passed to another worker since, so that work on it is wasted."""

    def redelivered(self) -> bool:
        """Whether an earlier worker, or an earlier run of this one, may have been given part of the last batch."""

    def lag(self) -> Mapping[int, int]:
        """Uncommitted offsets in each partition that this worker holds: zero when caught up."""

    def connected(self) -> bool:
        """Whether it was a member of its group, and the bus answered, at the last poll or commit."""


class Bus(Protocol):
    """A set of topics: publish to them, read them, or process one as a worker in a group."""

    topics: Topics

    def publish(self, messages: Iterable[Outgoing]) -> None:
        """Write in order. Returns only once the bus has stored them all, or raises `BusError`. Thread-safe."""

    def has_topic(self, topic: str) -> bool:
        """False for one of `topics` that this user could neither see nor create when the bus was opened."""

    def max_message_bytes(self, topic: str) -> int:
        """The most that a message's key and value may have together. A broker may allow less than the bus does."""

    def reader(
        self, topic: str, *, start: Positions | None = None, since: float | None = None
    ) -> AbstractContextManager[Reader]:
        """Read from `start`, or from the first message published at `since` or later, or from the beginning."""

    def worker(self, topic: str, *, group: str, instance: str) -> AbstractContextManager[Worker]:
        """Join a group. `instance` is this process's stable identity."""

    def fetch(self, topic: str, partition: int, offset: int) -> Message | None:
        """The message at this position, unless it has expired."""

    def bounds(self, topic: str) -> Mapping[int, tuple[int, int]]:
        """Each partition's start and end offsets. The start rises by expiry or deletion, never by compaction."""

    def group_lag(self, topic: str, group: str) -> Mapping[int, int]:
        """What a group has still to do in each partition, seen from outside."""

    def group_positions(self, topic: str, group: str) -> Positions | None:
        """How far a group has committed. None if it has never had a worker, or if this user may not work in it."""
