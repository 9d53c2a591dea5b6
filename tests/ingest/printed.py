"""Invented PDF files whose lines have positions and sizes, and scans of them."""

import io
from typing import NamedTuple

import pypdfium2

from tests.ingest.files import pdf_of


class Text(NamedTuple):
    words: object
    x: float
    y: float
    """From the foot of a page that is 842 high."""
    size: float = 11
    turn: str = "1 0 0 1"


def printed(*pages):
    """Each page is a list of `Text`, drawn in that order."""
    return pdf_of(
        [" ".join(f"BT /F1 {t.size} Tf {t.turn} {t.x} {t.y} Tm ({t.words}) Tj ET" for t in page) for page in pages]
    )


def column(lines, x=100, top=700, size=11):
    return [Text(line, x, top - 15 * row, size) for row, line in enumerate(lines)]


def scanned(content, turn=0):
    """The same pages as pictures."""
    pictures = [
        page.render(scale=200 / 72).to_pil().rotate(turn, expand=True) for page in pypdfium2.PdfDocument(content)
    ]
    pictures[0].save(file := io.BytesIO(), "PDF", resolution=200, save_all=True, append_images=pictures[1:])
    return file.getvalue()
