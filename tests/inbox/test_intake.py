import datetime as dt
import itertools
import time

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from streamfilter.bus import Message
from streamfilter.delivery import subscriptions
from streamfilter.errors import RecordError
from streamfilter.events import Routing
from streamfilter.inbox import intake, offices, tokens
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import metadata, positions
from tests.offices import event, items, messages, store

NORTH = ("north",)


def read_all(database):
    inbox.mark_read(database, NORTH, through=inbox.MAX_ID)


def titles(found):
    return [item.title for item in found]


def test_an_amendment_updates_the_item_and_a_repeat_changes_nothing(database, office_settings):
    first, second = event(title="Draft on herring"), event(title="Report on mackerel")
    assert +store(database, office_settings, first, first) == {"stored": 1, "repeat": 1}
    read_all(database)
    store(database, office_settings, first)
    assert [(item.unread, item.updated) for item in items(database)] == [(False, False)]

    store(database, office_settings, second)
    assert [(item.title, item.unread, item.updated) for item in items(database)] == [("Report on mackerel", True, True)]
    assert (len(items(database, query="mackerel")), len(items(database, query="herring"))) == (1, 0)

    read_all(database)
    alert = items(database)[0].alert
    store(database, office_settings, first)
    assert [(item.title, item.unread, item.alert) for item in items(database)] == [("Draft on herring", False, alert)]


def test_a_corrected_link_or_date_goes_on_show_and_alerts_nobody(database, office_settings):
    store(database, office_settings, event(date=dt.date(2010, 1, 1)))
    read_all(database)
    alert, link = items(database)[0].alert, "https://parliament.example/right"
    for date, backfill in [(dt.date(2010, 1, 1), True), (dt.date.today(), False)]:
        assert +store(database, office_settings, *[event(url=link, date=date)] * 2) == {"stored": 1, "repeat": 1}
        (item,) = items(database)
        assert (item.link, item.data.date, item.backfill) == (link, date, backfill)
        assert (item.unread, item.updated, item.alert) == (False, False, alert)


def test_an_item_is_outdated_while_the_last_version_is_one_that_the_member_was_not_sent(database, office_settings):
    def outdated_after(*versions, at):
        routings = [
            Routing(document_id="d1", fingerprint=sent.data.fingerprint, model_version="v1", scores={}, notified=to)
            for sent, to in versions
        ]
        batch = [Message("routings", 0, 0, "d1", routing.dump(), at + n) for n, routing in enumerate(routings)]
        intake.store_routings(database, office_settings, batch)
        return bool(inbox.outdated(database, items(database)))

    first, second = event(title="Herring"), event(title="Roads")
    store(database, office_settings, first, at=100)
    assert not outdated_after((second, ("south",)), at=10)  # the item's own routing has yet to be stored
    assert not outdated_after((first, NORTH), at=101)
    assert outdated_after((second, ()), at=110)
    assert not outdated_after((first, NORTH), at=120)
    assert outdated_after((first, NORTH), (second, ()), at=130)


def test_any_batching_and_any_rereading_leave_the_last_published_versions(database, office_settings):
    runs = itertools.count()

    @hypothesis_settings(max_examples=20, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("123")), min_size=1, max_size=12), st.data())
    def check(published, data):
        mp_id = f"m{next(runs)}"
        log = messages(*(event(mp_id, document, version) for document, version in published))
        done = 0
        while done < len(log):
            start = data.draw(st.integers(0, done))
            end = data.draw(st.integers(done + 1, len(log)))
            intake.store_notifications(database, office_settings, log[start:end])
            done = end
        before = items(database, mp_id)
        assert {item.data.document_id: item.title for item in before} == dict(published)
        assert len(before) == len(dict(published))

        with database.writing() as connection:
            connection.execute(positions.delete())
        assert intake.store_notifications(database, office_settings, log)["stored"] == 0
        assert items(database, mp_id) == before

    check()


def test_a_failure_half_way_stores_neither_rows_nor_position(database, office_settings, monkeypatch):
    batch = messages(event())
    with monkeypatch.context() as patch:
        patch.setattr(intake.search, "index", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            intake.store_notifications(database, office_settings, batch)
    assert items(database) == []
    assert intake.store_notifications(database, office_settings, batch)["stored"] == 1


def test_a_topic_made_anew_is_not_taken_for_one_already_read(database, office_settings):
    [old], [new] = messages(event(title="Old"), at=2e9), messages(event(title="New"), at=2e9 + 1)
    intake.store_notifications(database, office_settings, [old._replace(offset=500)])
    intake.store_notifications(database, office_settings, [new._replace(offset=0)])
    assert titles(items(database)) == ["New"]


def test_bad_messages_are_skipped_and_odd_good_ones_stored(database, office_settings, caplog):
    odd = event(document_id="𝕏" * 512 + "\0", title="Nul\0 'quote' \\ back:* & (slash) ½ " + "x" * 9000)
    batch = messages(event(), event(), event("a\0b"), event().model_copy(update={"id": "a\r\nb"}), odd)
    batch[:2] = batch[0]._replace(value=b"{"), batch[1]._replace(value=None)
    assert +intake.store_notifications(database, office_settings, batch) == {"stored": 1, "invalid": 4}
    assert f"notifications partition 0 offset {batch[0].offset}" in caplog.text
    assert [item.event for item in items(database, query="quote slash")] == [odd.dump()]


def test_ranking_is_by_day_then_score_and_a_backfill_sinks(database, office_settings):
    store(database, office_settings, event(document_id="1", title="yesterday", score=0.9), at=time.time() - 86_400)
    old = event(document_id="2", title="backfill", score=1, date=dt.date(2010, 1, 1))
    store(database, office_settings, old, *(event("north", t, t, score=s) for t, s in [("weak", 0.3), ("strong", 0.8)]))
    assert titles(items(database)) == ["strong", "weak", "yesterday", "backfill"]


def test_pages_cover_every_item_once_in_each_order(database, office_settings):
    store(
        database, office_settings, *(event(document_id=str(n), score=0.1 * (n % 3)) for n in range(11)), event("south")
    )
    for order in ("ranked", "newest", "changes"):
        pages = [inbox.page(database, NORTH, order=order, limit=4)]
        while pages[-1].next and pages[-1].items:
            pages.append(inbox.page(database, NORTH, order=order, limit=4, cursor=pages[-1].next))
        assert [item for page in pages for item in page.items] == items(database, order=order)
        assert len(items(database, order=order)) == 11
    store(database, office_settings, event(document_id="0", title="Amended"))
    assert titles(inbox.page(database, NORTH, order="changes", cursor=pages[-1].next).items) == ["Amended"]
    with pytest.raises(RecordError, match="cursor"):
        inbox.page(database, NORTH, cursor=pages[-1].next)


def test_search_agrees_on_both_engines(database, office_settings):
    papers = {"a": "EDUCACIÓN pública", "b": "EU farm-gate prices", "c": "Europe's farmers", "d": "Здоровье 教育改革"}
    store(database, office_settings, *(event("north", *paper, passage="Of note") for paper in papers.items()))
    store(database, office_settings, event("south", "e", "Farmers in the south"))
    expected = {
        "educacion": "a",
        "Públic": "a",
        "farm": "bc",
        "eu": "b",
        "prices farm": "b",
        "south": "",
        "note": "abcd",
    }
    expected |= {"здоров": "d", "教育": "d", '"farm" OR educacion': "", "farm* -( '": "bc", "%": "", "\0": "", "§": ""}
    expected |= {"far": "bc", "far pri": "b", "farmers": "c", "farmyard": "", "e": "", "eur eu": ""}
    found = {
        query: "".join(sorted(item.data.document_id for item in items(database, query=query))) for query in expected
    }
    assert found == expected


def test_marking_all_read_spares_what_arrived_since(database, office_settings):
    store(database, office_settings, event(document_id="1"), event("south"), event(document_id="2", title="Later"))
    inbox.mark_read(database, NORTH, through=items(database, "south")[0].change)
    assert titles(items(database, show="unread")) == ["Later"]
    assert inbox.unread(database, ("south",)) == 1


def test_an_erased_member_leaves_only_an_id_and_cannot_come_back(database, office_settings):
    store(database, office_settings, event(title="Zymurgy"), event("south"))
    token = tokens.issue(database, "member", "north")
    tokens.open_session(database, tokens.check(database, token), 1)
    subscriptions.add(database, NORTH, "email", "private@example.org")

    assert offices.erase(database, "north") == 1

    assert +store(database, office_settings, event(title="Zymurgy")) == {"barred": 1}
    assert tokens.check(database, token) is None
    with pytest.raises(RecordError, match="erased"):
        tokens.issue(database, "member", "north")
    with database.reading() as connection:
        rows = {table.name: connection.execute(table.select()).all() for table in metadata.sorted_tables}
    assert [name for name in rows if "north" in str(rows[name])] == ["erased"]
    assert rows["sessions"] == []
    assert len(items(database, "south", query="harbour")) == 1


def test_erasure_leaves_no_bytes_in_the_sqlite_files(embedded_settings):
    def on_disk():
        return b"".join(path.read_bytes() for path in embedded_settings.data_dir.glob("inbox.db*")).lower()

    with Database(embedded_settings) as database:
        store(database, embedded_settings, *(event(document_id=str(n), title="Zymurgy") for n in range(200)))
        assert b"ymurgy" in on_disk()
        offices.erase(database, "north")
        assert b"ymurgy" not in on_disk()
