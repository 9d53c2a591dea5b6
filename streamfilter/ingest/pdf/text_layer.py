"""The text that a PDF page holds, through PDFium."""

import ctypes
import math
import re
from collections import Counter
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from streamfilter.ingest.limits import check_text
from streamfilter.ingest.pdf.pages import Line, Page, parts_of

_LINE = re.compile(r"[^\r\n\x02\ufffe]+[\x02\ufffe]?")
"""PDFium puts one of these marks, and no line end, for a hyphen that ends a line."""
_MENDED = str.maketrans({"\x02": "-", "\ufffe": "-", "\0": ""})


def read_text_layer(page: pypdfium2.PdfPage) -> Page:
    """The lines in the order of the file, without any that lie outside the page or across it, as a watermark does."""
    with closing(page.get_textpage()) as layer:
        check_text(count := layer.count_chars())
        units = (ctypes.c_ushort * (2 * count + 1))()
        length = raw.FPDFText_GetText(layer, 0, count, units)
        text = "".join(map(chr, units[: max(length - 1, 0)]))  # a character a unit, so that indexes agree
        measure = _Ruler(layer.raw, page.get_bbox())
        found = []
        for printed in _LINE.finditer(text):
            for number, (start, end) in enumerate(parts_of(printed[0])):
                words = printed[0][start:end].translate(_MENDED)
                words = words.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
                if placed := measure.line(words, printed.start() + start, printed.start() + end - 1):
                    placed[1].continues = number > 0
                    found.append(placed)
    angles: Counter[int] = Counter()
    for angle, line in found:
        angles[angle] += len(line.text)
    usual = max(angles, key=angles.__getitem__, default=0)
    upright = [line for angle, line in found if abs(angle - usual) <= 10]
    size = max((line.size for line in upright if len(line.text) > 30), default=12)
    # A table may lie on its side.
    sideways = [line for angle, line in found if abs(angle - usual) > 10 and angle % 90 == 0 and line.size <= size]
    height = measure.height(usual)
    for line in sideways:
        line.y = height / 2
    return Page(upright + sideways, height)


class _Ruler:
    """Finds where a run of characters lies."""

    def __init__(self, layer: object, box: tuple[float, float, float, float]) -> None:
        self._layer, self._box = layer, box
        self._matrix, self._rectangle = raw.FS_MATRIX(), raw.FS_RECTF()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def height(self, angle: int) -> float:
        left, bottom, right, top = self._box
        return right - left if 45 < abs(angle) < 135 else top - bottom

    def line(self, text: str, start: int, end: int) -> tuple[int, Line] | None:
        """The direction of writing in degrees, and the line. None if it lies outside the page."""
        layer, matrix = self._layer, self._matrix
        middle = start + text.find(next(iter(text[len(text) // 2 :].split()), ""), len(text) // 2)  # no space
        first, inner, last = (raw.FPDFText_GetCharIndexFromTextIndex(layer, at) for at in (start, middle, end))
        raw.FPDFText_GetMatrix(layer, inner, matrix)
        raw.FPDFText_GetCharOrigin(layer, inner, self._x, self._y)
        x, y = self._x.value, self._y.value
        left, bottom, right, top = self._box
        if not (left - 1 <= x <= right + 1 and bottom - 1 <= y <= top + 1):
            return None
        size = abs(raw.FPDFText_GetFontSize(layer, inner)) * math.hypot(matrix.c, matrix.d)
        angle = round(math.degrees(math.atan2(matrix.b, matrix.a)))
        cos, sin = math.cos(turn := math.radians(90 * round(angle / 90))), math.sin(turn)
        along: list[float] = []
        for index in (first, last):
            raw.FPDFText_GetLooseCharBox(layer, index, box := self._rectangle)
            along += box.left * cos + box.top * sin, box.right * cos + box.bottom * sin
        edge = max(top * cos - left * sin, bottom * cos - right * sin)
        return angle, Line(text, min(along), max(along), edge - (y * cos - x * sin), size)
