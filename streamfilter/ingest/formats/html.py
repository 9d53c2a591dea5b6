"""Web pages, without the site around them."""

import re
from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.html_page import read_page
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, read_whole
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import codec_of

DESCRIPTION = "a web page"
_DATE_NAMES = ("article:published_time", "dc.date", "dc.date.issued", "dcterms.issued", "dcterms.date", "date")


def documents(source: Source, context: Context) -> Iterator[Row]:
    page = read_page(_decoded(source, context))
    day = find_date(" ".join(page.meta.get(name, "")[:100] for name in _DATE_NAMES))
    location, fields = file_document(source, context, page.lines, title=page.title, day=day)
    url = page.meta.get("canonical") or page.meta.get("og:url") or ""
    yield location, fields | {"url": url if url.startswith(("http://", "https://")) else None}


def _decoded(source: Source, context: Context) -> str:
    content = read_whole(source.stream, MAX_MARKUP_BYTES)
    declared = re.search(rb"(?:charset|<\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)", content[:4096], re.IGNORECASE)
    encoding = source.encoding or context.options.encoding or (declared[1].decode().lower() if declared else "utf-8")
    try:
        return content.decode(codec_of(encoding) or "cp1252")  # as browsers read ASCII
    except LookupError:
        raise RecordError(f"it declares the unknown encoding {encoding}: name the right one with --encoding") from None
