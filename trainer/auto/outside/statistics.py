"""What the corpus shows about each word: whether it names a subject, and whether it keeps to a few speakers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.auto.spans import gather
from streamfilter.text.counting import count, pair_keys

_PRIOR_PAIRS = 5
_MOST_PAIR_WORDS = 4_000_000
"""Word pairs are counted in so many of the latest words."""


class Pairs(NamedTuple):
    """Adjacent stems that occur more than once."""

    keys: Ints
    counts: Ints
    """How often each occurs."""
    runs: Ints
    """In how many runs of text."""
    words: Ints
    """How often each stem occurs in the same text."""

    @property
    def stems(self) -> tuple[Ints, Ints]:
        return self.keys >> 32, self.keys & 0xFFFFFFFF


def counts_in(terms: Ints, spans: Ints, stems: int) -> Sparse:
    """How often each stem occurs in each span. The spans are in order, and do not overlap."""
    return count(terms, spans.reshape(-1), stems)[::2] if len(spans) else csr_array((0, stems), dtype=np.float32)


def presence(matrix: Sparse) -> Sparse:
    """Ones in place of the matrix's values."""
    return csr_array((np.ones(matrix.nnz, np.float32), matrix.indices, matrix.indptr), matrix.shape)


def frequency(matrix: Sparse) -> Ints:
    """In how many rows each column occurs."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def loyalty(words: Sparse, owners: Sparse, prior: float) -> Floats:
    """For each word, how much likelier than chance it is that two rows that have it have the same owner.

    A town is one member's word, and "however" is everyone's. A rare word is taken to have that chance at `prior`.
    """
    uses, found = owners.T @ presence(words), frequency(words)
    shares = uses.sum(axis=1) / max(uses.sum(), 1)
    same = uses.multiply(uses).sum(axis=0) - uses.sum(axis=0)
    chance = (same + _PRIOR_PAIRS * prior) / (found * (found - 1.0) + _PRIOR_PAIRS)
    return np.asarray(np.maximum(chance / max(shares @ shares, 1e-9) - 1, 0.05))


def strongest(matrix: Sparse, most: int) -> Sparse:
    """The matrix with only each row's largest values, by size. Of equal ones, all may stay."""
    sizes, least = np.abs(matrix.data), np.zeros(matrix.shape[0], matrix.dtype)
    for row, (start, end) in enumerate(pairwise(matrix.indptr.tolist())):
        if end - start > most:
            least[row] = np.partition(sizes[start:end], -most)[-most]
    kept = np.flatnonzero((sizes >= np.repeat(least, np.diff(matrix.indptr))) & (sizes > 0))
    bounds = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    return csr_array((matrix.data[kept], matrix.indices[kept], bounds), matrix.shape)


def word_pairs(terms: Ints, spans: Ints, stems: int) -> Pairs:
    """The pairs in the last of these spans."""
    spans = spans[np.cumsum(np.diff(spans)[::-1, 0])[::-1] - np.diff(spans)[:, 0] < _MOST_PAIR_WORDS]
    terms, bounds = gather(terms, spans)
    keys = pair_keys(terms, bounds)
    # A key and its run are packed into one number, so that one sort counts both the uses and the runs.
    packed = ((keys >> 32) * stems + (keys & 0xFFFFFFFF)) * len(spans) + np.repeat(
        np.arange(len(spans)), np.diff(bounds)
    )
    packed = np.sort(packed[keys >= 0])
    pairs = packed // max(len(spans), 1)
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    counts = np.diff(starts, append=len(pairs))
    runs = np.diff(np.append(0, np.cumsum(np.diff(packed, prepend=-1) > 0))[np.append(starts, len(pairs))])
    first, second = np.divmod(pairs[starts[counts > 1]], stems)
    return Pairs(
        first << 32 | second, counts[counts > 1], runs[counts > 1], np.bincount(terms[terms >= 0], minlength=stems)
    )
