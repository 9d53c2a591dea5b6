"""Exactly-once work on Kafka: outputs and offsets in one transaction."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from kafka import errors

from streamfilter.bus.interface import Message, Outgoing
from streamfilter.bus.kafka.client import PASSING
from streamfilter.bus.kafka.fetcher import Fetcher, Outage
from streamfilter.bus.kafka.membership import Membership
from streamfilter.bus.kafka.positions import GroupPositions
from streamfilter.bus.kafka.reader import Ends
from streamfilter.bus.kafka.writer import Turn, Writer
from streamfilter.bus.messages import BATCH_MESSAGES, Encoded, encode
from streamfilter.errors import BusError

if TYPE_CHECKING:
    from streamfilter.bus.kafka.bus import KafkaBus

log = logging.getLogger(__name__)
_FENCINGS = 3
_TOUCH_SECONDS = 6 * 3600
_OVERTAKEN = (errors.IllegalGenerationError, errors.UnknownMemberIdError)
_RECOVERABLE = (
    *PASSING,
    *_OVERTAKEN,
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
    """After anything unexpected it trusts nothing local: it starts a new epoch, and asks the broker where it is."""

    def __init__(self, bus: "KafkaBus", topic: str, group: str, instance: str) -> None:
        self._bus, self._topic, self._group, self._instance = bus, topic, group, instance
        self._client, self._fetching = bus.new_client(), bus.new_client()
        self._fetcher = Fetcher(self._fetching, topic)
        self._ends = Ends(self._client, topic)
        self._positions = GroupPositions(bus, self._client, group, topic)
        self._outage = Outage(self._client, f"work on {topic}")
        self._membership = Membership(bus.options, topic, group, instance)
        self._writer: Writer | None = None
        self._turn: Turn | None = None
        self._committed: dict[int, int] = {}
        self._decided = False
        self._written = {bus.topics.notifications, bus.topics.routings, bus.topics.dead_letters, bus.topics.positions}
        self._written_last: set[str] = set()
        self._breaks = 0
        self._batch_open = False
        self._limit = BATCH_MESSAGES
        self._fencings = 0
        self._touch_at = time.monotonic() + 600

    def poll(self, timeout: float) -> list[Message]:
        deadline = time.monotonic() + timeout
        if self._batch_open:
            self._batch_open = False
            self._fetcher.seek(self._committed)
        with self._client.explained(f"work on {self._topic} in the group {self._group}"):
            while not (messages := self._look(min(0.1, max(0, deadline - time.monotonic())))):
                if time.monotonic() >= deadline:
                    return []
        self._batch_open = True
        return messages

    def commit(self, outputs: Sequence[Outgoing]) -> bool:
        if not self._batch_open:
            return False
        encoded = list(encode(outputs, self._bus.topics))
        with self._client.explained(f"commit a batch of {self._topic}"):
            return self._commit(encoded)

    def lag(self) -> Mapping[int, int]:
        return self._ends.lag(self._committed) if self._membership.turn else {}

    def connected(self) -> bool:
        return self._turn is not None and self._turn is self._membership.turn

    def close(self) -> None:
        self._membership.close(self._client)
        self._client.close()
        self._fetching.close()

    def _look(self, seconds: float) -> list[Message]:
        if self._membership.failure:
            raise self._membership.failure
        if (turn := self._membership.turn) is None:
            self._membership.assigned.wait(seconds)
            return []
        if self._client.breaks() != self._breaks:  # a broker may have restarted
            self._turn = self._writer = None
        if turn is not self._turn and not self._resume(turn):
            time.sleep(seconds)
            return []
        if self._client.refresh_if_due() and 0 in turn.partitions:
            with suppress(*PASSING):
                self._membership.cover(self._client)
        if self._fetcher.wait(seconds):
            return self._fetcher.take(self._limit)
        if self._fetcher.positions != self._committed:
            self._commit([])  # past other producers' markers, or the lag would never reach zero
        elif 0 in turn.partitions and time.monotonic() > self._touch_at:
            self._touch_compacted_topics()
        return []

    def _resume(self, turn: Turn) -> bool:
        """The order matters: first settle our own last transaction, then read the offsets that it left."""
        self._turn = None
        try:
            self._new_epoch()
            self._committed = self._client.retry(partial(self._positions.read, turn.partitions, stable=True), 1)
        except _RECOVERABLE as error:
            self._outage.report(error)
            return False
        self._fetcher.seek(self._committed)
        self._turn, self._breaks = turn, self._client.breaks()
        return True

    def _new_epoch(self) -> None:
        def start() -> Writer:
            writer = Writer(self._client, f"{self._group}.{self._instance}")
            writer.settle(self._written | self._written_last, self._group, commit=self._decided)
            return writer

        if self._writer is None:
            self._writer = self._client.retry(start, 1)

    def _commit(self, messages: list[Encoded]) -> bool:
        self._batch_open = False
        # Both are given back only on success.
        (turn, self._turn), (writer, self._writer) = (self._turn, None), (self._writer, None)
        assert turn is not None
        assert writer is not None
        positions = dict(self._fetcher.positions)
        try:
            if self._client.breaks() != self._breaks:
                raise errors.KafkaConnectionError("the broker closed the connection")
            self._bus.ensure_topics(topics := {topic for topic, _, _ in messages}, self._client)
            self._written_last = topics
            moved = {partition: at for partition, at in positions.items() if at != self._committed[partition]}
            writer.commit(messages + self._positions.copies(moved), turn, moved)
        except errors.KafkaError as error:
            self._decided = writer.decided
            with suppress(errors.KafkaError):
                self._new_epoch()  # now, because an open transaction holds up every reader
            self._recover_from(error, turn)
            return False
        self._turn, self._writer, self._committed = turn, writer, positions
        self._limit, self._fencings, self._decided = min(BATCH_MESSAGES, 2 * self._limit), 0, True
        return True

    def _recover_from(self, error: Exception, turn: Turn) -> None:
        if not isinstance(error, _RECOVERABLE):
            raise error
        log.warning("a commit was not confirmed, so the batch may be read again: %s", self._client.explain(error))
        self._limit = max(1, self._limit // 2)  # in case the batch was too large to write in time
        if isinstance(error, errors.FencedInstanceIdError) and turn is self._membership.turn:
            self._fencings += 1
            if self._fencings >= _FENCINGS:
                raise BusError(
                    f"another process has joined the group {self._group} as the instance '{self._instance}': "
                    "give each one its own --instance"
                )
        if isinstance(error, _OVERTAKEN):
            self._membership.doubt(turn)
        time.sleep(0.1)

    def _touch_compacted_topics(self) -> None:
        """Kafka compacts only closed segments, and closes one only on a write. Erased data must not wait for that."""
        self._touch_at = time.monotonic() + _TOUCH_SECONDS
        for topic in [topic for topic, policy in self._bus.topics.fixed().items() if policy.compacted]:
            try:
                self._new_epoch()
                assert self._writer is not None
                self._writer.touch(topic)
            except errors.KafkaError as error:
                self._turn = self._writer = None
                log.warning("%s will be compacted only after its next write: %s", topic, self._client.explain(error))
