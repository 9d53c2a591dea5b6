"""A learner's input: one matrix of examples, with each member's labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, safely_cast_index_arrays

from streamfilter.arrays import Bools, Floats, Ints, Sparse


class MemberExamples(NamedTuple):
    """One member's examples: their rows in the problem, their labels and their weights."""

    rows: Ints
    relevant: Bools
    weights: Floats

    def matrix(self, columns: Sparse, features: Ints) -> Sparse:
        """These examples' values of some features, from a CSC matrix, with the 32-bit indices of scikit-learn."""
        matrix = columns[:, features][self.rows]
        matrix.indices, matrix.indptr = safely_cast_index_arrays(matrix, np.int32)
        return matrix


@dataclass(frozen=True)
class Problem:
    """The binary classification problems of all members, over shared examples."""

    rows: Sparse
    """The real examples, then the synthetic ones."""
    signs: Ints
    """Shaped (real examples, members): 1 for a positive, -1 for a negative, 0 for one that the member ignores."""
    owners: Ints
    """The member for whom each synthetic example is a positive. Nobody else sees it."""
    positive_weights: Floats
    """The weight of each member's positives. A negative weighs one."""
    terms: Bools | None = None
    """Shaped (features, members): what each member may use, if they differ."""

    @classmethod
    def of(cls, rows: Sparse, positive: Bools, negative: Bools, terms: Bools | None = None) -> "Problem":
        """A problem with no synthetic examples."""
        signs = positive.astype(np.int8) - negative
        return cls(rows, signs, np.empty(0, np.int64), np.ones(signs.shape[1], np.float32), terms)

    @property
    def members(self) -> int:
        return int(self.signs.shape[1])

    def examples_of(self, member: int) -> MemberExamples:
        real = np.flatnonzero(self.signs[:, member])
        synthetic = len(self.signs) + np.flatnonzero(self.owners == member)
        relevant = np.concatenate([self.signs[real, member] > 0, np.ones(len(synthetic), bool)])
        return MemberExamples(
            np.concatenate([real, synthetic]), relevant, np.where(relevant, self.positive_weights[member], 1.0)
        )

    def features_of(self, member: int) -> Ints:
        return np.arange(self.rows.shape[1]) if self.terms is None else np.flatnonzero(self.terms[:, member])

    def mask(self, weights: Floats) -> Floats:
        """Weights shaped (features, members), without those of the features that a member may not use."""
        return np.ascontiguousarray(weights if self.terms is None else weights * self.terms, np.float32)

    def sums(self, rows: Sparse) -> tuple[Floats, Floats]:
        """Weighted sums of these rows over each member's positives, and negatives. Each shaped (columns, members)."""
        positive = (self._positives @ rows).toarray().T * self.positive_weights
        real = rows[: len(self.signs)].T
        if self.signs.all():  # the negatives are then everything else, which spares a dense product
            return positive, real.sum(axis=1, dtype=float)[:, None] - (real @ csr_array(self.signs > 0)).toarray()
        return positive, real @ (self.signs < 0).astype(np.float32)

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        """The total weight of each member's positives, and negatives."""
        return self._positives.sum(axis=1) * self.positive_weights, (self.signs < 0).sum(axis=0).astype(np.float32)

    @cached_property
    def _positives(self) -> Sparse:
        synthetic = csr_array(self.owners == np.arange(self.members)[:, None])
        return hstack([csr_array(self.signs.T > 0), synthetic], format="csr", dtype=np.float32)
