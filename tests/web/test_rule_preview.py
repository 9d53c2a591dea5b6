"""Trying interests and rules before saving them, on the page and the API."""

from functools import partial

import pytest

from streamfilter.delivery.schedule import RateLimit
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.inbox.recent import recent_documents
from streamfilter.web.rate_limits import LocalLimit
from tests.desk import shelve
from tests.offices import event, hidden

BASE = "/v1/members/north"
published = partial(ReplayedDocument, streamfilter_source="api")


@pytest.fixture
def recent(site):
    shelve(
        site.database,
        site.settings,
        published(id="d1", title="Buses in the towns of the north"),
        published(id="d2", title="The cost of housing and of the bus"),
        published(
            id="d3", title="Business of the House", text="It is for the week. " * 2000 + "Last come the lagoons."
        ),
        published(id="d4", title="A private note on the buses", only_for=["south"]),
    )
    site.store(event("north", "d2"), event("south", "d1"), event("south", "d4"))


def preview(site, **choices):
    answer = site.client.post(f"{BASE}/rules-preview", json=choices, headers=site.bearer("north"))
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_each_entry_shows_what_it_would_have_sent_or_held_back_and_nothing_is_saved(site, recent):
    found = preview(site, interests=["buses, trams"], always_words=["towns", "lagoon"], mute_words=["housing", "north"])
    assert [(one["field"], one["text"], [d["document_id"] for d in one["examples"]]) for one in found["entries"]] == [
        ("interests", "buses", []),
        ("interests", "trams", []),
        ("always_words", "towns", ["d1"]),
        ("always_words", "lagoon", ["d3"]),
        ("mute_words", "housing", ["d2"]),
        ("mute_words", "north", []),
    ]
    assert not site.state.directory.preferences


def test_an_office_learns_nothing_of_a_document_for_named_others(site, recent):
    found = preview(site, interests=["buses"], always_words=["private"])
    assert (found["documents"], [entry["matches"] for entry in found["entries"]]) == (3, [2, 0])
    assert [(one["document_id"], one["in_inbox"]) for one in found["entries"][0]["examples"]] == [
        ("d2", True),
        ("d1", False),
    ]
    assert preview(site, always_words=["Private"])["entries"][0]["cautions"] == []


def test_only_so_much_text_is_tried_on_either_database(database, office_settings, monkeypatch):
    monkeypatch.setattr("streamfilter.inbox.recent.MOST_BYTES", 25)
    shelve(database, office_settings, *(published(id=f"d{n}", text="ten bytes.", authors=["north"]) for n in range(3)))
    found = [one.document for one in recent_documents(database, ("north",))]
    assert [(one.id, one.authors) for one in found] == [("d2", ("north",)), ("d1", ("north",))]


def test_a_syntax_error_is_pointed_at_and_not_saved(site):
    wrong = {"always_words": ["<b> AND (tram"]}
    assert preview(site, **wrong)["entries"][0]["error"] == {
        "message": "This bracket is never closed.",
        "start": 8,
        "end": 9,
    }
    answer = site.client.put(f"{BASE}/preferences", json=wrong, headers=site.bearer("north"))
    assert answer.status_code == 422
    assert "character 9" in answer.json()["detail"]
    browser, form = site.signed_in("north")
    page = browser.post("/preferences", data=form | {"always_words": "<b> AND (tram"})
    assert page.status_code == 422
    assert "&lt;b&gt; AND <mark>(</mark>tram" in page.text
    assert not site.state.directory.preferences


def test_the_page_previews_what_was_typed_and_then_saves_it_with_its_commas(site, recent):
    browser, _ = site.signed_in("north")
    typed = {"always_words": "St. Ives, Cornwall\r\nbus"}
    form = hidden(browser.get("/preferences").text, "/preferences") | typed
    page = browser.post("/preferences/preview", data=form).text
    assert "Would have sent: 2" in page
    assert "Buses in the towns of the north" in page
    assert browser.post("/preferences", data=hidden(page, "/preferences") | typed).status_code == 303
    assert site.state.directory.preferences_of("north").always_words == ("St. Ives, Cornwall", "bus")
    assert "a comma does not separate rules" in browser.get("/preferences").text


def test_previews_are_rate_limited(site):
    site.state.previews = LocalLimit(RateLimit(1, 3600), "too many")
    preview(site)
    assert site.client.post(f"{BASE}/rules-preview", json={}, headers=site.bearer("north")).status_code == 429
