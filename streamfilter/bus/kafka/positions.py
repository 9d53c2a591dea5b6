"""A copy of a group's offsets, written in the same transactions, on a topic that keeps it for ever.

Kafka forgets a group that has had no member for a week. Filters that were off for a recess would otherwise route
every document still on the topic again.
"""

from collections.abc import Collection
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Literal

from kafka import errors

from streamfilter.bus.interface import Message, Positions
from streamfilter.bus.kafka.client import EARLIEST, LATEST, Client
from streamfilter.bus.kafka.fetcher import Fetcher
from streamfilter.bus.messages import Encoded
from streamfilter.errors import BusError, RecordError
from streamfilter.events.base import Record

if TYPE_CHECKING:
    from streamfilter.bus.kafka.bus import KafkaBus


class _Saved(Record):
    format: Literal[1] = 1
    offset: int


class GroupPositions:
    """Where a group has got to in a topic."""

    def __init__(self, bus: "KafkaBus", client: Client, group: str, topic: str) -> None:
        self._bus, self._client, self._group, self._topic = bus, client, group, topic

    def copies(self, positions: Positions) -> list[Encoded]:
        """The messages to write beside these offsets."""
        return [
            (self._bus.topics.positions, self._key(partition).encode(), _Saved(offset=offset).dump())
            for partition, offset in positions.items()
        ]

    def read(self, partitions: Collection[int], *, stable: bool) -> dict[int, int]:
        """The broker's offsets, which an operator may have moved; or else their copies; or else 0."""
        known = self._client.committed(self._group, self._topic, partitions, stable=stable) if partitions else {}
        if missing := set(partitions) - known.keys():
            known |= self._saved(missing)
        return {partition: known.get(partition, 0) for partition in partitions}

    def _key(self, partition: int) -> str:
        """By the topic's id, because a topic that is made anew starts its offsets again."""
        return f"{self._group}/{self._topic}/{self._client.topic_id(self._topic)}/{partition}"

    def _saved(self, partitions: Collection[int]) -> dict[int, int]:
        """It waits for no open transaction: the copy of an offset that the broker has forgotten is old."""
        ends = self._client.offsets(self._topic, LATEST)
        if not (wanted := {self._key(partition): partition for partition in partitions if ends.get(partition)}):
            return {}
        topic = self._bus.topics.positions
        ask = partial(self._client.offsets, topic, stable=True)
        start, end = ask(EARLIEST)[0], ask(LATEST)[0]
        latest: dict[int, Message] = {}
        with closing(self._bus.new_client()) as fetching:
            fetcher = Fetcher(fetching, topic)
            fetcher.seek({0: start})
            while (before := fetcher.positions[0]) < end:
                if not fetcher.wait(self._client.request_ms / 1000) and fetcher.positions[0] == before:
                    raise errors.RequestTimedOutError(f"{topic}, offset {before}")
                latest |= {wanted[message.key]: message for message in fetcher.take() if message.key in wanted}
        return {partition: _offset(message) for partition, message in latest.items() if message.value is not None}


def _offset(message: Message) -> int:
    try:
        return _Saved.parse(message.value).offset
    except RecordError as error:
        raise BusError(
            f"{message.topic}, offset {message.offset}, is damaged or from a newer release: {error}"
        ) from None
