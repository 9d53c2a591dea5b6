"""A log that has become shorter than a position: nothing written next is skipped, and nothing old comes again."""

from contextlib import ExitStack

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import AdminClient

from streamfilter.bus import open_bus
from streamfilter.errors import BusError
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster
from tests.bus.helpers import next_batch, numbers, read_all, send, until, values, work_off, worker_of

pytestmark = pytest.mark.kafka


def echoed(bus):
    return values(read_all(bus, bus.topics.notifications))


def send_after_the_loss(bus, payloads):
    """The publisher whose messages were lost is told, once."""
    with pytest.raises(BusError, match="lost messages that it had acknowledged"):
        send(bus, bus.topics.documents, payloads)
    send(bus, bus.topics.documents, payloads)


def test_after_a_power_cut_has_taken_the_end_of_the_documents(java, tmp_path):
    """One test, because it starts and kills a broker. Five documents are lost, and then 2, 5 or 9 are written."""
    with Cluster(tmp_path) as cluster, ExitStack() as stack:

        def opened(name):
            settings = Settings(kafka=cluster.address, topic_prefix=f"{name}.", kafka_partitions=1, kafka_timeout=120)
            return stack.enter_context(open_bus(settings))

        restarted = {added: opened(f"restarted-{added}") for added in (2, 5, 9)}
        running = opened("running")
        synced = {}
        for bus in [*restarted.values(), running]:
            send(bus, bus.topics.documents, numbers(10))
            [segment] = (tmp_path / "data-0" / f"{bus.topics.documents}-0").glob("*.log")
            synced[segment] = segment.read_bytes()
            send(bus, bus.topics.documents, numbers(5, 10))
        for bus in restarted.values():
            with worker_of(bus) as worker:
                work_off(bus, worker)
        survivor = stack.enter_context(worker_of(running))
        work_off(running, survivor)
        reader = stack.enter_context(running.reader(running.topics.documents))
        assert len(list(reader.drain())) == 15

        cluster.kill(0)
        for segment, data in synced.items():
            segment.write_bytes(data)
        cluster.start(0)
        cluster.wait_until_ready()

        for added, bus in restarted.items():
            assert bus.bounds(bus.topics.documents) == {0: (0, 10)}
            send_after_the_loss(bus, numbers(added, 100))
            with worker_of(bus) as worker:
                until(lambda: work_off(bus, worker) or len(echoed(bus)) >= 15 + added)  # noqa: B023
            send(bus, bus.topics.documents, [b"last"])
            with worker_of(bus) as worker:
                work_off(bus, worker)
            assert echoed(bus) == [*numbers(15), *numbers(added, 100), b"last"]
        send_after_the_loss(running, numbers(9, 100))
        work_off(running, survivor)
        assert echoed(running) == numbers(15) + numbers(9, 100)
        assert values(next_batch(reader)) == numbers(9, 100)


def test_an_offset_past_the_end_with_no_leader_epoch_goes_on_after_the_last_commit(kafka_settings):
    """Release 0.1.0 and Kafka's own tools commit offsets without an epoch."""
    settings = kafka_settings.model_copy(update={"kafka_partitions": 1, "kafka_timeout": 5})
    with open_bus(settings) as bus:
        send(bus, bus.topics.documents, numbers(5))
        with worker_of(bus) as worker:
            work_off(bus, worker)
        admin, group = AdminClient({"bootstrap.servers": settings.kafka}), settings.topic_prefix + "filter"
        moved = ConsumerGroupTopicPartitions(group, [TopicPartition(bus.topics.documents, 0, 99)])
        until(lambda: not admin.alter_consumer_group_offsets([moved])[group].exception())
        send(bus, bus.topics.documents, numbers(3, 5))
        with worker_of(bus) as worker:
            assert values(next_batch(worker)) == numbers(3, 5)


def test_a_running_reader_starts_again_on_a_topic_that_was_created_anew(kafka_bus, kafka_settings):
    topic, admin = kafka_bus.topics.members, AdminClient({"bootstrap.servers": kafka_settings.kafka})
    send(kafka_bus, topic, numbers(5))
    with kafka_bus.reader(topic) as reader:
        list(reader.drain())
        admin.delete_topics([topic])[topic].result()
        until(lambda: topic not in admin.list_topics(timeout=10).topics)
        reader.poll(0.6)
        with open_bus(kafka_settings) as bus:
            send(bus, topic, numbers(8, 100))
        assert values(next_batch(reader)) == numbers(8, 100)
