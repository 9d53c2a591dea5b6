"""What makes two versions of a document the same."""

import hashlib

import numpy as np

from streamfilter.arrays import Ints, compiled_brief
from streamfilter.normalisation import normalise

# For each code point of the first plane, whether it is kept. The zero-width space counts as white space.
_VISIBLE = np.ones(0x10000, np.uint8)
_VISIBLE[[point for point in range(0x3001) if chr(point).isspace()] + [0x200B, 0xFEFF]] = 0
_MAYBE_SPACE = 2
_KEPT = np.concatenate([_VISIBLE[:128], np.ones(128, np.uint8)])
_KEPT[[0xC2, 0xE1, 0xE2, 0xE3, 0xEF]] = _MAYBE_SPACE
_PLAIN = {"'": "‘’‚‛′ʼ", '"': "“”„‟″", "-": "‐‑‒–—―−", "": "\xad\u200e\u200f\u2060", "...": "…"}
_PLAIN |= {"ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ", "ffi": "ﬃ", "ffl": "ﬄ"}
# For each code point, its row in `_LETTERS`, or 0. A row holds what replaces it, padded with zeros.
_LETTERS = np.array([list(plain.encode().ljust(3, b"\0")) for plain in ("", *_PLAIN)], np.uint8)
_ROW = np.zeros(0x10000, np.uint8)
for _row, _forms in enumerate(_PLAIN.values(), 1):
    _ROW[list(map(ord, _forms))] = _row
_MAYBE_TYPESET = np.isin(np.arange(256), [form.encode()[0] for forms in _PLAIN.values() for form in forms])
_COMBINING_ACCENT = 0xCC


def fingerprint(title: bytes, text: bytes) -> str:
    """A hash of a UTF-8 title and text that ignores white space, soft hyphens and the style of quotes and dashes."""
    return fingerprints(title, text)[0]


def fingerprints(title: bytes, text: bytes) -> tuple[str, str]:
    """The fingerprint, and the exact one. They are equal for plain text."""
    parts = [_squeeze(np.frombuffer(part, np.uint8)) for part in (title, text)]
    exact = _hash(*parts)
    if title.isascii() and text.isascii():
        return exact, exact
    if _COMBINING_ACCENT in title or _COMBINING_ACCENT in text:
        parts = [_squeeze(np.frombuffer(normalise("NFC", part.decode()).encode(), np.uint8)) for part in (title, text)]
    return _hash(*map(_without_typography, parts)), exact


def exact_fingerprint(title: bytes, text: bytes) -> str:
    """A hash that ignores only white space. Release 0.1.0 put it in notifications, and feeds' ledgers hold it."""
    return _hash(*(_squeeze(np.frombuffer(part, np.uint8)) for part in (title, text)))


def _hash(title: Ints, text: Ints) -> str:
    digest = hashlib.sha256(title.data)
    digest.update(b"\n")
    digest.update(text.data)
    return digest.hexdigest()[:32]


@compiled_brief
def _without_typography(data: Ints) -> Ints:
    plain = np.empty(len(data), np.uint8)  # no replacement is longer than what it replaces
    one, count, i = np.uint64(1), np.uint64(0), np.uint64(0)
    while i < np.uint64(len(data)):
        byte = data[i]
        if _MAYBE_TYPESET[byte]:
            point, size = (byte & 0x1F) << 6 | data[i + one] & 0x3F, np.uint64(2)
            if byte >= 0xE0:
                point, size = (point << 6 | data[i + size] & 0x3F) & 0xFFFF, np.uint64(3)
            if _ROW[point]:
                for letter in _LETTERS[_ROW[point]]:
                    if letter:
                        plain[count] = letter
                        count += one
                i += size
                continue
        plain[count] = byte
        count, i = count + one, i + one
    return plain[:count]


@compiled_brief
def _squeeze(data: Ints) -> Ints:
    kept = np.empty(len(data) + 1, np.uint8)
    count = skip_to = np.uint64(0)
    for i in range(np.uint64(len(data))):
        byte = data[i]
        step = np.uint64(_KEPT[byte])
        if step == _MAYBE_SPACE:
            second = data[i + np.uint64(1)] & 0x3F
            point = 0x80 | second if byte == 0xC2 else (byte & 0xF) << 12 | second << 6 | data[i + np.uint64(2)] & 0x3F
            step, skip_to = np.uint64(1), skip_to if _VISIBLE[point] else i + np.uint64(2 if byte == 0xC2 else 3)
        kept[count] = byte
        count += step & np.uint64(i >= skip_to)
    return kept[:count]
