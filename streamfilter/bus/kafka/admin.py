"""Create missing topics, and check that existing ones keep what we need."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from kafka import errors
from kafka.protocol.admin import DescribeConfigsRequest
from kafka.protocol.metadata import CoordinatorType

from streamfilter.bus.kafka.client import LATEST, Client, check
from streamfilter.bus.kafka.creation import NewTopic, TopicCreator
from streamfilter.bus.messages import MAX_MESSAGE_BYTES
from streamfilter.bus.topics import MAX_COMPACTION_SECONDS, MIN_COMPACTION_SECONDS, TOMBSTONE_SECONDS, Policy, Topics
from streamfilter.errors import BusError
from streamfilter.settings.bus import BusSettings

log = logging.getLogger(__name__)
_TOPIC_RESOURCE = 2
_OVERHEAD_BYTES = 1024
"""Room for the headers of a record and of its batch, which the broker's limit counts."""
_FORBIDDEN = errors.TopicAuthorizationFailedError.errno
_MISSING = errors.UnknownTopicOrPartitionError.errno


def topic_config(policy: Policy) -> dict[str, str]:
    cleanup = ["compact"] * policy.compacted + ["delete"] * (policy.retention is not None)
    config = {
        "cleanup.policy": ",".join(cleanup),
        "retention.ms": -1 if policy.retention is None else policy.retention * 1000,
        "retention.bytes": -1,
        "max.message.bytes": MAX_MESSAGE_BYTES + _OVERHEAD_BYTES,
        # A producer that stamps an old speech with its own date must not make it expire at once.
        "message.timestamp.type": "LogAppendTime",
        "unclean.leader.election.enable": "false",
    }
    if policy.compacted:
        config |= {
            "min.compaction.lag.ms": MIN_COMPACTION_SECONDS * 1000,
            "max.compaction.lag.ms": MAX_COMPACTION_SECONDS * 1000,
            "delete.retention.ms": TOMBSTONE_SECONDS * 1000,
        }
    return {name: str(value) for name, value in config.items()}


class TopicAdmin:
    """Creates or checks each topic, the first time that it is used, and knows how large its messages may be."""

    def __init__(self, settings: BusSettings, topics: Topics) -> None:
        self.topics, self._settings = topics, settings
        self._creator = TopicCreator()
        self._limits: dict[str, int] = {}
        """Has an entry for each topic that is prepared."""
        self._batch_limits: dict[str, int] = {}
        self.visible: set[str] = set()
        """The prepared topics that exist, and that this user may see."""

    def max_message_bytes(self, topic: str) -> int:
        """The limit on a key and its value: the broker's, if the topic is prepared and it is lower than ours."""
        return self._limits.get(topic, MAX_MESSAGE_BYTES)

    def max_batch_bytes(self, topic: str) -> int:
        """The limit on the messages that travel together."""
        return self._batch_limits.get(topic) or self.max_message_bytes(topic)

    def refused(self, topic: str, size: int, count: int) -> None:
        """Learn from a batch that was too large. The broker's limit may be hidden by an ACL, or newly lowered."""
        self._batch_limits[topic] = size // 2
        if count == 1:
            self._limits[topic] = size - _OVERHEAD_BYTES

    def prepare(self, client: Client, names: Iterable[str]) -> None:
        """A topic that this user may not see is passed over: an office's ACL may cover its own topic alone."""
        if not (new := sorted(set(names) - self._limits.keys())):
            return
        found = client.retry(lambda: client.metadata(new)).topics
        visible = [topic.name for topic in found if not topic.error_code]
        if missing := [topic.name for topic in found if topic.error_code == _MISSING]:
            visible += self._create(client, missing)
        limits, advice = dict.fromkeys(new, MAX_MESSAGE_BYTES), defaultdict(list)
        for name, entries in client.retry(lambda: _configs(client, visible)).items():
            policy = self.topics.policy(name)
            wanted = topic_config(policy)
            config = wanted | {entry.name: entry.value for entry in entries if entry.value is not None}
            _refuse_if_lossy(name, policy, len(client.retry(partial(client.leaders, name))), config)
            limits[name] = min(MAX_MESSAGE_BYTES, int(config["max.message.bytes"]) - _OVERHEAD_BYTES)
            fixed = {entry.name for entry in entries if entry.read_only}
            if lacking := [f"{key}={wanted[key]}" for key in _lacking(policy, config) if key not in fixed]:
                advice[", ".join(lacking)].append(name)
        for settings, topics in advice.items():
            log.warning("%s should have %s, if the cluster allows it", ", ".join(topics), settings)
        self._limits |= limits
        self.visible.update(visible)

    def _create(self, client: Client, names: Iterable[str]) -> list[str]:
        """Create these topics, and return those that now exist."""
        replicas = self._settings.kafka_replication or self._default_replicas(client)
        in_sync = {"min.insync.replicas": str(replicas // 2 + 1 if replicas > 2 else 1)}
        created = []
        for name in names:
            partitions = self._settings.kafka_partitions if name == self.topics.documents else 1
            topic = NewTopic(name, partitions, replicas, topic_config(self.topics.policy(name)) | in_sync)
            with suppress(errors.TopicAuthorizationFailedError):
                with suppress(errors.TopicAlreadyExistsError):  # another process was quicker
                    self._creator.create(client, topic)
                created.append(name)
        for name in created:  # the controller answers before the brokers have opened the partitions
            client.retry(partial(client.offsets, name, LATEST))
        return created

    def _default_replicas(self, client: Client) -> int:
        """Three, or the number of brokers once the cluster has started.

        It has no group coordinator until there are enough brokers for the replicas of its own offsets topic.
        """
        if len(client.retry(lambda: client.metadata([])).brokers) < 3:
            try:
                client.retry(partial(client.coordinator, CoordinatorType.GROUP, self._settings.topic_prefix + "filter"))
            except errors.GroupAuthorizationFailedError:
                pass
            except errors.CoordinatorNotAvailableError:
                raise errors.KafkaError(
                    "fewer brokers are up than the cluster's offsets.topic.replication.factor, so new topics would "
                    "have too few replicas. Start the others, or set kafka_replication"
                ) from None
        return min(3, len(client.retry(lambda: client.metadata([])).brokers))


def _configs(client: Client, names: Collection[str]) -> dict[str, list[Any]]:
    """The settings of each of these topics, as far as the broker will tell them."""
    Resource = DescribeConfigsRequest.DescribeConfigsResource
    resources = [Resource(resource_type=_TOPIC_RESOURCE, resource_name=name, configuration_keys=None) for name in names]
    found = {}
    with suppress(errors.UnsupportedVersionError):
        for result in client.call(DescribeConfigsRequest(resources=resources)).results if names else ():
            if result.error_code != _FORBIDDEN:
                check(result.error_code, result.resource_name)
                found[result.resource_name] = result.configs
    return found


def _refuse_if_lossy(name: str, policy: Policy, partitions: int, config: Mapping[str, str]) -> None:
    """Refuse a topic that would lose messages. How long a log is kept is the operator's to choose."""
    cleanup = config["cleanup.policy"]
    expires = "delete" in cleanup and (config["retention.ms"], config["retention.bytes"]) != ("-1", "-1")
    fix = f"set cleanup.policy={topic_config(policy)['cleanup.policy']} on it"
    if "compact" in cleanup and not policy.compacted:
        raise BusError(f"the topic {name} is compacted, which would drop messages that share a key: {fix}")
    if policy.retention is None and expires:
        raise BusError(f"the topic {name} deletes old messages, and must keep them for ever: {fix}")
    if policy.retention is None and partitions != 1:
        raise BusError(f"the topic {name} has {partitions} partitions, and needs one: create it again")


def _lacking(policy: Policy, config: Mapping[str, str]) -> list[str]:
    """The settings in which a topic falls short of what we would give it."""
    wanted = topic_config(policy)
    too_low = ["max.message.bytes", "delete.retention.ms"]
    advice = [key for key in too_low if key in wanted and int(config[key]) < int(wanted[key])]
    if policy.compacted and "compact" not in config["cleanup.policy"]:
        advice.append("cleanup.policy")
    if policy.compacted and int(config["max.compaction.lag.ms"]) > int(wanted["max.compaction.lag.ms"]):
        advice.append("max.compaction.lag.ms")
    if config["unclean.leader.election.enable"] == "true":
        advice.append("unclean.leader.election.enable")
    return advice
