"""Platt's sigmoid for each member, drawn toward the one that fits all members together."""

import numpy as np

from streamfilter.arrays import Bools, Floats
from streamfilter.model.classic.classifiers import sigmoid

_PULL = (4.0, 1.0)
"""The precision of the priors on a member's slope, relative to the common one, and on their offset."""
_MIN_SLOPE = 0.05


def calibrate(outputs: Floats, relevant: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets, from arrays shaped (examples, members). A member with no weight gets the common ones."""
    used = weights > 0
    if not used.any():
        return np.ones(outputs.shape[1], np.float32), np.zeros(outputs.shape[1], np.float32)
    centre, scale = float(outputs[used].mean()), float(outputs[used].std()) or 1.0
    standard = (outputs.astype(float) - centre) / scale
    pooled = standard[used, None], relevant[used, None], weights[used, None]
    slope, offset = _logistic(*pooled, means=(1.0, 0.0), precisions=(0.1, 0.1))
    common = float(slope[0]), float(offset[0])
    slopes, offsets = _logistic(standard * common[0], relevant, weights, means=(1.0, common[1]), precisions=_PULL)
    slopes = slopes * common[0] / scale
    return slopes.astype(np.float32), (offsets - slopes * centre).astype(np.float32)


def _logistic(
    x: Floats, y: Bools, weights: Floats, *, means: tuple[float, float], precisions: tuple[float, float]
) -> tuple[Floats, Floats]:
    """One logistic regression for each column, with Gaussian priors, by Newton's method with bounded steps."""
    slopes, offsets = np.full(x.shape[1], means[0]), np.full(x.shape[1], means[1])
    limit, last = np.ones(x.shape[1]), np.zeros((2, x.shape[1]))
    for _ in range(60):
        chances = sigmoid(x * slopes + offsets).astype(float)
        errors, curves = weights * (chances - y), weights * chances * (1 - chances)
        by_slope = (errors * x).sum(axis=0) + precisions[0] * (slopes - means[0])
        by_offset = errors.sum(axis=0) + precisions[1] * (offsets - means[1])
        mixed = curves * x
        a, b, d = (mixed * x).sum(axis=0) + precisions[0], mixed.sum(axis=0), curves.sum(axis=0) + precisions[1]
        step = np.array([d * by_slope - b * by_offset, a * by_offset - b * by_slope]) / (a * d - b * b)
        # At the floor only the offset can move. A falling sigmoid would send a member what least resembles them.
        step = np.where((slopes <= _MIN_SLOPE) & (step[0] > 0), [0 * d, by_offset / d], step)
        limit = np.where((step * last).sum(axis=0) < 0, limit / 2, limit)
        last = step * np.minimum(1, limit / np.maximum(np.abs(step).max(axis=0), 1e-12))
        slopes, offsets = np.maximum(slopes - last[0], _MIN_SLOPE), offsets - last[1]
        if np.abs(last).max() < 1e-3:
            break
    return slopes, offsets
