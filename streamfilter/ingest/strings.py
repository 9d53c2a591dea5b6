"""Small string helpers: slugs, hashes and white space. They avoid `streamfilter.text`, which is slow to import."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache

from streamfilter.normalisation import normalise

_ACCENTS = re.compile(r"[\u0300-\u036f'’]")
_BETWEEN_WORDS = re.compile(r"[\s!-/:-@\[-`{-\xbf\u2000-\u206f\ufeff\x00-\x1f]+")
VERSION_MARK = re.compile(
    r"(?:[\s_.-]+(?:v\d+(?:\.\d+)?|rev\d*|version[\s_-]?\d+|corrected|revised|amended|final|draft|copy)|\s*\(\d+\))+$",
    re.IGNORECASE,
)
"""What the name of a file gains when it is corrected or saved again."""
_LINE = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_CODECS = {
    "gb2312": "gb18030",
    "iso-8859-1": "cp1252",
    "iso-8859-8-i": "iso-8859-8",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "utf-8": "utf-8-sig",
    "windows-874": "cp874",
}


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    """The words in lower case, without accents, joined by hyphens."""
    return _BETWEEN_WORDS.sub("-", _ACCENTS.sub("", normalise("NFKD", text.casefold()))).strip("-")


def column_key(name: str) -> str:
    """One spelling for `mp_id`, `MP ID` and `mpId`."""
    return slug(name).replace("-", "")


def digest(*parts: object) -> str:
    """A short, stable hash of these values."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


def one_line(text: str) -> str:
    """The text with single spaces for line ends, tabs and runs of space. Most has none, and checking is quicker."""
    text = text.strip()
    untidy = "\n" in text or "\xa0" in text or "\t" in text or "\r" in text or "  " in text
    return " ".join(text.split()) if untidy else text


def lines_of(text: str) -> list[str]:
    """The lines that hold something, each with single spaces."""
    return [line for line in map(one_line, text.splitlines()) if line]


def each_line(text: str) -> Iterator[str]:
    """The lines that are not empty, without holding them all."""
    return (line[0] for line in _LINE.finditer(text))


def codec_of(charset: str | None) -> str | None:
    """Python's codec for what mail programs and browsers mean by a charset. ASCII says no more than no charset."""
    label = (charset or "").lower()
    return None if label in ("", "us-ascii", "ascii", "unknown-8bit") else _CODECS.get(label, label)
