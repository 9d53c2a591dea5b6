"""What every measure of routing is built from: label matrices, ratios and the F-measure.

Scikit-learn's F-measure takes labels, one set a call. Choosing a threshold or drawing a bootstrap needs thousands
of values at once, from counts that are at hand.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from streamfilter.arrays import Bools, Floats


def indicators(groups: Iterable[Collection[str]], ids: Sequence[str]) -> Bools:
    """Whether each group holds each id, shaped (groups, ids)."""
    return np.array([[one in group for one in ids] for group in groups], bool)


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and zero where the whole is zero."""
    return np.asarray(np.divide(part, np.where(np.greater(whole, 0), whole, np.inf)))


def f_measure(true_positives: ArrayLike, alerts: ArrayLike, relevant: ArrayLike, beta: float = 1.0) -> Floats:
    """F-beta from the numbers of correct alerts, of all alerts and of relevant pairs. Arrays are broadcast."""
    return (1 + beta**2) * ratio(true_positives, np.add(alerts, np.multiply(beta**2, relevant)))
