"""OpenDocument texts, with tracked changes accepted."""

import zipfile
from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.markup import Layout, any_namespace, drop, line_of, parse
from streamfilter.ingest.sources import Source

DESCRIPTION = "an OpenDocument text"
_LAYOUT = Layout(blocks="p h line-break", spaced="s tab")
_NOT_TEXT = any_namespace("tracked-changes annotation note-citation binary-data automatic-styles scripts forms")
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}style-name"


def documents(source: Source, context: Context) -> Iterator[Row]:
    with zipfile.ZipFile(source.stream) as package:
        if "content.xml" not in package.namelist():
            raise RecordError("it is damaged: it has no content.xml")
        root = parse(package.open("content.xml"))
    drop(root.iter(*_NOT_TEXT))
    title = next((line_of(line) for line in root.iter("{*}p") if line.get(_STYLE) == "Title"), None)
    yield file_document(source, context, _LAYOUT.lines(root), title=title)
