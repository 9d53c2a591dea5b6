import json

import pytest

from streamfilter.ingest import Report, read_documents
from streamfilter.ingest.formats import json_feed
from tests.ingest.files import documents, reasons, rss, upload

ITEMS = [
    {
        "id": 7,
        "title": "Tolls",
        "content_html": "<p>They <del>fall</del>rise.</p>",
        "tags": ["roads"],
        "url": "https://a.example/7",
    },
    {"id": "urn:8", "content_text": "a < b", "date_published": "2024-03-05T00:15:00+01:00", "language": "es"},
    "not an item",
    {"id": "urn:9", "title": "Map", "attachments": [{"url": "https://a.example/map.pdf"}]},
]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_json_feed(sort_keys):
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Papers " * 3000, "language": "en", "items": ITEMS}
    (first, second, third), report = documents(("feed.json", json.dumps(feed, sort_keys=sort_keys)))
    assert (first.title, first.text, first.tags, first.url) == (
        "Tolls",
        "They rise.",
        ("roads",),
        "https://a.example/7",
    )
    assert first.id.endswith("/7")
    assert (second.id, second.text, str(second.date), second.language) == ("urn:8", "a < b", "2024-03-05", "es")
    assert (third.url, third.language) == ("https://a.example/map.pdf", "en")
    assert reasons(report) == "refused feed.json, item 3: it is not a JSON object"


def test_a_json_feed_that_is_cut_short_or_too_large_is_refused(monkeypatch):
    feed = json.dumps({"version": "https://jsonfeed.org/version/1", "items": ITEMS})
    assert len(documents(("a.json", f"```json\n{feed}\n```\n"))[0]) == 3
    sent_as_json = upload("body", feed)._replace(format="jsonl")
    assert list(read_documents([sent_as_json], Report()))[1].text == "a < b"
    assert "not a whole JSON Feed" in reasons(documents(("a", feed[:-20]))[1])
    monkeypatch.setattr(json_feed, "MAX_JSON_FEED_BYTES", 100)
    assert "limit" in reasons(documents(("a", feed))[1])


@pytest.mark.parametrize(
    ("stamp", "zone", "day"),
    [
        ("Tue, 05 Mar 2024 08:00:00 +1100", "UTC", "2024-03-05"),
        ("Tue, 05 Mar 2024 22:00:00 EST", "Europe/Madrid", "2024-03-05"),
        ("Tue, 05 Mar 2024 00:30:00 CET", "America/Toronto", "2024-03-05"),
        ("2024-03-05T21:00:00-08:00", "UTC", "2024-03-05"),
        ("Mon, 04 Mar 2024 22:00:00 GMT", "Australia/Sydney", "2024-03-05"),
        ("2024-03-05T00:00:00Z", "America/Toronto", "2024-03-05"),
        ("mar, 05 mar 2024 00:15:00 +0100", "UTC", "2024-03-05"),
        ("soon", "UTC", "None"),
    ],
)
def test_an_item_has_its_local_date(stamp, zone, day):
    feed = rss(("urn:1", "Tolls", "Up")).replace(b"Tue, 05 Mar 2024 10:00:00 GMT", stamp.encode())
    assert str(documents(("feed", feed), time_zone=zone)[0][0].date) == day


def test_endless_categories_are_refused():
    many = rss(*[("urn:1", "Tolls", "Up")] * 20).replace(b"</item>", b"<category>roads</category>" * 300 + b"</item>")
    assert not documents(("feed", many))[1].refused
    assert "limit of 5,000 categories" in reasons(documents(("feed", many.replace(b"</item><item>", b"")))[1])


def test_an_enormous_item_is_refused(monkeypatch):
    monkeypatch.setattr("streamfilter.ingest.formats.feed.MAX_RECORD_BYTES", 1000)
    assert not documents(("feed", rss(*[("urn:1", "Tolls", "Up")] * 20)))[1].refused
    assert "an item is over the limit" in reasons(documents(("feed", rss(("urn:1", "Tolls", "Up " * 400))))[1])
