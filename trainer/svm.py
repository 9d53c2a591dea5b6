"""The solver of linear SVMs, for all members at once.

Dual coordinate descent for the squared hinge loss (Hsieh et al., ICML 2008), as in scikit-learn's `LinearSVC`. That
reads the examples once for each member and cannot resume, so it takes many times longer: see `benchmarks.learners`.
"""

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.vectors import Rows


@compiled
def sweep(
    rows: Rows,
    signs: Ints,
    negative_target: float,
    costs: Floats,
    positive_weights: Floats,
    order: Ints,
    duals: Floats,
    weights: Floats,
) -> None:
    """Visit the rows in `order`, updating `duals` (rows, members) and `weights` (columns, members) in place.

    `signs`, shaped like `duals`, is 1 for a positive, -1 for a negative and 0 for a row that the member ignores.
    Positives should score at least 1, and negatives at most `negative_target`. A row's error costs `costs[row]`, times
    `positive_weights[member]` for a positive. There is no intercept.
    """
    members, zero, one, low = weights.shape[1], np.float32(0), np.float32(1), np.float32(negative_target)
    step = np.empty(members, np.float32)
    for row in order:
        concerned = np.flatnonzero(signs[row])
        if len(concerned) == 0:
            continue
        # A synthetic example concerns one member alone. Unsigned bounds spare the checks for negative indices.
        first, last = np.uint64(concerned[0]), np.uint64(concerned[-1] + 1)
        step[:], length = 0, zero
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            term, value = rows.indices[i], rows.data[i]
            length += value * value
            for member in range(first, last):
                step[member] += value * weights[term, member]
        for member in range(first, last):
            dual, sign = duals[row, member], signs[row, member]
            target, cost = (one, costs[row] * positive_weights[member]) if sign > 0 else (low, costs[row])
            best = dual + (cost * (target - step[member]) - dual) / (cost * length + one)
            best = max(best, zero) if sign > 0 else min(best, zero) if sign < 0 else zero
            step[member], duals[row, member] = best - dual, best
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            term, value = rows.indices[i], rows.data[i]
            for member in range(first, last):
                weights[term, member] += value * step[member]
