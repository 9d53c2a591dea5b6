"""What both buses promise."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES, MAX_MESSAGE_BYTES
from streamfilter.errors import BusError
from tests.bus.helpers import echoes, next_batch, numbers, read_all, send, until, values, work_off, worker_of


def test_messages_come_back_as_they_were_sent(bus):
    pairs = [("señora ☃", b"\xff\x00"), ("tombstone", None), ("", b""), (None, b"no key"), (None, None)]
    before = time.time()
    bus.publish(Outgoing(bus.topics.notifications, key, value) for key, value in pairs)
    messages = read_all(bus, bus.topics.notifications)
    assert [(message.key, message.value) for message in messages] == pairs
    assert [message.offset for message in messages] == [0, 1, 2, 3, 4]
    assert all(before - 1 <= message.timestamp <= time.time() + 1 for message in messages)


def test_messages_outlive_the_connection_and_keep_their_order_within_a_key(bus_settings):
    with open_bus(bus_settings) as bus:
        bus.publish(Outgoing(bus.topics.documents, f"d{n % 7}", b"%d" % n) for n in range(9000))
    with open_bus(bus_settings) as bus:
        messages = read_all(bus, bus.topics.documents)
    for key in range(7):
        assert [int(m.value) for m in messages if m.key == f"d{key}"] == list(range(key, 9000, 7))


def test_a_reader_resumes_from_its_positions(bus):
    topic = bus.topics.interventions
    send(bus, topic, numbers(5))
    with bus.reader(topic) as reader:
        assert reader.lag() == {0: 5}
        drain = reader.drain()
        assert values([next(drain), next(drain)]) == numbers(2)
        positions = reader.positions()
        assert reader.lag() == {0: 3}
    assert values(read_all(bus, topic, start=positions)) == numbers(3, start=2)


def test_a_position_from_a_replaced_log_starts_again(bus):
    send(bus, bus.topics.members, numbers(2))
    assert values(read_all(bus, bus.topics.members, start={0: 99})) == numbers(2)


def test_a_reader_follows_new_messages_even_when_it_never_waits(bus):
    with bus.reader(bus.topics.members) as reader:
        assert reader.poll(0.05) == []
        assert list(reader.drain()) == []
        send(bus, bus.topics.members, [b"new"])
        assert values(until(lambda: reader.poll(0))) == [b"new"]
        assert reader.lag() == {0: 0}


def test_reading_since_a_time(bus):
    topic = bus.topics.notifications
    send(bus, topic, [b"old"])
    time.sleep(0.02)
    send(bus, topic, [b"new"])
    old, new = read_all(bus, topic)
    assert values(read_all(bus, topic, since=(old.timestamp + new.timestamp) / 2)) == [b"new"]
    assert values(read_all(bus, topic, since=-5)) == [b"old", b"new"]
    assert read_all(bus, topic, since=time.time() + 100) == []


def test_fetch_and_bounds(bus):
    topic = bus.topics.notifications
    assert bus.bounds(topic) == {0: (0, 0)}
    send(bus, topic, numbers(3))
    assert bus.bounds(topic) == {0: (0, 3)}
    assert bus.fetch(topic, 0, 1).value == b"1"
    assert [bus.fetch(topic, *place) for place in [(0, 3), (0, -1), (9, 0)]] == [None] * 3


def test_the_largest_message_passes_and_a_larger_one_is_refused(bus):
    payloads = [b"before", b"x" * (MAX_MESSAGE_BYTES - 3), b"after"]
    send(bus, bus.topics.documents, payloads)
    with worker_of(bus) as worker:
        work_off(bus, worker)
    assert values(read_all(bus, bus.topics.notifications)) == payloads
    with pytest.raises(BusError, match="the limit is 20,971,520"):
        send(bus, bus.topics.documents, [b"x" * MAX_MESSAGE_BYTES])


def test_a_compacted_topic_needs_keys(bus):
    with pytest.raises(BusError, match="needs a key"):
        send(bus, bus.topics.members, [b"x"], key=None)


@pytest.mark.parametrize(("size", "count"), [(1, 2 * BATCH_MESSAGES), (2**19, 40)])
def test_batches_are_bounded(bus, size, count):
    send(bus, bus.topics.notifications, [b"x" * size] * count)
    with bus.reader(bus.topics.notifications) as reader:
        while count:
            batch = next_batch(reader)
            assert len(batch) <= BATCH_MESSAGES
            assert len(batch) * size <= BATCH_BYTES
            count -= len(batch)


def test_threads_may_publish_together(bus):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda payload: send(bus, bus.topics.feedback, [payload]), numbers(40)))
    assert sorted(values(read_all(bus, bus.topics.feedback))) == sorted(numbers(40))


def test_a_commit_writes_outputs_and_offsets_together(bus):
    send(bus, bus.topics.documents, numbers(3))
    with worker_of(bus) as worker:
        batch = next_batch(worker)
        assert sum(worker.lag().values()) == sum(bus.group_lag(bus.topics.documents, "filter").values()) == 3
        assert worker.commit([*echoes(bus, batch), Outgoing(bus.topics.routings, "d", b"routed")])
        assert not worker.commit(echoes(bus, batch))
        assert values(read_all(bus, bus.topics.notifications)) == numbers(3)
        assert values(read_all(bus, bus.topics.routings)) == [b"routed"]
        assert sum(worker.lag().values()) == 0
        assert worker.poll(0.1) == []
    with bus.reader(bus.topics.notifications) as reader:
        until(lambda: reader.poll(0.1) == [] and reader.lag() == {0: 0})


@pytest.mark.parametrize(("size", "most"), [(1, 4), (BATCH_BYTES // 2000, 3)])
def test_a_worker_may_ask_for_a_share_of_a_batch_and_commits_only_that(bus, size, most):
    send(bus, bus.topics.backfill, [b"x" * size] * 10)
    sizes = []
    with bus.worker(bus.topics.backfill, group="backfill", instance="a") as worker:
        while sum(sizes) < 10:
            sizes.append(len(until(lambda: worker.poll(0.5, share=0.001))))
            assert worker.commit([])
    assert (sum(sizes), max(sizes)) == (10, most)


def test_a_batch_that_was_not_committed_comes_again(bus):
    send(bus, bus.topics.documents, numbers(3))
    with worker_of(bus) as worker:
        assert next_batch(worker) == next_batch(worker)
    with worker_of(bus, "b") as worker:
        assert values(next_batch(worker)) == numbers(3)
        assert worker.commit([])
    send(bus, bus.topics.documents, [b"later"])
    with worker_of(bus) as worker:
        assert values(next_batch(worker)) == [b"later"]


def test_only_what_was_waiting_when_a_worker_took_over_counts_as_redelivered(bus):
    send(bus, bus.topics.documents, [b"waiting"])
    with worker_of(bus) as worker:
        for _ in range(2):
            next_batch(worker)
            assert worker.redelivered()
        assert worker.commit([])
        for key in "abcd":  # on every partition
            send(bus, bus.topics.documents, [b"new"], key)
            next_batch(worker)
            assert not worker.redelivered()
            assert worker.commit([])


def test_a_replaced_instance_cannot_commit_what_its_successor_did(bus):
    send(bus, bus.topics.documents, numbers(3))
    with worker_of(bus) as old:
        stale = next_batch(old)
        with worker_of(bus) as new:
            work_off(bus, new)
            assert not old.commit(echoes(bus, stale))
    assert values(read_all(bus, bus.topics.notifications)) == numbers(3)


def test_each_group_sees_every_message(bus):
    send(bus, bus.topics.documents, [b"x"])
    for group in ("one", "two"):
        with worker_of(bus, group=group) as worker:
            work_off(bus, worker, group)
    assert values(read_all(bus, bus.topics.notifications)) == [b"x", b"x"]


def test_workers_that_come_and_go_do_each_message_once(bus):
    def run(instance):
        for start in range(3):
            bus.publish(Outgoing(bus.topics.documents, f"{n}", f"{instance}{start}-{n}".encode()) for n in range(100))
            with worker_of(bus, instance) as worker:
                work_off(bus, worker)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, "ab"))
    assert sorted(values(read_all(bus, bus.topics.notifications))) == sorted(
        values(read_all(bus, bus.topics.documents))
    )


def test_an_office_topic_appears_when_first_used(bus_settings):
    with open_bus(bus_settings.model_copy(update={"member_topic": "notifications.{mp_id}"})) as bus:
        members = ["a.b", "a_b", "Señora X/1"]
        assert read_all(bus, bus.topics.notifications_for("nobody")) == []
        send(bus, bus.topics.documents, [b"x"])
        outputs = [Outgoing(topic, m, m.encode()) for m in members for topic in bus.topics.notification_targets(m)]
        with worker_of(bus) as worker:
            next_batch(worker)
            assert worker.commit(outputs)
        for member in members:
            assert values(read_all(bus, bus.topics.notifications_for(member))) == [member.encode()]
        assert len(read_all(bus, bus.topics.notifications)) == 3


def test_a_group_has_positions_from_when_a_worker_joins(bus):
    topic = bus.topics.documents
    bus.publish([Outgoing(topic, "a", b"1")])
    assert bus.group_positions(topic, "new") is None
    with bus.worker(topic, group="new", instance="one") as worker:
        until(lambda: worker.poll(1))
        assert set(bus.group_positions(topic, "new").values()) == {0}
        assert worker.commit([])
    until(lambda: any(bus.group_positions(topic, "new").values()))
