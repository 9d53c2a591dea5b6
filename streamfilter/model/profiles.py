"""The default method's scorer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.kinds import stored
from streamfilter.text import Batch


def weigh(batch: Batch) -> Sparse:
    """Unit-length tf-idf rows."""
    rows = batch.counts.copy()
    rows.data = (1 + np.log(rows.data)) * batch.vocabulary.idf[rows.indices]
    rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
    return rows


@stored("profiles")
@dataclass(frozen=True)
class Profiles:
    """One linear classifier for each member."""

    weights: Floats

    def score(self, batch: Batch) -> Floats:
        return np.asarray(np.clip(weigh(batch) @ self.weights, 0, 1))

    def evidence(self, batch: Batch, documents: Ints, members: Ints) -> Sparse:
        rows = weigh(batch)[documents]
        rows.data *= self.weights[rows.indices, np.repeat(members, np.diff(rows.indptr))]
        return rows

    def profile(self, member: int) -> Floats:
        return self.weights[:, member]

    def keep(self, members: Ints) -> Self:
        return replace(self, weights=np.ascontiguousarray(self.weights[:, members]))
