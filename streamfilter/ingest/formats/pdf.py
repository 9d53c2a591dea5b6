"""PDF files as they are printed: without line numbers and running headers, and with scanned pages read by OCR."""

from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.front_matter import own_date
from streamfilter.ingest.limits import (
    MAX_FILE_BYTES,
    MAX_OCR_PAGES,
    MAX_PAGES,
    MAX_PDF_LINES,
    bounded_lines,
    read_whole,
)
from streamfilter.ingest.pdf.file import STAMP_CHARACTERS, picture_of, read_pages
from streamfilter.ingest.pdf.hyphenation import with_whole_words
from streamfilter.ingest.pdf.line_numbers import without_line_numbers
from streamfilter.ingest.pdf.ocr import NoOcr, ocr_languages, recognise
from streamfilter.ingest.pdf.pages import Page, body_size
from streamfilter.ingest.pdf.running_lines import without_running_lines
from streamfilter.ingest.pdf.title import title_of
from streamfilter.ingest.sources import Source
from streamfilter.ingest.worker import in_worker

DESCRIPTION = "a PDF file"


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = read_whole(source.stream, MAX_FILE_BYTES)
    stated, pages, scanned = in_worker(read_pages, content, MAX_PAGES, MAX_PDF_LINES)
    if scanned:
        _read_scans(content, pages, scanned, source, context)
    if not any(page.lines for page in pages):
        raise RecordError("the PDF has no text, and OCR finds none" if scanned else "the PDF has no text")
    size = body_size(line for page in pages for line in page.lines)
    pages, running = without_running_lines(without_line_numbers(pages), size)
    lines = with_whole_words(bounded_lines(line.text for page in pages for line in page.lines))
    title = title_of(next(page.lines for page in pages if page.lines), running, size, stated)
    location, fields = file_document(source, context, lines, title=title)
    day = own_date(lines, title, context.options.dates) or own_date(
        [line.text for line in running], None, context.options.dates
    )
    yield location, fields | {"date": day or fields["date"]}


def _read_scans(content: bytes, pages: list[Page], scanned: list[int], source: Source, context: Context) -> None:
    """Put what OCR finds in place of the scanned pages. Without OCR, report them."""
    try:
        if len(scanned) > MAX_OCR_PAGES:
            raise NoOcr(f"the limit for OCR is {MAX_OCR_PAGES} pages, so pass it through OCR first")
        languages = ocr_languages(context.options.ocr)
    except NoOcr as remedy:
        blank = [index for index in scanned if pages[index].characters < STAMP_CHARACTERS]
        if len(blank) == len(pages):
            raise RecordError(f"the PDF has no text, and looks scanned: {remedy}") from None
        for index in blank:
            context.report.skip(source.at(f"page {index + 1}"), f"a scanned page with no text: {remedy}")
        return
    for index in scanned:
        found = recognise(in_worker(picture_of, content, index), languages)
        if found.characters > 2 * pages[index].characters:  # else the picture only decorates the text
            pages[index] = found
    if any(page.lines for page in pages):
        for index in (index for index in scanned if not pages[index].lines):
            context.report.skip(source.at(f"page {index + 1}"), "a picture in which OCR finds no text")
