"""The linear classifier. Linear SVMs, naive Bayes, Rocchio and boosted stumps are all stored as one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.classic.features import per_cell, presence, unit, with_values
from streamfilter.model.kinds import stored

_READINGS = {"values": lambda rows: rows, "unit": unit, "presence": presence}


@stored("linear")
@dataclass(frozen=True)
class Linear:
    """A weighted sum of a row's features."""

    reading: str
    """Whether it sums their `values`, those of the `unit` row, or their `presence`."""
    weights: Floats
    """Shaped (features, members)."""
    biases: Floats
    squares: Floats | None = None
    """Weights of the squared features, which Gaussian naive Bayes needs."""

    def output(self, rows: Sparse) -> Floats:
        rows = _READINGS[self.reading](rows)
        output = rows @ self.weights + self.biases
        return np.asarray(output if self.squares is None else output + with_values(rows, rows.data**2) @ self.squares)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        rows = _READINGS[self.reading](rows)[documents]
        cells = rows.indices, per_cell(rows, members)
        curve = 0 if self.squares is None else rows.data * self.squares[cells]
        return with_values(rows, rows.data * (self.weights[cells] + curve))

    def profile(self, member: int) -> Floats:
        return self.weights[:, member]

    def keep(self, members: Ints) -> Self:
        return replace(
            self,
            weights=self.weights.take(members, axis=1),
            biases=self.biases[members],
            squares=None if self.squares is None else self.squares.take(members, axis=1),
        )
