"""What makes two versions of a document the same."""

import hashlib
import re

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
_TYPOGRAPHY = {typeset.encode(): plain.encode() for plain, forms in _PLAIN.items() for typeset in forms}
# A pattern for each first byte: finding one byte is many times quicker than finding any of several.
_PATTERNS = {
    first: re.compile(b"|".join(form for form in _TYPOGRAPHY if form[0] == first))
    for first in {form[0] for form in _TYPOGRAPHY}
}
_COMBINING_ACCENT = 0xCC


def fingerprint(title: bytes, text: bytes) -> str:
    """A hash of a UTF-8 title and text that ignores white space, soft hyphens and the style of quotes and dashes."""
    return fingerprints(title, text)[0]


def fingerprints(title: bytes, text: bytes) -> tuple[str, str]:
    """The fingerprint, and the exact one. They are equal for plain text."""
    exact, plain = exact_fingerprint(title, text), (_without_typography(title), _without_typography(text))
    return exact if plain == (title, text) else exact_fingerprint(*plain), exact


def exact_fingerprint(title: bytes, text: bytes) -> str:
    """A hash that ignores only white space. Release 0.1.0 put it in notifications, and feeds' ledgers hold it."""
    digest = hashlib.sha256(_squeeze(np.frombuffer(title, np.uint8)).data)
    digest.update(b"\n")
    if text:
        digest.update(_squeeze(np.frombuffer(text, np.uint8)).data)
    return digest.hexdigest()[:32]


def _without_typography(data: bytes) -> bytes:
    if data.isascii():
        return data
    for first, pattern in _PATTERNS.items():
        if first in data:
            data = pattern.sub(lambda found: _TYPOGRAPHY[found[0]], data)
    return normalise("NFC", data.decode()).encode() if _COMBINING_ACCENT in data else data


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
