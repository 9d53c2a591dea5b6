"""Create missing topics, and check that existing ones keep what we need."""

import logging
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest

from streamfilter.bus.kafka.client import LATEST, Client, check
from streamfilter.bus.messages import MAX_MESSAGE_BYTES
from streamfilter.bus.topics import MAX_COMPACTION_SECONDS, MIN_COMPACTION_SECONDS, TOMBSTONE_SECONDS, Policy, Topics
from streamfilter.errors import BusError
from streamfilter.settings.bus import BusSettings

log = logging.getLogger(__name__)
_TOPIC_RESOURCE = 2
_FORBIDDEN = errors.TopicAuthorizationFailedError.errno
_MISSING = errors.UnknownTopicOrPartitionError.errno


def topic_config(policy: Policy) -> dict[str, str]:
    cleanup = ["compact"] * policy.compacted + ["delete"] * (policy.retention is not None)
    config = {
        "cleanup.policy": ",".join(cleanup),
        "retention.ms": -1 if policy.retention is None else policy.retention * 1000,
        "retention.bytes": -1,
        "max.message.bytes": MAX_MESSAGE_BYTES + 1024,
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
    """Creates or checks each topic, the first time that it is used."""

    def __init__(self, settings: BusSettings, topics: Topics) -> None:
        self.topics, self._settings = topics, settings
        self._prepared: set[str] = set()

    def prepare(self, client: Client, names: Iterable[str]) -> None:
        """A topic that this user may not see is passed over: an office's ACL may cover its own topic alone."""
        if not (new := sorted(set(names) - self._prepared)):
            return
        settings, topics = self._settings, self.topics
        metadata = client.retry(lambda: client.metadata(new))
        existing = {topic.name: len(topic.partitions) for topic in metadata.topics if not topic.error_code}
        if missing := [topic.name for topic in metadata.topics if topic.error_code == _MISSING]:
            copies = settings.kafka_replication or min(3, len(metadata.brokers))
            partitions = {name: settings.kafka_partitions if name == topics.documents else 1 for name in missing}
            for name in client.retry(lambda: _create(client, topics, partitions, copies)):
                # The controller answers before the brokers have opened the partitions.
                client.retry(partial(client.offsets, name, LATEST))
        if existing:
            for name, config in client.retry(lambda: _configs(client, existing)).items():
                _check(name, topics.policy(name), existing[name], config)
        self._prepared.update(new)


def _create(client: Client, topics: Topics, partitions: Mapping[str, int], copies: int) -> list[str]:
    Topic = CreateTopicsRequest.CreatableTopic
    wanted = []
    for name, count in partitions.items():
        config = topic_config(topics.policy(name)) | {"min.insync.replicas": str(copies // 2 + 1 if copies > 2 else 1)}
        configs = [Topic.CreatableTopicConfig(name=key, value=value) for key, value in config.items()]
        wanted.append(Topic(name=name, num_partitions=count, replication_factor=copies, configs=configs))
    controller = client.metadata([]).controller_id
    response = client.call(CreateTopicsRequest(topics=wanted, timeout_ms=client.request_ms), controller)
    for topic in response.topics:
        if topic.error_code not in (errors.TopicAlreadyExistsError.errno, _FORBIDDEN):
            check(topic.error_code, f"{topic.name}: {topic.error_message}")
    return [topic.name for topic in response.topics if topic.error_code != _FORBIDDEN]


def _configs(client: Client, names: Collection[str]) -> dict[str, dict[str, str]]:
    Resource = DescribeConfigsRequest.DescribeConfigsResource
    resources = [Resource(resource_type=_TOPIC_RESOURCE, resource_name=name, configuration_keys=None) for name in names]
    found = {}
    for result in client.call(DescribeConfigsRequest(resources=resources)).results:
        if result.error_code != _FORBIDDEN:
            check(result.error_code, result.resource_name)
            found[result.resource_name] = {entry.name: entry.value for entry in result.configs}
    return found


def _check(name: str, policy: Policy, partitions: int, config: Mapping[str, str]) -> None:
    """Refuse what would lose messages. Retention is the operator's to choose, so the rest is a warning."""
    wanted = topic_config(policy)
    config = wanted | {key: value for key, value in config.items() if value is not None}
    cleanup = config["cleanup.policy"]
    expires = "delete" in cleanup and (config["retention.ms"], config["retention.bytes"]) != ("-1", "-1")
    fix = f"set cleanup.policy={wanted['cleanup.policy']} on it"
    if "compact" in cleanup and not policy.compacted:
        raise BusError(f"the topic {name} is compacted, which would drop messages that share a key: {fix}")
    if policy.retention is None and expires:
        raise BusError(f"the topic {name} deletes old messages, and must keep them for ever: {fix}")
    if policy.retention is None and partitions != 1:
        raise BusError(f"the topic {name} has {partitions} partitions, and needs one: create it again")
    too_low = ["max.message.bytes", "delete.retention.ms"]
    advice = [key for key in too_low if key in wanted and int(config[key]) < int(wanted[key])]
    if policy.compacted and "compact" not in cleanup:
        advice.append("cleanup.policy")
    if policy.compacted and int(config["max.compaction.lag.ms"]) > int(wanted["max.compaction.lag.ms"]):
        advice.append("max.compaction.lag.ms")
    if config["unclean.leader.election.enable"] == "true":
        advice.append("unclean.leader.election.enable")
    if advice:
        log.warning("the topic %s should have %s", name, ", ".join(f"{key}={wanted[key]}" for key in advice))
