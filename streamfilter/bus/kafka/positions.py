"""A copy of a group's offsets, written in the same transactions, on a topic that keeps it for ever.

Kafka forgets a group that has had no member for a week. Filters that were off for a recess would otherwise route
every document still on the topic again.
"""

from collections.abc import Collection, Mapping
from contextlib import closing
from functools import partial
from typing import Literal

from kafka import errors
from kafka.protocol.admin import DescribeGroupsRequest
from kafka.protocol.metadata import CoordinatorType

from streamfilter.bus.interface import Message
from streamfilter.bus.kafka.client import EARLIEST, LATEST, Checkpoint, Client, check
from streamfilter.bus.kafka.fetcher import Fetcher
from streamfilter.bus.messages import Encoded
from streamfilter.bus.topics import Topics
from streamfilter.errors import BusError, RecordError
from streamfilter.events.base import Record


class _SavedOffset(Record):
    format: Literal[1] = 1
    offset: int
    leader_epoch: int = -1


class GroupPositions:
    """A consumer group's committed offsets in one topic, and their copies."""

    def __init__(self, client: Client, topics: Topics, group: str, topic: str) -> None:
        self._client, self._copies_topic, self._group, self._topic = client, topics.positions, group, topic

    def copies(self, positions: Mapping[int, Checkpoint]) -> list[Encoded]:
        """The messages to write beside these offsets."""
        return [
            (self._copies_topic, self._key(partition).encode(), _SavedOffset(offset=at, leader_epoch=epoch).dump())
            for partition, (at, epoch) in positions.items()
        ]

    def read(self, partitions: Collection[int], *, stable: bool) -> dict[int, Checkpoint]:
        """The broker's offsets, which an operator may have moved; or else their copies; or else 0."""
        known = self._client.committed(self._group, self._topic, partitions, stable=stable) if partitions else {}
        if missing := set(partitions) - known.keys():
            known |= {partition: _checkpoint(copy) for partition, copy in self._saved(missing).items()}
        return {partition: known.get(partition, Checkpoint(0)) for partition in partitions}

    def group_exists(self) -> bool:
        """Whether the broker knows the group, as it does from the moment at which a worker joins."""
        coordinator = self._client.coordinator(CoordinatorType.GROUP, self._group)
        # From version 6 on, an unknown group is an error.
        [group] = self._client.call(DescribeGroupsRequest(groups=[self._group], max_version=5), coordinator).groups
        check(group.error_code, self._group)
        return bool(group.group_state != "Dead")

    def past_end(self, partition: int) -> int:
        """Where to go on in a partition that ends before the group's offset: at what came after the last commit."""
        if (copy := self._saved([partition]).get(partition)) is None:
            return 0
        end = self._client.offsets(self._topic, LATEST)[partition]
        later = self._client.offsets(self._topic, round(copy.timestamp * 1000) + 1)[partition]
        return min(_checkpoint(copy).offset, end if later < 0 else later)

    def _key(self, partition: int) -> str:
        """A copy's key. It holds the topic's id, because a topic that is made anew starts its offsets again."""
        return f"{self._group}/{self._topic}/{self._client.topic_id(self._topic)}/{partition}"

    def _saved(self, partitions: Collection[int]) -> dict[int, Message]:
        """The latest copies. No open transaction is waited for: an offset that the broker has forgotten is old."""
        ends = self._client.offsets(self._topic, LATEST)
        if not (wanted := {self._key(partition): partition for partition in partitions if ends.get(partition)}):
            return {}
        topic = self._copies_topic
        ask = partial(self._client.offsets, topic, stable=True)
        start, end = ask(EARLIEST)[0], ask(LATEST)[0]
        latest: dict[int, Message] = {}
        with closing(self._client.clone()) as fetching:
            fetcher = Fetcher(fetching, topic)
            fetcher.seek({0: Checkpoint(start)})
            while (before := fetcher.positions[0]) < end:
                if not fetcher.wait(self._client.request_ms / 1000) and fetcher.positions[0] == before:
                    raise errors.RequestTimedOutError(f"{topic}, offset {before}")
                latest |= {wanted[message.key]: message for message in fetcher.take() if message.key in wanted}
        return {partition: message for partition, message in latest.items() if message.value is not None}


def _checkpoint(message: Message) -> Checkpoint:
    try:
        saved = _SavedOffset.parse(message.value)
    except RecordError as error:
        raise BusError(
            f"{message.topic}, offset {message.offset}, is damaged or from a newer release: {error}"
        ) from None
    return Checkpoint(saved.offset, saved.leader_epoch)
