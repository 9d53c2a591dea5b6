"""The rows on Kafka. Each contender gets fresh topics on one broker, and is fed and watched through librdkafka."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import orjson
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from benchmarks.speed.bench import BASELINE, ONE_CORE, OURS, Bench
from benchmarks.speed.table import Measured
from streamfilter.bus import open_bus
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster

PARTITIONS = 6
PATIENCE = 300


class Run:
    """One set of topics."""

    def __init__(self, bench: Bench, brokers: str) -> None:
        self.bench, self.brokers, self.prefix = bench, brokers, f"{uuid.uuid4().hex[:8]}."
        with open_bus(Settings(kafka=brokers, topic_prefix=self.prefix, kafka_partitions=PARTITIONS)) as bus:
            self.topics = bus.topics
        self._client = {"bootstrap.servers": brokers, "log_level": 0}
        self._producer = Producer(self._client | {"message.max.bytes": 2**24, "linger.ms": 0})
        self._watcher = Consumer(
            self._client | {"group.id": f"{self.prefix}filter", "isolation.level": "read_uncommitted"}
        )

    def __enter__(self):
        self._processes = []
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        admin = AdminClient(self._client)
        for deletion in admin.delete_topics(list(self.topics.fixed())).values():
            deletion.result()

    def start(self, contender: str, models: Path | None = None, cores=()) -> int:
        """Returns the process id."""
        if contender == "ours":
            flags = "--kafka", self.brokers, "--instance", len(self._processes), "--data-dir", self.bench.folder
            command = *cores, *OURS, "filter", *flags, "--models", models or self.bench.models
        else:
            python = _quix_python(self.bench.folder) if contender == "quix" else BASELINE[0]
            command = python, *BASELINE[1:], contender, self.bench.baseline_model, self.brokers, self.prefix
        environment = os.environ | {"STREAMFILTER_TOPIC_PREFIX": self.prefix, "STREAMFILTER_LOG_LEVEL": "error"}
        self._processes.append(subprocess.Popen(list(map(str, command)), env=environment))
        return self._processes[-1].pid

    def publish(self, documents) -> None:
        for number, (key, value) in enumerate(documents, 1):
            self._producer.produce(self.topics.documents, value, key)
            if number % 5000 == 0:
                self._producer.flush()
        self._producer.flush()

    def wait_for(self, count: int, meanwhile=lambda: None) -> tuple[float, int]:
        """When the group had committed this many documents, and how many it then had."""
        partitions, deadline = (
            [TopicPartition(self.topics.documents, p) for p in range(PARTITIONS)],
            time.time() + PATIENCE,
        )
        while (done := sum(max(part.offset, 0) for part in self._watcher.committed(partitions, 30))) < count:
            if time.time() > deadline or any(process.poll() is not None for process in self._processes):
                raise RuntimeError(f"the filter stopped at {done} of {count} documents")
            meanwhile()
            time.sleep(0.02)
        return time.perf_counter(), done

    @contextmanager
    def notifications(self):
        consumer = Consumer(self._client | {"group.id": f"{self.prefix}reader", "fetch.wait.max.ms": 100})
        ids = consumer.list_topics(self.topics.notifications, 30).topics[self.topics.notifications].partitions
        consumer.assign([TopicPartition(self.topics.notifications, partition, 0) for partition in ids])
        yield consumer
        consumer.close()


def _quix_python(folder: Path) -> Path:
    """Quix Streams pins libraries of ours to other versions, so it gets an environment of its own."""
    if not (python := folder / "quix" / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "quix"], check=True)
        same = [f"{name}=={version(name)}" for name in ("scikit-learn", "numpy", "scipy", "PyStemmer", "orjson")]
        subprocess.run([python, "-m", "pip", "install", "--quiet", "quixstreams", *same], check=True)
    return python


def _megabytes(pid: int) -> float:
    """What is resident in the process, and what its children hold alone."""

    def sizes(process, *names):
        with suppress(OSError):  # it has just ended
            lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
            return sum(int(line.split()[1]) for line in lines if line.startswith(names)) / 1024
        return 0

    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sizes(pid, "Rss:") + sum(sizes(child, "Private_Dirty:") for child in children)


def _rate(bench: Bench, brokers: str, contender: str, view: str, count: int, cores=()) -> float:
    """Documents a second after the first tenth of a backlog."""
    with Run(bench, brokers) as run:
        run.publish(bench.documents(view, count))
        run.start(contender, cores=cores)
        started, before = run.wait_for(count // 10)
        return (count - before) / (run.wait_for(count)[0] - started)


def _latency(bench: Bench, brokers: str, contender: str, seconds: int = 20) -> np.ndarray:
    """Milliseconds to each notification at the median and the 99th percentile, at 50 transcripts a second."""
    documents, sent, delays = list(bench.documents("transcript", 50 * seconds + 200)), {}, []
    with Run(bench, brokers) as run, run.notifications() as consumer:
        run.publish(documents[:200])
        run.start(contender)
        run.wait_for(200)
        started = time.perf_counter()
        for number, item in enumerate([*documents[200:], *[None] * 100], 1):
            if item:
                sent[item[0]] = time.perf_counter()
                run.publish([item])
            while (left := started + number / 50 - time.perf_counter()) > 0:
                if (message := consumer.poll(left)) and (
                    at := sent.get(orjson.loads(message.value())["data"]["document_id"])
                ):
                    delays.append(time.perf_counter() - at)
    return np.percentile(delays, [50, 99]) * 1000


@contextmanager
def _broker(bench: Bench):
    with ExitStack() as stack:
        yield (
            os.environ.get("STREAMFILTER_TEST_KAFKA")
            or stack.enter_context(Cluster(bench.folder / uuid.uuid4().hex)).address
        )


def throughput(bench: Bench) -> Iterator[Measured]:
    with _broker(bench) as brokers:
        _rate(bench, brokers, "kafka", "title", 50_000)  # the broker is slow until Java has compiled it
        for view, count, fewer in ("transcript", 40_000, 10_000), ("title", 200_000, 30_000):
            ours = [_rate(bench, brokers, "ours", view, count, cores) for cores in ((), ONE_CORE)]
            baseline = _rate(bench, brokers, "kafka", view, count if view == "title" else fewer)
            yield Measured(f"Kafka to Kafka, {view}s a second", "{:,.0f}", *ours, baseline)
            quix = _rate(bench, brokers, "quix", view, fewer)
            yield Measured("The same against Quix Streams", "{:,.0f}", *ours, quix)


def latency(bench: Bench) -> Iterator[Measured]:
    with _broker(bench) as brokers:
        _latency(bench, brokers, "kafka", seconds=10)  # the broker is slow until Java has compiled it
        ours, peer = (_latency(bench, brokers, contender) for contender in ("ours", "kafka"))
    for name, own, theirs in zip(("median", "p99"), ours, peer, strict=True):
        yield Measured(f"Latency at 50 transcripts a second, {name}", "{:.0f} ms", own, None, theirs, inverse=True)


def memory(bench: Bench) -> Iterator[Measured]:
    """Andalusia's members, each split in five, are about as many as the largest parliaments have."""
    from streamfilter.model.store import ModelStore

    if not (models := bench.folder / "large").exists():
        bench.train_ours(bench.enlarged(bench.andalusia, seats=5), "large")
    store = ModelStore(str(models))
    with _broker(bench) as brokers, Run(bench, brokers) as run:
        pid = run.start("ours", models)
        sizes = []
        for round_ in range(1, 5):
            run.publish(bench.documents("transcript", 10_000))
            store.publish(model := store.load())
            run.wait_for(round_ * 10_000, lambda: sizes.append(_megabytes(pid)))
            work = f"A filter with {len(model.members)} members, after {round_}0,000 transcripts and swap {round_}"
            yield Measured(work, "{:.0f} MB", _megabytes(pid))
        yield Measured("The most in any sample", "{:.0f} MB", max(sizes))
