"""A learner's input: one matrix of examples, with each member's labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, safely_cast_index_arrays

from streamfilter.arrays import Bools, Floats, Ints, Sparse


@dataclass(frozen=True)
class Problem:
    """The binary classification problems of all members, over shared examples."""

    rows: Sparse
    signs: Ints
    """Shaped (examples, members): 1 for a positive, -1 for a negative, 0 for one that the member ignores."""
    real: int
    """How many examples are real. Those after them are synthetic, each a positive of one member alone."""
    positive_weights: Floats
    """The weight of each member's positives. A negative weighs one."""
    terms: Bools | None = None
    """Shaped (features, members): what each member may use, if they differ."""

    @classmethod
    def of(cls, rows: Sparse, positive: Bools, negative: Bools, terms: Bools | None = None) -> "Problem":
        """A problem with no synthetic examples."""
        signs = positive.astype(np.int8) - negative
        return cls(rows, signs, len(signs), np.ones(signs.shape[1], np.float32), terms)

    @property
    def members(self) -> int:
        return int(self.signs.shape[1])

    def examples_of(self, member: int) -> tuple[Ints, Bools, Floats]:
        """The rows that a member learns from, with their labels and their weights."""
        own = np.flatnonzero(self.signs[:, member])
        relevant = self.signs[own, member] > 0
        return own, relevant, np.where(relevant, self.positive_weights[member], 1.0)

    def each_member(self, rows: Sparse) -> Iterator[tuple[Ints, Sparse, Bools, Floats]]:
        """Each member's features, and then the arguments of a scikit-learn `fit`, taken from these rows."""
        columns = rows.tocsc()
        for member in range(self.members):
            own, relevant, weights = self.examples_of(member)
            features = np.arange(rows.shape[1]) if self.terms is None else np.flatnonzero(self.terms[:, member])
            matrix = columns[:, features][own]
            matrix.indices, matrix.indptr = safely_cast_index_arrays(matrix, np.int32)
            yield features, matrix, relevant, weights

    def mask(self, weights: Floats) -> Floats:
        """Weights shaped (features, members), without those of the features that a member may not use."""
        return np.ascontiguousarray(weights if self.terms is None else weights * self.terms, np.float32)

    def sums(self, rows: Sparse) -> tuple[Floats, Floats]:
        """Weighted sums of these rows over each member's positives, and negatives. Each shaped (columns, members)."""
        positive = (rows.T @ csr_array(self.signs > 0)).toarray()
        everything_else = self.signs.all()  # then the negatives need no dense product
        negative = rows.sum(axis=0, dtype=float)[:, None] - positive if everything_else else rows.T @ (self.signs < 0)
        return positive * self.positive_weights, negative

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        """The total weight of each member's positives, and negatives."""
        positives, negatives = (side.sum(axis=0, dtype=np.float32) for side in (self.signs > 0, self.signs < 0))
        return positives * self.positive_weights, negatives
