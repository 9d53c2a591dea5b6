import sys
import threading

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.embedded.waiting import WriteSignal

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="inotify")


@linux_only
def test_an_idle_reader_sleeps(tmp_path):
    (file := tmp_path / "bus").touch()
    signal, looks = WriteSignal(file), []
    assert signal.wait(lambda: looks.append(1) or [], 0.4) == []
    signal.close()
    assert len(looks) <= 3


@pytest.mark.timeout(60)
@pytest.mark.parametrize("inotify", [pytest.param(True, marks=linux_only), False])
def test_a_sleeping_reader_is_woken_by_another_connections_publish_and_commit(embedded_settings, monkeypatch, inotify):
    monkeypatch.setattr("streamfilter.bus.embedded.waiting._LONGEST_SLEEP", 600)
    if not inotify:
        monkeypatch.setattr(WriteSignal, "_new_watch", lambda self: None)
    with open_bus(embedded_settings) as ours, open_bus(embedded_settings) as theirs:
        documents, routings = ours.topics.documents, ours.topics.routings
        with ours.reader(documents) as reader:
            threading.Timer(0.1, theirs.publish, [[Outgoing(documents, "a", b"1")]]).start()
            assert [message.key for message in reader.poll(600)] == ["a"]
        with ours.reader(routings) as reader, theirs.worker(documents, group="g", instance="i") as worker:
            assert worker.poll(600)
            (timer := threading.Timer(0.1, worker.commit, [[Outgoing(routings, "b", b"2")]])).start()
            assert [message.key for message in reader.poll(600)] == ["b"]
            timer.join()
