"""From features to probabilities: a logistic regression for everyone, then a small network for the plausible few."""

from dataclasses import dataclass

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.signals import GOVERNMENT, PASSAGES, TITLE
from streamfilter.model.kinds import stored

PLAUSIBLE = -5.5
"""The log-odds, about 0.4%, below which the first estimate stands."""
RIVALRY = 4
"""How many features describe a member's rivals for the document."""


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

    One minister answers a question, so a member's chance depends on the others on the same side. The author is no rival.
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
    return inputs, pairs


@compiled
def _layer(inputs: Floats, weights: Floats, outputs: Floats) -> None:
    """Not BLAS, whose rounding depends on the batch. Four inputs at a time keep the sums in registers."""
    size = len(inputs)
    for j in range(len(outputs)):
        outputs[j] = weights[size, j]
    for i in range(0, size - 3, 4):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        for j in range(len(outputs)):
            outputs[j] += (a * weights[i, j] + b * weights[i + 1, j]) + (c * weights[i + 2, j] + d * weights[i + 3, j])
    for i in range(size - size % 4, size):
        for j in range(len(outputs)):
            outputs[j] += inputs[i] * weights[i, j]
    for j in range(len(outputs)):
        outputs[j] = max(outputs[j], np.float32(0))


@compiled
def _network(inputs: Floats, first: Floats, second: Floats, last: Floats) -> Floats:
    corrections = np.full(len(inputs), last[-1, 0], np.float32)
    hidden, deeper = np.empty(first.shape[1], np.float32), np.empty(second.shape[1], np.float32)
    for pair in range(len(inputs)):
        _layer(inputs[pair], first, hidden)
        _layer(hidden, second, deeper)
        for i in range(len(deeper)):
            corrections[pair] += deeper[i] * last[i, 0]
    return corrections


@compiled
def _probabilities(odds: Floats, features: Floats) -> Floats:
    """Zero where no word or tag speaks for the member: being busy is no reason for an alert."""
    scores = np.empty(odds.shape, np.float32)
    for row in range(len(odds)):
        for member in range(odds.shape[1]):
            support = features[row, PASSAGES, member]
            for feature in range(TITLE + 1):
                support = max(support, features[row, feature, member])
            scores[row, member] = np.float32(support > 0) / (np.float32(1) + np.exp(-odds[row, member]))
    return scores
