"""The procedures of docs/operations.md, under "Backup and restore"."""

import gzip
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from pydantic import SecretStr

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.errors import BusError, StreamfilterError
from streamfilter.events import Intervention, Notification, Preferences, RosterEntry
from streamfilter.inbox import tables
from streamfilter.inbox.database import Database
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.ops import backup
from streamfilter.settings import Settings
from tests.filter.harness import command, filtering, in_thread, publish, read, settle, until
from trainer.service import serve as serve_trainer

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
DOCUMENTS = parliament.documents(18)


def route_and_deliver(settings, documents):
    """Returns the (member, document) pairs of the notifications topic and of the inbox."""
    with open_bus(settings) as bus, filtering(settings) as service, in_thread(deliver, settings):
        publish(bus, documents)
        settle(bus, service)
        sent = [(e.subject, e.data.document_id) for e in read(bus, bus.topics.notifications, Notification)]
        until(lambda: set(sent) <= set(inbox(settings)))
    return sorted(sent), inbox(settings)


def inbox(settings):
    with Database(settings) as database, database.reading() as connection:
        events = [Notification.parse(item.event) for item in connection.execute(tables.items.select())]
    return sorted((event.subject, event.data.document_id) for event in events)


def copy_sqlite(source, target):
    """What `sqlite3 SOURCE ".backup TARGET"` does."""
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)


def test_after_losing_the_bus_and_the_models_a_backup_routes_as_before(bus, bus_settings, tmp_path):
    """The old system is on the embedded bus, so with Kafka this is also the move from one to the other."""
    old, file = Settings(data_dir=tmp_path / "old"), tmp_path / "topics.gz"
    with open_bus(old) as lost:
        lost.publish(Outgoing(lost.topics.interventions, s.id, s.dump()) for s in parliament.speeches(60))
        lost.publish([member_message(lost.topics.members, Preferences(mp_id="northgate", always_words=["trawler"]))])
        assert command(old, "backup", file).exit_code == 0
    assert command(bus_settings, "restore", file).exit_code == 0

    def trained_and_routed(settings):
        with in_thread(serve_trainer, settings.model_copy(update={"retrain_quiet": 0})):
            until(ModelStore(settings.models_location).current)
        return route_and_deliver(
            settings, [*DOCUMENTS, DOCUMENTS[0].model_copy(update={"id": "t", "title": "Trawlers"})]
        )

    before = trained_and_routed(old)
    assert ("northgate", "t") in before[1]
    assert trained_and_routed(bus_settings) == before


@embedded_only
def test_a_restored_inbox_database_catches_up_with_the_bus(
    office_settings, bus_settings, model_store, tmp_path, request
):
    route_and_deliver(office_settings, DOCUMENTS[:6])
    if office_settings.database_url:
        from tests.postgres import programs

        restored = request.getfixturevalue("postgres").create_database()
        live, dump = office_settings.database_url.get_secret_value(), tmp_path / "inbox.dump"
        subprocess.run([programs() / "pg_dump", "--format=custom", f"--file={dump}", live], check=True)
        subprocess.run([programs() / "pg_restore", f"--dbname={restored}", dump], check=True)
    else:
        copy_sqlite(office_settings.data_dir / "inbox.db", tmp_path / "inbox.db")
    route_and_deliver(office_settings, DOCUMENTS[6:12])

    if office_settings.database_url:
        office_settings = office_settings.model_copy(update={"database_url": SecretStr(restored)})
    else:
        for path in office_settings.data_dir.glob("inbox.db*"):
            path.unlink()
        shutil.copy(tmp_path / "inbox.db", office_settings.data_dir)
    assert {document for _, document in inbox(office_settings)} == {document.id for document in DOCUMENTS[:6]}
    sent, stored = route_and_deliver(office_settings, DOCUMENTS[12:])
    assert stored == sent
    assert {document for _, document in stored} == {document.id for document in DOCUMENTS}


@embedded_only
def test_a_restored_inbox_keeps_its_history_beside_a_new_bus(bus_settings, model_store, tmp_path):
    _, before = route_and_deliver(bus_settings, DOCUMENTS[:6])
    fresh = Settings(data_dir=tmp_path / "fresh", models=bus_settings.models_location)
    fresh.data_dir.mkdir()
    copy_sqlite(bus_settings.data_dir / "inbox.db", fresh.data_dir / "inbox.db")
    sent, stored = route_and_deliver(fresh, DOCUMENTS[3:])
    assert stored == sorted({*before, *sent})


@embedded_only
def test_a_backup_holds_only_live_records_and_a_restore_overwrites_nothing(bus, tmp_path):
    topic, file = bus.topics.interventions, tmp_path / "topics.gz"
    history = [("a", b"old"), ("erased", b"private"), ("a", b"\xff new"), ("erased", None), ("b", b"b"), ("c", b"c")]
    bus.publish(Outgoing(topic, *record) for record in history)
    assert backup.save(bus, file)["interventions"] == 3
    assert b"private" not in gzip.decompress(file.read_bytes())
    assert file.stat().st_mode & 0o077 == 0
    with open_bus(Settings(data_dir=tmp_path / "new")) as new:
        new.publish([Outgoing(topic, "b", b"corrected"), Outgoing(topic, "c", None)])
        assert [backup.restore(new, file).total() for _ in range(2)] == [1, 0]
        assert {m.key: m.value for m in read(new, topic)} == {"a": b"\xff new", "b": b"corrected", "c": None}


@embedded_only
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (gzip.compress(b'{"streamfilter-backup": 1}\n' + b'["members", "k", "v"]\n' * 9000, mtime=0)[:-9], "damaged"),
        (gzip.compress(b'{"id": "a speech"}\n', mtime=0), "not written by"),
        (b"plain text", "not written by"),
        (gzip.compress(b'{"streamfilter-backup": 99}\n', mtime=0), "format 99"),
    ],
    ids=["cut short", "other JSON", "not gzip", "newer"],
)
def test_a_bad_backup_is_refused_whole(bus, tmp_path, content, reason):
    (tmp_path / "topics.gz").write_bytes(content)
    with pytest.raises(StreamfilterError, match=reason):
        backup.restore(bus, tmp_path / "topics.gz")
    assert not read(bus, bus.topics.members)


def test_an_empty_bus_does_not_replace_a_backup(embedded_settings, tmp_path):
    (tmp_path / "topics.gz").write_text("last night's")
    with pytest.raises(BusError, match="the bus is empty"):
        command(embedded_settings, "backup", tmp_path / "topics.gz")
    assert (tmp_path / "topics.gz").read_text() == "last night's"


def test_restoring_a_lost_bus_does_not_bring_back_one_who_was_erased_since(embedded_settings, tmp_path):
    with open_bus(embedded_settings) as bus:
        bus.publish(Outgoing(bus.topics.interventions, s.id, s.dump()) for s in parliament.speeches(12))
        records = RosterEntry(id="saltmarsh", name="Member for Saltmarsh"), Preferences(mp_id="saltmarsh", volume=1)
        bus.publish(member_message(bus.topics.members, record) for record in records)
    command(embedded_settings, "token", "--mp", "saltmarsh")
    command(embedded_settings, "backup", tmp_path / "topics.gz")
    command(embedded_settings, "members", "erase", "saltmarsh", "--yes")
    for path in embedded_settings.data_dir.glob("bus.sqlite*"):
        path.unlink()
    command(embedded_settings, "restore", tmp_path / "topics.gz")
    with open_bus(embedded_settings) as bus:
        speakers = [speech.mp_id for speech in read(bus, bus.topics.interventions, Intervention)]
        assert speakers == [speech.mp_id for speech in parliament.speeches(12) if speech.mp_id != "saltmarsh"]
        kept = [message.value for message in read(bus, bus.topics.members) if message.value]
        assert kept == [RosterEntry(id="saltmarsh", erased=True).dump()]
