"""A hash table from 64-bit keys to indices, which compiled loops can read."""

import numpy as np

from streamfilter.arrays import Ints, compiled

MISSING = -1
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio. The high half of a key's product with it is well spread (Fibonacci hashing)."""
_HIGH_HALF = np.uint64(32)
_FIRST_SLOTS, _CACHE_LINE_BYTES = 1024, 64
_ROOM = 4
"""The fewest slots for each key. A second try costs a wrongly predicted branch."""


class HashTable:
    """Numbers 64-bit keys in the order in which they are added. It uses open addressing.

    A slot holds only an index. The keys lie apart and in order, so the first and commonest share the processor's cache.
    """

    def __init__(self, keys: Ints | None = None) -> None:
        self.size = 0
        self._slots, self._keys = np.full(_FIRST_SLOTS, MISSING, np.int32), np.empty(_FIRST_SLOTS // _ROOM, np.uint64)
        if keys is not None:
            self.add(keys)

    def find(self, keys: Ints) -> Ints:
        """Each key's index, or MISSING."""
        return _find(self._slots, self._keys, keys.view(np.uint64))

    def add(self, keys: Ints) -> None:
        """Add distinct keys that are not yet present."""
        first = placed = self.size
        self.size += len(keys)
        if self.size > len(self._keys):
            self._slots, placed = np.full(1 << (_ROOM * self.size).bit_length(), MISSING, np.int32), 0
            self._keys = np.resize(self._keys, len(self._slots) // _ROOM)
        self._keys[first : self.size] = keys.view(np.uint64)
        _place(self._slots, self._keys, placed, self.size)


@compiled
def _first_slot(key: np.uint64, mask: np.uint64) -> np.uint64:
    return ((key * _SPREAD) >> _HIGH_HALF) & mask


@compiled
def _find(slots: Ints, known: Ints, keys: Ints) -> Ints:
    found, mask = np.empty(len(keys) + 1, np.int32), np.uint64(len(slots) - 1)
    if len(keys) > len(slots) // _ROOM:
        found[-1] = _read_through(slots) + _read_through(known.view(np.int32))
    for i in range(len(keys)):
        slot = _first_slot(keys[i], mask)
        while slots[slot] != MISSING and known[np.uint32(slots[slot])] != keys[i]:
            slot = (slot + np.uint64(1)) & mask
        found[i] = slots[slot]
    return found[:-1]


@compiled
def _read_through(table: Ints) -> int:
    """Bring a table into the processor's cache. Reading it in order is many times faster than at random."""
    total = 0
    for i in range(0, len(table), _CACHE_LINE_BYTES // table.itemsize):
        total += table[i]
    return total


@compiled
def _place(slots: Ints, known: Ints, first: int, end: int) -> None:
    """Give a slot to each of the known keys from `first` up to `end`."""
    mask = np.uint64(len(slots) - 1)
    for index in range(first, end):
        slot = _first_slot(known[index], mask)
        while slots[slot] != MISSING:
            slot = (slot + np.uint64(1)) & mask
        slots[slot] = index
