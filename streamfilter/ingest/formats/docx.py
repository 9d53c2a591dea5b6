"""Word documents, with tracked changes accepted."""

import zipfile
from collections.abc import Iterator

from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.markup import Layout, any_namespace, drop, line_of, parse
from streamfilter.ingest.sources import Source

DESCRIPTION = "a Word document"
_LAYOUT = Layout(blocks="p br cr", spaced="tab")
_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
# A fallback repeats a text box for older programs, and the others hold codes or deleted text.
_NOT_TEXT = any_namespace("del moveFrom instrText Fallback posOffset align pctWidth pctHeight")
_TITLE_STYLES = ("title", "titel", "titre", "titulo", "ttulo", "titolo")


def documents(source: Source, context: Context) -> Iterator[Row]:
    lines, title = [], None
    with zipfile.ZipFile(source.stream) as package:
        for part in filter(set(package.namelist()).__contains__, _PARTS):
            root = parse(package.open(part))
            drop(root.iter(*_NOT_TEXT))
            for hyphen in root.iter("{*}noBreakHyphen"):
                hyphen.text = "-"
            styled = (style for style in root.iter("{*}pStyle") if "".join(style.values()).lower() in _TITLE_STYLES)
            title = title or next(filter(None, (line_of(style.getparent().getparent()) for style in styled)), None)
            lines += _LAYOUT.lines(root)
    yield file_document(source, context, lines, title=title)
