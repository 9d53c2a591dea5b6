"""Defects of kafka-python's textbook transaction loop and of its admin client, each shown on a real broker.

They are why the bus sends a transaction's requests itself and polls its group without a break; test_kafka.py puts
the bus through the same faults. If a test here fails after an upgrade, that defect has been mended.
"""

import threading
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.structs import ConsumerGroupMetadata

from streamfilter.bus import Outgoing
from tests.broker.proxy import Api, Fate
from tests.bus.helpers import read_all, send, until, values

pytestmark = pytest.mark.kafka


@pytest.fixture
def producer(kafka_settings):
    made = []

    def make(address=kafka_settings.kafka, **options):
        made.append(KafkaProducer(bootstrap_servers=address, transactional_id=kafka_settings.topic_prefix, **options))
        made[-1].init_transactions()
        made[-1].begin_transaction()
        return made[-1]

    yield make
    for client in made:
        client.close(timeout=1)


@pytest.fixture
def consumer(kafka_settings, kafka_bus):
    def make(**options):
        group = kafka_settings.topic_prefix + "filter"
        options |= {"bootstrap_servers": kafka_settings.kafka, "group_id": group, "enable_auto_commit": False}
        return closing(KafkaConsumer(kafka_bus.topics.documents, **options))

    return make


def offset(bus, partition):
    return {TopicPartition(bus.topics.documents, partition): OffsetAndMetadata(1000, "", -1)}


def test_a_offsets_of_an_aborted_transaction_are_committed_with_the_next(kafka_bus, kafka_settings, producer):
    kafka_bus.publish(Outgoing(kafka_bus.topics.documents, f"{n}", b"x") for n in range(20))
    group = kafka_settings.topic_prefix + "filter"
    client = producer()
    with pytest.raises(errors.KafkaError):
        client.send_offsets_to_transaction(offset(kafka_bus, 0), ConsumerGroupMetadata(group, 7, "a former member"))
    client.abort_transaction()
    assert kafka_bus.group_lag(kafka_bus.topics.documents, "filter")[0] > 0
    client.begin_transaction()
    client.send_offsets_to_transaction(offset(kafka_bus, 1), group)
    client.commit_transaction()
    until(lambda: kafka_bus.group_lag(kafka_bus.topics.documents, "filter") == {0: 0, 1: 0}, 20)


def test_b_a_commit_returns_normally_after_an_epoch_error(kafka_bus, producer):
    topic = kafka_bus.topics.notifications
    client = producer(transaction_timeout_ms=2000, linger_ms=20_000)
    client.send(topic, b"first")
    client.flush()
    until(lambda: kafka_bus.bounds(topic)[0][1] == 2)  # the broker has timed it out, and written the marker
    client.send(topic, b"second")
    client.commit_transaction()
    assert read_all(kafka_bus, topic) == []


def test_c_an_expired_batch_does_not_fail_its_transaction(kafka_bus, producer, proxy):
    topic = kafka_bus.topics.notifications
    client = producer(proxy.address, request_timeout_ms=2000, delivery_timeout_ms=2000)
    client.send(topic, b"kept").get(30)
    proxy.rule = lambda api: Fate.LOSE_REQUEST if api == Api.PRODUCE else Fate.PASS
    lost = client.send(topic, b"lost")
    client.flush()
    proxy.rule = lambda api: Fate.PASS
    client.commit_transaction()
    assert lost.failed()
    assert values(read_all(kafka_bus, topic)) == [b"kept"]


def test_d_a_commit_blocks_for_good_after_a_short_outage(kafka_bus, producer, proxy):
    client = producer(proxy.address, reconnect_backoff_max_ms=200)
    client.send(kafka_bus.topics.notifications, b"x").get(30)
    proxy.rule = lambda api: Fate.LOSE_REQUEST
    proxy.hang_up()
    time.sleep(0.2)
    commit = threading.Thread(target=client.commit_transaction, daemon=True)
    commit.start()
    time.sleep(1)
    proxy.rule = lambda api: Fate.PASS
    commit.join(4)
    assert commit.is_alive()


def test_e_a_consumer_that_lost_its_partitions_can_still_commit(kafka_bus, producer, consumer):
    send(kafka_bus, kafka_bus.topics.documents, [b"x"])
    with consumer(max_poll_interval_ms=1500, heartbeat_interval_ms=200) as slow, consumer() as successor:
        until(lambda: slow.poll(500) is not None and slow.assignment())
        until(lambda: slow.group_metadata().generation_id == -1)
        until(lambda: successor.poll(500) is not None and len(successor.assignment()) == 2)
        client = producer()
        client.send_offsets_to_transaction(offset(kafka_bus, 0) | offset(kafka_bus, 1), slow.group_metadata())
        client.commit_transaction()
    until(lambda: not any(kafka_bus.group_lag(kafka_bus.topics.documents, "filter").values()), 20)


def test_f_polls_without_a_timeout_never_finish_joining(consumer):
    with consumer() as client:
        for _ in range(15):
            client.poll(0)
            time.sleep(0.2)
        assert not client.assignment()
        until(lambda: client.poll(500) is not None and client.assignment())


def test_g_describing_a_topics_settings_hides_the_brokers_error(kafka_settings):
    missing = kafka_settings.topic_prefix + "missing"
    with KafkaAdminClient(bootstrap_servers=kafka_settings.kafka) as admin:
        assert admin.describe_configs([ConfigResource("TOPIC", missing)], config_filter="all") == {
            "topic": {missing: {}}
        }
