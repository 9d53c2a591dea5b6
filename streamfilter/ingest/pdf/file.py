"""Opening a PDF file, for the text of its pages or the picture of one. These functions run in the worker."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import check_text
from streamfilter.ingest.pdf.pages import Page, Picture
from streamfilter.ingest.pdf.text_layer import read_text_layer

STAMP_CHARACTERS, _FULL_PAGE_STAMP_CHARACTERS = 20, 200
"""A scanned page may still carry a page number or a stamp as text, and a longer one if the picture fills it."""
_DOTS_PER_POINT = 300 / 72
_MOST_DOTS, _LONGEST_SIDE = 20_000_000, 30_000


def read_pages(content: bytes, most_pages: int, most_lines: int) -> tuple[str, list[Page], list[int]]:
    """The stated title, each page's text, and the indexes of the pages that are a picture."""
    with _opened(content) as pdf:
        if len(pdf) > most_pages:
            raise RecordError(f"it has {len(pdf):,} pages, and the limit is {most_pages:,}")
        pages, scanned, characters, lines = [], [], 0, 0
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:
                pages.append(text := read_text_layer(page))
                if _is_scan(page, text.characters):
                    scanned.append(index)
            check_text(characters := characters + text.characters)
            if (lines := lines + len(text.lines)) > most_lines:
                raise RecordError(f"it has more than the limit of {most_lines:,} lines")
        return pdf.get_metadata_value("Title"), pages, scanned


def picture_of(content: bytes, index: int) -> Picture:
    with _opened(content) as pdf, closing(pdf[index]) as page:
        width, height = page.get_size()
        scale = min(_DOTS_PER_POINT, math.sqrt(_MOST_DOTS / (width * height)), _LONGEST_SIDE / max(width, height))
        with closing(page.render(scale=scale, grayscale=True)) as bitmap:
            dots = bytes(bitmap.buffer)
            rows = (dots[start : start + bitmap.width] for start in range(0, len(dots), bitmap.stride))
            return Picture(b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + b"".join(rows), scale, (width, height))


@contextmanager
def _opened(content: bytes) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            yield pdf
    except pypdfium2.PdfiumError as error:
        raise RecordError(f"the PDF cannot be opened: {error}") from None


def _is_scan(page: pypdfium2.PdfPage, characters: int) -> bool:
    if characters >= _FULL_PAGE_STAMP_CHARACTERS:
        return False
    bounds = (picture.get_bounds() for picture in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > (0 if characters < STAMP_CHARACTERS else 0.8 * page.get_width() * page.get_height()))
