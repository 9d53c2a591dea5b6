"""Read committed messages from some partitions of a topic, always one fetch ahead."""

import logging
import time
from collections import defaultdict, deque
from typing import Any

from kafka import errors
from kafka.protocol.consumer import FetchRequest

from streamfilter.bus.interface import Message, Positions
from streamfilter.bus.kafka.client import EARLIEST, RETRIABLE, Client, check
from streamfilter.bus.kafka.records import committed_messages
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES

log = logging.getLogger(__name__)
_FETCH_BYTES = 4 * 2**20  # a larger message still comes, alone
_PARTITION_BYTES = 2 * 2**20
_WAIT_MS = 500
_BACKOFF_SECONDS = 0.2
_READ_COMMITTED = 1


class OutageLog:
    """Logs trouble that should pass by itself: when it starts, and then twice a minute."""

    def __init__(self, client: Client, task: str) -> None:
        self._client, self._task = client, task
        self._logged = float("-inf")

    def report(self, error: Exception) -> None:
        if time.monotonic() - self._logged > 30:
            self._logged = time.monotonic()
            log.warning("cannot %s for now, and will keep trying: %s", self._task, self._client.explain(error))


class Fetcher:
    """Fetches on the caller's thread. While that works on a batch, the next collects in the socket's buffer."""

    def __init__(self, client: Client, topic: str) -> None:
        self._client, self._topic = client, topic
        self._outage = OutageLog(client, f"read {topic}")
        self._requests: dict[int, tuple[Any, dict[int, int]]] = {}
        self._retry_at = 0.0
        self._past_end: dict[tuple[int, int], float] = {}
        self.seek({})

    def seek(self, positions: Positions) -> None:
        """Read these partitions, from these offsets."""
        self.positions = dict(positions)
        """For each partition, the offset after the messages taken so far."""
        self._next = dict(positions)
        self._buffer: deque[Message] = deque()

    def add(self, partition: int) -> None:
        self.positions[partition] = self._next[partition] = 0

    def wait(self, timeout: float) -> bool:
        """Whether there are messages to take. Returns early if only the positions have moved."""
        deadline = time.monotonic() + timeout
        before = dict(self.positions)
        self._step(0)
        while not self._buffer and self.positions == before and (left := deadline - time.monotonic()) > 0:
            self._step(min(left, _BACKOFF_SECONDS))
        return bool(self._buffer)

    def take(self, limit: int = BATCH_MESSAGES) -> list[Message]:
        messages, size = [], 0
        buffer, positions = self._buffer, self.positions
        for _ in range(min(limit, len(buffer))):
            messages.append(message := buffer.popleft())
            positions[message.partition] = message.offset + 1
            if (size := size + len(message.value or b"")) >= BATCH_BYTES:
                break
        if not buffer:
            positions.update(self._next)  # past markers and aborted messages
        return messages

    def _step(self, seconds: float) -> None:
        """Send fetches and decode their answers, but only when the buffer is empty, which bounds the memory used."""
        if self._buffer:
            return
        try:
            self._request()
            if not any(future.is_done for future, _ in self._requests.values()):
                self._client.poll(seconds)
            for node in [node for node, (future, _) in self._requests.items() if future.is_done]:
                self._collect(*self._requests.pop(node))
            self._request()
        except RETRIABLE as error:
            self._outage.report(error)
            self._client.forget_metadata()
            self._retry_at = time.monotonic() + _BACKOFF_SECONDS
        if not self._buffer:
            self.positions.update(self._next)

    def _request(self) -> None:
        if not self._next or time.monotonic() < self._retry_at:
            return
        asked = {partition for _, offsets in self._requests.values() for partition in offsets}
        leaders = self._client.leaders(self._topic)
        by_node: dict[int, dict[int, int]] = defaultdict(dict)
        for partition, offset in self._next.items():
            if partition not in asked:
                by_node[leaders.get(partition, -1)][partition] = offset
        for node, offsets in by_node.items():
            if node >= 0 and node not in self._requests:
                self._requests[node] = (self._client.send(self._fetch_request(offsets), node), offsets)
        if -1 in by_node:
            raise errors.LeaderNotAvailableError(f"partitions {sorted(by_node[-1])}")

    def _fetch_request(self, offsets: dict[int, int]) -> Any:
        Topic = FetchRequest.FetchTopic
        partitions = [
            Topic.FetchPartition(partition=partition, fetch_offset=offset, partition_max_bytes=_PARTITION_BYTES)
            for partition, offset in offsets.items()
        ]
        return FetchRequest(
            replica_id=-1,
            max_wait_ms=_WAIT_MS,
            min_bytes=1,
            max_bytes=_FETCH_BYTES,
            isolation_level=_READ_COMMITTED,
            topics=[Topic(topic=self._topic, partitions=partitions)],
            max_version=11,
        )

    def _collect(self, future: Any, offsets: dict[int, int]) -> None:
        response = self._client.result(future)
        check(response.error_code, self._topic)
        parts = [part for answer in response.responses for part in answer.partitions]
        for part in sorted(parts, key=lambda part: bool(part.error_code)):
            partition = part.partition_index
            if (start := offsets[partition]) != self._next.get(partition):
                continue  # asked for before a seek
            if part.error_code == errors.OffsetOutOfRangeError.errno:
                self._reset_offset(partition, start)
                continue
            check(part.error_code, self._topic)
            messages, position = committed_messages(self._topic, part, start)
            self._buffer.extend(messages)
            if position > start:
                # The broker serves partitions in the order asked, so one that was served goes last.
                del self._next[partition]
                self._next[partition] = position

    def _reset_offset(self, partition: int, missing: int) -> None:
        start = self._client.offsets(self._topic, EARLIEST)[partition]
        if missing >= start:
            # Past the end: the topic was made anew, or this broker has yet to learn that it no longer leads.
            since = self._past_end.setdefault((partition, missing), time.monotonic())
            if time.monotonic() - since < self._client.timeout:
                raise errors.OffsetNotAvailableError(f"partition {partition}, offset {missing}")
        self._past_end.pop((partition, missing), None)
        self._next[partition] = start
        if missing:
            log.warning(
                "%s, partition %d, no longer has offset %d: reading from %d", self._topic, partition, missing, start
            )
