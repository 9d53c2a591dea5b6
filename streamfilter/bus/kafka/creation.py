"""Creates topics, with as many of the wanted settings as the cluster allows. Managed Kafka refuses some."""

from collections.abc import Mapping
from typing import NamedTuple

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest

from streamfilter.bus.kafka.client import Client, check

_REFUSED = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)
_CAPPED = {"max.message.bytes": (1, 2**16), "retention.ms": (3_600_000, 1), "delete.retention.ms": (3_600_000, 1)}
"""Settings that a cluster may cap: the step in which to search for the cap, and the fewest steps that are of use."""


class NewTopic(NamedTuple):
    """A topic to create."""

    name: str
    partitions: int
    replicas: int
    config: Mapping[str, str]


class TopicCreator:
    """Has the cluster validate refused settings one by one, since no two providers word a refusal alike."""

    def __init__(self) -> None:
        self._allowed: dict[tuple[str, str], str | None] = {}
        """For a setting and its wanted value: the nearest value that the cluster takes, if any."""

    def create(self, client: Client, topic: NewTopic) -> None:
        """Create the topic. Raises kafka-python's errors, also if it exists."""
        try:
            _request(client, topic)
        except _REFUSED:
            _request(client, self._negotiate(client, topic))

    def _negotiate(self, client: Client, topic: NewTopic) -> NewTopic:
        cleanup = topic.config["cleanup.policy"]
        topic, wanted = topic._replace(config={"cleanup.policy": cleanup}), topic.config
        if cleanup == "compact,delete" and not _valid(client, topic):
            topic = topic._replace(config={"cleanup.policy": "compact"})  # erasure depends on compaction
        _request(client, topic, validate_only=True)  # if even this is refused, the broker's words say why
        config = dict(topic.config)
        for setting in wanted.items():
            if setting[0] not in config:
                if setting not in self._allowed:
                    self._allowed[setting] = _nearest(client, topic, *setting)
                if (value := self._allowed[setting]) is not None:
                    config[setting[0]] = value
        return topic._replace(config=config)


def _nearest(client: Client, topic: NewTopic, name: str, wanted: str) -> str | None:
    """The wanted value of a setting, or the highest below it that the cluster takes, or None."""

    def takes(value: object) -> bool:
        return _valid(client, topic._replace(config={**topic.config, name: str(value)}))

    if takes(wanted):
        return wanted
    if name not in _CAPPED:
        return None
    step, low = _CAPPED[name]
    if (high := int(wanted) // step) <= low or not takes(low * step):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if takes(middle * step) else (low, middle)
    return str(low * step)


def _valid(client: Client, topic: NewTopic) -> bool:
    try:
        _request(client, topic, validate_only=True)
    except _REFUSED:
        return False
    return True


def _request(client: Client, topic: NewTopic, *, validate_only: bool = False) -> None:
    Topic = CreateTopicsRequest.CreatableTopic
    configs = [Topic.CreatableTopicConfig(name=name, value=value) for name, value in topic.config.items()]
    wanted = Topic(name=topic.name, num_partitions=topic.partitions, replication_factor=topic.replicas, configs=configs)

    def attempt() -> None:
        request = CreateTopicsRequest(topics=[wanted], timeout_ms=client.request_ms, validate_only=validate_only)
        [answer] = client.call(request, client.metadata([]).controller_id).topics
        check(answer.error_code, f"{topic.name}: {answer.error_message}")

    client.retry(attempt)
