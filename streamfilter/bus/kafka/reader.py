"""Follow a whole topic, outside any group."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from kafka import errors

from streamfilter.bus.interface import Message, Positions
from streamfilter.bus.kafka.client import EARLIEST, LATEST, RETRIABLE, Checkpoint, Client
from streamfilter.bus.kafka.fetcher import Fetcher

_BACKOFF_SECONDS = 5


class EndOffsets:
    """A topic's end offsets, for measuring lag. In an outage the last known ones serve, so that nothing stalls."""

    def __init__(self, client: Client, topic: str) -> None:
        self._client, self._topic = client, topic
        self._retry_at = 0.0
        self.known: dict[int, int] = {}

    def lag(self, positions: Positions) -> Mapping[int, int]:
        if time.monotonic() >= self._retry_at:
            with self._client.explained(f"find the end of {self._topic}"):
                try:
                    self.known = self._client.retry(partial(self._client.offsets, self._topic, LATEST), 0.2)
                except RETRIABLE:
                    self._retry_at = time.monotonic() + _BACKOFF_SECONDS
        return {partition: max(0, self.known.get(partition, 0) - at) for partition, at in sorted(positions.items())}


class KafkaReader:
    """A `Reader` on Kafka. A waiting fetch occupies its connection, so questions go through a second client."""

    def __init__(self, asking: Client, fetching: Client, topic: str, start: Positions, since: float | None) -> None:
        self._client, self._topic = asking, topic
        self._fetcher = Fetcher(fetching, topic)
        self._ends = EndOffsets(asking, topic)
        with asking.explained(f"read {topic}"):
            first, self._ends.known = self._offsets(EARLIEST), self._offsets(LATEST)
            ends = self._ends.known
            found = first if since is None else self._offsets(max(0, int(since * 1000)))
            positions = {}
            for partition, end in ends.items():
                position = start.get(partition, end if found[partition] < 0 else found[partition])
                # A position past the end belongs to an earlier topic of the same name.
                stale = partition in start and position > end
                positions[partition] = first[partition] if stale else max(first[partition], position)
        self._fetcher.seek({partition: Checkpoint(offset) for partition, offset in positions.items()})

    def poll(self, timeout: float) -> list[Message]:
        deadline = time.monotonic() + timeout
        with self._client.explained(f"read {self._topic}"):
            if self._client.refresh_if_due():
                self._discover_partitions()
            while not self._fetcher.wait(max(0, deadline - time.monotonic())):
                if time.monotonic() >= deadline:
                    return []
        return self._fetcher.take()

    def drain(self) -> Iterator[Message]:
        """Read up to the high watermark, and so wait for transactions that are open or only just committed."""
        fetcher = self._fetcher
        with self._client.explained(f"read {self._topic}"):
            ends = self._offsets(LATEST)
            for partition in ends.keys() - fetcher.positions.keys():
                fetcher.add(partition)
            while any(fetcher.positions[partition] < end for partition, end in ends.items()):
                before = dict(fetcher.positions)
                if not fetcher.wait(self._client.timeout) and fetcher.positions == before and not fetcher.throttled():
                    raise errors.KafkaError("nothing arrives: a broker is down, or a transaction was left open")
                yield from fetcher.take(1)

    def positions(self) -> Positions:
        return dict(self._fetcher.positions)

    def lag(self) -> Mapping[int, int]:
        return self._ends.lag(self._fetcher.positions)

    def _offsets(self, at: int) -> dict[int, int]:
        return self._client.retry(partial(self._client.offsets, self._topic, at))

    def _discover_partitions(self) -> None:
        with suppress(*RETRIABLE):
            for partition in self._client.leaders(self._topic).keys() - self._fetcher.positions.keys():
                self._fetcher.add(partition)
