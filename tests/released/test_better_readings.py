"""What release 0.1.0 misread is read rightly under the same id, and with the fingerprint that members already have."""

import json

import pytest

from streamfilter.bus import open_bus
from streamfilter.events import Document
from streamfilter.ingest import Report, read_documents
from streamfilter.ingest.publisher import Publisher
from streamfilter.text.fingerprint import fingerprint
from tests.ingest.emails import mail, mbox
from tests.ingest.files import reasons, rss, upload

PAGE = '<html><title>Tolls | Isles</title><meta property="og:site_name" content="Isles"><p>They rise.'
JSON_FEED = {
    "version": "https://jsonfeed.org/version/1",
    "items": [{"id": "7", "title": "Tolls", "content_text": "Up."}],
}


@pytest.fixture
def read_after(embedded_settings):
    """Reads a file against a bus that has what that release made of it."""
    with open_bus(embedded_settings) as bus:

        def read(released, name, content):
            (publisher := Publisher(bus)).documents([released])
            found = list(
                read_documents([upload(name, content)], report := Report(), published=publisher.documents_index)
            )
            return found, report

        yield read


@pytest.mark.parametrize(
    ("name", "content", "released", "now"),
    [
        ("tolls.html", PAGE, ("tolls-882adb9e7d32d489", "Tolls | Isles", "They rise."), "They rise."),
        (
            "feed",
            rss(("urn:1", "Tolls", "They <del>fall</del> rise.")),
            ("urn:1", "Tolls", "They fall rise."),
            "They rise.",
        ),
        ("feed.json", json.dumps(JSON_FEED), ("7", "Tolls", ""), "Up."),
    ],
    ids=["a site's name", "a deletion in a feed", "JSON Feed"],
)
def test_a_better_reading_is_no_new_version(read_after, name, content, released, now):
    identifier, title, text = released
    (found,), _ = read_after(Document(id=identifier, title=title, text=text or None), name, content)
    assert (found.id, found.title, found.text) == (identifier, "Tolls", now)
    assert found.same_version_as == fingerprint(title.encode(), text.encode())


def test_an_email_that_went_out_as_plain_text_does_not_go_out_again(read_after):
    first = mail("Quay", "Shut.", [("costs.txt", b"Costs\nHigh.")])
    raw = "\n".join(filter(None, mbox(first).decode().splitlines()))
    released = Document(id=f"papers-{'a' * 16}", title=raw.partition("\n")[0], text=raw)
    found, report = read_after(released, "papers.mbox", mbox(first, mail("Tolls", "Up.")))
    assert [document.title for document in found] == ["Costs", "Tolls"]
    assert reasons(report) == "skipped papers.mbox, message 1: release 0.1.0 published this email's own text"
