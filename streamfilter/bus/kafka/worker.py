"""Exactly-once work on Kafka: outputs and offsets in one transaction."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import ceil

from kafka import errors

from streamfilter.bus.interface import Message, Outgoing
from streamfilter.bus.kafka.admin import TopicAdmin
from streamfilter.bus.kafka.client import LATEST, RETRIABLE, TOO_LARGE, Checkpoint, Client
from streamfilter.bus.kafka.fetcher import Fetcher, OutageLog
from streamfilter.bus.kafka.membership import Membership
from streamfilter.bus.kafka.positions import GroupPositions
from streamfilter.bus.kafka.reader import EndOffsets
from streamfilter.bus.kafka.writer import Assignment, ThrottledError, Writer, was_committed
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES, Encoded, encode
from streamfilter.errors import BusError

log = logging.getLogger(__name__)
_FENCINGS = 3
_THROTTLED_BYTES = 2**17
"""How much a transaction should write while a quota holds it back."""
_MAX_TRANSACTION_MS = 900_000  # Kafka's default transaction.max.timeout.ms
_COMPACTION_SECONDS = 6 * 3600
_STALE_GENERATION = (errors.IllegalGenerationError, errors.UnknownMemberIdError)
_RECOVERABLE = (
    *RETRIABLE,
    *_STALE_GENERATION,
    *TOO_LARGE,  # the limit has been lowered, so the batch will be written differently
    ThrottledError,
    errors.FencedInstanceIdError,
    errors.ProducerFencedError,
    errors.InvalidProducerEpochError,
    errors.InvalidProducerIdMappingError,
    errors.InvalidTxnStateError,
    errors.OutOfOrderSequenceNumberError,
    errors.RebalanceInProgressError,
    errors.UnknownProducerIdError,
    errors.UnknownError,
)


class KafkaWorker:
    """A `Worker` on Kafka. After any error it starts a new producer epoch, and asks the broker for its offsets."""

    def __init__(self, client: Client, admin: TopicAdmin, topic: str, group: str, instance: str) -> None:
        self._admin, self._topic, self._group, self._instance = admin, topic, group, instance
        self._client, self._fetching, self._producing = client, client.clone(), client.clone()
        self._topics = topics = admin.topics
        self._ends = EndOffsets(self._client, topic)
        self._positions = GroupPositions(client, topics, group, topic)
        self._fetcher = Fetcher(self._fetching, topic, self._positions.past_end)
        self._outage = OutageLog(self._client, f"work on {topic}")
        self._quota = OutageLog(self._client, "write at full speed")
        self._membership = Membership(client.options, topic, group, instance)
        self._writer: Writer | None = None
        self._assignment: Assignment | None = None
        self._committed: dict[int, Checkpoint] = {}
        self._inherited: dict[int, int] = {}
        """The end of each partition when it was taken over, until the first commit in it."""
        self._held: Assignment | None = None
        """The assignment for which those ends were noted."""
        self._decided: bool | None = None
        self._timeout_ms = client.request_ms
        outputs = {topics.documents} if topic == topics.backfill else {topics.notifications, topics.routings}
        self._written = outputs | {topics.dead_letters, topics.positions}
        self._written_last: set[str] = set()
        self._disconnects = 0
        self._batch: list[Message] = []
        self._limit = BATCH_MESSAGES
        self._fencings = 0
        self._compaction_due = time.monotonic() + 600

    def poll(self, timeout: float, share: float = 1) -> list[Message]:
        deadline = time.monotonic() + timeout
        if self._batch:
            self._batch = []
            self._fetcher.seek(self._committed)
        with self._client.explained(f"work on {self._topic} in the group {self._group}"):
            while not (messages := self._poll_once(min(0.1, max(0, deadline - time.monotonic())), share)):
                if time.monotonic() >= deadline:
                    return []
        self._batch = messages
        return messages

    def commit(self, outputs: Sequence[Outgoing]) -> bool:
        if not self._batch:
            return False
        encoded = list(encode(outputs, self._topics))
        with self._client.explained(f"commit a batch of {self._topic}"):
            return self._commit(encoded)

    def overtaken(self) -> bool:
        now = self._membership.assignment
        return now is not None and any(message.partition not in now.partitions for message in self._batch)

    def redelivered(self) -> bool:
        ends = self._inherited
        return bool(ends) and any(message.offset < ends.get(message.partition, 0) for message in self._batch)

    def lag(self) -> Mapping[int, int]:
        committed = {partition: checkpoint.offset for partition, checkpoint in self._committed.items()}
        return self._ends.lag(committed) if self._membership.assignment else {}

    def connected(self) -> bool:
        return self._assignment is not None and self._assignment is self._membership.assignment

    def close(self) -> None:
        self._membership.close(self._client)
        self._client.close()
        self._fetching.close()
        self._producing.close()

    def _poll_once(self, seconds: float, share: float) -> list[Message]:
        if self._membership.failure:
            raise self._membership.failure
        if (assignment := self._membership.assignment) is None:
            self._membership.assigned.wait(seconds)
            return []
        if self._count_disconnects() != self._disconnects:  # a broker may have restarted
            self._assignment = self._writer = None
        if assignment is not self._assignment and not self._resume(assignment):
            time.sleep(seconds)
            return []
        if self._client.refresh_if_due() and 0 in assignment.partitions:
            with suppress(*RETRIABLE):
                self._membership.rebalance_if_unassigned(self._client)
        if pause := self._producing.throttle():  # sat out between transactions, where it holds up no reader
            self._quota.report(errors.KafkaError(f"a quota pauses writing for {pause:.1f} s"))
            time.sleep(min(seconds, pause))
            return []
        if self._fetcher.wait(seconds):
            return self._fetcher.take(min(self._limit, ceil(BATCH_MESSAGES * share)), BATCH_BYTES * share)
        if self._fetcher.checkpoints() != self._committed:
            self._commit([])  # past other producers' markers, or the lag would never reach zero
        elif 0 in assignment.partitions and time.monotonic() > self._compaction_due:
            self._trigger_compaction()
        return []

    def _resume(self, assignment: Assignment) -> bool:
        """Start on an assignment: first end our own last transaction, and only then read the offsets that it left."""
        self._assignment = None
        try:
            self._new_epoch()
            self._committed = self._client.retry(partial(self._positions.read, assignment.partitions, stable=True), 1)
            if assignment is not self._held:
                self._client.forget_metadata()  # the assignment may have partitions that were only just added
                ends = self._client.retry(partial(self._client.offsets, self._topic, LATEST), 1)
                self._inherited = ends
                self._held = assignment
        except _RECOVERABLE as error:
            self._outage.report(error)
            return False
        self._fetcher.seek(self._committed)
        self._assignment, self._disconnects = assignment, self._count_disconnects()
        return True

    def _new_epoch(self) -> None:
        def start() -> Writer:
            name = f"{self._group}.{self._instance}"
            if self._decided is None:  # the last transaction was another process's
                self._decided = was_committed(self._client, name)
            writer = Writer(self._client, self._admin, name, producing=self._producing, timeout_ms=self._timeout_ms)
            writer.end_hanging_transaction(self._written | self._written_last, self._group, commit=self._decided)
            return writer

        if self._writer is None:
            self._writer = self._client.retry(start, 1)

    def _commit(self, messages: list[Encoded]) -> bool:
        batch, self._batch = self._batch, []
        # Both are given back only on success.
        (assignment, self._assignment), (writer, self._writer) = (self._assignment, None), (self._writer, None)
        assert assignment is not None
        assert writer is not None
        positions = self._fetcher.checkpoints()
        try:
            if self._count_disconnects() != self._disconnects:
                raise errors.KafkaConnectionError("the broker closed the connection")
            self._admin.prepare(self._client, topics := {topic for topic, _, _ in messages})
            self._written_last = topics
            moved = {partition: at for partition, at in positions.items() if at != self._committed[partition]}
            writer.commit(messages + self._positions.copies(moved), assignment, moved)
        except errors.KafkaError as error:
            self._decided = writer.decided
            self._resize(len(batch), messages, committed=False)
            if isinstance(error, ThrottledError) and len(batch) == 1:  # it cannot be split, so it gets longer
                self._timeout_ms = min(4 * writer.timeout_ms, _MAX_TRANSACTION_MS)
            with suppress(errors.KafkaError):
                self._new_epoch()  # now, because an open transaction holds up every reader
            self._recover_from(error, assignment)
            return False
        self._assignment, self._writer, self._committed = assignment, writer, positions
        self._fencings, self._decided, self._timeout_ms = 0, True, self._client.request_ms
        self._inherited = {partition: end for partition, end in self._inherited.items() if partition not in moved}
        self._resize(len(batch), messages, committed=True)
        return True

    def _resize(self, count: int, written: list[Encoded], *, committed: bool) -> None:
        """Set the size of the next batch, after a transaction that wrote these messages for `count` others."""
        # A batch that failed may have been too large to write in time.
        limit = min(BATCH_MESSAGES, 2 * self._limit) if committed else self._limit // 2
        if self._producing.throttle() and (size := sum(len(value or b"") for _, _, value in written)):
            limit = min(limit, count * _THROTTLED_BYTES // size)
        self._limit = max(1, limit)

    def _count_disconnects(self) -> int:
        return self._client.disconnects() + self._producing.disconnects()

    def _recover_from(self, error: Exception, assignment: Assignment) -> None:
        if not isinstance(error, _RECOVERABLE):
            raise error
        log.warning("a commit was not confirmed, so the batch may be read again: %s", self._client.explain(error))
        if isinstance(error, errors.FencedInstanceIdError) and assignment is self._membership.assignment:
            self._fencings += 1
            if self._fencings >= _FENCINGS:
                raise BusError(
                    f"another process has joined the group {self._group} as the instance '{self._instance}': "
                    "give each one its own --instance"
                )
        if isinstance(error, _STALE_GENERATION):
            self._membership.rejoin_if_stale(assignment)
        time.sleep(0.1)

    def _trigger_compaction(self) -> None:
        """Write to each compacted topic, so that erased data leaves it: Kafka compacts a segment only after a write."""
        self._compaction_due = time.monotonic() + _COMPACTION_SECONDS
        for topic in [topic for topic, policy in self._topics.fixed().items() if policy.compacted]:
            try:
                self._new_epoch()
                assert self._writer is not None
                self._writer.append_marker(topic)
            except errors.KafkaError as error:
                self._assignment = self._writer = None
                log.warning("%s will be compacted only after its next write: %s", topic, self._client.explain(error))
