"""Web pages, without their navigation and scripts."""

import re
from collections.abc import Iterator

from lxml import etree

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.identity import file_document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES
from streamfilter.ingest.markup import Element, Layout, drop, line_of
from streamfilter.ingest.sources import Source

DESCRIPTION = "a web page"
_LAYOUT = Layout(
    blocks="p div br li dt dd tr h1 h2 h3 h4 h5 h6 blockquote pre section article caption figcaption header",
    spaced="td th",
)
_NEVER_TEXT = ("head", "script", "style", "noscript", "template", "svg", "iframe", "object", "select", "button", "nav")
_FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|cookies?|banner|masthead|share|social|skip"
    r"|links|pagination|search|contentinfo|complementary)(?:$|[\s_-])",
    re.IGNORECASE,
)
_DATE_NAMES = ("article:published_time", "dc.date", "dc.date.issued", "dcterms.issued", "dcterms.date", "date")


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = source.read(MAX_MARKUP_BYTES)
    declared = re.search(rb"(?:charset|<\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)", content[:4096], re.IGNORECASE)
    encoding = context.options.encoding or (declared[1].decode().lower() if declared else "utf-8")
    try:
        # Browsers read both of these labels as Windows-1252, and pages rely on it.
        root = _parse(content.decode("cp1252" if encoding in ("iso-8859-1", "us-ascii") else encoding))
    except LookupError:
        raise RecordError(f"it declares the unknown encoding {encoding}: name the right one with --encoding") from None
    meta = {(tag.get("property") or tag.get("name", "")).lower(): tag.get("content", "") for tag in root.iter("meta")}
    canonical = [link.get("href") for link in root.iter("link") if link.get("rel") == "canonical"]
    named = meta.get("og:title") or line_of(root.find("head/title"))
    main = _main(root)
    title = next(filter(None, map(line_of, main.iter("h1"))), named)
    day = find_date(" ".join(meta.get(name, "") for name in _DATE_NAMES))
    spot, fields = file_document(source, context, _LAYOUT.lines(main), title=title, day=day)
    url = next(iter(canonical), None) or meta.get("og:url") or ""
    yield spot, fields | {"url": url if url.startswith(("http://", "https://")) else None}


def text_of(fragment: str) -> str:
    """The text of a piece of HTML, such as a table's cell or a feed's summary."""
    root = _parse(fragment)
    drop(root.iter(*_NEVER_TEXT))
    return "\n".join(_LAYOUT.lines(root))


def _parse(page: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True)
    root = etree.fromstring(page.removeprefix("\ufeff").encode(errors="replace") or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise RecordError(f"the HTML cannot be read whole: {fatal[0].message}")
    return etree.Element("html") if root is None else root


def _main(root: Element) -> Element:
    """The page's own content. What looks like furniture stays if it holds most of the text."""
    drop(root.iter(*_NEVER_TEXT))
    marked = root.xpath("//main | //*[@role='main']") or root.findall(".//article")
    main = marked[0] if len(marked) == 1 else root
    size = len(line_of(main))
    walk = etree.iterwalk(main, events=("start",))
    furniture = []
    for _, element in walk:
        if element is not main and _is_furniture(element, main is root) and len(line_of(element)) < size * 0.8:
            furniture.append(element)
            walk.skip_subtree()
    drop(furniture)
    return main


def _is_furniture(element: Element, whole_page: bool) -> bool:
    if element.get("hidden") is not None or element.get("aria-hidden") == "true":
        return True
    if element.tag in ("aside", "footer") or "display:none" in element.get("style", "").replace(" ", ""):
        return True
    names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
    suspect = (whole_page and element.tag == "header") or bool(_FURNITURE.search(names))
    return suspect and element.find(".//h1") is None
