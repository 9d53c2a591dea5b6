"""A blocking Kafka client: it sends each request to the right broker, with a deadline. Not thread-safe."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from kafka import errors
from kafka.net.selector import NetworkSelector
from kafka.protocol.consumer import ListOffsetsRequest, OffsetFetchRequest
from kafka.protocol.metadata import CoordinatorType, FindCoordinatorRequest, MetadataRequest

from streamfilter.bus.kafka.oauth import TokenRefusedError
from streamfilter.bus.kafka.transport import Connections
from streamfilter.errors import BusError

T = TypeVar("T")
EARLIEST, LATEST = -2, -1
RETRIABLE = (errors.RetriableError, errors.UnknownBrokerIdError)
"""Errors that time, or asking another broker, may cure."""
UNANSWERED = (errors.KafkaConnectionError, errors.KafkaTimeoutError, errors.RequestTimedOutError, errors.Cancelled)
"""Errors after which the request may have been carried out, or may yet be."""
TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)

_BOOTSTRAP_MS = 5000
_METADATA_SECONDS = 30


class Checkpoint(NamedTuple):
    """The offset to read next, and the leader epoch of the record before it, by which a broker can tell truncation."""

    offset: int
    epoch: int = -1


def check(error_code: int, *about: object) -> None:
    if error_code:
        raise errors.for_code(error_code)(*about)


class Client:
    """Connections to one cluster. Methods make one attempt and raise kafka-python's errors; `retry` repeats them."""

    def __init__(self, options: dict[str, Any], timeout: float) -> None:
        self.options, self.timeout = options, timeout
        self.request_ms: int = options["request_timeout_ms"]
        self._network = NetworkSelector(slow_task_threshold_secs=None)
        self._connections = Connections(self._network, **options)
        self._connected = False
        self._metadata: Any = None
        self._leaders: dict[str, dict[int, int]] = {}
        self._coordinators: dict[tuple[int, str], int] = {}
        self._topic_ids: dict[str, str] = {}
        self._refreshed = time.monotonic()

    def clone(self) -> "Client":
        """A client with the same settings, and connections of its own."""
        return Client(self.options, self.timeout)

    def close(self) -> None:
        self._connections.close()
        self._network.close()

    def send(self, request: Any, node: int | None = None) -> Any:
        """Put a request on the wire, after any pause that a quota imposes. Returns its future."""
        self.poll(0)  # notice a connection that the broker closed while we were away
        while seconds := self.throttle(node):
            self.poll(min(seconds, 1))
        future = self._connections.send(request, node_id=node)
        self._network.drain()
        self.poll(0)
        return future

    def poll(self, seconds: float) -> None:
        """Read and write the sockets, waiting at most this long for one to be ready."""
        self._network.poll(timeout_ms=seconds * 1000)

    def throttle(self, node: int | None = None) -> float:
        """The seconds for which a quota still bars requests to this broker, or to any."""
        return self._connections.throttle(node)

    def disconnects(self) -> int:
        """How many connections have broken so far."""
        self.poll(0)
        return self._connections.disconnects

    def result(self, future: Any) -> Any:
        if not future.is_done:
            self._network.poll(timeout_ms=self.request_ms + 1000, future=future)
        if not future.is_done:
            raise errors.KafkaTimeoutError("no answer in time")
        if future.exception:
            raise future.exception
        return future.value

    def call(self, request: Any, node: int | None = None) -> Any:
        return self.result(self.send(request, node))

    def retry(
        self, action: Callable[[], T], seconds: float | None = None, *, unless: tuple[type[Exception], ...] = ()
    ) -> T:
        """Repeat until it works, or raise the last error once the time is up."""
        started = time.monotonic()
        while True:
            try:
                return action()
            except RETRIABLE as error:
                # After a commit, the coordinator needs a moment to write its markers. Nothing has moved.
                if not (busy := isinstance(error, errors.ConcurrentTransactionsError)):
                    self.forget_metadata()
                waited = time.monotonic() - started
                if isinstance(error, unless) or waited >= (self.timeout if seconds is None else seconds):
                    raise
                time.sleep(min(0.5, max(0.0005 if busy else 0.02, waited / 4)))

    @contextmanager
    def explained(self, task: str) -> Iterator[None]:
        """Turn the library's errors into one for the user."""
        try:
            yield
        except errors.KafkaError as error:
            address = self.options["bootstrap_servers"]
            raise BusError(f"cannot {task} on Kafka at {address}: {self.explain(error)}") from None

    def explain(self, error: Exception) -> str:
        if isinstance(error, errors.SaslAuthenticationFailedError):
            if isinstance(error, TokenRefusedError):
                return f"{error.args[0]}. Check kafka_username, kafka_password and kafka_oauth_scope"
            if self.options["sasl_mechanism"] == "OAUTHBEARER":
                return "the token was refused. Check its issuer, audience and expiry, and kafka_oauth_extensions"
            return "the login was refused. Check kafka_username, kafka_password and kafka_sasl_mechanism"
        if isinstance(error, TOO_LARGE):
            return f"a message is larger than the broker allows for {error.args[0]}. See the topic's max.message.bytes"
        if isinstance(error, errors.OutOfOrderSequenceNumberError):
            return f"the broker has lost messages that it had acknowledged, in {error.args[0]}. Publish them again"
        if isinstance(error, errors.AuthorizationError):
            return f"{error}. Check this user's ACLs"
        if isinstance(error, (*UNANSWERED, errors.NodeNotReadyError)):
            cause = self._connections.last_failure or error
            return f"no broker answered ({cause}). Check that it is running, and the address, TLS and SASL settings"
        return str(error)

    def forget_metadata(self) -> None:
        self._leaders.clear()
        self._coordinators.clear()

    def refresh_if_due(self) -> bool:
        """Forget the metadata twice a minute, since no error tells of added partitions. Returns whether it did."""
        if due := time.monotonic() - self._refreshed > _METADATA_SECONDS:
            self._refreshed = time.monotonic()
            self.forget_metadata()
        return due

    def metadata(self, topics: Iterable[str]) -> Any:
        """The brokers, and these topics' partitions."""
        if not self._connected:
            self._connections.bootstrap(min(_BOOTSTRAP_MS, self.timeout * 1000))
            self._connected = True
        wanted = [MetadataRequest.MetadataRequestTopic(name=topic) for topic in topics]
        try:
            response = self.call(MetadataRequest(topics=wanted, allow_auto_topic_creation=False))
        except RETRIABLE:
            self._connected = False  # every broker that we knew may have moved
            raise
        self._connections.cluster.update_metadata(response)
        self._metadata = response
        for topic in response.topics:
            if not topic.error_code:
                self._leaders[topic.name] = {part.partition_index: part.leader_id for part in topic.partitions}
                self._topic_ids[topic.name] = str(topic.topic_id)
        return response

    def learn_brokers(self, other: "Client") -> None:
        """Take the brokers' addresses from another client's latest metadata, without a request."""
        if self._metadata is not other._metadata:
            self._metadata = other._metadata
            self._connections.cluster.update_metadata(self._metadata)

    def topic_id(self, topic: str) -> str:
        """The topic's UUID, which changes if it is deleted and created again."""
        if topic not in self._topic_ids:
            self.leaders(topic)
        return self._topic_ids[topic]

    def leaders(self, topic: str) -> dict[int, int]:
        """The broker that leads each partition, or -1 while none does."""
        if topic not in self._leaders:
            check(self.metadata([topic]).topics[0].error_code, topic)
        return self._leaders[topic]

    def leader(self, topic: str, partition: int) -> int:
        if (node := self.leaders(topic).get(partition, -1)) < 0:
            raise errors.LeaderNotAvailableError(f"{topic}, partition {partition}")
        return node

    def coordinator(self, kind: CoordinatorType, key: str) -> int:
        if (kind, key) not in self._coordinators:
            self.metadata([])
            response = self.call(FindCoordinatorRequest(key=key, key_type=kind.value, max_version=3))
            check(response.error_code, key)
            self._coordinators[kind, key] = response.node_id
        return self._coordinators[kind, key]

    def offsets(self, topic: str, at: int, *, stable: bool = False) -> dict[int, int]:
        """Each partition's first offset at a time in milliseconds (or -1), or its EARLIEST or LATEST.

        If `stable`, a partition ends where its oldest open transaction starts.
        """
        Topic = ListOffsetsRequest.ListOffsetsTopic
        by_node = defaultdict(list)
        for partition in self.leaders(topic):
            wanted = Topic.ListOffsetsPartition(partition_index=partition, timestamp=at)
            by_node[self.leader(topic, partition)].append(wanted)
        found = {}
        for node, partitions in by_node.items():
            topics = [Topic(name=topic, partitions=partitions)]
            request = ListOffsetsRequest(replica_id=-1, isolation_level=int(stable), topics=topics, max_version=6)
            for part in self.call(request, node).topics[0].partitions:
                check(part.error_code, topic)
                found[part.partition_index] = part.offset
        return dict(sorted(found.items()))

    def committed(self, group: str, topic: str, partitions: Iterable[int], *, stable: bool) -> dict[int, Checkpoint]:
        """The offsets that a group has. If `stable`, it fails while a transaction might still change them."""
        wanted = OffsetFetchRequest.OffsetFetchRequestTopic(name=topic, partition_indexes=list(partitions))
        request = OffsetFetchRequest(
            group_id=group, topics=[wanted], require_stable=stable, min_version=7, max_version=7
        )
        response = self.call(request, self.coordinator(CoordinatorType.GROUP, group))
        check(response.error_code, group)
        found = {}
        for part in (part for answer in response.topics for part in answer.partitions):
            check(part.error_code, topic)
            if part.committed_offset >= 0:
                found[part.partition_index] = Checkpoint(part.committed_offset, part.committed_leader_epoch)
        return found
