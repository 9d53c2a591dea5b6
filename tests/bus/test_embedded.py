"""What only the embedded bus has to do for itself."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.bus import Outgoing, Topics, open_bus
from streamfilter.bus.embedded import EmbeddedBus
from streamfilter.bus.embedded.worker import LEASE_SECONDS
from streamfilter.errors import BusError
from tests.bus.helpers import echoes, numbers, read_all, send, until, values, work_off, worker_of

DAY = 86_400
TOPICS = Topics.named("")


class TimedBus(EmbeddedBus):
    def __init__(self, folder):
        self.now = 1e9
        super().__init__(folder / "bus.sqlite", TOPICS, lambda: self.now)

    def wait(self, seconds):
        self.now += seconds
        self.publish([])


@pytest.fixture
def timed(tmp_path):
    with closing(TimedBus(tmp_path)) as bus:
        yield bus


def test_old_messages_expire_and_offsets_go_on(timed):
    send(timed, TOPICS.documents, numbers(2500))
    send(timed, TOPICS.interventions, [b"for ever"])
    timed.wait(89 * DAY)
    send(timed, TOPICS.documents, [b"young"])
    assert timed.bounds(TOPICS.documents) == {0: (0, 2501)}
    timed.wait(2 * DAY)
    assert timed.bounds(TOPICS.documents) == {0: (2500, 2501)}
    assert timed.group_lag(TOPICS.documents, "new") == {0: 1}
    assert values(read_all(timed, TOPICS.documents)) == [b"young"]
    timed.wait(9999 * DAY)
    assert timed.bounds(TOPICS.documents) == {0: (2501, 2501)}
    assert values(read_all(timed, TOPICS.interventions)) == [b"for ever"]


def test_erased_data_leaves_the_disk(timed, tmp_path):
    def on_disk(text):
        # Another process reads, because closing a descriptor here would drop SQLite's locks.
        return subprocess.run(["grep", "-rqa", text, tmp_path]).returncode == 0

    send(timed, TOPICS.feedback, [b"confidential" * 5000, None], key="who-and-what")
    assert on_disk("confidential")
    timed.wait(DAY)
    assert values(read_all(timed, TOPICS.feedback)) == [None]
    assert not on_disk("confidential")
    timed.wait(30 * DAY)
    assert not on_disk("who-and-what")
    assert timed.bounds(TOPICS.feedback) == {0: (0, 2)}
    with timed.reader(TOPICS.feedback) as reader:
        assert (reader.poll(0), reader.lag()) == ([], {0: 0})


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.binary(max_size=2), st.sampled_from([0, 900, 40 * DAY])))
)
def test_compaction_never_changes_the_latest_values(tmp_path_factory, steps):
    with closing(TimedBus(tmp_path_factory.mktemp("bus"))) as bus:
        for key, value, seconds in steps:
            bus.publish([Outgoing(TOPICS.members, key, value)])
            bus.wait(seconds)
        bus.wait(31 * DAY)
        latest = {key: value for key, value, _ in steps}
        left = sorted((message.key, message.value) for message in read_all(bus, TOPICS.members))
        assert left == sorted((key, value) for key, value in latest.items() if value is not None)


def test_a_standby_takes_over_from_a_silent_worker(timed):
    send(timed, TOPICS.documents, numbers(3))
    with worker_of(timed, "paused") as paused, worker_of(timed, "standby") as standby:
        stale = paused.poll(0)
        assert (standby.poll(0), standby.lag()) == ([], {})
        timed.wait(LEASE_SECONDS + 1)
        assert standby.commit(echoes(timed, standby.poll(0)))
        assert not paused.commit(echoes(timed, stale))
    assert values(read_all(timed, TOPICS.notifications)) == numbers(3)


WORKER = """
import sys
from pathlib import Path
from streamfilter.bus import Outgoing, Topics
from streamfilter.bus.embedded import EmbeddedBus
bus = EmbeddedBus(Path(sys.argv[1]), Topics.named("streamfilter."))
with bus.worker(bus.topics.documents, group="filter", instance="a") as worker:
    for number in range(20_000):
        bus.publish([Outgoing(bus.topics.documents, None, f"{sys.argv[2]}-{number}".encode())])
        worker.commit([Outgoing(bus.topics.notifications, None, message.value) for message in worker.poll(0.002)])
"""


def test_processes_that_start_together_and_are_killed_lose_nothing(embedded_settings):
    path = embedded_settings.data_dir / "bus.sqlite"
    processes = [subprocess.Popen([sys.executable, "-c", WORKER, path, name]) for name in "xyz"]
    try:
        with open_bus(embedded_settings) as bus:
            until(
                lambda: {value[:1] for value in values(read_all(bus, bus.topics.notifications))} == {b"x", b"y", b"z"}
            )
            assert [process.poll() for process in processes] == [None] * 3
    finally:
        for process in processes:
            process.kill()
            process.wait()
    with open_bus(embedded_settings) as bus, worker_of(bus) as worker:
        work_off(bus, worker)
        assert values(read_all(bus, bus.topics.notifications)) == values(read_all(bus, bus.topics.documents))


def test_files_are_private(embedded_settings):
    with open_bus(embedded_settings) as bus:
        send(bus, bus.topics.members, [b"x"])
        folder = embedded_settings.data_dir
        assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0] * 4


def test_a_newer_format_or_a_damaged_file_is_refused(embedded_settings):
    embedded_settings.data_dir.mkdir()
    path = embedded_settings.data_dir / "bus.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(BusError, match=r"format 2.*upgrade"), open_bus(embedded_settings):
        pass
    path.write_text("something else " * 100)
    with pytest.raises(BusError, match=r"bus\.sqlite.*not a database"), open_bus(embedded_settings):
        pass
