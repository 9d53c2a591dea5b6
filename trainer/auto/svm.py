"""Every member's linear SVM at once, kept warm as debates are added.

Dual coordinate descent for the squared hinge loss (Hsieh et al., ICML 2008), with targets 1 and 0 and no intercept, so
a document with no telling word scores zero. All members share each pass over the data.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints, compiled
from streamfilter.model.auto.vectors import Rows

_NEGLIGIBLE = 0.002


class GrowingSvm:
    """Fits on the first rows, then on more of them, starting from the last solution."""

    def __init__(self, rows: Rows, columns: int, targets: Bools, ignored: Ints | None = None, cost: float = 1) -> None:
        """`ignored` names, for each row, a member who learns nothing from it."""
        self._rows, self._targets, self._cost = rows, targets, cost
        self._ignored = np.full(len(targets), -1) if ignored is None else ignored
        self._duals = np.zeros(targets.shape, np.float32)
        self._weights = np.zeros((columns, targets.shape[1]), np.float32)
        self._known = 0
        self._random = np.random.default_rng(0)

    def fit(self, importance: Floats, passes: int) -> Floats:
        """Fit on the first `len(importance)` rows. Returns the weights, shaped (columns, members)."""
        slack = 1 / (self._cost * np.maximum(importance, np.float32(1e-6)))
        active = np.flatnonzero(importance > _NEGLIGIBLE)
        new = active[active >= self._known]
        for rows in (new, new, *[active] * passes):
            order = self._random.permutation(rows)
            _sweep(self._rows, self._targets, self._ignored, slack, order, self._duals, self._weights)
        self._known = len(importance)
        return self._weights


@compiled
def _sweep(
    rows: Rows, targets: Bools, ignored: Ints, slack: Floats, order: Ints, duals: Floats, weights: Floats
) -> None:
    members, zero = weights.shape[1], np.float32(0)
    step = np.empty(members, np.float32)
    for row in order:
        step[:], curvature = 0, slack[row]
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            term, value = rows.indices[i], rows.data[i]
            curvature += value * value
            for member in range(members):
                step[member] += value * weights[term, member]
        for member in range(members):
            dual, positive = duals[row, member], targets[row, member]
            best = dual + (np.float32(positive) - step[member] - slack[row] * dual) / curvature
            best = zero if member == ignored[row] else max(best, zero) if positive else min(best, zero)
            step[member], duals[row, member] = best - dual, best
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            term, value = rows.indices[i], rows.data[i]
            for member in range(members):
                weights[term, member] += value * step[member]
