"""PDF files that have a text layer."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.limits import MAX_FILE_BYTES, MAX_PAGES, MB, read_whole
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import lines_of, slug

DESCRIPTION = "a PDF file"
PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_HYPHENATION = re.compile(r"[\x02\ufffe\xad](?:\r\n)?")
_STAMP_CHARACTERS = 20
"""A scanned page may still carry a page number or a stamp as text."""


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = read_whole(source.stream, MAX_FILE_BYTES)
    try:
        with PDFIUM, closing(pypdfium2.PdfDocument(content)) as pdf:
            stated = pdf.get_metadata_value("Title")
            pages, scanned = _pages(pdf)
    except pypdfium2.PdfiumError as error:
        raise RecordError(f"the PDF cannot be opened: {error}") from None
    lines = lines_of(_HYPHENATION.sub("", "\n".join(pages)))
    if not lines or len(scanned) == len(pages):
        raise RecordError("the PDF has no text: it looks scanned, so pass it through OCR first")
    for number in scanned:
        context.report.skip(source.at(f"page {number}"), "a scanned page with no text")
    # The stated title is often a file name or a template's, so it counts only if the first page shows it.
    title = stated if len(stated) > 8 and slug(stated) in slug(pages[0][:2000]) else None
    yield file_document(source, context, lines, title=title)


def _pages(pdf: pypdfium2.PdfDocument) -> tuple[list[str], list[int]]:
    """Each page's text, and the numbers of those that are only a picture."""
    if len(pdf) > MAX_PAGES:
        raise RecordError(f"it has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}")
    pages, scanned, size = [], [], 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
            pages.append(text := layer.get_text_bounded())
            if len(text.strip()) < _STAMP_CHARACTERS and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                scanned.append(number + 1)
        if (size := size + len(text)) > MAX_RECORD_BYTES:
            raise RecordError(f"its text is over the limit of {MAX_RECORD_BYTES // MB} MB")
    return pages, scanned
