"""Every member's linear SVM at once, kept warm as debates are added.

The targets are 1 and 0 and there is no intercept, so a document with no telling word scores zero.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.auto.vectors import Rows
from trainer.svm import LANES, sweep

_NEGLIGIBLE = 0.002
_RESUMED_COST = 0.25
"""Rows that are not visited cannot push back, so the new ones get this share of the cost."""


class GrowingSvm:
    """Fits on the first rows, then on more of them, starting from the last solution."""

    def __init__(self, rows: Rows, columns: int, targets: Bools, ignored: Ints | None = None, cost: float = 1) -> None:
        """`ignored` names, for each row, a member who learns nothing from it."""
        self._rows, self._cost, self._members = rows, cost, targets.shape[1]
        self._signs = np.zeros((len(targets), -(-self._members // LANES) * LANES), np.int8)
        signs = self._signs[:, : self._members]
        signs[:] = np.where(targets, np.int8(1), np.int8(-1))
        if ignored is not None:
            signs[ignored[:, None] == np.arange(self._members)] = 0
        self._duals = np.zeros(self._signs.shape, np.float32)
        self._weights = _aligned_zeros(columns, self._signs.shape[1])
        self._unseen = np.ones(len(targets), bool)
        self._random = np.random.default_rng(0)

    def fit(self, importance: Floats, passes: int) -> Floats:
        """Go twice over the new ones of the first `len(importance)` rows, then `passes` times over them all.

        Returns the weights, shaped (columns, members).
        """
        costs, even = (self._cost * importance).astype(np.float32), np.ones(self._weights.shape[1], np.float32)
        active = np.flatnonzero(importance > _NEGLIGIBLE)
        new = active[self._unseen[active]]
        for rows in (new, new, *[active] * passes):
            order = self._random.permutation(rows)
            sweep(self._rows, self._signs, 0.0, costs, even, order, self._duals, self._weights)
        self._unseen[: len(importance)] = False
        return self._weights[:, : self._members]


class ResumedSvm(GrowingSvm):
    """Goes on from an earlier model's weights. Their duals are not known, so it visits only the new rows.

    That would teach `newcomers` what they speak of, but not what they ignore, so theirs are fitted afresh.
    """

    def __init__(self, rows: Rows, columns: int, targets: Bools, newcomers: Bools, cost: float) -> None:
        super().__init__(rows, columns, targets, cost=cost * _RESUMED_COST)
        self._newcomers, self._afresh = newcomers, GrowingSvm(rows, columns, targets[:, newcomers], cost=cost)

    def resume(self, values: Ints, scales: Floats, unseen: Bools) -> None:
        """Start from byte weights for the first columns, which were fitted on all but the `unseen` rows."""
        np.multiply(values, scales[:, None], out=self._weights[: len(values), : self._members])
        self._unseen = unseen.copy()

    def fit(self, importance: Floats, passes: int) -> Floats:
        weights = super().fit(importance, passes=0)
        if self._newcomers.any():
            weights[:, self._newcomers] = self._afresh.fit(importance, passes)
        return weights


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """A matrix that starts on a cache line. numpy's own do not, and the solver then takes a quarter longer."""
    spare = np.zeros(rows * columns + LANES, np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + rows * columns].reshape(rows, columns)
