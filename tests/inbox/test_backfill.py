"""How a backfill is stored, and what offices and the desk see of it."""

import datetime as dt
import itertools
import time

from streamfilter.bus import Message
from streamfilter.events import RosterEntry, Routing
from streamfilter.events.outputs import notification_id
from streamfilter.inbox import archive, intake, outcomes, reports
from streamfilter.inbox import notifications as inbox
from streamfilter.members import Directory
from tests.desk import found, paper, shelve
from tests.offices import event, items, store

NORTH = ("north",)


def sent(mp_id, name, **more):
    one = event(mp_id, name, fingerprint="f", **more)
    return one.model_copy(update={"id": notification_id(name, "f", mp_id)})


def test_in_any_order_each_live_version_alerts_once_and_no_backfill_replaces_it(database, office_settings):
    versions = list(itertools.product(("Draft", "Final"), (True, False)))
    for number, history in enumerate(itertools.product(versions, repeat=3)):
        alerts = set()
        for title, backfill in history:
            store(database, office_settings, event(document_id=str(number), title=title, backfill=backfill))
            item = inbox.find(database, NORTH, str(number))
            alerts.add(item.alert)
        live = [title for title, backfill in history if not backfill]
        assert len(alerts - {0}) == len(set(live)), history
        assert (item.title, item.unread, item.data.backfill) == ((live or [title])[-1], bool(live), not live), history


def test_under_an_alias_a_backfill_neither_hides_nor_silences_a_live_document(database, office_settings):
    directory = Directory([RosterEntry(id="north", aliases=["old"])])
    store(database, office_settings, sent("old", "a", backfill=True), sent("old", "b"))
    store(database, office_settings, sent("north", "a"), sent("north", "b", backfill=True), directory=directory)
    shown = inbox.page(database, ("north", "old")).items
    assert [(item.unread, item.data.backfill) for item in shown] == [(True, False)] * 2


def test_a_live_copy_does_not_alert_again_a_member_who_had_it_under_a_later_alias(database, office_settings):
    store(database, office_settings, sent("north", "a", backfill=True), sent("old", "a"))
    [told] = items(database, "old")
    store(
        database, office_settings, sent("north", "a"), directory=Directory([RosterEntry(id="north", aliases=["old"])])
    )
    [shown] = inbox.page(database, ("north", "old")).items
    assert (shown.alert, shown.data.backfill, shown.updated) == (told.alert, False, False)


def test_the_archive_lists_a_backfill_last_and_keeps_what_came_live(database, office_settings):
    shelve(database, office_settings, paper("live", "As amended"), paper("old", backfill=True))
    shelve(database, office_settings, paper("live", "Draft", backfill=True), paper("both", backfill=True))
    shelve(database, office_settings, paper("old", "Corrected", backfill=True), paper("older", backfill=True))
    shelve(database, office_settings, paper("both"))
    assert found(database) == ["both", "live", "older", "old"]
    assert (found(database, "draft"), found(database, "corrected")) == ([], ["old"])
    assert found(database, "", *archive.Filters(source="backfill").conditions()) == ["older", "old"]
    assert found(database, "", *archive.Filters(date_to=dt.date(9000, 1, 1)).conditions()) == ["both", "live"]
    assert len(archive.versions_of(database, (), archive.document_key("both"))) == 1


def test_the_desks_queue_and_reports_leave_a_backfill_out(database, office_settings):
    def route(offset, backfill):
        one = Routing(document_id="d1", fingerprint="f", model_version="v1", scores={}, notified=(), backfill=backfill)
        intake.store_routings(
            database, office_settings, [Message("routings", 0, offset, "d1", one.dump(), time.time())]
        )
        return outcomes.queue_length(database)

    shelve(database, office_settings, paper(backfill=True))
    store(database, office_settings, event(backfill=True))
    reports.refresh(database, office_settings)
    assert (route(0, True), reports.months(database)) == (0, {})
    assert outcomes.by_source(database, 0, time.time() + 1) == [("backfill", 1, 0, 0)]
    shelve(database, office_settings, paper())
    assert (route(1, None), route(2, True)) == (1, 1)


def test_an_office_sees_a_backfill_as_read_and_below_its_news(site):
    old = [
        event(document_id=name, date=date, backfill=True) for name, date in [("a", None), ("b", dt.date(2010, 1, 1))]
    ]
    site.store(event(document_id="live"), *old)
    shelve(site.database, site.settings, *(paper(str(number), backfill=True) for number in range(3)))
    assert [item.data.document_id for item in items(site.database) if item.unread] == ["live"]
    page = site.signed_in("north")[0].get("/").text
    assert page.index("Today") < page.index("2010") < page.index("Undated")
    assert page.count('"badge">Backfill') == 2

    def listed(path, **params):
        return site.client.get(path, params=params, headers=site.bearer("north")).json()

    asked = [{}, {"order": "changes"}, {"order": "ranked"}, {"q": "harbour"}]
    assert [len(listed("/v1/members/north/notifications", **one)["items"]) for one in asked] == [1, 1, 3, 3]
    rest = listed("/v1/documents", cursor=listed("/v1/documents", limit=1)["next"])
    assert [(one["id"], one["source"]) for one in rest["items"]] == [("1", "backfill"), ("0", "backfill")]


def test_a_backfill_does_not_outdate_an_alert_that_is_older_than_the_archive(database, office_settings):
    def route(offset, **more):
        one = Routing(document_id="d1", model_version="v1", scores={}, notified=NORTH, **more)
        message = Message("routings", 0, offset, "d1", one.dump(), time.time())
        intake.store_routings(database, office_settings, [message])

    store(database, office_settings, event(fingerprint="live"))
    route(0, fingerprint="live", text="As amended")
    shelve(database, office_settings, paper(text="A draft", backfill=True))
    route(1, fingerprint="draft", text="A draft", backfill=True)
    [item] = items(database)
    assert inbox.outdated(database, [item]) == {}
    assert inbox.feedback_on(database, item, True).text == "As amended"
