"""Every member's linear SVM at once, kept warm as debates are added.

The targets are 1 and 0 and there is no intercept, so a document with no telling word scores zero.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.auto.vectors import Rows
from trainer.svm import sweep

_NEGLIGIBLE = 0.002


class GrowingSvm:
    """Fits on the first rows, then on more of them, starting from the last solution."""

    def __init__(self, rows: Rows, columns: int, targets: Bools, ignored: Ints | None = None, cost: float = 1) -> None:
        """`ignored` names, for each row, a member who learns nothing from it."""
        self._rows, self._cost = rows, cost
        self._signs = np.where(targets, np.int8(1), np.int8(-1))
        if ignored is not None:
            self._signs[ignored[:, None] == np.arange(targets.shape[1])] = 0
        self._duals = np.zeros(targets.shape, np.float32)
        self._weights = np.zeros((columns, targets.shape[1]), np.float32)
        self._known = 0
        self._random = np.random.default_rng(0)

    def fit(self, importance: Floats, passes: int) -> Floats:
        """Fit on the first `len(importance)` rows. Returns the weights, shaped (columns, members)."""
        costs, even = (self._cost * importance).astype(np.float32), np.ones(self._weights.shape[1], np.float32)
        active = np.flatnonzero(importance > _NEGLIGIBLE)
        new = active[active >= self._known]
        for rows in (new, new, *[active] * passes):
            order = self._random.permutation(rows)
            sweep(self._rows, self._signs, 0.0, costs, even, order, self._duals, self._weights)
        self._known = len(importance)
        return self._weights
