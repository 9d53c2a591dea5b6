"""A broker that refuses topic settings, caps messages and enforces quotas, as managed services do."""

import logging

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import ConfigResource

from streamfilter.bus import Outgoing, open_bus
from streamfilter.demo import parliament
from streamfilter.errors import BusError
from streamfilter.events import DeadLetter, Document, Routing
from streamfilter.model.store import ModelStore
from tests.bus.helpers import numbers, read_all, send, until, values, work_off, worker_of
from tests.filter.harness import command, filtering, publish, read, settle

pytestmark = pytest.mark.kafka
DAY = 86_400_000


def managed(secured, kind):
    """Settings under which tests/broker/ManagedPolicy.java judges the topics."""
    return secured.settings(kafka=secured.broker.address, kafka_ca_file=None, topic_prefix=f"{kind}-{secured.prefix}")


@pytest.mark.parametrize(
    ("kind", "cap", "retention", "routings"),
    [
        ("capped", 2**23, 90 * DAY, "compact,delete"),
        ("few", 2**23, 90 * DAY, "compact,delete"),
        ("small", 300_000, 30 * DAY, "compact"),
    ],
)
def test_topics_get_all_that_the_cluster_allows_and_its_cap_is_the_limit(secured, kind, cap, retention, routings):
    def config(topic, name):
        [answer] = secured.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return answer.result()[name].value

    with open_bus(managed(secured, kind)) as bus:
        topics = bus.topics
        assert int(config(topics.documents, "max.message.bytes")) == cap
        assert int(config(topics.documents, "retention.ms")) == retention
        assert config(topics.documents, "message.timestamp.type") == "LogAppendTime"
        assert [config(topic, "cleanup.policy") for topic in (topics.members, topics.routings)] == ["compact", routings]
    with open_bus(managed(secured, kind)) as bus, worker_of(bus) as worker:
        payloads = [b"x" * (cap - 1024 - 3), *[b"y" * 1000] * 1500]
        send(bus, topics.documents, payloads)
        with pytest.raises(BusError, match=f"the limit is {cap - 1024:,}"):
            send(bus, topics.documents, [b"x" * cap])
        work_off(bus, worker)
        assert values(read_all(bus, topics.notifications)) == payloads


def test_publish_refuses_a_record_over_the_cap_and_goes_on(secured, tmp_path):
    settings = managed(secured, "small")
    documents = [Document(id=name, text="cod " * size) for name, size in [("a", 1), ("long", 100_000), ("b", 1)]]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(document.dump() for document in documents))
    result = command(settings, "publish", "documents", tmp_path / "in.jsonl")
    assert "298,976" in result.output
    assert "long" in result.output
    assert result.exit_code == 3
    with open_bus(settings) as bus:
        assert sorted(message.key for message in read_all(bus, bus.topics.documents)) == ["a", "b"]


@pytest.mark.parametrize("told", [True, False], ids=["the broker tells its cap", "an ACL hides it"])
def test_a_document_whose_routing_is_over_the_cap_gets_a_dead_letter(secured, small_model, told):
    settings, [fish] = managed(secured, "small"), parliament.documents(1)
    secured.prefix = settings.topic_prefix
    for operation in ("READ", "WRITE"):
        secured.allow("filter", operation, topics=["*"], groups=["*"], transactional_ids=["*"])
    ModelStore(settings.models_location).publish(small_model)
    with open_bus(settings) as bus:
        # Compressed, as another producer may send it, the document itself is within the cap.
        tagged = Document(id="tagged", title="cod", tags=["x" * 1000] * 299)
        producer = Producer({"bootstrap.servers": settings.kafka, "compression.type": "gzip"})
        producer.produce(bus.topics.documents, tagged.dump(), tagged.id)
        producer.flush()
        publish(bus, [fish])
        with filtering(settings if told else secured.login("filter")) as service:
            settle(bus, service)
        [letter] = read(bus, bus.topics.dead_letters, DeadLetter)
        assert (letter.key, "routings, which takes 29" in letter.reason) == ("tagged", True)
        assert [routing.document_id for routing in read(bus, bus.topics.routings, Routing)] == [fish.id]


def work_under_quota(secured, user, documents, copies):
    """Write 20 KB `copies` times for each document, at 400 KB a second, in transactions that time out after 2 s."""
    secured.allow_all(user)
    secured.set_quota(user, producer_byte_rate=400_000)
    commits = []
    with (
        open_bus(secured.settings(kafka=secured.broker.address, kafka_ca_file=None)) as free,
        open_bus(secured.login(user, kafka_session_timeout=2)) as bus,
        worker_of(bus) as worker,
    ):
        send(free, bus.topics.documents, numbers(documents))

        def step():
            if batch := worker.poll(0.1):
                padded = [message.value.ljust(20_000) for message in batch for _ in range(copies)]
                commits.append(worker.commit([Outgoing(bus.topics.notifications, "key", value) for value in padded]))
            return not any(free.group_lag(bus.topics.documents, "filter").values())

        until(step, 90)
        written = [value.strip() for value in values(read_all(free, bus.topics.notifications))]
    assert written == [number for number in numbers(documents) for _ in range(copies)]
    return commits


def test_a_quota_slows_a_worker_but_does_not_time_it_out(secured, caplog):
    commits = work_under_quota(secured, "throttled", documents=150, copies=1)
    assert commits.count(False) <= 2 < commits.count(True)
    assert "a quota pauses writing" in caplog.text


def test_one_document_that_outlasts_a_transaction_under_a_quota_gets_a_longer_one(secured):
    assert work_under_quota(secured, "large", documents=1, copies=110)[0] is False


def test_publishing_and_reading_wait_out_a_quota(secured, caplog):
    secured.allow_all("slow-reader")
    secured.set_quota("slow-reader", producer_byte_rate=400_000, consumer_byte_rate=600_000)
    payloads = [number.ljust(100_000) for number in numbers(20)]
    with caplog.at_level(logging.WARNING), open_bus(secured.login("slow-reader", kafka_timeout=1)) as bus:
        for payload in payloads:
            send(bus, bus.topics.notifications, [payload])
        assert values(read_all(bus, bus.topics.notifications)) == payloads
    assert "a quota pauses fetching" in caplog.text
