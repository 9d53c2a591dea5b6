"""What makes two versions of a document the same."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from streamfilter.arrays import Ints, compiled
from streamfilter.normalisation import normalise

_PLAIN = {"'": "‘’‚‛′ʼ", '"': "“”„‟″", "-": "‐‑‒–—―−", "": "\xad\u200e\u200f\u2060", "...": "…"}
_PLAIN |= {"ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ", "ffi": "ﬃ", "ffl": "ﬄ"}
_LETTERS = np.array([list(plain.encode().ljust(3, b"\0")) for plain in ("", *_PLAIN)], np.uint8)
"""From its second row on, what replaces each kind of typography, padded with zeros."""
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
_ORDINARY, _SPACE = 0, 255
_ROW = np.full(0x10000, _ORDINARY, np.uint8)
"""For each code point of the first plane: its row in `_LETTERS`, or one of those two."""
for _row, _forms in [*enumerate(_PLAIN.values(), 1), (_SPACE, _SPACES)]:
    _ROW[list(map(ord, _forms))] = _row
_COMBINING_ACCENT = 0xCC
"""The first byte of the common combining accents."""
_LOOK_CLOSER = 2
_KEPT = np.ones(256, np.uint8)
"""For each byte: 0 for white space, 1 to keep it, or `_LOOK_CLOSER` if it may open a character that is not ordinary."""
_KEPT[[_COMBINING_ACCENT, *(chr(point).encode()[0] for point in np.flatnonzero(_ROW))]] = _LOOK_CLOSER
_KEPT[:128] = _ROW[:128] != _SPACE
_HAS_TYPOGRAPHY, _HAS_ACCENTS = 1, 2


def fingerprint(title: bytes, text: bytes) -> str:
    """A hash of a UTF-8 title and text that ignores white space, soft hyphens and the style of quotes and dashes."""
    return fingerprints([title, text])[0][0]


def exact_fingerprint(title: bytes, text: bytes) -> str:
    """A hash that ignores only white space. Release 0.1.0 put it in notifications, and feeds' ledgers hold it."""
    return fingerprints([title, text])[0][1]


def fingerprints(segments: Sequence[bytes], *, composed: bool = False) -> list[tuple[str, str]]:
    """For each title and text in turn, the fingerprint and the exact one. They are equal for plain text."""
    ends = np.cumsum(np.fromiter(map(len, segments), np.int64, len(segments)))
    exact, plain, documents = _squeeze(np.frombuffer(b"".join(segments), np.uint8), ends)
    exact_bytes, plain_bytes, found, start = exact.data, plain.data, [], 0
    for row, (end, plain_end, flags) in enumerate(documents.tolist()):
        own = same = sha256(exact_bytes[start:end]).hexdigest()[:32]
        if flags & _HAS_ACCENTS and not composed:
            parts = [normalise("NFC", part.decode()).encode() for part in segments[2 * row : 2 * row + 2]]
            own = fingerprints(parts, composed=True)[0][0]
        elif flags & _HAS_TYPOGRAPHY:
            own = sha256(plain_bytes[start:plain_end]).hexdigest()[:32]
        found.append((own, same))
        start = end
    return found


@compiled
def _squeeze(data: Ints, ends: Ints) -> tuple[Ints, Ints, Ints]:
    """Each title and text without white space and joined by a line end, and the same without typography.

    A document starts at the same place in both, since no replacement is longer than what it replaces. Its row holds
    where it ends in each, and its flags.
    """
    exact, plain = np.empty(len(data) + len(ends), np.uint8), np.empty(len(data) + len(ends), np.uint8)
    documents = np.zeros((len(ends) // 2, 3), np.int64)
    one, at, size = np.uint64(1), np.uint64(0), np.uint64(0)
    for row in range(len(documents)):
        copied, plain_size, flags = size, size, 0
        for segment in range(2 * row, 2 * row + 2):
            end = np.uint64(ends[segment])
            while at < end:
                byte = data[at]
                step = np.uint64(_KEPT[byte])
                if step != _LOOK_CLOSER:
                    exact[size], size, at = byte, size + step, at + one
                    continue
                point, length = (byte & 0x1F) << 6 | data[at + one] & 0x3F, np.uint64(2)
                if byte >= 0xE0:
                    point, length = (point << 6 | data[at + length] & 0x3F) & 0xFFFF, np.uint64(3)
                flags |= _HAS_ACCENTS * (byte == _COMBINING_ACCENT)
                kind = _ROW[point]
                if kind != _ORDINARY and kind != _SPACE:
                    flags |= _HAS_TYPOGRAPHY
                    plain_size, copied = _append(plain, plain_size, exact, copied, size), size + length
                    for place in range(_LETTERS.shape[1]):
                        if _LETTERS[kind, place]:
                            plain[plain_size] = _LETTERS[kind, place]
                            plain_size += one
                if kind != _SPACE:
                    size = _append(exact, size, data, at, at + length)
                at += length
            if segment == 2 * row:
                exact[size], size = ord("\n"), size + one
        if flags & _HAS_TYPOGRAPHY:
            plain_size = _append(plain, plain_size, exact, copied, size)
        documents[row, 0], documents[row, 1], documents[row, 2] = size, plain_size, flags
    return exact, plain, documents


@compiled
def _append(target: Ints, size: np.uint64, source: Ints, start: np.uint64, end: np.uint64) -> np.uint64:
    """Copy part of `source` to `target` from `size` on, and give the new size."""
    for i in range(end - start):
        target[size + i] = source[start + i]
    return size + (end - start)
