"""Counts term ids into sparse matrices, with one row for each text."""

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled


def count(ids: Ints, indptr: Ints, columns: int) -> Sparse:
    """How often each id occurs in each text, where text `i` has the ids from `indptr[i]` up to `indptr[i + 1]`.

    Ids outside the columns are skipped. A row's indices are not sorted.
    """
    data, indices, bounds = _count(ids, indptr, columns)
    return csr_array((data, indices, bounds), shape=(len(indptr) - 1, columns))


def pair_keys(terms: Ints, indptr: Ints) -> Ints:
    """For each word, a key for it and the next word of the same text. Negative where there is no such pair.

    The key holds the first term in its high 32 bits, and the second in its low ones.
    """
    keys = np.full(len(terms), -1, np.int64)
    keys[:-1] = terms[:-1].astype(np.int64) << 32 | terms[1:]
    keys[indptr[indptr > 0] - 1] = -1
    return keys


@compiled
def _count(ids: Ints, indptr: Ints, columns: int) -> tuple[Floats, Ints, Ints]:
    """The parts of a CSR matrix. One spare column takes the skipped ids, so that the loop needs no branch."""
    seen = np.zeros(columns + 1, np.int32)
    indices, data = np.empty(len(ids) + 1, np.int32), np.empty(len(ids), np.float32)
    bounds = np.zeros(len(indptr), np.int32)
    skipped, size = np.uint32(columns), np.uint64(0)
    for row in range(len(indptr) - 1):
        first, seen[skipped] = size, 1
        for i in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = min(np.uint32(ids[i]), skipped)
            indices[size] = column
            size += np.uint64(seen[column] == 0)
            seen[column] += 1
        for i in range(first, size):
            data[i], seen[indices[i]] = seen[indices[i]], 0
        bounds[row + 1] = size
    return data[:size].copy(), indices[:size].copy(), bounds
