"""Web pages, without their navigation and scripts."""

import re
from collections.abc import Iterator

from lxml import etree

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, read_whole
from streamfilter.ingest.markup import HTML_LAYOUT, NEVER_TEXT, Element, drop, line_of, parse_html
from streamfilter.ingest.sources import Source

DESCRIPTION = "a web page"
_BOILERPLATE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|cookies?|banner|masthead|share|social|skip"
    r"|links|pagination|search|contentinfo|complementary)(?:$|[\s_-])",
    re.IGNORECASE,
)
_DATE_NAMES = ("article:published_time", "dc.date", "dc.date.issued", "dcterms.issued", "dcterms.date", "date")


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = read_whole(source.stream, MAX_MARKUP_BYTES)
    declared = re.search(rb"(?:charset|<\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)", content[:4096], re.IGNORECASE)
    encoding = context.options.encoding or (declared[1].decode().lower() if declared else "utf-8")
    try:
        # Browsers read both of these labels as Windows-1252, and pages rely on it.
        root = parse_html(content.decode("cp1252" if encoding in ("iso-8859-1", "us-ascii") else encoding))
    except LookupError:
        raise RecordError(f"it declares the unknown encoding {encoding}: name the right one with --encoding") from None
    meta = {(tag.get("property") or tag.get("name", "")).lower(): tag.get("content", "") for tag in root.iter("meta")}
    canonical = [link.get("href") for link in root.iter("link") if link.get("rel") == "canonical"]
    named = meta.get("og:title") or line_of(root.find("head/title"))
    main = _main(root)
    title = next(filter(None, map(line_of, main.iter("h1"))), named)
    day = find_date(" ".join(meta.get(name, "") for name in _DATE_NAMES))
    location, fields = file_document(source, context, HTML_LAYOUT.lines(main), title=title, day=day)
    url = next(iter(canonical), None) or meta.get("og:url") or ""
    yield location, fields | {"url": url if url.startswith(("http://", "https://")) else None}


def _main(root: Element) -> Element:
    """The page's own content. What looks like boilerplate stays if it holds most of the text."""
    drop(root.iter(*NEVER_TEXT))
    marked = root.xpath("//main | //*[@role='main']") or root.findall(".//article")
    main = marked[0] if len(marked) == 1 else root
    size = len(line_of(main))
    walk = etree.iterwalk(main, events=("start",))
    boilerplate = []
    for _, element in walk:
        if element is not main and _is_boilerplate(element, main is root) and len(line_of(element)) < size * 0.8:
            boilerplate.append(element)
            walk.skip_subtree()
    drop(boilerplate)
    return main


def _is_boilerplate(element: Element, whole_page: bool) -> bool:
    if element.get("hidden") is not None or element.get("aria-hidden") == "true":
        return True
    if element.tag in ("aside", "footer") or "display:none" in element.get("style", "").replace(" ", ""):
        return True
    names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
    suspect = (whole_page and element.tag == "header") or bool(_BOILERPLATE.search(names))
    return suspect and element.find(".//h1") is None
