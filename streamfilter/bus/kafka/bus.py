"""The bus interface over Kafka."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

from kafka import errors

from streamfilter.bus.interface import Message, Outgoing, Positions, Reader, Worker
from streamfilter.bus.kafka.admin import TopicAdmin
from streamfilter.bus.kafka.client import EARLIEST, LATEST, Checkpoint, Client
from streamfilter.bus.kafka.fetcher import Fetcher
from streamfilter.bus.kafka.positions import GroupPositions
from streamfilter.bus.kafka.reader import KafkaReader
from streamfilter.bus.kafka.security import connection_options
from streamfilter.bus.kafka.worker import KafkaWorker
from streamfilter.bus.kafka.writer import Writer
from streamfilter.bus.messages import batches, encode
from streamfilter.bus.topics import Topics
from streamfilter.settings.bus import BusSettings

# The library logs every reconnection as an error, and whole requests, with their records, when debugging.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


class KafkaBus:
    """A `Bus` on a Kafka cluster."""

    def __init__(self, settings: BusSettings, topics: Topics) -> None:
        self.topics = topics
        self._prefix, self._admin = settings.topic_prefix, TopicAdmin(settings, topics)
        self._lock = threading.Lock()
        self._client = Client(connection_options(settings), settings.kafka_timeout)
        self._writer: Writer | None = None
        try:
            with self._using("prepare the topics", *topics.fixed()):
                pass
        except BaseException:
            self.close()
            raise

    def publish(self, messages: Iterable[Outgoing]) -> None:
        for batch in batches(encode(messages, self.topics, self._admin.max_message_bytes)):
            with self._using("publish", *{topic for topic, _, _ in batch}) as client:
                client.refresh_if_due()  # or this process would partition keys unlike those started since
                writer, self._writer = self._writer or client.retry(partial(Writer, client, self._admin)), None
                writer.publish(batch)
                self._writer = writer

    def has_topic(self, topic: str) -> bool:
        return topic in self._admin.visible

    def max_message_bytes(self, topic: str) -> int:
        return self._admin.max_message_bytes(topic)

    @contextmanager
    def reader(self, topic: str, *, start: Positions | None = None, since: float | None = None) -> Iterator[Reader]:
        with closing(self._client.clone()) as asking, closing(self._client.clone()) as fetching:
            with asking.explained(f"read {topic}"):
                self._admin.prepare(asking, [topic])
            yield KafkaReader(asking, fetching, topic, start or {}, since)

    def worker(self, topic: str, *, group: str, instance: str) -> AbstractContextManager[Worker]:
        with self._using(f"work on {topic}", topic):
            return closing(KafkaWorker(self._client.clone(), self._admin, topic, self._prefix + group, instance))

    def fetch(self, topic: str, partition: int, offset: int) -> Message | None:
        start, end = self.bounds(topic).get(partition, (0, 0))
        if not start <= offset < end:
            return None
        with closing(self._client.clone()) as client, client.explained(f"read {topic}"):
            fetcher = Fetcher(client, topic)
            fetcher.seek({partition: Checkpoint(offset)})
            if not fetcher.wait(client.timeout) and fetcher.positions[partition] == offset:
                raise errors.KafkaTimeoutError(f"partition {partition}, offset {offset}")
            return next((message for message in fetcher.take(1) if message.offset == offset), None)

    def bounds(self, topic: str) -> Mapping[int, tuple[int, int]]:
        with self._using(f"find the ends of {topic}", topic) as client:
            client.forget_metadata()  # partitions may have been added
            starts, ends = client.retry(lambda: (client.offsets(topic, EARLIEST), client.offsets(topic, LATEST)))
        return {partition: (starts[partition], end) for partition, end in ends.items()}

    def group_lag(self, topic: str, group: str) -> Mapping[int, int]:
        group = self._prefix + group
        bounds = self.bounds(topic)
        with self._using(f"read the offsets of the group {group}") as client:
            done = client.retry(partial(GroupPositions(client, self.topics, group, topic).read, bounds, stable=False))
        return {
            partition: max(0, end - max(start, done[partition].offset)) for partition, (start, end) in bounds.items()
        }

    def group_positions(self, topic: str, group: str) -> Positions | None:
        group = self._prefix + group
        partitions = self.bounds(topic)
        with self._using(f"read the offsets of the group {group}") as client:
            positions = GroupPositions(client, self.topics, group, topic)
            try:
                done = client.retry(partial(positions.read, partitions, stable=False))
                known = any(at.offset for at in done.values()) or client.retry(positions.group_exists)
            except errors.GroupAuthorizationFailedError:
                return None
        return {partition: at.offset for partition, at in done.items()} if known else None

    def close(self) -> None:
        with self._lock:
            self._client.close()

    @contextmanager
    def _using(self, task: str, *topics: str) -> Iterator[Client]:
        with self._lock, self._client.explained(task):
            self._admin.prepare(self._client, topics)
            yield self._client
