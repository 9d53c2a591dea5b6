import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_network

import pytest

from streamfilter.bus import open_bus
from streamfilter.errors import RecordError
from streamfilter.ingest import Report, feeds, linked_pages
from streamfilter.ingest.ledger import open_ledger
from streamfilter.ingest.publisher import Publisher
from tests.ingest.files import pdf, reasons, rss

LOOPBACK = [ip_network("127.0.0.1/32")]


def serving(address):
    """A site. `pages` has each path's status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.asked.append(self.path)
            status, headers, body = http.pages.get(self.path, (404, {}, b""))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer((address, 0), Handler) as http:
        http.url, http.asked = f"http://{address}:{http.server_port}", []
        http.pages = {"/feed": (200, {}, rss(("1", "Tolls", "A summary.")))}
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


@pytest.fixture
def site():
    yield from serving("127.0.0.1")


@pytest.fixture
def private_site():
    yield from serving("127.0.0.2")


@pytest.fixture
def poll(site, embedded_settings):
    """Polls as after a restart, and gives the texts of all that has been published, and the problems."""

    def once(links=LOOPBACK):
        with open_bus(embedded_settings) as bus, open_ledger(embedded_settings.data_dir / "ingest.sqlite") as ledger:
            feeds.Feed(f"{site.url}/feed", ledger, Publisher(bus), links=links).poll(report := Report())
            with bus.reader(bus.topics.documents) as reader:
                return [json.loads(message.value)["text"] for message in reader.drain()], reasons(report)

    return once


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/html; charset=utf-8"}, b"<html><nav>Home</nav><p>A summary.<p>Tolls rise."),
        ({"Content-Type": "text/html; charset=utf-16-le"}, "<html><p>Tolls rise.".encode("utf-16-le")),
        ({"Content-Encoding": "gzip"}, gzip.compress(pdf(["Tolls rise."]))),
    ],
    ids=["page", "charset", "pdf"],
)
def test_an_item_gets_the_text_that_it_links_to_once(site, poll, headers, body):
    site.pages |= {"/papers/1": (302, {"Location": "/file"}, b""), "/file": (200, headers, body)}
    assert poll() == poll() == (["A summary.\nTolls rise."], "")
    assert site.asked.count("/file") == 1


def test_turning_links_on_or_off_repeats_nothing(site, poll):
    site.pages["/papers/1"] = site.pages["/papers/2"] = 200, {}, b"Tolls rise."
    assert poll(None) == poll() == (["A summary."], "")
    site.pages["/feed"] = 200, {}, rss(("2", "Weirs", "More."))
    assert len(poll()[0]) == len(poll(None)[0]) == 2
    assert "/papers/1" not in site.asked


def test_an_item_waits_for_a_failing_link_even_once_the_feed_has_dropped_it(site, poll):
    site.pages["/papers/1"] = 503, {}, b""
    assert poll() == ([], "")
    site.pages |= {"/feed": (500, {}, b""), "/papers/1": (200, {}, b"Tolls rise.")}
    with pytest.raises(RecordError, match="500"):
        poll()
    site.pages["/feed"] = 200, {}, rss()
    assert poll()[0] == ["A summary.\nTolls rise."]


def test_a_link_that_stays_away_does_not_lose_the_item(site, poll, monkeypatch):
    assert poll() == ([], "")
    monkeypatch.setattr(feeds, "WAIT_SECONDS", 0)
    texts, problems = poll()
    assert texts == ["A summary."]
    assert "404" in problems
    site.pages["/papers/1"] = 200, {}, b"Tolls rise."
    assert poll() == (["A summary."], "")


def test_private_addresses_are_not_fetched_directly_or_by_redirect(site, private_site, poll):
    assert "private or local address" in poll([])[1]
    assert site.asked == ["/feed"]
    site.pages["/feed"] = 200, {}, rss(("2", "Weirs", "More."))
    site.pages["/papers/2"] = 302, {"Location": f"{private_site.url}/feed"}, b""
    texts, problems = poll()
    assert (sorted(texts), private_site.asked) == (["A summary.", "More."], [])
    assert "private or local address" in problems


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ((403, {}, b""), "403"),
        ((302, {"Location": "/papers/1"}, b""), "redirects"),
        ((302, {"Location": "ftp://127.0.0.1/paper"}, b""), "https://HOST/PATH"),
        ((200, {}, b"x" * 2000), "limit"),
        ((200, {}, b"%PDF-1.4"), "cannot be opened"),
        ((200, {}, rss(("a", "A", "a"), ("b", "B", "b"))), "not one document"),
    ],
    ids=["forbidden", "loop", "scheme", "large", "damaged", "several"],
)
def test_a_link_that_cannot_be_read_leaves_the_feeds_text(site, poll, monkeypatch, page, reason):
    monkeypatch.setattr(linked_pages, "MAX_MARKUP_BYTES", 1000)
    site.pages["/papers/1"] = page
    texts, problems = poll()
    assert texts == ["A summary."]
    assert reason in problems
