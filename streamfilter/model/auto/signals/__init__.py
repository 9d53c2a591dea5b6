"""Signals: the sources of evidence that the default model weighs. Each is one file here, and one in the trainer."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows


class Signal(Protocol):
    """A few named features for each (document, member) pair. It is a frozen dataclass, marked `@stored`."""

    @property
    def names(self) -> tuple[str, ...]:
        """The features' names, which no other signal uses."""

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        """Shaped (documents, names, members), or 1 along an axis where nothing varies. `words` are tf-idf rows."""

    def keep(self, members: Ints) -> Self:
        """The same signal for these members alone, holding nothing about the others."""


def feature_names(signals: Sequence[Signal]) -> tuple[str, ...]:
    """The names of all the signals' features, in order."""
    return tuple(name for signal in signals for name in signal.names)


def features(signals: Sequence[Signal], documents: DocumentSpans, words: Rows, members: int) -> Floats:
    """All the signals' features, shaped (documents, features, members)."""
    found, at = np.empty((len(documents.titles), len(feature_names(signals)), members), np.float32), 0
    for signal in signals:
        found[:, at : (at := at + len(signal.names))] = signal.features(documents, words)
    return found


def saturated(scores: Floats, half: float | Floats = 0.3) -> Floats:
    """Scores squeezed in place to between -1 and 1, so that `half` becomes 0.5.

    The step from no match to a fair one says more than the step from a fair one to a perfect one.
    """
    scale = np.abs(scores)
    scale += half
    scores /= scale
    return scores
