"""RSS and Atom: one document for each item. Nothing that a feed links to is fetched."""

import datetime as dt
import io
import re
from collections.abc import Iterator
from typing import Any

import feedparser

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, read_whole
from streamfilter.ingest.markup import html_text
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import digest, one_line

DESCRIPTION = "a feed"


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = read_whole(source.stream, MAX_MARKUP_BYTES)
    # A download that broke off parses too, and its last item would go out as an amendment with half its text.
    if not re.search(rb"</(\w+:)?(rss|feed|RDF)\s*>", content[-4096:].replace(b"\0", b""), re.IGNORECASE):
        raise RecordError("it is not a whole RSS or Atom feed")
    # Given bytes or a string, feedparser would try them as a file name or an address.
    parsed = feedparser.parse(io.BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    if parsed.bozo and not parsed.entries:
        raise RecordError(f"the feed cannot be read: {parsed.bozo_exception}")
    for number, entry in enumerate(parsed.entries, 1):
        yield f"item {number}", _document(entry, parsed.feed)


def _document(entry: Any, feed: Any) -> Fields:
    title = one_line(_text(entry.get("title_detail")))
    text = max(map(_text, [*entry.get("content", ()), entry.get("summary_detail")]), key=len)
    links = [link for link in entry.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
    url = next((link.href for link in links if "html" in link.get("type", "")), links[0].href if links else None)
    when = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    day = dt.date(*when[:3]) if when else None
    # Items without an id may all link to one page, and a bare number is unique only within its feed.
    identifier = entry.get("id") or f"{url or 'item'}#{digest(title or text)}"
    if ":" not in identifier or len(identifier) > 500:
        identifier = f"{digest(feed.get('link') or feed.get('title'), identifier)}/{identifier[:100]}"
    return {
        "id": identifier,
        "id_kind": "feed",
        "title": title or None,
        "text": text or None,
        "date": day,
        "url": url,
        "tags": [tag.term for tag in entry.get("tags", ()) if tag.get("term")],
        "language": feed.get("language"),
    }


def _text(detail: Any) -> str:
    if not detail:
        return ""
    text: str = detail.value.encode(errors="replace").decode()  # a character reference may name half a character
    return html_text(text) if "html" in detail.get("type", "") else text.strip()
