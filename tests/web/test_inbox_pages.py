import datetime as dt
import html
import re
import time

import feedparser
import pytest

from streamfilter.bus import Message
from streamfilter.demo import parliament
from streamfilter.events import Feedback, Routing
from streamfilter.inbox import archive, intake
from streamfilter.ingest import Report, read_documents
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.desk import paper, shelve
from tests.filter.harness import read
from tests.offices import event, hidden, items


def unread(site):
    return {item.title for item in items(site.database, show="unread")}


def next_page(client, page):
    return client.get(html.unescape(re.search('rel="next" href="(.*?)"', page)[1])).text


def amend_for_another(site):
    amended = Routing(
        document_id="d1", fingerprint="new", model_version="v1", scores={}, notified=("south",), text="Golf courses"
    )
    intake.store_routings(site.database, site.settings, [Message("r", 0, 0, "d1", amended.dump(), time.time() + 1)])


def test_a_title_leads_to_the_items_page_and_opening_that_marks_it_read(site):
    site.store(event())
    client, form = site.signed_in("north")
    assert '<a href="/items/1">Harbour dredging</a>' in client.get("/").text
    client.get("/items/1", headers={"Sec-Purpose": "prefetch"})
    assert unread(site)
    assert "Mark as unread" in client.get("/items/1").text
    assert not unread(site)
    client.post("/items/1", data=form | {"mark": "unread", "back": "/items/1"}, follow_redirects=True)
    assert unread(site)


def test_marking_all_spares_what_came_after_the_first_page_and_can_be_undone(site):
    site.store(*(event("north", str(n), f"Paper {n}", score=n / 100) for n in range(30)))
    client, _ = site.signed_in("north")
    client.get("/items/1")
    first = client.get("/?show=unread").text
    site.store(event("north", "late", "Late", score=0.9))
    second = next_page(client, first)
    assert "More has arrived" in second
    after = client.post("/read", data=hidden(second, "/read"), follow_redirects=True).text
    assert (unread(site), "Late" in after, "Nothing is unread" in after) == ({"Late"}, True, False)
    client.post("/unread", data=hidden(after, "/unread"))
    assert unread(site) == {"Late", *(f"Paper {n}" for n in range(1, 30))}


def test_an_empty_later_page_does_not_say_that_nothing_is_unread(site):
    site.store(*(event("north", str(n), f"Paper {n}", score=n / 100) for n in range(26)))
    client, _ = site.signed_in("north")
    client.get("/items/26")
    site.store(event("north", "more"))
    cursor = re.search(r"cursor=([\w-]+)", client.get("/?show=unread").text)[1]
    client.get("/items/1")
    page = client.get("/", params={"show": "unread", "cursor": cursor}).text
    assert ("end of the list" in page, "Nothing is unread" in page) == (True, False)


def test_an_amendment_of_an_old_document_is_filed_under_today(site):
    old = dt.date(2020, 1, 1)
    site.store(event(date=old))
    assert [item.day for item in items(site.database)] == [old]
    for date in (old, dt.date(2020, 1, 2)):  # the second only corrects the date
        site.store(event(title="Amended", date=date))
        [item] = items(site.database)
        assert item.day == dt.datetime.fromtimestamp(item.arrived, dt.UTC).date()


def test_a_mark_teaches_only_the_version_that_the_office_saw(site):
    site.store(event(passage="Dredging the harbour"))
    client, _ = site.signed_in("north")
    form = hidden(client.get("/").text, "/items/1") | {"mark": "not-relevant"}
    amend_for_another(site)
    client.post("/items/1", data=form)
    site.store(event(title="Golf courses"))
    assert "amended while the page was open" in client.post("/items/1", data=form, follow_redirects=True).text
    assert [mark.text for mark in read(site.bus, site.bus.topics.feedback, Feedback)] == ["Dredging the harbour"]
    assert unread(site) == {"Golf courses"}


def test_a_mark_on_an_earlier_version_takes_its_text_from_the_archive(site):
    shelve(site.database, site.settings, paper(tags=("ports",)), paper(text="Golf courses"))
    first, _ = archive.versions_of(site.database, (), archive.document_key("d1"))
    site.store(event(fingerprint=first.fingerprints[0]))
    amend_for_another(site)
    client, form = site.signed_in("north")
    client.post("/items/1", data=form | {"mark": "relevant"})
    [mark] = read(site.bus, site.bus.topics.feedback, Feedback)
    assert (mark.text, mark.tags) == (paper().text, ("ports",))


def test_the_pages_the_feed_and_the_api_say_when_an_item_is_an_earlier_version(site):
    site.store(event())
    (client, _), feed, headers = site.signed_in("north"), f"/feed/{site.token('north', 'feed')}", site.bearer("north")

    def said():
        [listed] = site.client.get("/v1/members/north/notifications", headers=headers).json()["items"]
        return {
            listed.get("outdated", False),
            *("earlier version" in client.get(p).text for p in ("/", "/items/1", feed)),
        }

    before = feedparser.parse(client.get(feed).content).entries[0].updated
    assert said() == {False}
    amend_for_another(site)
    assert said() == {True}
    assert feedparser.parse(client.get(feed).content).entries[0].updated > before


def test_trying_a_text_agrees_with_publishing_it_as_a_file(site, small_model, tmp_path):
    ModelStore(site.settings.models_location).publish(small_model)
    (client, form), router, verdicts = site.signed_in("saltmarsh"), Router(small_model), set()
    for document in parliament.documents(27, seed=3):
        (file := tmp_path / "paper.txt").write_text(text := f"{document.title}\n\n{document.text}")
        why = router.why(next(read_documents([file], Report())), "saltmarsh")
        page = client.post("/try", data=form | {"text": text.replace("\n", "\r\n")}).text
        assert ("This would arrive" in page) == why.notified
        assert why.score is None or f"Score {why.score:.2f}" in page
        verdicts.add(why.notified)
    assert verdicts == {True, False}


def test_signing_in_leads_to_the_address_that_was_asked_for(site):
    asked = "/?q=cod+%26+chips&show=unread"
    for refused in (site.client.get(asked), site.client.post("/read", headers={"Referer": site.url + asked})):
        form = hidden(refused.text, "/sign-in") | {"token": site.token("north")}
        assert site.new_client().post("/sign-in", data=form).headers["location"] == asked


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("/preferences", {"mute_words": "golf\n" + "x" * 1001}, "Entry 2 of “Words to mute” is too long."),
        ("/preferences", {"always_tags": "\n".join(map(str, range(1001)))}, "“Tags to send” has too many entries."),
        ("/preferences", {"volume": "9"}, "“Volume” cannot take that value."),
        ("/try", {"title": "x" * 10_001}, "“Title” is too long. The limit is 10,000 characters."),
        ("/try", {}, "The document is empty"),
        ("/delivery/pause", {"paused": "true", "until": "soon"}, "“Pause until” needs a date"),
        ("/items/1", {"mark": "other"}, "not one that the site gave"),
    ],
)
def test_a_wrong_field_is_named_by_its_label(site, path, fields, message):
    client, form = site.signed_in("north")
    answer = client.post(path, data=form | fields)
    assert (answer.status_code, message in answer.text) == (422, True)


def test_a_tag_among_the_reasons_is_shown_without_its_prefix(site):
    site.store(event(terms=("body:Health Committee",)))
    assert "<bdi>Health Committee</bdi>" in site.signed_in("north")[0].get("/").text
