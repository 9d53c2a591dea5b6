"""Each member's threshold, from the probabilities of the latest trials.

Sending a document of probability p raises an F-measure exactly when p exceeds F / (1 + beta²). A member's threshold is
therefore a mean of three such values: for everyone, for the backbench, and for the member alone, each weighted by how
much one notification moves that figure. The figures are expected ones, so a member's few outcomes cannot overfit them.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats

DEFAULT = 0.25
LOWEST, HIGHEST = 0.05, 1 / 3
"""At beta 1. Where everything is easy, a doubtful document is still worth an alert."""


def thresholds(scores: Floats, backbench: Bools, beta: float) -> Floats:
    """Iterate to the thresholds that agree with the figures that they produce."""
    expected = scores.sum(axis=0, dtype=np.float64)
    values = np.full(len(expected), DEFAULT)
    for _ in range(12 if expected.sum() >= 50 else 0):
        sent = scores >= values
        right, size = (scores * sent).sum(axis=0), sent.sum(axis=0) + beta**2 * expected
        everyone = right.sum() / size.sum()
        bench_size = size[backbench].sum() + 10
        bench = (right[backbench].sum() + 10 * everyone) / bench_size
        own = (right + 2 * np.where(backbench, bench, everyone)) / (size + 2)
        weights = np.broadcast_arrays(
            1 / size.sum(), backbench / bench_size, 1 / (expected > 0.5).sum().clip(1) / (size + 2)
        )
        values = np.average(np.broadcast_arrays(everyone, bench, own), axis=0, weights=weights)
    scale = 2 / (1 + beta**2)
    return np.clip(values if expected.sum() >= 50 else values * scale, LOWEST * scale, HIGHEST * scale).astype(
        np.float32
    )
