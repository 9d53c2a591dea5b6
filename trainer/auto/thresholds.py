"""Each member's threshold, from the probabilities of the latest trials.

Sending a document of probability p raises an F-measure exactly when p exceeds F / (1 + beta²). A member's threshold is
therefore a mean of three such values: for everyone, for the backbench, and for the member alone, each weighted by how
much one notification moves that figure. The figures are expected ones, so a member's few outcomes cannot overfit them.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats

DEFAULT = 0.25
LOWEST, HIGHEST = 0.05, 0.375
"""At beta 1. Where everything is easy, a doubtful document is still worth an alert."""
_FEWEST_EXPECTED = 50


def thresholds(scores: Floats, backbench: Bools, beta: float) -> Floats:
    """Iterate to the thresholds that agree with the figures that they produce."""
    expected, scale = scores.sum(axis=0, dtype=np.float64), 2 / (1 + beta**2)
    values = np.full(len(expected), DEFAULT * scale)
    active = max(int((expected > 0.5).sum()), 1)
    for _ in range(12 if expected.sum() >= _FEWEST_EXPECTED else 0):
        sent = scores >= values
        right, size = (scores * sent).sum(axis=0), sent.sum(axis=0) + beta**2 * expected
        bench_size, own_size = size[backbench].sum() + 10, size + 2  # each is shrunk toward the wider group
        everyone = right.sum() / size.sum()
        bench = (right[backbench].sum() + 10 * everyone) / bench_size
        own = (right + 2 * np.where(backbench, bench, everyone)) / own_size
        weights = 1 / size.sum(), backbench / bench_size, 1 / (active * own_size)
        values = (everyone * weights[0] + bench * weights[1] + own * weights[2]) / sum(weights)
    return np.asarray(np.clip(values, LOWEST * scale, HIGHEST * scale), np.float32)
