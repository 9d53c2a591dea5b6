"""Feed documents in and watch what comes out, on librdkafka: nothing here shares code with the product's bus."""

import itertools
import json
import threading
import time
from collections import defaultdict
from contextlib import suppress

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition

from tests.bus.helpers import send_with_odd_header
from tests.campaign.checker import is_backfill

_QUIET = {"log_level": 0, "reconnect.backoff.max.ms": 500}
BURST_SECONDS = 0.4
"""An even trickle would spend a small machine on tiny transactions."""
POISON = {
    "not-json": b"{not json",
    "not-utf8": b'{"id": "x", "text": "\xff\xfe"}',
    "null": None,
    "no-id": b'{"text": "A bill"}',
    "empty": b'{"id": "x", "text": " "}',
    "nested": b'{"id": "x", "text": ' + b"[" * 50_000,
    "oversize": b'{"id": "x", "text": "' + b"a " * (17 * 2**19) + b'"}',
}


class Feeder(threading.Thread):
    """Publishes the texts in turn under fresh ids, in regular bursts, until stopped. The last goes only with poison.

    Every tenth is also published as a backfill, under another id.
    """

    def __init__(self, address, prefix, documents, rate):
        super().__init__(daemon=True)
        self.sent = {}
        """For each key: when it was sent, and which text it is (None for poison)."""
        self.backfill = {}
        """The same for the backfill, which may wait."""
        self.failures = []
        self.rate, self.stopping = rate, threading.Event()
        self._address, self._topic, self._poisons = address, prefix + "documents", itertools.count()
        self._backfill_topic = prefix + "backfill"
        self._bodies = [document.model_dump_json(exclude={"id"}, exclude_none=True)[1:] for document in documents]
        options = {
            "enable.idempotence": True,
            "linger.ms": 30,
            "compression.type": "lz4",
            "message.max.bytes": 20 * 2**20,
        }
        self._producer = Producer({"bootstrap.servers": address, **options, **_QUIET})

    def run(self):
        numbers = itertools.count()
        while True:
            for number in itertools.islice(numbers, round(self.rate * BURST_SECONDS)):
                self._send_document(f"document-{number}", source := number % (len(self._bodies) - 1))
                if number % 10 == 0:
                    self._send(key := f"backfill-{number}", self._document(key, source), source)
            if self.stopping.wait(BURST_SECONDS):
                return

    def poison(self):
        for kind, value in POISON.items():
            self._send(f"{kind}-{next(self._poisons)}", value, None)
        self._send(f"backfill-not-json-{next(self._poisons)}", POISON["not-json"], None)
        # These two must be routed like any other.
        self.sent[key := f"odd-header-{next(self._poisons)}"] = (time.monotonic(), 0)
        send_with_odd_header(self._address, self._topic, key.encode(), self._document(key, 0))
        self._send_document(f"combining-marks-{next(self._poisons)}", -1)

    def set_off(self, defect):
        """Send a document that sets off one of fragile_filter.py's defects, and return its key."""
        key = f"{defect}-{next(self._poisons)}"
        self._send(key, json.dumps({"id": key, "title": f"defect: {defect}"}).encode(), None)
        return key

    def finish(self):
        self.stopping.set()
        self.join()
        if self._producer.flush(120):
            self.failures.append("some documents were never acknowledged")

    def _document(self, key, source):
        return f'{{"id":"{key}",{self._bodies[source]}'.encode()

    def _send_document(self, key, source):
        self._send(key, self._document(key, source), source)

    def _send(self, key, value, source):
        sent, topic = (self.backfill, self._backfill_topic) if is_backfill(key) else (self.sent, self._topic)
        sent[key] = (time.monotonic(), source)
        self._producer.produce(topic, value, key, on_delivery=self._delivered)
        self._producer.poll(0)

    def _delivered(self, error, message):
        if error:
            self.failures.append(f"{message.key()}: {error}")


class Observer(threading.Thread):
    """A `read_committed` reader of the filter's three outputs, which keeps every copy that it sees."""

    def __init__(self, address, prefix):
        super().__init__(daemon=True)
        self.routings, self.notifications = defaultdict(list), defaultdict(list)
        self.dead_letters = defaultdict(int)
        self.first_seen = {}
        self._prefix, self._stopping = prefix, threading.Event()
        options = {"group.id": "observer", "enable.auto.commit": False, "bootstrap.servers": address, **_QUIET}
        self._consumer = Consumer(options | {"isolation.level": "read_committed", "enable.partition.eof": True})
        self._ends = Consumer(options | {"isolation.level": "read_uncommitted"})
        self._partitions = [
            TopicPartition(topic, partition, OFFSET_BEGINNING)
            for topic in (prefix + name for name in ("routings", "notifications", "dead-letters"))
            for partition in self._consumer.list_topics(topic, timeout=60).topics[topic].partitions
        ]
        self._reached = defaultdict(int)
        self._consumer.assign(self._partitions)

    def run(self):
        while not self._stopping.is_set():
            for message in self._consumer.consume(1000, 0.05):
                if not message.error():
                    self._note(message.topic().removeprefix(self._prefix), json.loads(message.value()))
                elif message.error().name() == "_PARTITION_EOF":
                    self._reached[message.topic(), message.partition()] = message.offset()

    def at_end(self):
        """Whether everything written has been read, and no transaction is open."""
        with suppress(KafkaException):
            return all(
                self._reached[part.topic, part.partition] >= self._ends.get_watermark_offsets(part, timeout=10)[1]
                for part in self._partitions
            )
        return False

    def close(self):
        self._stopping.set()
        self.join()
        self._consumer.close()
        self._ends.close()

    def _note(self, topic, record):
        if topic == "notifications":
            data = record["data"]
            self.notifications[data["document_id"]].append((data["mp_id"], data["model_version"], record["id"]))
            return
        if topic == "routings":
            key = record["document_id"]
            self.routings[key].append((record["model_version"], sorted(record["notified"])))
        else:
            self.dead_letters[key := record["key"]] += 1
        self.first_seen.setdefault(key, time.monotonic())
