import hashlib
import json
import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamfilter.errors import BusError, RecordError, SettingsError
from streamfilter.events import RosterEntry
from streamfilter.ingest import Report, feeds
from streamfilter.ingest.folder import WatchedFolder
from streamfilter.ingest.ledger import open_ledger
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.service import serve
from streamfilter.members import Directory, member_message
from streamfilter.runtime import Service
from streamfilter.settings import load_settings
from tests.ingest.files import commons_day, rss


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            tag = f'"{hashlib.sha256(http.body).hexdigest()}"'
            status = 304 if self.headers["If-None-Match"] == tag else http.status
            http.answers.append(status)
            self.send_response(status)
            self.send_header("ETag", tag)
            self.end_headers()
            self.wfile.write(b"" if status == 304 else http.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.url, http.status, http.answers = f"http://127.0.0.1:{http.server_port}", 200, []
        http.body = rss(("1", "Fish", "Quotas rise"))
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


@pytest.fixture
def poll(server, embedded, tmp_path):
    """Each poll starts afresh, as after a restart."""

    def once(path="/feed"):
        with open_ledger(tmp_path / "ingest.sqlite") as ledger:
            return feeds.Feed(server.url + path, ledger, Publisher(embedded)).poll(Report())

    return once


def on(bus, topic):
    with bus.reader(topic) as reader:
        return [json.loads(message.value) for message in reader.drain()]


def test_an_item_is_published_once_unless_it_really_changes(server, poll, embedded):
    assert (poll(), poll(), server.answers) == (1, None, [200, 304])
    assert poll("/another-feed-with-the-item") == 0
    server.body = rss(("2", "Roads", "New"), ("1", "Fish", "Quotas\n  rise"), ("2", "Roads", "Old")).replace(
        b"05 M", b"06 M"
    )
    assert poll() == 1
    server.body = rss(("1", "Fish", "Quotas fall"))
    assert poll() == 1
    first, second, third = on(embedded, embedded.topics.documents)
    assert (first["id"], first["url"], second["text"]) == (third["id"], f"{server.url}/papers/1", "New")


@pytest.mark.parametrize(("status", "body"), [(500, rss()), (200, b"<html><h1>Down for repairs</h1></html>")])
def test_an_error_page_is_not_a_document(server, poll, embedded, status, body):
    server.status, server.body = status, body
    with pytest.raises(RecordError):
        poll()
    assert not on(embedded, embedded.topics.documents)


def test_a_huge_feed_is_refused(poll, monkeypatch):
    monkeypatch.setattr(feeds, "MAX_MARKUP_BYTES", 100)
    with pytest.raises(RecordError, match="over the limit"):
        poll()


def test_an_item_that_the_bus_did_not_take_comes_again(poll, embedded, monkeypatch):
    def down(_):
        raise BusError("gone")

    with monkeypatch.context() as patch:
        patch.setattr(embedded, "publish", down)
        with pytest.raises(BusError):
            poll()
    assert poll() == 1


@pytest.fixture
def scan(tmp_path):
    """Takes the time, and gives the names of the finished files."""
    (tmp_path / "in").mkdir()
    now = [0]
    with open_ledger(tmp_path / "ingest.sqlite") as ledger:
        folder = WatchedFolder(tmp_path / "in", ledger, 5, lambda: now[0])

        def at(seconds):
            now[0] = seconds
            return [path.name for path in folder.finished_files(pytest.fail)]

        yield at


def test_a_file_is_taken_once_it_has_stopped_changing(tmp_path, scan):
    for name in ("a.txt", "b.txt.part", ".c.txt"):
        (tmp_path / "in" / name).write_text("Half")
    assert scan(0) == scan(4) == []
    (tmp_path / "in/a.txt").write_text("Half and half")
    assert scan(6) == scan(10) == []
    assert (scan(11), scan(99)) == (["a.txt"], [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_stalled_writer_is_waited_for(tmp_path, scan):
    with (tmp_path / "in/a.txt").open("wb", buffering=0) as file:
        file.write(b"Half")
        assert scan(0) == scan(60) == []
    assert scan(61) == ["a.txt"]


@contextmanager
def serving(settings):
    service = Service("ingest")
    thread = threading.Thread(target=serve, args=(settings, service))
    thread.start()

    def wait_for(source, outcome, count):
        deadline, labels = time.monotonic() + 60, {"source": source, "outcome": outcome}
        while (service.registry.get_sample_value("streamfilter_ingest_records_total", labels) or 0) < count:
            assert thread.is_alive()
            assert time.monotonic() < deadline
            time.sleep(0.02)

    try:
        yield wait_for
    finally:
        service.stopping.set()
        thread.join()


def test_the_service_repeats_nothing_after_a_restart(tmp_path, server, embedded, embedded_settings, caplog):
    papers, record = tmp_path / "papers", tmp_path / "record"
    changes = {"watch_documents": papers, "watch_interventions": record, "feeds": (f"{server.url}/?key=hush",)}
    settings = embedded_settings.model_copy(update=changes | {"watch_settle": 0.05})
    caplog.set_level("INFO")
    with serving(settings) as wait_for:
        wait_for("feed", "published", 1)
        (papers / "broken.pdf").write_text("%PDF-1.4")
        (papers / "list.jsonl").write_text('{"id": "a", "title": "Ports"}\n')
        (record / "day.xml").write_text(commons_day("a", (1, "Cod"))[1])
        wait_for("folder", "published", 2)
        wait_for("folder", "refused", 1)
    with (papers / "list.jsonl").open("a") as file:
        file.write('{"id": "b", "title": "Roads"}\n')
    with serving(settings) as wait_for:
        wait_for("folder", "published", 1)
    assert [document["title"] for document in on(embedded, embedded.topics.documents)] == ["Fish", "Ports", "Roads"]
    assert len(on(embedded, embedded.topics.interventions)) == 1
    assert caplog.text.count("broken.pdf: the PDF cannot be opened") == 1
    assert "hush" not in caplog.text


def test_the_roster_is_read_once_for_all_files_and_an_erasure_between_two_counts(
    tmp_path, embedded, embedded_settings, monkeypatch
):
    def add(name):
        (record / f"{name}.json").write_text(json.dumps({"id": name, "mp_id": "north", "text": "Cod"}))

    (record := tmp_path / "record").mkdir()
    embedded.publish(member_message(embedded.topics.members, RosterEntry(id=f"seat-{n}")) for n in range(20))
    read, apply = [], Directory.apply
    monkeypatch.setattr(Directory, "apply", lambda own, message: read.append(message) or apply(own, message))
    with serving(
        embedded_settings.model_copy(update={"watch_interventions": record, "watch_settle": 0.05})
    ) as wait_for:
        for name in ("first", "second"):
            add(name)
        wait_for("folder", "published", 2)
        embedded.publish([member_message(embedded.topics.members, RosterEntry(id="north", erased=True))])
        add("third")
        wait_for("folder", "skipped", 1)
    assert (len(read), len(on(embedded, embedded.topics.interventions))) == (21, 2)


def test_a_refused_file_is_read_again_when_the_settings_change(tmp_path, embedded, embedded_settings):
    (papers := tmp_path / "papers").mkdir()
    (papers / "list.csv").write_text("id,title,date\na,Ports,2024-01-01\nb,Roads,01/02/2024\n")
    settings = embedded_settings.model_copy(update={"watch_documents": papers, "watch_settle": 0.05})
    for dates in (None, "day-first"):
        with serving(settings.model_copy(update={"watch_dates": dates})) as wait_for:
            wait_for("folder", "published", 1)
    assert [document["date"] for document in on(embedded, embedded.topics.documents)] == ["2024-01-01", "2024-02-01"]


def test_a_newer_state_file_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(SettingsError, match="upgrade"), open_ledger(tmp_path / "state"):
        pass


def test_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMFILTER_FEEDS", "https://example.org/a?x=1,2 https://example.org/b")
    assert load_settings().feeds == ("https://example.org/a?x=1,2", "https://example.org/b")
    with pytest.raises(SettingsError, match="http"):
        load_settings(feeds=["example.org"])
    with pytest.raises(SettingsError, match="one inside the other"):
        load_settings(watch_documents=tmp_path, watch_interventions=tmp_path / "speeches")
