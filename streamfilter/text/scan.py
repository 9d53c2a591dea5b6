"""Splits UTF-8 texts into word-sized chunks and hashes them, in compiled loops.

A chunk is a run of ASCII letters, digits and non-ASCII bytes, or one Chinese character. No word crosses a chunk's edge,
and nearly every chunk is one word, so the slow Unicode work is done once for each distinct chunk. Indices are unsigned
in the hot loops, which spares numba's check for negative ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Ints, compiled

_IN_CHUNK = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)], np.uint8)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
"""Masks that keep the first 0 to 8 bytes of a little-endian 64-bit word."""
_ONE, _EIGHT, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)
"""Unsigned, since numba makes a float of an unsigned number and a signed one. `_HALF` is half of a word's bits."""
_MIX = np.uint64(0xD6E8FEB86659FD93)
"""An odd multiplier with well-spread bits, for a multiply-and-shift hash."""
_PADDING = b" " * 16
"""Ends the last chunk, and lets eight bytes be read from any place in it."""
_FIRST_HAN, _LAST_HAN, _HAN_BYTES = 0xE4, 0xE9, 3
"""U+4000 to U+9FFF are three bytes that open with one of these. Normalisation never joins them to a neighbour."""


class Chunks(NamedTuple):
    """The chunks of several texts."""

    data: bytes
    """The texts, joined by spaces."""
    offsets: Ints
    """Where each text starts in `data`."""
    edges: Ints
    """Each chunk's start and end in `data`, shaped (chunks, 2)."""
    indptr: Ints
    """Each text's first chunk."""
    hashes: Ints


class Words(NamedTuple):
    """The words of several texts: each one's term, form and byte offset in its text, and how many each text has."""

    terms: Ints
    forms: Ints
    starts: Ints
    sizes: Ints


def scan(texts: Sequence[bytes], salts: Ints) -> Chunks:
    """Find and hash the chunks. Equal chunks hash alike in texts with the same salt."""
    data = b" ".join([*texts, _PADDING])
    offsets = offsets_of(texts)
    octets = np.frombuffer(data, np.uint8)
    edges = _edges(octets)
    if octets.max() >= _FIRST_HAN:
        edges = _cut_at_han(edges, np.flatnonzero((octets >= _FIRST_HAN) & (octets <= _LAST_HAN)))
    indptr = np.searchsorted(edges, offsets.astype(np.uint32)) // 2
    eight_at_a_time = np.ndarray((len(data) - 7,), np.uint64, data, strides=(1,))
    return Chunks(data, offsets, edges.reshape(-1, 2), indptr, _hashes(eight_at_a_time, edges, indptr, salts))


def offsets_of(texts: Sequence[bytes]) -> Ints:
    """Where each text starts once they are joined by spaces, and where one more would."""
    return np.cumsum(np.array([-1, *map(len, texts)]) + 1)


@compiled
def _edges(data: Ints) -> Ints:
    """The offsets at which chunks start and end, in turn."""
    edges = np.empty(len(data) + 1, np.uint32)
    count, before = np.uint64(0), np.uint8(0)
    for i in range(len(data)):  # free of branches, which word lengths would defeat
        inside = _IN_CHUNK[data[i]]
        edges[count] = i
        count += np.uint64(inside ^ before)
        before = inside
    return edges[:count]


@compiled
def _cut_at_han(edges: Ints, characters: Ints) -> Ints:
    """Make each Chinese character a chunk. Otherwise every paragraph would be a new one, to be read and remembered."""
    cut, count, character = np.empty(len(edges) + 4 * len(characters), np.uint32), 0, 0
    for chunk in range(0, len(edges), 2):
        start, end = int(edges[chunk]), int(edges[chunk + 1])
        while character < len(characters) and characters[character] < end:
            at = characters[character]
            if start < at:
                cut[count], cut[count + 1] = start, at
                count += 2
            start, character = at + _HAN_BYTES, character + 1
            cut[count], cut[count + 1] = at, start
            count += 2
        if start < end:
            cut[count], cut[count + 1] = start, end
            count += 2
    return cut[:count]


@compiled
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """The hash of what gave `state`, followed by eight more bytes."""
    state = (state ^ value) * _MIX
    state = (state ^ (state >> _HALF)) * _MIX
    return state ^ (state >> _HALF)


@compiled
def _hashes(wide: Ints, edges: Ints, indptr: Ints, salts: Ints) -> Ints:
    """Each chunk's hash. `wide[i]` holds the eight bytes from offset `i` on."""
    hashes = np.empty(len(edges) // 2, np.uint64)
    for text in range(len(salts)):
        salt = _mix(_MIX, np.uint64(salts[text]))
        for i in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            at, end = np.uint64(edges[i + i]), np.uint64(edges[i + i + _ONE])
            head = min(end - at, _EIGHT)
            state = _mix(salt, wide[at] & _FIRST_BYTES[head])
            at += head
            while True:  # runs once for up to 16 bytes, so the branch is predictable
                step = min(end - at, _EIGHT)
                state = _mix(state, wide[at] & _FIRST_BYTES[step])
                at += step
                if at == end:
                    break
            hashes[i] = state
    return hashes


@compiled
def expand(found: Ints, edges: Ints, indptr: Ints, offsets: Ints, first_form: Ints, form_terms: Ints) -> Words:
    """Replace each chunk by its words, which are the forms from `first_form[chunk]` up to the next chunk's."""
    total = 0
    for i in range(len(found)):
        total += first_form[np.uint32(found[i]) + _ONE] - first_form[np.uint32(found[i])]
    forms, starts, terms = np.empty(total + 1, np.int32), np.empty(total + 1, np.int32), np.empty(total, np.int32)
    sizes, at = np.empty(len(indptr) - 1, np.int64), np.uint64(0)
    for text in range(len(sizes)):
        first, offset = at, offsets[text]
        for i in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            chunk = np.uint32(found[i])
            form, count = first_form[chunk], first_form[chunk + _ONE] - first_form[chunk]
            forms[at], starts[at] = form, edges[i + i] - offset  # overwritten next if it is a stop word
            if count > 1:
                for extra in range(1, count):
                    forms[at + np.uint64(extra)], starts[at + np.uint64(extra)] = form + extra, starts[at]
            at += np.uint64(count)
        for i in range(first, at):
            terms[i] = form_terms[np.uint32(forms[i])]
        sizes[text] = at - first
    return Words(terms, forms[:total], starts[:total], sizes)
