import time
from contextlib import closing

from kafka import KafkaProducer

from streamfilter.bus import Outgoing


def until(condition, seconds=60, every=0.02):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(every)
    return value


def read_all(bus, topic, **where):
    with bus.reader(topic, **where) as reader:
        return list(reader.drain())


def values(messages):
    return [message.value for message in messages]


def next_batch(source):
    return until(lambda: source.poll(0.2))


def send(bus, topic, payloads, key="key"):
    bus.publish(Outgoing(topic, key, payload) for payload in payloads)


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


def send_with_odd_header(address, topic, key, value, codec=None):
    """Its header's key is not UTF-8. Both Python clients take only text there, so this one is given a disguise."""
    with closing(KafkaProducer(bootstrap_servers=address, compression_type=codec)) as producer:
        producer.send(topic, value, key, headers=[(_NotUtf8("xx"), b"\xff")]).get(120)


def numbers(count, start=0):
    return [b"%d" % number for number in range(start, start + count)]


def echoes(bus, batch):
    return [Outgoing(bus.topics.notifications, message.key, message.value) for message in batch]


def worker_of(bus, instance="a", group="filter"):
    return bus.worker(bus.topics.documents, group=group, instance=instance)


def work_off(bus, worker, group="filter"):
    def step():
        if batch := worker.poll(0.1):
            worker.commit(echoes(bus, batch))
        return not any(bus.group_lag(bus.topics.documents, group).values())

    until(step)
