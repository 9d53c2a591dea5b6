"""Turns term counts into the features that a classifier sees, with helpers for sparse rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.kinds import stored


def with_values(rows: Sparse, values: Floats) -> Sparse:
    """The same cells with other values. Nothing is shared, since scipy sorts unsorted indices in place."""
    return csr_array((values.astype(np.float32), rows.indices.copy(), rows.indptr.copy()), shape=rows.shape)


def per_cell(rows: Sparse, values: np.ndarray) -> np.ndarray:
    """One value for each row, repeated for each of its cells."""
    return np.repeat(values, np.diff(rows.indptr))


def unit(rows: Sparse) -> Sparse:
    """The rows, scaled to length one."""
    lengths = np.sqrt(with_values(rows, rows.data**2) @ np.ones(rows.shape[1], np.float32))
    return with_values(rows, rows.data / per_cell(rows, np.maximum(lengths, 1e-12)))


def presence(rows: Sparse) -> Sparse:
    """The rows, with a one for each term that occurs."""
    return with_values(rows, np.ones_like(rows.data))


@stored("features")
@dataclass(frozen=True)
class Features:
    """Selects terms, weighs them and, optionally, projects them."""

    weighting: str
    columns: Ints
    """The selected columns of the vocabulary, in order."""
    idf: Floats
    """Of every column of the vocabulary."""
    projection: Floats | None = None
    """Shaped (selected columns, dimensions)."""

    def rows(self, counts: Sparse) -> Sparse:
        """Shaped (documents, features)."""
        rows = self._weigh(counts)
        return rows if self.projection is None else csr_array(rows @ self.projection)

    def evidence_by_term(self, counts: Sparse, evidence: Sparse) -> Sparse:
        """Map evidence from features to terms. A projected dimension's is shared among the terms that made it up."""
        if self.projection is not None:
            rows = self._weigh(counts)
            projected = rows @ self.projection
            slopes = np.divide(evidence.toarray(), projected, out=np.zeros_like(projected), where=projected != 0)
            for slope, start, end in zip(slopes, rows.indptr[:-1], rows.indptr[1:], strict=True):
                rows.data[start:end] *= self.projection[rows.indices[start:end]] @ slope
            evidence = rows
        cells = evidence.data, self.columns[evidence.indices], evidence.indptr
        return csr_array(cells, shape=(evidence.shape[0], len(self.idf)))

    def profile_by_term(self, profile: Floats) -> Floats:
        """Weights of features as weights of the vocabulary's terms."""
        weights = np.zeros(len(self.idf), np.float32)
        weights[self.columns] = profile if self.projection is None else self.projection @ profile
        return weights

    def _weigh(self, counts: Sparse) -> Sparse:
        rows = counts[:, self.columns] if len(self.columns) < len(self.idf) else counts
        if self.weighting == "tfidf":
            return unit(with_values(rows, (1 + np.log(rows.data)) * self._selected_idf[rows.indices]))
        return presence(rows) if self.weighting == "binary" else rows.copy()

    @cached_property
    def _selected_idf(self) -> Floats:
        return self.idf[self.columns]
