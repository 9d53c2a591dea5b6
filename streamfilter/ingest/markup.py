"""Safe parsing of XML and HTML, whole or as a stream, and the text of their elements."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from lxml import etree

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, MAX_SITTING_BYTES, MAX_SITTING_TAGS, MB, read_whole
from streamfilter.ingest.strings import one_line

Element = Any
"""An lxml element. Its stubs allow bytes and None nearly everywhere, which would bury the readers in casts."""
XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

# Entities that the file itself declares are expanded, within libxml2's limit on amplification. Nothing is fetched.
_SAFE: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,
}
_BREAK = "\x00"
"""Marks a line break. No XML text holds it, and unlike U+2029 it leaves a string at one byte a character."""
_SILENT = "silent"
_TAGS_REMEMBERED = 1000


def any_namespace(names: str) -> tuple[str, ...]:
    """Tags that match these names in any namespace, or in none."""
    return tuple("{*}" + name for name in names.split())


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        hint = " (external entities are never loaded)" if "not defined" in error.msg else ""
        raise RecordError(f"the XML cannot be read: {error.msg}{hint}") from None


def elements(stream: IO[bytes], tags: tuple[str, ...]) -> Iterator[Element]:
    """Each element with one of these tags, once it is complete. Pass it to `discard` to keep memory flat."""
    parser = etree.XMLPullParser(["end"], tag=tags, **_SAFE)
    with _well_formed():
        chunk = stream.read(MB // 16).lstrip()
        while chunk:
            parser.feed(chunk)
            yield from (element for _, element in parser.read_events())
            chunk = stream.read(MB // 16)
        parser.close()
        yield from (element for _, element in parser.read_events())


def discard(element: Element) -> None:
    """Free an element that has been read, and all that came before it."""
    element.clear()
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent


def parse(stream: IO[bytes]) -> Element:
    """The root of a whole file."""
    content = read_whole(stream, MAX_MARKUP_BYTES)
    with _well_formed():
        return etree.fromstring(content.lstrip(), etree.XMLParser(**_SAFE))


def parse_into(target: Any, stream: IO[bytes]) -> None:
    """Pass a whole file through a parser target, such as a `TextCollector`."""
    content = read_whole(stream, MAX_MARKUP_BYTES)
    with _well_formed():
        etree.fromstring(content.lstrip(), etree.XMLParser(target=target, **_SAFE))


def parse_sitting(stream: IO[bytes]) -> Element:
    """The root of a file that holds one sitting, within the limits for those."""
    if (content := read_whole(stream, MAX_SITTING_BYTES)).count(b"<") > MAX_SITTING_TAGS:
        raise RecordError(f"it has more than the limit of {MAX_SITTING_TAGS:,} tags for one sitting")
    return parse(io.BytesIO(content))


def line_of(element: Element | None) -> str:
    """All the text in an element, on one line."""
    return "" if element is None else one_line(etree.tostring(element, method="text", encoding=str, with_tail=False))


def drop(unwanted: Iterable[Element]) -> None:
    """Empty these elements. The text around them stays."""
    for element in list(unwanted):
        element.clear(keep_tail=True)
        element.text = " "


class Layout(dict[str, str]):
    """Turns markup into lines: `blocks` start a line, `spaced` tags part words, `silent` ones are left out."""

    def __init__(self, *, blocks: str, spaced: str, silent: str = "") -> None:
        kinds = (blocks, _BREAK), (spaced, " "), (silent, _SILENT)
        self._gaps = {name: gap for names, gap in kinds for name in names.split()}

    def __missing__(self, tag: str) -> str:
        gap = self._gaps.get(str(tag).rpartition("}")[2], "")
        return self.setdefault(tag, gap) if len(self) < _TAGS_REMEMBERED else gap

    def lines(self, element: Element) -> list[str]:
        """The element's text, a paragraph a line."""
        parts = [element.text or ""]
        # Each open element's remaining children, and what follows it. Sloppy HTML nests too deeply for recursion.
        open_elements = [(iter(element), "")]
        while open_elements:
            for inner in open_elements[-1][0]:
                gap = self[inner.tag]
                if gap == _SILENT:
                    parts += " ", inner.tail or ""
                elif len(inner):
                    parts += gap, inner.text or ""
                    open_elements.append((iter(inner), gap + (inner.tail or "")))
                    break
                else:
                    parts += gap, inner.text or "", gap, inner.tail or ""
            else:
                parts.append(open_elements.pop()[1])
        return [one_line(line) for line in map(str.strip, "".join(parts).split(_BREAK)) if line]


HTML_BLOCKS = "p div br li dt dd tr h1 h2 h3 h4 h5 h6 blockquote pre section article caption figcaption header"
HTML_LAYOUT = Layout(blocks=HTML_BLOCKS, spaced="td th")
NEVER_TEXT = ("head", "script", "style", "noscript", "template", "svg", "iframe", "object", "select", "button", "nav")


def html_text(fragment: str) -> str:
    """The text of a piece of HTML, such as a table's cell or a feed's summary."""
    root = parse_html(fragment)
    drop(root.iter(*NEVER_TEXT))
    return "\n".join(HTML_LAYOUT.lines(root))


def parse_html(page: str, target: Any = None) -> Element:
    """The page's root. With a parser `target`, that gets the page instead."""
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True, target=target
    )
    root = etree.fromstring(page.removeprefix("\ufeff").encode(errors="replace") or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise RecordError(f"the HTML cannot be read whole: {fatal[0].message}")
    return etree.Element("html") if root is None else root
