"""XML, parsed safely and a piece at a time, and the text of an element."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from lxml import etree

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, MB
from streamfilter.ingest.names import one_line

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
"""No XML text holds it, and unlike a paragraph separator it leaves a string at one byte a character."""
_SILENT = "silent"
_TAGS_REMEMBERED = 1000


def anywhere(names: str) -> tuple[str, ...]:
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
    if len(content := stream.read(MAX_MARKUP_BYTES + 1)) > MAX_MARKUP_BYTES:
        raise RecordError(f"its XML is larger than the limit of {MAX_MARKUP_BYTES // MB} MB")
    with _well_formed():
        return etree.parse(io.BytesIO(content.lstrip()), etree.XMLParser(**_SAFE)).getroot()


def line_of(element: Element | None) -> str:
    """All the text in an element, on one line."""
    return "" if element is None else one_line(etree.tostring(element, method="text", encoding=str, with_tail=False))


def drop(unwanted: Iterable[Element]) -> None:
    """Empty these elements. The text around them stays."""
    for element in list(unwanted):
        element.clear(keep_tail=True)
        element.text = " "


class Layout(dict[str, str]):
    """A format's tags that start a new line, that only part words, or that hold no text. Maps a full tag to its gap."""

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
