"""JSON Feed, versions 1 and 1.1: one document for each item."""

import json
import re
from collections.abc import Iterator
from typing import Any

from streamfilter.errors import RecordError
from streamfilter.ingest.context import READING, Context, Fields, Row
from streamfilter.ingest.dates import local_day
from streamfilter.ingest.feed_items import item_id
from streamfilter.ingest.html_page import shown_text
from streamfilter.ingest.limits import MAX_JSON_FEED_BYTES, read_whole
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import one_line

DESCRIPTION = "a feed"


def documents(source: Source, context: Context) -> Iterator[Row]:
    text = read_whole(context.text(source), MAX_JSON_FEED_BYTES)
    try:
        feed = json.loads(re.sub(r"\A\s*```\w*|```\s*\Z", "", text))  # a pasted one may have its Markdown fence
    except (json.JSONDecodeError, RecursionError) as error:
        raise RecordError(f"it is not a whole JSON Feed: {error}") from None
    if not isinstance(feed, dict) or not isinstance(feed.get("items"), list):
        raise RecordError("it is not a JSON Feed: it has no list of items")
    for number, item in enumerate(feed["items"], 1):
        if isinstance(item, dict):
            yield f"item {number}", _document(item, feed, context)
        else:
            context.report.refuse(source.at(f"item {number}"), "it is not a JSON object")


def _document(item: dict[str, Any], feed: dict[str, Any], context: Context) -> Fields:
    title, html = one_line(_string(item, "title")), _string(item, "content_html")
    text = max(_string(item, "content_text"), html and shown_text(html), _string(item, "summary"), key=len)
    attached = next((_string(one, "url") for one in _list(item, "attachments") if isinstance(one, dict)), "")
    url = _string(item, "url", "external_url")
    return {
        "id": item_id(_string(item, "id"), url, title or text, _string(feed, "home_page_url", "feed_url", "title")),
        "id_kind": "feed",
        # Release 0.1.0 took the items of a file for records, and found no text in them.
        "released_id": _string(item, "id"),
        "reading": READING,
        "released_text": lambda: "",
        "title": title or None,
        "text": text or None,
        "date": local_day(_string(item, "date_published", "date_modified"), context.options.time_zone),
        "url": url or attached or None,
        "tags": [tag for tag in _list(item, "tags") if isinstance(tag, str)],
        "language": _string(item, "language") or _string(feed, "language") or None,
    }


def _string(fields: dict[str, Any], *names: str) -> str:
    """The first of these that is filled. The format asks that a number be read as a string."""
    values = (str(fields[name]).strip() for name in names if isinstance(fields.get(name), str | int | float))
    return next(filter(None, values), "").encode(errors="replace").decode()  # an escape may name half a character


def _list(fields: dict[str, Any], name: str) -> list[Any]:
    return found if isinstance(found := fields.get(name), list) else []
