"""The text of a scanned page, through the Tesseract program."""

import os
import shutil
import statistics
import subprocess
from itertools import groupby
from typing import NamedTuple

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import OCR_PAGE_SECONDS
from streamfilter.ingest.pdf.pages import Line, Page, Picture, parts_of

_MOST_LANGUAGES = 4
"""Each language slows every page, so past this many the user must choose."""
_LEAST_CONFIDENCE = 50
"""Of 100, over a line. Photographs and signatures give less."""


class NoOcr(RecordError):
    """Scanned pages cannot be read. The message says what to do."""


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float


def ocr_languages(asked: str | None) -> str:
    """The languages to read in, as Tesseract writes them: those asked for, or else all that are installed."""
    if asked == "off":
        raise NoOcr("OCR is turned off")
    if not shutil.which("tesseract"):
        raise NoOcr("install Tesseract, or pass it through OCR first")
    installed = set(_tesseract("--list-langs").splitlines()[1:]) - {"osd", "equ", "snum"}
    if missing := set(asked.split("+") if asked else ()) - installed:
        raise NoOcr(f"install Tesseract's data for {', '.join(sorted(missing))}")
    if not asked and not 0 < len(installed) <= _MOST_LANGUAGES:
        raise NoOcr(f"Tesseract has {len(installed)} languages: name those to use, as in --ocr eng+spa")
    return asked or "+".join(sorted(installed))


def recognise(picture: Picture, languages: str) -> Page:
    scale = picture.dots_per_point
    # Mode 1 also turns a page that was scanned on its side, where the data for that is installed.
    options = "-l", languages, "--dpi", str(round(scale * 72)), "--psm", "1", "-c", "tessedit_create_tsv=1"
    rows = [row.split("\t") for row in _tesseract("-", "-", *options, given=picture.pgm).split("\n")[1:]]
    grouped = groupby((row for row in rows if len(row) == 12 and row[11].strip()), key=lambda row: row[1:5])
    found = [list(line) for _, line in grouped]
    found = [line for line in found if statistics.fmean(float(row[10]) for row in line) >= _LEAST_CONFIDENCE]
    # Tesseract measures a turned page as it lies, so each line's first and last word show the direction.
    run = sum(_centre(line[-1]) - _centre(line[0]) for line in found)
    direction = max((1, 1j, -1, -1j), key=lambda unit: (run / unit).real)
    corner = complex(*picture.size) / direction
    top = min((point / direction).imag for point in (0, picture.size[0], 1j * picture.size[1], complex(*picture.size)))
    lines = [part for line in found for part in _parts([_word(row, direction * scale, top) for row in line])]
    return Page(lines, abs(corner.imag))


def _centre(row: list[str]) -> complex:
    left, top, width, height = map(int, row[6:10])
    return complex(left + width / 2, top + height / 2)


def _word(row: list[str], unit: complex, page_top: float) -> _Word:
    """A word, measured in a `unit` that is one point long and runs along the line."""
    centre, size = _centre(row) / unit, complex(int(row[8]), int(row[9])) / unit
    width, height = abs(size.real), abs(size.imag)
    left, bottom = centre.real - width / 2, centre.imag + height / 2 - page_top
    return _Word("".join(row[11].split()), left, left + width, bottom, height)


def _parts(words: list[_Word]) -> list[Line]:
    text = " ".join(word.text for word in words)
    y, size = statistics.median_low(word.bottom for word in words), max(word.height for word in words)
    parts = []
    for start, end in parts_of(text):
        first, last = words[text.count(" ", 0, start)], words[text.count(" ", 0, end)]
        parts.append(Line(text[start:end], first.left, last.right, y, size, continues=start > 0))
    return parts


def _tesseract(*arguments: str, given: bytes = b"") -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads spin, and slow a busy machine many times over
    try:
        done = subprocess.run(
            ["tesseract", *arguments], input=given, capture_output=True, timeout=OCR_PAGE_SECONDS, env=environment
        )
    except subprocess.TimeoutExpired:
        raise RecordError(f"OCR took more than the limit of {OCR_PAGE_SECONDS} s for a page") from None
    if done.returncode:
        raise RecordError(f"Tesseract failed: {' '.join(done.stderr.decode(errors='replace').split())[-200:]}")
    return done.stdout.decode(errors="replace")
