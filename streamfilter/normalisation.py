"""Unicode normalisation whose time and memory follow the size of the text, whatever is in it."""

import re
import unicodedata
from functools import cache
from typing import Literal

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

MAX_MARKS = 128
"""Combining marks past this many in a row are dropped, since sorting them takes the square of their number."""
_MOST_GROWTH, _FREE_GROWTH = 3, 64
"""A text may decompose into this many times its length, and this many characters more. Korean needs the most."""
_SLICE = 4096
_LAST_MARK = 0x1FFFF
"""No later plane has a character that is sorted."""
_MAY_BE_MARKS = re.compile(rf"(?<![^\x00-\u02ff])[^\x00-\u02ff]{{{MAX_MARKS}}}")
"""No mark comes before U+0300. This spares most processes the making of the exact pattern, which is slow."""


def normalise(form: Form, text: str) -> str:
    """The same as `unicodedata.normalize` for any text that people write.

    A text full of ligatures, of which U+FDFA alone stands for 18 characters, keeps them as they are.
    """
    if text.isascii() or (len(text) <= MAX_MARKS and unicodedata.is_normalized(form, text)):
        return text
    if len(text) > MAX_MARKS and _MAY_BE_MARKS.search(text):
        text = _long_run_of_marks().sub(r"\1", text)
    if form in ("NFKC", "NFKD") and _swells(text):
        form = "NFC" if form == "NFKC" else "NFD"
    return unicodedata.normalize(form, text)


def _swells(text: str) -> bool:
    size = sum(len(unicodedata.normalize("NFKD", text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))
    return size > _MOST_GROWTH * len(text) + _FREE_GROWTH


@cache
def _long_run_of_marks() -> re.Pattern[str]:
    # A few characters are not marks themselves, but decompose into marks.
    points = [p for p in range(_LAST_MARK) if unicodedata.combining(unicodedata.normalize("NFKD", chr(p))[0])]
    known = set(points)
    firsts, lasts = [p for p in points if p - 1 not in known], [p for p in points if p + 1 not in known]
    mark = "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in zip(firsts, lasts, strict=True)) + "]"
    return re.compile(f"({mark}(?<!{mark}{mark}){mark}{{{MAX_MARKS - 1}}}){mark}+")
