"""Membership of a consumer group, kept by a `KafkaConsumer` that reads nothing, on a thread of its own.

The library restarts a join that ends between two polls, so it is polled without a break. A rebalance then never
waits for a batch either: the broker refuses the offsets of a batch that it overtook.
"""

import logging
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, errors
from kafka.net.compat import KafkaNetClient
from kafka.protocol.admin import DescribeGroupsRequest
from kafka.protocol.consumer import LeaveGroupRequest
from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment
from kafka.protocol.metadata import CoordinatorType

from streamfilter.bus.kafka.client import Client
from streamfilter.bus.kafka.writer import Assignment

log = logging.getLogger(__name__)
_FATAL = (errors.AuthorizationError, errors.SaslAuthenticationFailedError, errors.InvalidSessionTimeoutError)


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """A static member of a consumer group: a restarted instance takes over its own partitions at once."""

    def __init__(self, options: dict[str, Any], topic: str, group: str, instance: str) -> None:
        self.assignment: Assignment | None = None
        """None during a rebalance."""
        self._member_id: str | None = None
        self.failure: Exception | None = None
        self.assigned = threading.Event()
        self._options, self._topic, self._group, self._instance = options, topic, group, instance
        self._session = options["request_timeout_ms"] / 1000
        self._consumer: Any = None
        self._rejoin_at = float("inf")
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kafka-membership", daemon=True)
        self._thread.start()

    def rejoin_if_stale(self, assignment: Assignment) -> None:
        """Join the group afresh, unless the next heartbeats replace this assignment, which the broker has refused."""
        if assignment is self.assignment:
            self._rejoin_at = min(self._rejoin_at, time.monotonic() + self._session / 2)

    def rebalance_if_unassigned(self, client: Client) -> None:
        """Force a rebalance if some partition has no worker, as after one was added to the topic."""
        unassigned = set(client.leaders(self._topic))
        coordinator = client.coordinator(CoordinatorType.GROUP, self._group)
        [group] = client.call(DescribeGroupsRequest(groups=[self._group], max_version=5), coordinator).groups
        if group.error_code or group.group_state != "Stable":
            return
        for member in group.members:
            for _, partitions in ConsumerProtocolAssignment.decode(member.member_assignment).assigned_partitions:
                unassigned -= set(partitions)
        if unassigned:
            log.info("%s has new partitions, so the group will share them out", self._topic)
            self._leave(client)

    def close(self, client: Client) -> None:
        """Leave the group, so that the others need not wait for our session to time out."""
        self._closing.set()
        self._thread.join(5)
        with suppress(errors.KafkaError):
            self._leave(client)

    def _leave(self, client: Client) -> None:
        if self._member_id:
            member = LeaveGroupRequest.MemberIdentity(member_id=self._member_id, group_instance_id=self._instance)
            coordinator = client.coordinator(CoordinatorType.GROUP, self._group)
            client.call(LeaveGroupRequest(group_id=self._group, members=[member]), coordinator)

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # or it would look up offsets that it never uses
        joined = self._consumer.group_metadata()
        if joined.generation_id < 0:  # the broker would accept such offsets from anyone
            return
        partitions = tuple(sorted(partition.partition for partition in assigned))
        self._member_id = joined.member_id
        self.assignment = Assignment(
            self._group, self._instance, joined.generation_id, joined.member_id, self._topic, partitions
        )
        self._rejoin_at = float("inf")
        self.assigned.set()

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assigned.clear()
        self.assignment = None
        self._rejoin_at = time.monotonic() + 2 * self._session

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._poll_group()
            except _FATAL as error:
                self.failure = error
                return
            except Exception as error:  # the worker would starve in silence if this thread died
                log.warning("lost the group %s, and will join it again: %s", self._group, error)
                self._closing.wait(0.5)

    def _poll_group(self) -> None:
        self.on_partitions_revoked(())
        session_ms = self._options["request_timeout_ms"]
        with ExitStack() as stack:
            stack.callback(self.on_partitions_revoked, ())
            self._consumer = KafkaConsumer(
                **self._options,
                # The constructor leaves its network thread running if no broker answers.
                kafka_client=lambda **config: stack.enter_context(closing(KafkaNetClient(**config))),
                group_id=self._group,
                group_instance_id=self._instance,
                session_timeout_ms=session_ms,
                max_poll_interval_ms=session_ms,
                heartbeat_interval_ms=session_ms // 10,
                bootstrap_timeout_ms=4000,
                metadata_max_age_ms=30_000,
                enable_auto_commit=False,
                metrics_enabled=False,
            )
            stack.callback(self._consumer.close, timeout_ms=1000)
            self._consumer.subscribe([self._topic], listener=self)
            while not self._closing.is_set() and time.monotonic() < self._rejoin_at:
                self._consumer.poll(timeout_ms=250)
