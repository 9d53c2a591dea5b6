"""The text that release 0.1.0 read from a file. Frozen: it must not follow improvements to the readers.

What that release published is recognised by this text, so that reading the same file better alerts nobody again.
"""

import io
import re
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress

from streamfilter.ingest.known_documents import KnownDocuments
from streamfilter.ingest.markup import Element, Layout, any_namespace, drop, line_of, parse, parse_html
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import VERSION_MARK, lines_of, slug
from streamfilter.ingest.worker import in_worker

_HTML_BLOCKS = "p div br li dt dd tr h1 h2 h3 h4 h5 h6 blockquote pre section article caption figcaption header"
_HTML_NEVER_TEXT = "head script style noscript template svg iframe object select button nav"
_BOILERPLATE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|footer|cookies?|banner|masthead|share|social|skip"
    r"|links|pagination|search|contentinfo|complementary)(?:$|[\s_-])",
    re.IGNORECASE,
)


def released_text(format_name: str, content: bytes, encoding: str | None) -> str | None:
    """The text, or None if that release would have refused the file."""
    with suppress(Exception):  # parsers fail in undocumented ways, and then nothing was published
        return in_worker(_text, format_name, content, encoding)  # these readers have no bound on their memory
    return None


def was_read_as_text(source: Source, published: KnownDocuments) -> bool:
    """Whether that release published this email, which it took for plain text, headers and all."""
    assert source.message
    name = slug(VERSION_MARK.sub("", source.name.stem[:200]))[:80] or "document"
    opening = "\n".join(lines_of(source.head.decode("utf-8-sig", "replace")))[:1500]
    header = re.compile(rf"^Message-ID:\s*{re.escape(source.message.message_id or '<>')}", re.IGNORECASE | re.MULTILINE)
    for known in published.candidates(f"{name}-{'0' * 16}", "", by_name=True):
        text = (version.document.text or "") if (version := known.load()) else ""
        if header.search(text) or (opening and text.startswith(opening)):
            return True
    return False


def _text(format_name: str, content: bytes, encoding: str | None) -> str:
    return "\n".join(_html(content, encoding) if format_name == "html" else _READERS[format_name](content))


def _pdf(content: bytes) -> list[str]:
    import pypdfium2

    pages = []
    with closing(pypdfium2.PdfDocument(content)) as pdf:
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
                pages.append(layer.get_text_bounded())
    return lines_of(re.sub(r"[\x02\ufffe\xad](?:\r\n)?", "", "\n".join(pages)))


def _docx(content: bytes) -> list[str]:
    lines = []
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        for part in ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml"):
            if part in package.namelist():
                root = parse(package.open(part))
                drop(root.iter(*any_namespace("del moveFrom instrText Fallback posOffset align pctWidth pctHeight")))
                for hyphen in root.iter("{*}noBreakHyphen"):
                    hyphen.text = "-"
                lines += Layout(blocks="p br cr", spaced="tab").lines(root)
    return lines


def _odt(content: bytes) -> list[str]:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        root = parse(package.open("content.xml"))
    drop(
        root.iter(*any_namespace("tracked-changes annotation note-citation binary-data automatic-styles scripts forms"))
    )
    return Layout(blocks="p h line-break", spaced="s tab").lines(root)


def _akoma_ntoso(content: bytes) -> list[str]:
    blocks = "p tr item li block heading subheading crossHeading longTitle"
    return Layout(blocks=blocks, spaced="td th br num eol", silent="meta toc").lines(parse(io.BytesIO(content)))


def _html(content: bytes, encoding: str | None) -> list[str]:
    declared = re.search(rb"(?:charset|<\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)", content[:4096], re.IGNORECASE)
    encoding = encoding or (declared[1].decode().lower() if declared else "utf-8")
    root = parse_html(content.decode("cp1252" if encoding in ("iso-8859-1", "us-ascii") else encoding))
    drop(root.iter(*_HTML_NEVER_TEXT.split()))
    marked = root.xpath("//main | //*[@role='main']") or root.findall(".//article")
    main = marked[0] if len(marked) == 1 else root
    size, unseen, boilerplate = len(line_of(main)), list(main), []
    while unseen:
        if _is_boilerplate(element := unseen.pop(), main is root) and len(line_of(element)) < size * 0.8:
            boilerplate.append(element)
        else:
            unseen += element
    drop(boilerplate)
    return Layout(blocks=_HTML_BLOCKS, spaced="td th").lines(main)


def _is_boilerplate(element: Element, whole_page: bool) -> bool:
    if element.get("hidden") is not None or element.get("aria-hidden") == "true":
        return True
    if element.tag in ("aside", "footer") or "display:none" in element.get("style", "").replace(" ", ""):
        return True
    names = " ".join(element.get(name, "") for name in ("id", "class", "role"))
    suspect = (whole_page and element.tag == "header") or bool(_BOILERPLATE.search(names))
    return suspect and element.find(".//h1") is None


_READERS: dict[str, Callable[[bytes], list[str]]] = {
    "pdf": _pdf,
    "docx": _docx,
    "odt": _odt,
    "akoma_ntoso": _akoma_ntoso,
}
