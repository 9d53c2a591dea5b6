"""Files that release 0.1.0 published keep their ids when they are read again, and alert nobody a second time."""

import sqlite3
from contextlib import closing

import pytest

from streamfilter.bus import open_bus
from streamfilter.delivery.service import deliver
from streamfilter.events import Document, Intervention, Notification
from streamfilter.inbox import inbox_lag
from streamfilter.model.store import ModelStore
from tests.filter.harness import command, filtering, read, settle
from tests.fixtures.released import copy_released
from tests.offices import Site, in_background, items, until


@pytest.fixture
def old(tmp_path):
    return copy_released("0.1.0-files", tmp_path)


def alerts(site):
    return {item.data.document_id: (item.alert, item.updated) for item in items(site.database, "saltmarsh")}


@pytest.mark.parametrize("expired", [False, True], ids=["recent", "only the routings are left"])
def test_publishing_the_same_files_again_alerts_nobody(old, small_model, expired):
    settings = old.settings
    if expired:
        with closing(sqlite3.connect(settings.data_dir / "bus.sqlite")) as connection, connection:
            topic = "SELECT id FROM topics WHERE name = 'streamfilter.documents'"
            assert connection.execute(f"DELETE FROM messages WHERE topic = ({topic})").rowcount == 8
    ModelStore(settings.models_location).publish(small_model)
    with Site(settings) as site, filtering(settings) as router, in_background(deliver, settings):

        def publish(path):
            assert command(settings, "publish", "documents", path).exit_code == 0
            settle(site.bus, router)
            until(lambda: inbox_lag(settings, site.bus) == 0)

        def sent():
            return [
                one for one in read(site.bus, site.bus.topics.notifications, Notification) if one.subject == "saltmarsh"
            ]

        before, first = alerts(site), {one.id for one in sent()}
        for _ in range(2):
            publish(old.folder / "documents")
        assert (len(before), alerts(site), len(sent())) == (8, before, 24)
        assert {document.id for document in read(site.bus, site.bus.topics.documents, Document)} == set(before)
        assert [one.data.document_id for one in sent() if one.id not in first] == ["p-1", "p-1"]
        assert all({one.id, one.data.other_id} & first for one in sent())

        page = old.folder / "documents/budget.html"
        page.write_text(page.read_text() + "<p>Work starts in May.</p>")
        publish(page)
        assert [key.partition("-")[0] for key, alert in alerts(site).items() if alert != before.get(key)] == ["budget"]
        assert set(alerts(site)) == set(before)


def test_speeches_keep_their_ids_and_another_table_does_not_take_them(old):
    folder = old.folder / "interventions"
    (folder / "a-tuesday.csv").write_text("id,date,speaker,text\n1,2024-03-12,Old Quay,Rents.\n")
    with open_bus(old.settings) as bus:
        before = {speech.id for speech in read(bus, bus.topics.interventions, Intervention)}
        assert command(old.settings, "publish", "interventions", folder).exit_code == 0
        after = {speech.id: speech.text for speech in read(bus, bus.topics.interventions, Intervention)}
    assert sorted(after[key] for key in before) == ["Buses.\nAnd trams.", "Oysters.", "Slipways."]
    assert [text for key, text in after.items() if key not in before] == ["Rents."]
