"""The CPU time of the bus's own fetcher and record encoder, beside kafka-python's.

python -m benchmarks.kafka_client HOST:PORT
"""

import sys
import time
import uuid
from contextlib import closing
from functools import partial

from kafka import KafkaConsumer, TopicPartition
from kafka.record.default_records import DefaultRecordBatchBuilder

from benchmarks.bus import NOTIFICATION
from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.kafka.encoding import encode_records, record_batch
from streamfilter.cli.terminal import print_table
from streamfilter.settings import Settings

LOADS = {"transcripts": (22_000, 3000), "titles": (200, 30_000)}  # bytes, and how many
REPEATS = 3


def fetch_ours(bus, count):
    with bus.reader(bus.topics.documents) as reader:
        while count:
            count -= len(reader.poll(1))


def fetch_theirs(bus, settings, count):
    sizes = {"max_poll_records": 4000, "max_partition_fetch_bytes": 2**21, "fetch_max_bytes": 2**22}
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "metrics_enabled": False}
    with closing(KafkaConsumer(bootstrap_servers=settings.kafka, **sizes, **options)) as consumer:
        consumer.assign([TopicPartition(bus.topics.documents, n) for n in range(settings.kafka_partitions)])
        while count:
            count -= sum(map(len, consumer.poll(1000).values()))


def encode_ours(pairs):
    return [record_batch(records, 1, 0, 0, True) for records in encode_records(pairs)]


def encode_theirs(pairs):
    for start in range(0, len(pairs), 1500):
        builder = DefaultRecordBatchBuilder(2, 0, True, 1, 0, 0, 10**6)
        for offset, (key, value) in enumerate(pairs[start : start + 1500]):
            builder.append(offset, 0, key, value, ())
        builder.build()


def microseconds(action, count):
    def once():
        started = time.process_time()
        action()
        return time.process_time() - started

    return f"{min(once() for _ in range(REPEATS)) / count * 1e6:.1f}"


def main():
    rows = []
    for name, (size, count) in LOADS.items():
        settings = Settings(kafka=sys.argv[1], topic_prefix=f"benchmark-{uuid.uuid4().hex[:8]}.")
        with open_bus(settings) as bus:
            bus.publish(Outgoing(bus.topics.documents, f"document-{n}", b"d" * size) for n in range(count))
            sides = partial(fetch_ours, bus, count), partial(fetch_theirs, bus, settings, count)
            rows.append([f"fetch {name}", *(microseconds(side, count) for side in sides)])
    pairs = [(b"member-%d" % (n % 100), NOTIFICATION) for n in range(30_000)]
    sides = partial(encode_ours, pairs), partial(encode_theirs, pairs)
    rows.append(["encode notifications", *(microseconds(side, len(pairs)) for side in sides)])
    print_table(["CPU µs a message", "the bus", "kafka-python"], rows)


if __name__ == "__main__":
    main()
