"""Write messages once each, in order, and optionally in a transaction with a group's offsets."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import zip_longest
from typing import Any, NamedTuple

from kafka import errors
from kafka.partitioner import murmur2
from kafka.protocol.admin import DescribeProducersRequest, DescribeTransactionsRequest
from kafka.protocol.metadata import CoordinatorType
from kafka.protocol.producer import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
    ProduceRequest,
    TxnOffsetCommitRequest,
)

from streamfilter.bus.kafka.admin import TopicAdmin
from streamfilter.bus.kafka.client import TOO_LARGE, UNANSWERED, Checkpoint, Client, check
from streamfilter.bus.kafka.encoding import encode_records, record_batch, record_count
from streamfilter.bus.messages import Encoded

Partition = tuple[str, int]
Pairs = list[tuple[bytes | None, bytes | None]]
Partitioned = Mapping[Partition, Pairs]
_CLOUDEVENT = [(b"content-type", b"application/cloudevents+json")]
"""The header by which a CloudEvents consumer knows a structured event."""


class ThrottledError(errors.KafkaError):  # type: ignore[misc]
    """A quota's pause would outlast the transaction."""


class Assignment(NamedTuple):
    """A group member's partitions, with the generation and ids that the broker checks when it commits offsets."""

    group: str
    instance: str
    generation: int
    member_id: str
    topic: str
    partitions: tuple[int, ...]


class Writer:
    """An idempotent producer with one id and epoch, optionally transactional. After any error, make a new one."""

    def __init__(
        self,
        client: Client,
        admin: TopicAdmin,
        transactional_id: str | None = None,
        *,
        producing: Client | None = None,
        timeout_ms: int | None = None,
    ) -> None:
        """A transactional id's former producer is fenced, and its open transaction aborted.

        A quota pauses the connection that carried the records. With `producing` for those, a commit need not wait.
        """
        self._client, self._producing, self._admin, self._id = client, producing or client, admin, transactional_id
        self.timeout_ms = timeout_ms or client.request_ms
        """How long a transaction may stay open."""
        self.decided = False
        """Whether the latest transaction that began got as far as asking to commit."""
        self._sequences: dict[Partition, int] = defaultdict(int)
        request = InitProducerIdRequest(
            transactional_id=self._id, transaction_timeout_ms=self.timeout_ms, max_version=4
        )
        if self._id is None:
            client.metadata([])
        response = client.call(request, self._coordinator() if self._id else None)
        check(response.error_code, self._id or "producer")
        self._producer = {"producer_id": response.producer_id, "producer_epoch": response.producer_epoch}

    def publish(self, messages: Iterable[Encoded]) -> None:
        self._produce(self._partition(messages))

    def commit(self, messages: Iterable[Encoded], assignment: Assignment, offsets: Mapping[int, Checkpoint]) -> None:
        """Write messages and offsets in one transaction. Returns only if the coordinator confirms the commit."""
        partitioned = self._partition(messages)
        if partitioned:
            self._retry(partial(self._add_partitions, partitioned))
            self.decided = False
            self._produce(partitioned)
        self._retry(partial(self._tell_coordinator, AddOffsetsToTxnRequest, group_id=assignment.group))
        self.decided = False
        self._retry(partial(self._commit_offsets, assignment, offsets))
        self.decided = True
        self._retry(partial(self._tell_coordinator, EndTxnRequest, committed=True))

    def end_hanging_transaction(self, topics: Iterable[str], group: str, *, commit: bool) -> None:
        """End what the former epoch left open in these topics and in the group's offsets. Normally that is nothing.

        Kafka 4.3 writes no marker to a partition that has no leader, as when a lone broker restarts (KAFKA-20734).
        The transaction would then block every reader, or share the fate of the next one.
        """
        self.decided = commit
        hanging = []
        with suppress(errors.UnsupportedVersionError):  # a service that is not Apache Kafka may lack the request
            hanging = [(name, part) for name in topics for part in self._client.leaders(name) if self._open(name, part)]
        if hanging:
            self._retry(partial(self._add_partitions, hanging))
        self._retry(partial(self._tell_coordinator, AddOffsetsToTxnRequest, group_id=group))
        self._retry(partial(self._tell_coordinator, EndTxnRequest, committed=commit))

    def append_marker(self, topic: str) -> None:
        """Append a marker that no reader sees, by committing an empty transaction."""
        partitions = [(topic, partition) for partition in self._client.leaders(topic)]
        self._retry(partial(self._add_partitions, partitions))
        self._retry(partial(self._tell_coordinator, EndTxnRequest, committed=True))

    def _open(self, topic: str, partition: int) -> bool:
        wanted = DescribeProducersRequest.TopicRequest(name=topic, partition_indexes=[partition])
        response = self._client.call(DescribeProducersRequest(topics=[wanted]), self._client.leader(topic, partition))
        state = response.topics[0].partitions[0]
        if state.error_code != errors.TopicAuthorizationFailedError.errno:  # asking needs the right to read
            check(state.error_code, topic)
        return any(
            producer.producer_id == self._producer["producer_id"] and producer.current_txn_start_offset >= 0
            for producer in state.active_producers
        )

    def _retry(self, action: Callable[[], object]) -> None:
        if self._id is None:
            self._client.retry(action)  # the broker drops a repeat by its sequence number
        else:
            # An unanswered request could still arrive, in the middle of a later transaction. Only a new epoch stops it.
            self._client.retry(action, self._client.request_ms / 1000, unless=UNANSWERED)

    def _partition(self, messages: Iterable[Encoded]) -> Partitioned:
        """Assign messages to partitions by the rule of Java's client, which most other producers follow."""
        counts: dict[str, int] = {}
        partitioned = defaultdict(list)
        for topic, key, value in messages:
            if topic not in counts:
                self._retry(partial(self._client.leaders, topic))
                counts[topic] = len(self._client.leaders(topic))
            if (count := counts[topic]) == 1:
                partition = 0
            else:
                partition = random.randrange(count) if key is None else (murmur2(key) & 0x7FFFFFFF) % count
            partitioned[topic, partition].append((key, value))
        return partitioned

    def _produce(self, partitioned: Partitioned) -> None:
        """Send one batch a partition at a time, to keep the order. The next are encoded while those are stored."""
        rounds = (
            {part: self._encode_batch(part, batch) for part, batch in zip(partitioned, batches, strict=True) if batch}
            for batches in zip_longest(*map(self._encode_records, partitioned, partitioned.values()))
        )
        pending = next(rounds, None)
        deadline = time.monotonic() + self.timeout_ms / 2000
        while pending is not None:
            if self._id and (pause := self._producing.throttle()) and time.monotonic() + pause > deadline:
                raise ThrottledError(f"a quota pauses writing for {pause:.1f} s")
            following = cache(partial(next, rounds, None))
            self._retry(partial(self._send, pending, following))
            pending = following()

    def _encode_records(self, partition: Partition, pairs: Pairs) -> Iterator[list[bytes]]:
        headers = _CLOUDEVENT if self._admin.topics.holds_notifications(topic := partition[0]) else []
        return encode_records(pairs, headers, self._admin.max_batch_bytes(topic))

    def _encode_batch(self, partition: Partition, records: list[bytes]) -> bytes:
        sequence = self._sequences[partition]
        self._sequences[partition] = (sequence + len(records)) % 2**31
        return record_batch(records, **self._producer, sequence=sequence, transactional=self._id is not None)

    def _send(self, pending: dict[Partition, bytes], meanwhile: Callable[[], object]) -> None:
        """Send a batch to each partition, and remove from `pending` what the brokers have stored."""
        Topic = ProduceRequest.TopicProduceData
        self._producing.learn_brokers(self._client)
        by_node: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for (topic, partition), records in pending.items():
            data = Topic.PartitionProduceData(index=partition, records=records)
            by_node[self._client.leader(topic, partition)][topic].append(data)
        futures = []
        for node, topics in by_node.items():
            request = ProduceRequest(
                transactional_id=self._id,
                acks=-1,
                timeout_ms=self._client.request_ms,
                topic_data=[Topic(name=topic, partition_data=data) for topic, data in topics.items()],
                max_version=9,
            )
            futures.append(self._producing.send(request, node))
        meanwhile()
        refusals = []
        for response in [self._producing.result(future) for future in futures]:
            for answer in response.responses:
                for part in answer.partition_responses:
                    if part.error_code in (0, errors.DuplicateSequenceNumberError.errno):
                        del pending[answer.name, part.index]
                    else:
                        if errors.for_code(part.error_code) in TOO_LARGE:
                            batch = pending[answer.name, part.index]
                            self._admin.refused(answer.name, len(batch), record_count(batch))
                        refusals.append((part.error_code, f"{answer.name}, partition {part.index}"))
        for refusal in refusals:
            check(*refusal)

    def _add_partitions(self, partitions: Iterable[Partition]) -> None:
        by_topic = defaultdict(list)
        for topic, partition in partitions:
            by_topic[topic].append(partition)
        Topic = AddPartitionsToTxnRequest.AddPartitionsToTxnTopic
        request = AddPartitionsToTxnRequest(
            v3_and_below_transactional_id=self._id,
            v3_and_below_producer_id=self._producer["producer_id"],
            v3_and_below_producer_epoch=self._producer["producer_epoch"],
            v3_and_below_topics=[Topic(name=topic, partitions=numbers) for topic, numbers in by_topic.items()],
            max_version=3,
        )
        for topic, results in self._client.call(request, self._coordinator()).results_by_topic_v3_and_below:
            for _, error_code in results:
                if error_code != errors.OperationNotAttemptedError.errno:  # another partition has the cause
                    check(error_code, topic)

    def _commit_offsets(self, assignment: Assignment, offsets: Mapping[int, Checkpoint]) -> None:
        Topic = TxnOffsetCommitRequest.TxnOffsetCommitRequestTopic
        partitions = [
            Topic.TxnOffsetCommitRequestPartition(
                partition_index=partition, committed_offset=offset, committed_leader_epoch=epoch
            )
            for partition, (offset, epoch) in offsets.items()
        ]
        request = TxnOffsetCommitRequest(
            transactional_id=self._id,
            group_id=assignment.group,
            generation_id=assignment.generation,
            member_id=assignment.member_id,
            group_instance_id=assignment.instance,
            topics=[Topic(name=assignment.topic, partitions=partitions)],
            min_version=3,
            max_version=3,
            **self._producer,
        )
        coordinator = self._client.coordinator(CoordinatorType.GROUP, assignment.group)
        for _, results in self._client.call(request, coordinator).topics:
            for _, error_code in results:
                check(error_code, assignment.group)

    def _tell_coordinator(self, kind: Any, **fields: object) -> None:
        request = kind(transactional_id=self._id, max_version=3, **self._producer, **fields)
        check(self._client.call(request, self._coordinator()).error_code, self._id)

    def _coordinator(self) -> int:
        return self._client.coordinator(CoordinatorType.TRANSACTION, str(self._id))


def was_committed(client: Client, transactional_id: str) -> bool:
    """Whether the coordinator decided to commit this id's last transaction. Ask before a new epoch starts."""
    coordinator = client.coordinator(CoordinatorType.TRANSACTION, transactional_id)
    with suppress(errors.UnsupportedVersionError, errors.TransactionalIdNotFoundError):
        request = DescribeTransactionsRequest(transactional_ids=[transactional_id])
        [found] = client.call(request, coordinator).transaction_states
        check(found.error_code, transactional_id)
        return found.transaction_state in ("PrepareCommit", "CompleteCommit")
    return False
