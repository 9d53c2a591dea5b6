"""Classifiers that compare a document with stored examples: nearest neighbours and kernel SVMs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.classic.features import per_cell, unit, with_values
from streamfilter.model.kinds import stored

_BLOCK_ROWS = 256
"""Cosines are dense, so this many rows at a time bounds their memory."""
_SMOOTHING = 0.01
"""Keeps the log-odds finite when none of the neighbours, or all, are a member's."""


def cosines(rows: Sparse, postings: Sparse) -> Iterator[Floats]:
    """Each row's cosine with each example, in one or more blocks of rows. `postings` is unit examples, transposed."""
    rows = unit(rows)
    index = postings.data, postings.indices.astype(np.int32, copy=False), postings.indptr.astype(np.int64)
    for start in range(0, max(rows.shape[0], 1), _BLOCK_ROWS):
        bounds = rows.indptr[start : start + _BLOCK_ROWS + 1].astype(np.int64)
        yield _products(rows.data, rows.indices.astype(np.int32, copy=False), bounds, *index, postings.shape[1])


def apply_kernel(kernel: str, cosine: Floats) -> Floats:
    """The RBF kernel with gamma 1/2, or the quadratic one. Between unit rows, both depend on the cosine alone."""
    return np.asarray(np.exp(cosine - 1) if kernel == "rbf" else (cosine + 1) ** 2 / 2)


@dataclass(frozen=True)
class _Examples:
    examples: Sparse
    """Unit rows."""
    votes: Sparse
    """What each example counts for each member, shaped (members, examples)."""

    @cached_property
    def postings(self) -> Sparse:
        return self.examples.T.tocsr()

    def profile(self, member: int) -> Floats:
        return np.asarray((self.votes[[member]] @ self.examples).toarray()[0])


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours(_Examples):
    """The log-odds of a member's share of the nearest examples, each weighted by its squared cosine."""

    count: int

    def output(self, rows: Sparse) -> Floats:
        share = (self._nearest(rows) @ self._votes_by_example).toarray()
        return np.asarray(np.log((share + _SMOOTHING) / (1 - share + _SMOOTHING)), np.float32)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        return ((self._nearest(rows)[documents] * self.votes[members]) @ self.examples) * unit(rows)[documents]

    def profile(self, member: int) -> Floats:
        own = super().profile(member) / max(self.votes[[member]].sum(), 1)
        return np.asarray(own - self.examples.mean(axis=0))

    def keep(self, members: Ints) -> Self:
        # Examples are everybody's neighbours, and stay. What tied them to the other members goes.
        return replace(self, votes=self.votes[members])

    @cached_property
    def _votes_by_example(self) -> Sparse:
        return self.votes.T.tocsr()

    def _nearest(self, rows: Sparse) -> Sparse:
        """The weights of each row's neighbours, shaped (rows, examples). A row with any adds up to one."""
        count = min(self.count, self.examples.shape[0])
        found, weights = [], []
        for block in cosines(rows, self.postings):
            found.append(np.argpartition(-block, count - 1, axis=1)[:, :count].copy())
            weights.append(np.maximum(np.take_along_axis(block, found[-1], axis=1), 0) ** 2)
        shares = np.concatenate(weights)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
        cells = shares.ravel(), np.concatenate(found).ravel(), np.arange(rows.shape[0] + 1) * count
        return csr_array(cells, shape=(rows.shape[0], self.examples.shape[0]))


@stored("kernel")
@dataclass(frozen=True)
class Kernel(_Examples):
    """The margins of kernel SVMs, whose support vectors are pooled."""

    kernel: str
    biases: Floats

    def output(self, rows: Sparse) -> Floats:
        blocks = [(self.votes @ apply_kernel(self.kernel, block).T).T for block in cosines(rows, self.postings)]
        return np.asarray(np.concatenate(blocks) + self.biases)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        votes = self.votes[members]
        nearness = np.concatenate(list(cosines(rows, self.postings)))[per_cell(votes, documents), votes.indices]
        pulls = with_values(votes, votes.data * apply_kernel(self.kernel, nearness))
        return (pulls @ self.examples) * unit(rows)[documents]

    def keep(self, members: Ints) -> Self:
        votes = self.votes[members]
        used = np.unique(votes.indices)
        return replace(self, examples=self.examples[used], votes=votes[:, used], biases=self.biases[members])


@compiled
def _products(
    values: Floats, columns: Ints, bounds: Ints, weights: Floats, examples: Ints, starts: Ints, width: int
) -> Floats:
    """A sparse product with a dense result, several times faster than scipy's sparse one."""
    products = np.zeros((len(bounds) - 1, width), np.float32)
    for row in range(len(products)):
        sums = products[row]
        for i in range(bounds[row], bounds[row + 1]):
            value = values[i]
            for j in range(np.uint64(starts[columns[i]]), np.uint64(starts[columns[i] + 1])):
                sums[np.uint32(examples[j])] += value * weights[j]
    return products
