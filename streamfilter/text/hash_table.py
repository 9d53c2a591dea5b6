"""A hash table from 64-bit keys to indices, which compiled loops can read."""

import numpy as np

from streamfilter.arrays import Ints, compiled

MISSING = -1
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio. The high half of a key's product with it is well spread (Fibonacci hashing)."""
_HIGH_HALF = np.uint64(32)
_FIRST_SLOTS = 1024


class HashTable:
    """Numbers 64-bit keys in the order in which they are added. It uses open addressing, and is at most half full."""

    def __init__(self, keys: Ints | None = None) -> None:
        self.size = 0
        self.slots = np.zeros((_FIRST_SLOTS, 2), np.uint64)
        if keys is not None:
            self.add(keys)

    def find(self, keys: Ints) -> Ints:
        """Each key's index, or MISSING."""
        return _find_all(self.slots, keys.view(np.uint64))

    def add(self, keys: Ints) -> None:
        """Add distinct keys that are not yet present."""
        first, self.size = self.size, self.size + len(keys)
        if 2 * self.size > len(self.slots):
            used = self.slots[self.slots[:, 1] > 0]
            self.slots = np.zeros((1 << (2 * self.size).bit_length(), 2), np.uint64)
            _insert(self.slots, used[:, 0].copy(), used[:, 1].copy())
        _insert(self.slots, keys.view(np.uint64), np.arange(first + 1, self.size + 1, dtype=np.uint64))


@compiled
def _slot(slots: Ints, key: np.uint64) -> np.uint64:
    """The slot that holds the key, or the empty one where it belongs. A slot is (key, index + 1)."""
    mask = np.uint64(len(slots) - 1)
    slot = ((key * _SPREAD) >> _HIGH_HALF) & mask
    while slots[slot, 0] != key and slots[slot, 1] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled
def _find_all(slots: Ints, keys: Ints) -> Ints:
    found = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        found[i] = np.int32(slots[_slot(slots, keys[i]), 1]) - 1
    return found


@compiled
def _insert(slots: Ints, keys: Ints, values: Ints) -> None:
    for i in range(len(keys)):
        slot = _slot(slots, keys[i])
        slots[slot, 0], slots[slot, 1] = keys[i], values[i]
