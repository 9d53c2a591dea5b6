"""The Kafka bus among other clients, and through lost requests and replies."""

import logging
import socket
import time
from contextlib import closing

import pytest
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event
from confluent_kafka import Consumer, Producer
from confluent_kafka import TopicPartition as ConfluentPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic
from kafka import KafkaAdminClient, TopicPartition

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.kafka import client as client_module
from streamfilter.bus.kafka.fetcher import Fetcher
from streamfilter.bus.kafka.writer import Writer
from streamfilter.demo import parliament
from streamfilter.errors import BusError
from streamfilter.routing import Router
from streamfilter.settings import Settings
from tests.broker.proxy import Api, Fate
from tests.bus.helpers import echoes, next_batch, numbers, read_all, send, until, values, work_off, worker_of

pytestmark = pytest.mark.kafka
TRANSACTION = [Api.ADD_PARTITIONS_TO_TXN, Api.PRODUCE, Api.ADD_OFFSETS_TO_TXN, Api.TXN_OFFSET_COMMIT, Api.END_TXN]


@pytest.fixture
def admin(kafka_broker):
    return AdminClient({"bootstrap.servers": kafka_broker})


def create(admin, name, partitions=1, **config):
    config = {key.replace("_", "."): value for key, value in config.items()}
    admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
    until(lambda: name in admin.list_topics(timeout=10).topics)


def test_a_loss_at_any_step_of_a_transaction_neither_loses_nor_repeats(proxied_bus, kafka_bus, proxy):
    faults = [(api, fate) for api in TRANSACTION for fate in (Fate.LOSE_REQUEST, Fate.LOSE_REPLY)]
    faults.append((Api.END_TXN, Fate.SILENCE))
    with worker_of(proxied_bus) as worker:
        for number, (api, fate) in enumerate(faults):
            send(kafka_bus, kafka_bus.topics.documents, numbers(3, 3 * number), key=str(number))
            batch = next_batch(worker)
            proxy.once(api, fate)
            assert not worker.commit(echoes(proxied_bus, batch))
            work_off(kafka_bus, worker)
            assert values(read_all(kafka_bus, kafka_bus.topics.notifications)) == numbers(3 * number + 3), (api, fate)


def test_work_goes_on_after_an_outage(proxied_bus, kafka_bus, proxy):
    send(kafka_bus, kafka_bus.topics.documents, numbers(3))
    with worker_of(proxied_bus) as worker, proxied_bus.reader(kafka_bus.topics.notifications) as reader:
        batch = next_batch(worker)
        proxy.rule = lambda api: Fate.LOSE_REQUEST
        proxy.hang_up()
        assert not worker.commit(echoes(proxied_bus, batch))
        assert worker.poll(0.1) == reader.poll(0.1) == []
        assert not worker.connected()
        proxy.rule = lambda api: Fate.PASS
        work_off(kafka_bus, worker)
        assert values(next_batch(reader)) == numbers(3)
        until(lambda: not worker.poll(0.1) and worker.connected())


@pytest.mark.parametrize("fate", [Fate.LOSE_REQUEST, Fate.LOSE_REPLY])
def test_publishing_survives_a_loss_without_repeating(proxied_bus, proxy, fate):
    proxy.once(Api.PRODUCE, fate)
    send(proxied_bus, proxied_bus.topics.notifications, numbers(3))
    assert proxy.lost == 1
    assert values(read_all(proxied_bus, proxied_bus.topics.notifications)) == numbers(3)


def test_a_batch_overtaken_by_a_rebalance_is_not_committed(kafka_bus):
    kafka_bus.publish(Outgoing(kafka_bus.topics.documents, f"{n}", b"%d" % n) for n in range(50))
    with worker_of(kafka_bus, "slow") as slow:
        stale = next_batch(slow)
        assert not slow.overtaken()
        with worker_of(kafka_bus, "quick") as quick:
            assert quick.commit(echoes(kafka_bus, next_batch(quick)))
            until(slow.overtaken)
            assert not slow.commit(echoes(kafka_bus, stale))
        work_off(kafka_bus, slow)
    assert sorted(values(read_all(kafka_bus, kafka_bus.topics.notifications))) == sorted(numbers(50))


def test_the_older_of_two_workers_with_one_name_stops_and_says_why(kafka_bus):
    send(kafka_bus, kafka_bus.topics.documents, [b"x"])
    with worker_of(kafka_bus) as old:
        next_batch(old)
        with worker_of(kafka_bus) as new:
            next_batch(new)
            with pytest.raises(BusError, match="its own --instance"):
                work_off(kafka_bus, old)
            work_off(kafka_bus, new)
    assert values(read_all(kafka_bus, kafka_bus.topics.notifications)) == [b"x"]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_another_clients_transactions_keys_and_compression(kafka_bus, kafka_settings, codec):
    topic = kafka_bus.topics.documents
    options = {"transactional.id": topic, "compression.type": codec, "partitioner": "murmur2"}
    producer = Producer({"bootstrap.servers": kafka_settings.kafka, **options})
    producer.init_transactions()
    for word in (b"aborted", b"committed", b"aborted"):
        producer.begin_transaction()
        producer.produce(topic, word * 100, b"\xff", headers={"a": "b"}, timestamp=1000)
        producer.flush()
        (producer.commit_transaction if word == b"committed" else producer.abort_transaction)()
    [message] = read_all(kafka_bus, topic)
    assert (message.key, message.value) == ("\\xff", b"committed" * 100)
    assert message.timestamp > time.time() - 3600
    assert kafka_bus.fetch(topic, message.partition, 0) is None
    with worker_of(kafka_bus) as worker:
        work_off(kafka_bus, worker)  # the lag reaches zero, although markers end the topic
    assert values(read_all(kafka_bus, kafka_bus.topics.notifications)) == [message.value]


def test_keys_go_where_javas_partitioner_puts_them(kafka_bus, kafka_settings):
    topic, keys = kafka_bus.topics.documents, [f"bill-{n}" for n in range(20)]
    kafka_bus.publish(Outgoing(topic, key, b"ours") for key in keys)
    producer = Producer({"bootstrap.servers": kafka_settings.kafka, "partitioner": "murmur2"})
    for key in keys:
        producer.produce(topic, b"theirs", key)
    producer.flush()
    messages = read_all(kafka_bus, topic)
    assert (len(messages), len({(message.key, message.partition) for message in messages})) == (40, 20)


def test_reading_skips_what_has_expired(kafka_bus, kafka_settings):
    topic = kafka_bus.topics.dead_letters
    send(kafka_bus, topic, numbers(5))
    with closing(KafkaAdminClient(bootstrap_servers=kafka_settings.kafka)) as admin:
        admin.delete_records({TopicPartition(topic, 0): 3})
    assert kafka_bus.bounds(topic) == {0: (3, 5)}
    assert kafka_bus.fetch(topic, 0, 1) is None
    assert values(read_all(kafka_bus, topic, start={0: 1})) == numbers(2, 3)
    with kafka_bus.worker(topic, group="late", instance="a") as worker:
        assert values(next_batch(worker)) == numbers(2, 3)


def test_with_replicas_an_offset_past_the_end_is_doubted_for_a_while_before_reading_starts_again(kafka_bus):
    def with_two_replicas(topics):
        response = metadata(topics)
        for part in (part for topic in response.topics for part in topic.partitions):
            part.replica_nodes = [0, 1]
        return response

    send(kafka_bus, kafka_bus.topics.members, [b"x"])
    with closing(kafka_bus._client.clone()) as client:
        metadata, client.metadata = client.metadata, with_two_replicas
        fetcher = Fetcher(client, kafka_bus.topics.members)
        fetcher.seek({0: client_module.Checkpoint(99)})
        assert not fetcher.wait(0.5)
        assert fetcher.positions == {0: 99}
        client.timeout = 0.1
        until(lambda: fetcher.wait(0.2))
        assert values(fetcher.take()) == [b"x"]


def test_a_reader_finds_added_partitions(kafka_bus, kafka_settings, admin, monkeypatch):
    monkeypatch.setattr(client_module, "_METADATA_SECONDS", 0.1)
    topic = kafka_bus.topics.notifications
    with kafka_bus.reader(topic) as reader:
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        until(lambda: len(kafka_bus.bounds(topic)) == 2)
        producer = Producer({"bootstrap.servers": kafka_settings.kafka})
        producer.produce(topic, b"x", partition=1)
        producer.flush()
        assert [message.partition for message in next_batch(reader)] == [1]


def test_workers_and_publishers_take_up_added_partitions(kafka_bus, admin, monkeypatch):
    monkeypatch.setattr(client_module, "_METADATA_SECONDS", 0.5)
    topic = kafka_bus.topics.documents
    with worker_of(kafka_bus) as worker:
        send(kafka_bus, topic, [b"0"])
        work_off(kafka_bus, worker)
        admin.create_partitions([NewPartitions(topic, 4)])[topic].result()
        until(lambda: len(admin.list_topics(topic, 10).topics[topic].partitions) == 4)
        time.sleep(0.5)
        kafka_bus.publish(Outgoing(topic, f"{n}", b"%d" % n) for n in range(1, 30))
        assert all(end for _, end in kafka_bus.bounds(topic).values())
        work_off(kafka_bus, worker)
    assert sorted(values(read_all(kafka_bus, kafka_bus.topics.notifications))) == sorted(numbers(30))


def test_a_group_that_the_broker_has_forgotten_carries_on_where_it_was(kafka_bus, kafka_settings, admin):
    topic, group = kafka_bus.topics.documents, kafka_settings.topic_prefix + "filter"

    def work_then_expire(payloads):
        kafka_bus.publish(Outgoing(topic, payload.decode(), payload) for payload in payloads)
        assert sum(kafka_bus.group_lag(topic, "filter").values()) == len(payloads)
        with worker_of(kafka_bus) as worker:
            work_off(kafka_bus, worker)
        until(lambda: not admin.delete_consumer_groups([group])[group].exception())

    work_then_expire(numbers(10))
    work_then_expire(numbers(5, 10))
    admin.delete_topics([topic])[topic].result()  # the copies must not make a new topic's first documents be skipped
    until(lambda: topic not in admin.list_topics(timeout=10).topics)
    with open_bus(kafka_settings) as kafka_bus:
        work_then_expire(numbers(20, 15))
        assert sorted(values(read_all(kafka_bus, kafka_bus.topics.notifications))) == sorted(numbers(35))


def test_topics_are_created_to_keep_what_the_contract_says(kafka_bus, admin):
    topics, day = kafka_bus.topics, 86_400_000
    resources = [ConfigResource("topic", name) for name in topics.fixed()]
    configs = {resource.name: answer.result() for resource, answer in admin.describe_configs(resources).items()}
    kept = {
        name: (config["cleanup.policy"].value, int(config["retention.ms"].value)) for name, config in configs.items()
    }
    assert kept == {
        **dict.fromkeys(
            [topics.documents, topics.notifications, topics.dead_letters, topics.refusals, topics.backfill],
            ("delete", 90 * day),
        ),
        **dict.fromkeys(
            [
                topics.interventions,
                topics.members,
                topics.feedback,
                topics.authored,
                topics.withdrawals,
                topics.positions,
            ],
            ("compact", -1),
        ),
        topics.routings: ("compact,delete", 365 * day),
    }
    assert int(configs[topics.feedback]["max.compaction.lag.ms"].value) == day


@pytest.mark.parametrize(
    ("name", "partitions", "cleanup", "reason"),
    [
        ("notifications", 1, "compact", "would drop messages"),
        ("interventions", 1, "delete", "for ever"),
        ("members", 2, "compact", "needs one"),
    ],
)
def test_a_topic_that_would_lose_messages_is_refused(kafka_settings, admin, name, partitions, cleanup, reason):
    create(admin, kafka_settings.topic_prefix + name, partitions, cleanup_policy=cleanup)
    with pytest.raises(BusError, match=f"{name}.*{reason}"), open_bus(kafka_settings):
        pass


def test_a_topic_with_a_low_size_limit_is_named(kafka_settings, admin, caplog):
    create(admin, kafka_settings.topic_prefix + "documents")
    with caplog.at_level(logging.WARNING), open_bus(kafka_settings) as bus:
        assert "documents should have max.message.bytes" in caplog.text
        with pytest.raises(BusError, match="documents has 2,097,155 bytes, and the limit is 1,047,564"):
            send(bus, bus.topics.documents, [b"x" * 2**21])
        send(bus, bus.topics.documents, [b"small"])
        assert values(read_all(bus, bus.topics.documents)) == [b"small"]


def test_a_marker_lets_a_quiet_topic_be_compacted(kafka_settings, admin):
    topic = kafka_settings.topic_prefix + "feedback"
    create(admin, topic, cleanup_policy="compact", max_compaction_lag_ms="200")
    with open_bus(kafka_settings) as bus, closing(bus._client.clone()) as client:
        send(bus, topic, [b"confidential", None])
        time.sleep(0.3)
        client.retry(lambda: Writer(client, bus._admin, topic)).append_marker(topic)
        until(lambda: values(read_all(bus, topic)) == [None], 90)
        assert bus.bounds(topic)[0][0] == 0  # or the trainer would take compaction for lost history


def test_the_cloudevents_sdk_reads_a_notification_from_either_topic(kafka_settings, small_model):
    settings = kafka_settings.model_copy(update={"member_topic": "office.{mp_id}"})
    [routed] = Router(small_model).route(parliament.documents(1))
    with open_bus(settings) as bus, worker_of(bus) as worker:
        topics = [*bus.topics.notification_targets("saltmarsh"), bus.topics.routings]
        send(bus, bus.topics.documents, [b"x"])
        next_batch(worker)
        assert worker.commit([Outgoing(topic, "saltmarsh", routed.notifications["saltmarsh"]) for topic in topics])
    with closing(Consumer({"bootstrap.servers": settings.kafka, "group.id": settings.topic_prefix})) as consumer:
        consumer.assign([ConfluentPartition(topic, 0, 0) for topic in topics])
        records = {record.topic(): record for record in consumer.consume(3, 60)}
    assert not records[topics.pop()].headers()
    for record in map(records.get, topics):
        assert record.headers() == [("content-type", b"application/cloudevents+json")]
        event = from_kafka_event(KafkaMessage(dict(record.headers()), record.key(), record.value()))
        assert (event.get_type(), event.get_subject()) == ("streamfilter.notification.v1", "saltmarsh")
        assert event.get_data()["document_id"] == routed.document.id


@pytest.mark.parametrize("committed", [True, False])
def test_a_restarted_worker_ends_a_hanging_transaction_as_the_coordinator_decided(
    proxied_bus, kafka_bus, proxy, monkeypatch, committed
):
    send(kafka_bus, kafka_bus.topics.documents, [b"x"])
    decisions, end = [], Writer.end_hanging_transaction
    with worker_of(proxied_bus) as dying:
        batch = next_batch(dying)
        monkeypatch.setattr(dying, "_new_epoch", lambda: None)  # it does not live to clear up
        proxy.once(Api.END_TXN, Fate.LOSE_REPLY if committed else Fate.LOSE_REQUEST)
        assert not dying.commit(echoes(kafka_bus, batch))
    monkeypatch.setattr(
        Writer, "end_hanging_transaction", lambda *given, commit: decisions.append(commit) or end(*given, commit=commit)
    )
    with worker_of(kafka_bus) as worker:
        work_off(kafka_bus, worker)
        until(lambda: worker.poll(0.1) or decisions)
    assert set(decisions) == {committed}
    assert values(read_all(kafka_bus, kafka_bus.topics.notifications)) == [b"x"]


def test_no_topic_is_created_while_the_cluster_waits_for_more_brokers(kafka_settings, proxy, admin):
    def not_available(api, reply):
        """COORDINATOR_NOT_AVAILABLE, after the frame's size, the header and the throttle time."""
        return reply[:13] + b"\0\x0f" + reply[15:] if api == Api.FIND_COORDINATOR else reply

    proxy.rewrite = not_available
    settings = kafka_settings.model_copy(update={"kafka": proxy.address, "kafka_timeout": 1})
    with pytest.raises(BusError, match="too few replicas"), open_bus(settings):
        pass
    assert not [name for name in admin.list_topics(timeout=10).topics if name.startswith(settings.topic_prefix)]
    with open_bus(settings.model_copy(update={"kafka_replication": 1, "kafka_timeout": 30})):
        pass


def test_no_broker_gives_a_clear_error_in_time():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        settings = Settings(kafka=f"127.0.0.1:{unused.getsockname()[1]}", kafka_timeout=0.5)
        with pytest.raises(BusError, match=f"{settings.kafka}: no broker answered"), open_bus(settings):
            pass
