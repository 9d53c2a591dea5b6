"""Whatever another producer, the network or a disk does to a record, its partition goes on."""

import struct
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaConsumer
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatchBuilder

from streamfilter.bus.kafka.client import Checkpoint
from streamfilter.bus.kafka.decoding import committed_messages
from tests.broker.proxy import Api
from tests.bus.helpers import read_all, send, send_with_odd_header, until, values, work_off, worker_of

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
FIELD = st.none() | st.binary(max_size=20) | st.integers(60, 9000).map(bytes)


def batch(pairs, codec=0, base=0, headers=()):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**31)
    for offset, (key, value) in enumerate(pairs):
        builder.append(offset, 5000 + offset, key, value, list(headers))
    return bytearray(struct.pack(">q", base) + builder.build()[8:])


def with_checksum(data):
    data[17:21] = struct.pack(">I", crc32c(bytes(data[21:])))
    return data


def decode(*batches, start=0):
    """Every message, fetching again as the fetcher would."""
    part = SimpleNamespace(partition_index=0, aborted_transactions=None, high_watermark=99)
    found, at = [], Checkpoint(start)
    while True:
        wanted = [data for data in batches if at.offset <= sum(struct.unpack_from(">q15xi", data))]
        part.records = b"".join(wanted)
        messages, reached = committed_messages("topic", part, at, skip_damaged=True)
        if reached == at:
            return found
        found, at = found + messages, reached


@given(st.lists(st.tuples(FIELD, FIELD), min_size=1, max_size=20), st.integers(0, 4), st.integers(0, 20))
def test_it_reads_what_the_clients_builder_writes(pairs, codec, start):
    messages = decode(batch(pairs, codec, headers=[("name", b"value"), ("null", None)]), start=start)
    assert [(m.offset, m.key, m.value, m.timestamp, m.error) for m in messages] == [
        (offset, key if key is None else key.decode(errors="backslashreplace"), value, (5000 + offset) / 1000, None)
        for offset, (key, value) in enumerate(pairs)
    ][start:]


@given(st.integers(0, 4), st.lists(st.tuples(st.integers(0, 999), st.integers(1, 255)), min_size=1), st.booleans())
def test_no_damage_to_a_batch_raises_or_touches_its_neighbours(codec, flips, checksum_matches):
    damaged = batch([(b"key", b"value " * 30)] * 3, codec, base=1)
    for place, bits in flips:
        damaged[61 + place % (len(damaged) - 61)] ^= bits
    middle = with_checksum(damaged) if checksum_matches else damaged
    messages = decode(batch([(None, b"before")]), middle, batch([(None, b"after")], base=4))
    assert [(m.offset, m.value) for m in (messages[0], messages[-1])] == [(0, b"before"), (4, b"after")]
    assert [m.offset for m in messages] == [0, 1, 2, 3, 4]


def test_an_unknown_compression_is_named_for_each_offset():
    strange = batch([(b"a", b"1"), (b"b", b"2")])
    strange[22] |= 7
    messages = decode(with_checksum(strange), batch([(None, b"after")], base=2))
    assert values(messages) == [b"", b"", b"after"]
    assert all("compression, number 7, is unknown" in message.error for message in messages[:2])


def test_a_batch_that_expands_hugely_is_given_in_parts():
    part = SimpleNamespace(partition_index=0, aborted_transactions=None)
    part.records = bytes(batch([(None, bytes(2**23))] * 12, CODECS.index("zstd")))
    first, reached = committed_messages("topic", part, Checkpoint(0))
    second, _ = committed_messages("topic", part, reached)
    assert (len(first), [message.offset for message in first + second]) == (8, list(range(12)))


@pytest.mark.kafka
@pytest.mark.parametrize("codec", CODECS)
def test_headers_that_are_not_utf8_are_passed_over(kafka_bus, kafka_settings, codec):
    topic = kafka_bus.topics.dead_letters
    send_with_odd_header(kafka_settings.kafka, topic, b"\xff", b"odd" * 50, None if codec == "none" else codec)
    send(kafka_bus, topic, [b"after"])
    assert values(read_all(kafka_bus, topic)) == [b"odd" * 50, b"after"]
    theirs = KafkaConsumer(topic, bootstrap_servers=kafka_settings.kafka, auto_offset_reset="earliest")
    with closing(theirs), pytest.raises(CorruptRecordError, match="UnicodeDecodeError"):  # hence our own decoder
        until(lambda: theirs.poll(500))


@pytest.mark.kafka
def test_a_message_that_expands_past_the_limit_is_never_held_in_memory(kafka_bus, kafka_settings):
    options = {"compression.type": "zstd", "message.max.bytes": 10**9, "batch.size": 10**9, "linger.ms": 500}
    producer = Producer({"bootstrap.servers": kafka_settings.kafka, **options})
    for key, value in [("before", b"1"), ("bomb", bytes(200 * 2**20)), ("after", b"2")]:
        producer.produce(kafka_bus.topics.dead_letters, value, key)
    producer.flush()
    tracemalloc.start()
    try:
        messages = read_all(kafka_bus, kafka_bus.topics.dead_letters)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()
    assert [(message.key, message.value) for message in messages] == [("before", b"1"), ("bomb", b""), ("after", b"2")]
    assert "the limit is 20,971,520" in messages[1].error


@pytest.mark.kafka
@pytest.mark.parametrize(("times", "expected"), [(2, b"fragile"), (1000, b"")], ids=["on the way", "on the disk"])
def test_a_wrong_checksum_is_fetched_again_and_only_then_given_up(proxied_bus, kafka_bus, proxy, times, expected):
    left = [times]

    def damage(api, reply):
        if api != Api.FETCH or b"fragile" not in reply or not left[0]:
            return reply
        left[0] -= 1
        return reply.replace(b"fragile", b"frogile")

    for payload in (b"before", b"fragile", b"after"):
        send(kafka_bus, kafka_bus.topics.documents, [payload])
    proxy.rewrite = damage
    with worker_of(proxied_bus) as worker:
        work_off(kafka_bus, worker)
    assert values(read_all(kafka_bus, kafka_bus.topics.notifications)) == [b"before", expected, b"after"]
