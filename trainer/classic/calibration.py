"""Platt scaling: a sigmoid for each member, drawn toward the one that fits all members together."""

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from streamfilter.arrays import Bools, Floats

_COMMON_PRECISIONS, _MEMBER_PRECISIONS = (0.1, 0.1), (4.0, 1.0)
"""Of the Gaussian priors on a slope and an offset. A member's slope is relative to the common one."""
_MIN_SLOPE = 0.05
"""A falling sigmoid would send a member what least resembles them."""
_ANCHOR_WEIGHT = 100
"""Times the weight of all examples: enough to hold a coefficient in place."""


def calibrate(outputs: Floats, relevant: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets, from arrays shaped (examples, members). A member with no weight gets the common ones."""
    used = weights > 0
    if not used.any():
        return np.ones(outputs.shape[1], np.float32), np.zeros(outputs.shape[1], np.float32)
    centre, scale = float(outputs[used].mean()), float(outputs[used].std()) or 1.0
    standard = (outputs.astype(float) - centre) / scale
    (slope,), (offset,) = _regress(
        standard[used, None], relevant[used, None], weights[used, None], 0, _COMMON_PRECISIONS
    )
    slopes, offsets = _regress(standard * slope, relevant, weights, offset, _MEMBER_PRECISIONS)
    slopes = slopes * slope / scale
    return slopes.astype(np.float32), (offsets - slopes * centre).astype(np.float32)


def _regress(
    x: Floats, y: Bools, weights: Floats, offset: float, precisions: tuple[float, float]
) -> tuple[Floats, Floats]:
    """A logistic regression for each column, with priors around a slope of one and this offset, solved as one.

    Scikit-learn's priors are centred on zero. So the prior's own prediction is a feature, whose coefficient two heavy
    rows hold at one, and each column learns its departure from that.
    """
    used, (slope_spread, offset_spread) = weights > 0, np.array(precisions) ** -0.5
    values, size = x[used], int(used.sum())
    own = csr_array((np.ones(size), np.nonzero(used)[1], np.arange(size + 1)), shape=(size, x.shape[1]))
    rows = hstack([csr_array(values[:, None] + offset), own * (values * slope_spread)[:, None], own * offset_spread])
    anchors = csr_array(([1.0, 1.0], ([0, 1], [0, 0])), shape=(2, rows.shape[1]))
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-8, warm_start=True)
    regression.coef_ = np.eye(1, rows.shape[1])
    regression.fit(
        vstack([rows, anchors], format="csr"),
        np.append(y[used], [True, False]),
        np.append(weights[used], expit([1, -1]) * _ANCHOR_WEIGHT * weights.sum()),
    )
    slopes, offsets = regression.coef_[0, 1:].reshape(2, -1)
    return np.maximum(1 + slopes * slope_spread, _MIN_SLOPE), offset + offsets * offset_spread
