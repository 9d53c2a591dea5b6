"""From features to probabilities: a logistic regression for everyone, then a small network for the plausible few."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.kinds import stored

SUPPORT = ("speech", "debate", "title", "short passage", "long passage")
"""A member scores zero unless one of these features is positive: being busy is no reason for an alert."""
_PLAUSIBLE = -5.0
"""The log-odds, about 0.7%, below which the first estimate stands."""
_RIVALRY = 7
"""How many inputs the network gets after the features: the first estimate, and six that describe the rivals."""
_NO_RIVALS = 0.02
"""The speakers expected on a side where nobody is plausible. It keeps the logarithm finite."""
_TILE = 128
"""The pairs that pass through the network side by side. So many fit in the processor's first cache."""


@stored("combiner")
@dataclass(frozen=True)
class Combiner:
    """Weighs the signals' features, alike for all members. Each matrix ends in a row of intercepts."""

    names: tuple[str, ...]
    """The features that it was fitted on, in order."""
    linear: Floats
    ranges: Floats
    """Features are clipped to what the combiner was fitted on, shaped (2, features)."""
    layers: tuple[Floats, ...] = ()
    """A network that corrects the first estimate, or none when the corpus is too small to fit one."""

    def __post_init__(self) -> None:
        width = len(self.names)
        rows = [width + _RIVALRY + 1, *(layer.shape[1] + 1 for layer in self.layers)][: len(self.layers)]
        if (len(self.linear) - 1, self.ranges.shape[1], [*map(len, self.layers)]) != (width, width, rows):
            raise ValueError(f"the combiner's weights do not fit its {width} features")

    def probabilities(self, features: Floats, authors: Ints) -> Floats:
        """Shaped (documents, members). Clips `features` in place."""
        odds = _first_estimate(features, self.linear, self.ranges)
        if self.layers:
            inputs, pairs = _shortlist(features, odds, authors, self._government)
            odds.reshape(-1)[pairs] += network(inputs, self.layers)
        return _probabilities(odds, features, self._support)

    def shortlist(self, features: Floats, authors: Ints) -> tuple[Floats, Ints]:
        """The network's inputs for the plausible pairs, and those pairs' places among all pairs."""
        return _shortlist(features, _first_estimate(features, self.linear, self.ranges), authors, self._government)

    @cached_property
    def _government(self) -> int:
        return self.names.index("government") if "government" in self.names else -1

    @cached_property
    def _support(self) -> Ints:
        return np.flatnonzero(np.isin(self.names, SUPPORT))


@compiled
def _first_estimate(features: Floats, linear: Floats, ranges: Floats) -> Floats:
    """Log-odds, shaped (documents, members). Clips `features` in place."""
    documents, width, members = features.shape
    odds = np.full((documents, members), linear[width], np.float32)
    for row in range(documents):
        for feature in range(width):
            weight, lowest, highest = linear[feature], ranges[0, feature], ranges[1, feature]
            for member in range(members):
                value = features[row, feature, member] = min(max(features[row, feature, member], lowest), highest)
                odds[row, member] += weight * value
    return odds


@compiled
def _shortlist(features: Floats, odds: Floats, authors: Ints, government: int) -> tuple[Floats, Ints]:
    """One minister answers a question, so a member's chance depends on others on their side. The author is no rival."""
    documents, width, members = features.shape
    pairs = np.flatnonzero(odds > _PLAUSIBLE)
    inputs = np.empty((len(pairs), width + _RIVALRY), np.float32)
    best, expected = np.full((documents, 2), _PLAUSIBLE, np.float32), np.full((documents, 2), _NO_RIVALS, np.float32)
    chances, sides = np.zeros(len(pairs), np.float32), np.zeros(len(pairs), np.uint8)
    for i, pair in enumerate(pairs):
        row, member = divmod(pair, members)
        side = sides[i] = government >= 0 and features[row, government, member] > 0.5
        if member != authors[row]:
            chances[i] = 1 / (1 + np.exp(-odds[row, member]))
            best[row, int(side)] = max(best[row, int(side)], odds[row, member])
            expected[row, int(side)] += chances[i]
    for i, pair in enumerate(pairs):
        (row, member), own, other = divmod(pair, members), sides[i], 1 - sides[i]
        for feature in range(width):
            inputs[i, feature] = features[row, feature, member]
        inputs[i, width], inputs[i, width + 1] = odds[row, member], min(odds[row, member] - best[row, own], 0)
        inputs[i, width + 2] = np.log(expected[row, own] - chances[i])
        inputs[i, width + 3] = np.log(expected[row, other])
        inputs[i, width + 4], inputs[i, width + 5] = best[row, own], best[row, other]
        inputs[i, width + 6] = chances[i] / expected[row, own]
    return inputs, pairs


@compiled
def _layer(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    """One layer, for a tile of pairs. Not BLAS, whose rounding depends on the batch.

    Eight inputs at a time keep the sums in registers, and skip the zeros between the merged networks.
    """
    whole = len(inputs) - len(inputs) % 8
    for unit in range(len(outputs)):
        for j in range(_TILE):
            outputs[unit, j] = weights[-1, unit]
        for i in range(0, whole, 8):
            a, b, c, d = weights[i, unit], weights[i + 1, unit], weights[i + 2, unit], weights[i + 3, unit]
            e, f, g, h = weights[i + 4, unit], weights[i + 5, unit], weights[i + 6, unit], weights[i + 7, unit]
            if a or b or c or d or e or f or g or h:
                for j in range(_TILE):
                    low = a * inputs[i, j] + b * inputs[i + 1, j] + c * inputs[i + 2, j] + d * inputs[i + 3, j]
                    high = e * inputs[i + 4, j] + f * inputs[i + 5, j] + g * inputs[i + 6, j] + h * inputs[i + 7, j]
                    outputs[unit, j] += low + high
        for i in range(whole, len(inputs)):
            a = weights[i, unit]
            for j in range(_TILE):
                outputs[unit, j] += a * inputs[i, j]


@compiled
def network(inputs: Floats, layers: tuple[Floats, ...]) -> Floats:
    """The output of a network of rectified units, for each row of `inputs`."""
    results, widest = np.empty(len(inputs), np.float32), max([len(weights) for weights in layers])
    source, target = np.zeros((widest, _TILE), np.float32), np.zeros((widest, _TILE), np.float32)
    for start in range(0, len(inputs), _TILE):
        size = min(_TILE, len(inputs) - start)
        for j in range(size):
            for i in range(inputs.shape[1]):
                source[i, j] = inputs[start + j, i]
        for depth, weights in enumerate(layers):
            if depth:
                flat = source[: len(weights) - 1].reshape(-1)
                for i in range(len(flat)):
                    flat[i] = max(flat[i], np.float32(0))
            _layer(source[: len(weights) - 1], weights, target[: weights.shape[1]])
            source, target = target, source
        for j in range(size):
            results[start + j] = source[0, j]
    return results


@compiled
def _probabilities(odds: Floats, features: Floats, supporting: Ints) -> Floats:
    scores = np.zeros(odds.shape, np.float32)
    for row in range(len(odds)):
        for feature in supporting:
            for member in range(odds.shape[1]):
                scores[row, member] = max(scores[row, member], np.float32(features[row, feature, member] > 0))
        for member in range(odds.shape[1]):
            scores[row, member] /= np.float32(1) + np.exp(-odds[row, member])
    return scores
