"""Read committed messages from some partitions of a topic, always one fetch ahead."""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

from kafka import errors
from kafka.protocol.consumer import FetchRequest

from streamfilter.bus.interface import Message
from streamfilter.bus.kafka.client import EARLIEST, RETRIABLE, Checkpoint, Client, check
from streamfilter.bus.kafka.decoding import ChecksumError, committed_messages
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES

log = logging.getLogger(__name__)
_FETCH_BYTES = BATCH_BYTES  # a larger message still comes, alone
_PARTITION_BYTES = 2 * 2**20
_WAIT_MS = 500
_BACKOFF_SECONDS = 0.2
_READ_COMMITTED = 1
_CHECKSUM_ATTEMPTS = 3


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

    def __init__(self, client: Client, topic: str, past_end: Callable[[int], int] = lambda partition: 0) -> None:
        """`past_end` says where to go on in a partition that ends before the position, if the broker cannot say."""
        self._client, self._topic, self._past_end = client, topic, past_end
        self._outage = OutageLog(client, f"read {topic}")
        self._requests: dict[int, tuple[Any, dict[int, Checkpoint]]] = {}
        self._retry_at = 0.0
        self._past_end_since: dict[tuple[int, int], float] = {}
        self._bad_checksums: Counter[tuple[int, int]] = Counter()
        self.seek({})

    def seek(self, checkpoints: Mapping[int, Checkpoint]) -> None:
        """Read these partitions, from these offsets."""
        self.positions: dict[int, int] = {}
        """For each partition, the offset after the messages taken so far."""
        self._epochs: dict[int, int] = {}
        self._next = dict(checkpoints)
        self._buffer: deque[Message] = deque()
        self._topic_id: str | None = None
        self._client.forget_metadata()
        self._catch_up()

    def add(self, partition: int) -> None:
        self.positions[partition], self._epochs[partition] = self._next[partition] = Checkpoint(0)

    def checkpoints(self) -> dict[int, Checkpoint]:
        """The positions, with their leader epochs."""
        return {partition: Checkpoint(at, self._epochs[partition]) for partition, at in self.positions.items()}

    def throttled(self) -> bool:
        return bool(self._client.throttle())

    def wait(self, timeout: float) -> bool:
        """Whether there are messages to take. Returns early if only the positions have moved."""
        deadline = time.monotonic() + timeout
        before = dict(self.positions)
        self._step(0)
        while not self._buffer and self.positions == before and (left := deadline - time.monotonic()) > 0:
            self._step(min(left, _BACKOFF_SECONDS))
        return bool(self._buffer)

    def take(self, limit: int = BATCH_MESSAGES, most_bytes: float = BATCH_BYTES) -> list[Message]:
        messages, size = [], 0
        buffer, positions = self._buffer, self.positions
        for _ in range(min(limit, len(buffer))):
            messages.append(message := buffer.popleft())
            positions[message.partition] = message.offset + 1
            if (size := size + len(message.value or b"")) >= most_bytes:
                break
        for partition in {message.partition for message in messages}:
            self._epochs[partition] = self._next[partition].epoch
        self._catch_up()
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
        self._catch_up()

    def _catch_up(self) -> None:
        """Once all that was fetched is taken, move the positions past markers and aborted messages."""
        if not self._buffer:
            for partition, checkpoint in self._next.items():
                self.positions[partition], self._epochs[partition] = checkpoint

    def _request(self) -> None:
        if not self._next or time.monotonic() < self._retry_at:
            return
        leaders = self._client.leaders(self._topic)
        self._restart_if_replaced()
        asked = {partition for _, offsets in self._requests.values() for partition in offsets}
        by_node: dict[int, dict[int, Checkpoint]] = defaultdict(dict)
        for partition, offset in self._next.items():
            if partition not in asked:
                by_node[leaders.get(partition, -1)][partition] = offset
        for node, offsets in by_node.items():
            if seconds := self._client.throttle(node):
                self._outage.report(errors.KafkaError(f"a quota pauses fetching for {seconds:.1f} s"))
            elif node >= 0 and node not in self._requests:
                self._requests[node] = (self._client.send(self._fetch_request(offsets), node), offsets)
        if -1 in by_node:
            raise errors.LeaderNotAvailableError(f"partitions {sorted(by_node[-1])}")

    def _fetch_request(self, offsets: dict[int, Checkpoint]) -> Any:
        Topic = FetchRequest.FetchTopic
        partitions = [
            Topic.FetchPartition(
                partition=partition, fetch_offset=offset, last_fetched_epoch=epoch, partition_max_bytes=_PARTITION_BYTES
            )
            for partition, (offset, epoch) in offsets.items()
        ]
        return FetchRequest(
            replica_id=-1,
            max_wait_ms=_WAIT_MS,
            min_bytes=1,
            max_bytes=_FETCH_BYTES,
            isolation_level=_READ_COMMITTED,
            topics=[Topic(topic=self._topic, partitions=partitions)],
            max_version=12,
        )

    def _collect(self, future: Any, offsets: dict[int, Checkpoint]) -> None:
        response = self._client.result(future)
        check(response.error_code, self._topic)
        parts = [part for answer in response.responses for part in answer.partitions]
        for part in sorted(parts, key=lambda part: bool(part.error_code)):
            partition = part.partition_index
            if (start := offsets[partition]) != self._next.get(partition):
                continue  # asked for before a seek
            diverging = part.diverging_epoch
            if part.error_code == errors.OffsetOutOfRangeError.errno:
                self._move(partition, self._after_out_of_range(partition, start.offset))
            elif part.error_code == errors.CorruptRecordError.errno:
                raise ChecksumError(f"the broker cannot read its log of partition {partition} at offset {start.offset}")
            elif diverging and diverging.end_offset >= 0:
                # The log has lost its tail, and may have grown again since: what follows this offset is new.
                self._move(partition, Checkpoint(min(diverging.end_offset, start.offset), diverging.epoch))
            else:
                check(part.error_code, self._topic)
                self._decode(part, start)

    def _decode(self, part: Any, start: Checkpoint) -> None:
        partition = part.partition_index
        give_up = self._bad_checksums[partition, start.offset] >= _CHECKSUM_ATTEMPTS
        try:
            messages, reached = committed_messages(self._topic, part, start, skip_damaged=give_up)
        except ChecksumError:
            self._bad_checksums[partition, start.offset] += 1
            raise
        self._buffer.extend(messages)
        if reached != start:
            # The broker serves partitions in the order asked, so one that was served goes last.
            del self._next[partition]
            self._next[partition] = reached

    def _after_out_of_range(self, partition: int, missing: int) -> Checkpoint:
        start = self._client.offsets(self._topic, EARLIEST)[partition]
        if missing < start:
            return Checkpoint(start)
        [topic] = self._client.metadata([self._topic]).topics
        if any(len(part.replica_nodes) > 1 for part in topic.partitions):
            # This broker may have yet to learn that another leads, whose log is longer.
            since = self._past_end_since.setdefault((partition, missing), time.monotonic())
            if time.monotonic() - since < self._client.timeout:
                raise errors.OffsetNotAvailableError(f"partition {partition}, offset {missing}")
            del self._past_end_since[partition, missing]
        return Checkpoint(max(start, self._past_end(partition)))

    def _move(self, partition: int, to: Checkpoint) -> None:
        """Go on from another offset, because the partition no longer has the one that was asked for."""
        self._client.metadata([self._topic])
        missing, self._next[partition] = self._next[partition].offset, to
        if not self._restart_if_replaced() and missing:
            log.warning(
                "%s, partition %d, no longer has offset %d: reading from %d", self._topic, partition, missing, to.offset
            )

    def _restart_if_replaced(self) -> bool:
        """Read from the start if the topic was deleted and created again. Returns whether it was."""
        known, self._topic_id = self._topic_id, self._client.topic_id(self._topic)
        if replaced := known not in (None, self._topic_id):
            log.warning("%s was deleted and created again: reading it from its start", self._topic)
            self._buffer.clear()
            self._next = dict.fromkeys(self._next, Checkpoint(0))
        return replaced
