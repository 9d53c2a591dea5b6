"""Cuts a short passage out of a text, at sentences where it can, and at words otherwise."""

from collections.abc import Sequence

import numpy as np

from streamfilter.arrays import Ints, compiled

_LEAD_BYTES, _PASSAGE_BYTES = 120, 440
"""How far before its place a passage may start, and how long it may be."""
_IS_SPACE = np.array([bytes([byte]).isspace() for byte in range(256)])
_ELLIPSIS = np.frombuffer("…".encode(), np.uint8)
_SPACE, _STOP, _LINE_END = b" .\n"


def quote(text: bytes, at: int) -> str:
    """The passage from around byte `at` of a UTF-8 text, on one line."""
    return quotes([text], np.array([at]))[0]


def quotes(texts: Sequence[bytes], places: Ints) -> list[str]:
    """The same for several texts, each with its own place."""
    if not texts:
        return []
    firsts = np.maximum(places - _LEAD_BYTES, 0).tolist()
    parts = list(map(bytes.__getitem__, texts, map(slice, firsts, (places + _PASSAGE_BYTES + 1).tolist())))
    lines = _lines(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)]), places.astype(np.int64))
    return lines.tobytes().decode(errors="ignore").split("\n")[:-1]


@compiled
def _lines(data: Ints, bounds: Ints, places: Ints) -> Ints:
    """Each passage, with a line end. Its part of `data` runs from a lead before its place to past its greatest end."""
    lines, size = np.empty(len(places) * (_PASSAGE_BYTES + 2 * len(_ELLIPSIS) + 1), np.uint8), 0
    for row in range(len(places)):
        first, last = bounds[row], bounds[row + 1]
        start = at = min(first + min(places[row], _LEAD_BYTES), last)
        while start > first and not (
            data[start - 1] == _LINE_END or (start < at and data[start - 1] == _STOP and data[start] == _SPACE)
        ):
            start -= 1
        if start == first and places[row] > _LEAD_BYTES:
            start, size = at, _add_ellipsis(lines, size)
        end, broken = min(start + _PASSAGE_BYTES, last), False
        if end < last:
            middle, cut = end - _PASSAGE_BYTES // 3, end - 1
            while cut > middle and not (data[cut - 1] == _STOP and (data[cut] == _SPACE or data[cut] == _LINE_END)):
                cut -= 1
            if cut == middle:
                cut, broken = end, True
                while cut > middle and data[cut - 1] != _SPACE:
                    cut -= 1
            end = cut if cut > middle else end
        opening, after_space = size, True
        for i in range(np.uint64(start), np.uint64(end)):
            space = _IS_SPACE[data[i]]
            lines[np.uint64(size)] = _SPACE if space else data[i]
            size += 1 - (space & after_space)
            after_space = space
        size -= after_space and size > opening
        if broken:
            size = _add_ellipsis(lines, size)
        lines[size] = _LINE_END
        size += 1
    return lines[:size]


@compiled
def _add_ellipsis(lines: Ints, size: int) -> int:
    for i in range(len(_ELLIPSIS)):
        lines[size + i] = _ELLIPSIS[i]
    return size + len(_ELLIPSIS)
