"""Speeches in, the trainer publishes, documents in: a reader sees exactly what `score` prints."""

import gzip
import uuid

import pytest

from streamfilter.demo import parliament
from streamfilter.events import Intervention
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.filter.harness import command, filtering, in_thread, read, settle, until
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document
from trainer.service import serve as serve_trainer


def test_the_invented_parliament(bus, bus_settings, tmp_path):
    assert len(run_both_ways(parliament.speeches(120), bus, bus_settings, tmp_path)) >= 24


@pytest.mark.real_data
@pytest.mark.timeout(900)
def test_andalusia(bus, bus_settings, tmp_path, real_data):
    with gzip.open(real_data / "andalusia.jsonl.gz") as lines:
        speeches = list(map(Intervention.parse, lines))
    assert len(run_both_ways(speeches, bus, bus_settings, tmp_path)) >= 1000

    debates, router = Corpus.of(speeches).debates, Router(ModelStore(bus_settings.models_location).load())
    following = debates[len(debates) * 4 // 5 :][:300]
    for view, floor in ("title", 0.455), ("opening", 0.555):
        documents = [document(debate, view) for debate in following]
        sent = [set(routed.notifications) for routed in router.route(documents)]
        spoke = [debate.speakers - set(one.authors) for debate, one in zip(following, documents, strict=True)]
        assert 2 * sum(map(len, map(set.intersection, sent, spoke))) / sum(map(len, sent + spoke)) > floor, (
            f"micro-F of {view}s"
        )


def run_both_ways(speeches, bus, settings, folder):
    debates = Corpus.of(speeches).debates
    rest = debates[len(debates) * 4 // 5 :]
    held_back = {debate.id for debate in rest}
    past, documents = folder / "past.jsonl", folder / "documents.jsonl"
    past.write_bytes(b"\n".join(speech.dump() for speech in speeches if speech.debate_id not in held_back))
    documents.write_bytes(b"\n".join(debate.document().dump() for debate in rest))

    store = ModelStore(settings.models_location)
    assert command(settings, "publish", "interventions", past).exit_code == 0
    with in_thread(serve_trainer, settings.model_copy(update={"retrain_quiet": 0.2})):
        assert until(store.last_training, 800).outcome == "published"
    assert store.describe().info["debates"] == len(debates) - len(rest)
    with filtering(settings) as service:
        assert command(settings, "publish", "documents", documents).exit_code == 0
        settle(bus, service)

    printed = command(settings, "score", documents, "--format", "jsonl").stdout_bytes.splitlines()
    topic = bus.topics.notifications
    seen = [message.value for message in read(bus, topic)]  # this waits for the last transaction's markers
    assert sorted(seen) == sorted(printed)
    if settings.kafka:
        assert sorted(read_committed(settings.kafka, topic)) == sorted(printed)
    assert sorted(message.key for message in read(bus, bus.topics.routings)) == sorted(held_back)
    return seen


def read_committed(broker, topic):
    """With another client library than the filter's."""
    from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

    options = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
    consumer, values = Consumer({"bootstrap.servers": broker, "group.id": uuid.uuid4().hex} | options), []
    try:
        for partition in consumer.list_topics(topic, 60).topics[topic].partitions:
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING)])
            while not (message := consumer.poll(60)).error():
                values.append(message.value())
            assert message.error().code() == KafkaError._PARTITION_EOF
    finally:
        consumer.close()
    return values
