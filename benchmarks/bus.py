"""What the bus alone costs: read a document, and commit a routing and four notifications exactly once.

    python -m benchmarks.bus [HOST:PORT]

Without an address it starts a broker. Nothing is scored, and no bus looks inside a message, so the bytes are filler.
The peer is the textbook loop on kafka-python's consumer and producer, tuned. CPU is the worker's, not the broker's.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition

from streamfilter.bus import Outgoing, open_bus
from streamfilter.cli.terminal import print_table
from streamfilter.settings import Settings

LOADS = {"transcripts": (22_000, 10_000), "titles": (200, 30_000)}  # bytes, and how many
RATE, SECONDS = 50, 8
NOTIFICATION, ROUTING = b"n" * 600, b"r" * 1500


def outputs(topics, keys):
    notifications = [Outgoing(topics.notifications, f"member-{n}", NOTIFICATION) for _ in keys for n in range(4)]
    return notifications + [Outgoing(topics.routings, key, ROUTING) for key in keys]


@contextmanager
def ours(bus, settings):
    """Gives a function that does one batch and returns its size."""
    with bus.worker(bus.topics.documents, group="filter", instance="a") as worker:

        def step():
            batch = worker.poll(0.5)
            return len(batch) if batch and worker.commit(outputs(bus.topics, [m.key for m in batch])) else 0

        yield step


@contextmanager
def textbook(bus, settings):
    common = {"bootstrap_servers": settings.kafka, "retry_backoff_ms": 10, "metrics_enabled": False}
    reading = {"isolation_level": "read_committed", "enable_auto_commit": False, "auto_offset_reset": "earliest"}
    sizes = {"max_poll_records": 4000, "max_partition_fetch_bytes": 2**21, "fetch_max_bytes": 2**23}
    name = settings.topic_prefix + "filter"
    with (
        closing(KafkaConsumer(bus.topics.documents, group_id=name, **common, **reading, **sizes)) as consumer,
        closing(KafkaProducer(transactional_id=name, batch_size=10**6, linger_ms=50, **common)) as producer,
    ):
        producer.init_transactions()

        def step():
            if not (polled := consumer.poll(500)):
                return 0
            keys = [record.key.decode() for records in polled.values() for record in records]
            producer.begin_transaction()
            for topic, key, value in outputs(bus.topics, keys):
                producer.send(topic, value, key.encode(), partition=0)
            producer.flush()
            ends = {TopicPartition(*at): OffsetAndMetadata(got[-1].offset + 1, "", -1) for at, got in polled.items()}
            producer.send_offsets_to_transaction(ends, consumer.group_metadata())
            producer.commit_transaction()
            return len(keys)

        yield step


def throughput(loop, settings, size, count):
    """Documents a second, and CPU microseconds for each, from the end of the first batch."""
    with open_bus(settings) as bus:
        bus.publish(Outgoing(bus.topics.documents, f"document-{n}", b"d" * size) for n in range(count))
        with loop(bus, settings) as step:
            while not (done := step()):
                pass
            timed, started, cpu = count - done, time.perf_counter(), time.process_time()
            while done < count:
                done += step()
            return f"{timed / (time.perf_counter() - started):,.0f}", f"{(time.process_time() - cpu) / timed * 1e6:.0f}"


def work(loop, settings):
    with open_bus(settings) as bus, loop(bus, settings) as step:
        while True:
            step()


def feed(settings):
    with open_bus(settings) as bus:
        while True:
            time.sleep(1 / RATE - time.monotonic() % (1 / RATE))
            bus.publish([Outgoing(bus.topics.documents, repr(time.monotonic()), b"d" * 22_000)])


def latency(loop, settings):
    """Median and 99th percentile in milliseconds, from before publishing to a reader's having the routing."""
    spawn = multiprocessing.get_context("spawn")
    with open_bus(settings) as bus, bus.reader(bus.topics.routings) as reader, ExitStack() as stack:
        for process in (
            spawn.Process(target=work, args=(loop, settings)),
            spawn.Process(target=feed, args=(settings,)),
        ):
            process.start()
            stack.callback(process.kill)
        if not reader.poll(60):
            sys.exit("the worker did not start")
        warm, waits = time.monotonic() + 2, []
        while time.monotonic() < warm + SECONDS:
            waits += [time.monotonic() - float(m.key) for m in reader.poll(0.5) if float(m.key) > warm]
    return f"{statistics.median(waits) * 1000:.1f}", f"{statistics.quantiles(waits, n=100)[-1] * 1000:.1f}"


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not (address := "".join(sys.argv[1:2])):
            from tests.broker.cluster import Cluster

            address = stack.enter_context(Cluster(folder / "kafka")).address

        def fresh(kafka):
            name = f"benchmark-{uuid.uuid4().hex[:8]}"
            return Settings(kafka=kafka, topic_prefix=f"{name}.", data_dir=folder / name)

        throughput(ours, fresh(address), *LOADS["titles"])  # warms the broker up
        rows = []
        for name, loop, kafka in [("Kafka", ours, address), ("textbook", textbook, address), ("embedded", ours, None)]:
            speeds = [figure for load in LOADS.values() for figure in throughput(loop, fresh(kafka), *load)]
            rows.append([name, *speeds, *latency(loop, fresh(kafka))])
    columns = [heading for load in LOADS for heading in (f"{load}/s", "CPU µs")]
    print_table(["bus", *columns, "median ms", "p99 ms"], rows)


if __name__ == "__main__":
    main()
