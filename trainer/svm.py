"""The solver of linear SVMs, for all members at once.

Dual coordinate descent for the squared hinge loss (Hsieh et al., ICML 2008), as in scikit-learn's `LinearSVC`. That
reads the examples once for each member and cannot resume, so it takes many times longer: see `benchmarks.learners`.
"""

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.vectors import Rows

LANES = 16
"""The weights in a cache line. The solver is fastest where the members are padded to a multiple of it."""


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
        first, last = np.uint64(concerned[0]), np.uint64(concerned[0] + 1)
        if len(concerned) > 1:
            first, last = np.uint64(0), np.uint64(members)
        terms, values = rows.indices[rows.indptr[row] : rows.indptr[row + 1]], rows.data[rows.indptr[row] :]
        step[:], length, whole = 0, zero, len(terms) - len(terms) % 4
        for i in range(0, whole, 4):  # four terms at a time, so that their weights are fetched from memory together
            p, q, r, s = np.uint32(terms[i]), np.uint32(terms[i + 1]), np.uint32(terms[i + 2]), np.uint32(terms[i + 3])
            a, b, c, d = values[i], values[i + 1], values[i + 2], values[i + 3]
            length += a * a + b * b + c * c + d * d
            for m in range(first, last):
                step[m] += a * weights[p, m] + b * weights[q, m] + (c * weights[r, m] + d * weights[s, m])
        for i in range(whole, len(terms)):
            term, value = np.uint32(terms[i]), values[i]
            length += value * value
            for member in range(first, last):
                step[member] += value * weights[term, member]
        for member in range(first, last):
            dual, sign = duals[row, member], signs[row, member]
            target, cost = (one, costs[row] * positive_weights[member]) if sign > 0 else (low, costs[row])
            best = dual + (cost * (target - step[member]) - dual) / (cost * length + one)
            best = max(best, zero) if sign > 0 else min(best, zero) if sign < 0 else zero
            step[member], duals[row, member] = best - dual, best
        for i in range(len(terms)):
            term, value = np.uint32(terms[i]), values[i]
            for member in range(first, last):
                weights[term, member] += value * step[member]
