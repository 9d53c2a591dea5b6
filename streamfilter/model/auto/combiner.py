"""From features to probabilities: a logistic regression for everyone, then a small network for the plausible few."""

from dataclasses import dataclass

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.signals import DEBATE, GOVERNMENT, PASSAGES, SPEECH, TITLE
from streamfilter.model.kinds import stored

PLAUSIBLE = -5.0
"""The log-odds, about 0.7%, below which the first estimate stands."""
RIVALRY = 7
"""How many features describe a member's rivals for the document. With them, the inputs come to a multiple of eight."""
_TILE = 128


@stored("combiner")
@dataclass(frozen=True)
class Combiner:
    """Shared by all members. Each matrix ends in a row of intercepts."""

    linear: Floats
    ranges: Floats
    """Features are clipped to what the combiner was fitted on, shaped (2, features)."""
    layers: tuple[Floats, ...] = ()
    """Three layers that correct the first estimate, or none when the corpus is too small to fit them."""

    def probabilities(self, features: Floats, authors: Ints) -> Floats:
        """Shaped (documents, members). Clips `features` in place."""
        odds = first_estimate(features, self.linear, self.ranges)
        if self.layers:
            inputs, pairs = shortlist(features, odds, authors)
            odds.reshape(-1)[pairs] += _network(inputs, *self.layers)
        return _probabilities(odds, features)


@compiled
def first_estimate(features: Floats, linear: Floats, ranges: Floats) -> Floats:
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
def shortlist(features: Floats, odds: Floats, authors: Ints) -> tuple[Floats, Ints]:
    """The network's inputs for the plausible pairs, and those pairs' places in the flattened `odds`.

    One minister answers a question, so a member's chance depends on others on the same side. The author is no rival.
    """
    documents, width, members = features.shape
    pairs = np.flatnonzero(odds > PLAUSIBLE)
    inputs = np.empty((len(pairs), width + RIVALRY), np.float32)
    best, expected = np.full((documents, 2), PLAUSIBLE, np.float32), np.full((documents, 2), 0.02, np.float32)
    chances = np.zeros(len(pairs), np.float32)
    for i, pair in enumerate(pairs):
        row, member = divmod(pair, members)
        if member != authors[row]:
            side = int(features[row, GOVERNMENT, member] > 0.5)
            chances[i] = 1 / (1 + np.exp(-odds[row, member]))
            best[row, side] = max(best[row, side], odds[row, member])
            expected[row, side] += chances[i]
    for i, pair in enumerate(pairs):
        row, member = divmod(pair, members)
        side = int(features[row, GOVERNMENT, member] > 0.5)
        for feature in range(width):
            inputs[i, feature] = features[row, feature, member]
        inputs[i, width], inputs[i, width + 1] = odds[row, member], min(odds[row, member] - best[row, side], 0)
        inputs[i, width + 2] = np.log(expected[row, side] - chances[i])
        inputs[i, width + 3] = np.log(expected[row, 1 - side])
        inputs[i, width + 4], inputs[i, width + 5] = best[row, side], best[row, 1 - side]
        inputs[i, width + 6] = chances[i] / expected[row, side]
    return inputs, pairs


@compiled
def _layer(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    """For a tile of pairs side by side. Not BLAS, whose rounding depends on the batch.

    Eight inputs at a time keep the sums in registers, and skip the zeros between the merged networks.
    """
    for unit in range(len(outputs)):
        for j in range(_TILE):
            outputs[unit, j] = weights[-1, unit]
        for i in range(0, len(inputs), 8):
            a, b, c, d = weights[i, unit], weights[i + 1, unit], weights[i + 2, unit], weights[i + 3, unit]
            e, f, g, h = weights[i + 4, unit], weights[i + 5, unit], weights[i + 6, unit], weights[i + 7, unit]
            if a or b or c or d or e or f or g or h:
                for j in range(_TILE):
                    low = a * inputs[i, j] + b * inputs[i + 1, j] + c * inputs[i + 2, j] + d * inputs[i + 3, j]
                    high = e * inputs[i + 4, j] + f * inputs[i + 5, j] + g * inputs[i + 6, j] + h * inputs[i + 7, j]
                    outputs[unit, j] += low + high


@compiled
def _network(inputs: Floats, first: Floats, second: Floats, last: Floats) -> Floats:
    corrections = np.empty(len(inputs), np.float32)
    tile = np.zeros((inputs.shape[1], _TILE), np.float32)
    hidden, deeper = np.empty((first.shape[1], _TILE), np.float32), np.empty((second.shape[1], _TILE), np.float32)
    output = np.empty((1, _TILE), np.float32)
    for start in range(0, len(inputs), _TILE):
        size = min(_TILE, len(inputs) - start)
        for j in range(size):
            for i in range(inputs.shape[1]):
                tile[i, j] = inputs[start + j, i]
        for source, weights, target in (tile, first, hidden), (hidden, second, deeper):
            _layer(source, weights, target)
            flat = target.reshape(-1)
            for i in range(len(flat)):
                flat[i] = max(flat[i], np.float32(0))
        _layer(deeper, last, output)
        corrections[start : start + size] = output[0, :size]
    return corrections


@compiled
def _probabilities(odds: Floats, features: Floats) -> Floats:
    """Zero where no word or tag speaks for the member: being busy is no reason for an alert."""
    scores = np.empty(odds.shape, np.float32)
    for row in range(len(odds)):
        for member in range(odds.shape[1]):
            support = max(features[row, DEBATE, member], features[row, SPEECH, member], features[row, TITLE, member])
            support = max(support, features[row, PASSAGES, member], features[row, PASSAGES + 1, member])
            scores[row, member] = np.float32(support > 0) / (np.float32(1) + np.exp(-odds[row, member]))
    return scores
