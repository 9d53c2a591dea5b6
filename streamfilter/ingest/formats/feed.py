"""RSS and Atom: one document for each item."""

import datetime as dt
import io
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import feedparser

from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES
from streamfilter.ingest.context import READING, Context, Fields, Row
from streamfilter.ingest.dates import local_day
from streamfilter.ingest.feed_items import item_id
from streamfilter.ingest.formats import json_feed
from streamfilter.ingest.html_page import shown_text
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, MB, check_tags, read_whole
from streamfilter.ingest.markup import html_text
from streamfilter.ingest.sources import Source, reporting_errors
from streamfilter.ingest.strings import one_line

DESCRIPTION = "a feed"
_CATEGORY = re.compile(rb"<(?:\w+:)?(?:(item|entry)|category|subject|keywords|(tags))[\s>][^<]*", re.IGNORECASE)
_MOST_CATEGORIES = 5000


def documents(source: Source, context: Context) -> Iterator[Row]:
    if source.head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        yield from json_feed.documents(source, context)
        return
    content = read_whole(source.stream, MAX_MARKUP_BYTES)
    check_tags(content)
    _check_items(content.replace(b"\0", b""))
    # A download that broke off parses too, and its last item would go out as an amendment with half its text.
    if not re.search(rb"</(\w+:)?(rss|feed|RDF)\s*>", content[-4096:].replace(b"\0", b""), re.IGNORECASE):
        raise RecordError("it is not a whole RSS or Atom feed")
    # Given bytes or a string, feedparser would try them as a file name or an address.
    parsed = feedparser.parse(io.BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    if parsed.bozo and not parsed.entries:
        raise RecordError(f"the feed cannot be read: {parsed.bozo_exception}")
    for number, entry in enumerate(parsed.entries, 1):
        with reporting_errors(context.report, source.at(f"item {number}")):
            yield f"item {number}", _document(entry, parsed.feed, context)


def _check_items(content: bytes) -> None:
    """feedparser takes 30 times an item's size, and compares each of its categories with all those before it."""
    count = start = longest = 0
    for found in _CATEGORY.finditer(content):
        if found[1]:
            count, start, longest = 0, found.start(), max(longest, found.start() - start)
        elif (count := count + 1 + found[0].count(b",") + found[0].count(b" ") * bool(found[2])) > _MOST_CATEGORIES:
            raise RecordError(f"an item has more than the limit of {_MOST_CATEGORIES:,} categories")
    if max(longest, len(content) - start) > MAX_RECORD_BYTES:
        raise RecordError(f"an item is over the limit of {MAX_RECORD_BYTES // MB} MB")


def _document(entry: Any, feed: Any, context: Context) -> Fields:
    title, text = _words(entry, shown_text)
    # The id of an item that states none comes from its words as release 0.1.0 read them, deletions and all.
    released = cache(partial(_words, entry, html_text))
    stated = entry.get("id")
    links = [link for link in entry.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
    url = next((link.href for link in links if "html" in link.get("type", "")), links[0].href if links else None)
    when = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    written = local_day(entry.get("published") or dict.get(entry, "updated") or "", context.options.time_zone)
    enclosed = next((link.get("href") for link in entry.get("links", ()) if link.get("rel") == "enclosure"), None)
    return {
        "id": item_id(
            stated, url, "" if stated else released()[0] or released()[1], feed.get("link") or feed.get("title")
        ),
        "id_kind": "feed",
        "reading": READING,
        "released_text": lambda: released()[1] if released()[1].split() != text.split() else None,
        "title": title or None,
        "text": text or None,
        "date": written or (dt.date(*when[:3]) if when else None),
        "url": url or enclosed,
        "tags": [tag.term for tag in entry.get("tags", ()) if tag.get("term")],
        "language": feed.get("language"),
    }


def _words(entry: Any, read_html: Callable[[str], str]) -> tuple[str, str]:
    """An item's title, and the longest of its texts."""
    texts = (_text(detail, read_html) for detail in (*entry.get("content", ()), entry.get("summary_detail")))
    return one_line(_text(entry.get("title_detail"), read_html)), max(texts, key=len)


def _text(detail: Any, read_html: Callable[[str], str]) -> str:
    if not detail:
        return ""
    text: str = detail.value.encode(errors="replace").decode()  # a character reference may name half a character
    return read_html(text) if "html" in detail.get("type", "") else text.strip()
