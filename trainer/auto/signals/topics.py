"""Finds the corpus's latent semantic axes, and fits each member's regressions on them."""

import numpy as np

from streamfilter.arrays import Floats
from streamfilter.model.auto.signals.topics import TOPIC_TAGS, TopicRegressions, topic_rows
from streamfilter.model.auto.weights import Weights
from trainer.auto.examples import Examples

_AXES, _LATEST_DEBATES = 96, 8000
_HALF_LIVES = 30, 300
"""In days. A few debates suffice to place a member among the topics, so the first follows a reshuffle within days."""
_NEGLIGIBLE = 1e-3


class TopicFitter:
    """Fits `TopicRegressions`."""

    def __init__(self, examples: Examples) -> None:
        self._examples, self._axes = examples, _axes(examples)
        self._width = self._axes.values.shape[2] + TOPIC_TAGS
        rows = topic_rows(self._axes, examples.debates, examples.debate_words).matrix(self._width)
        self._used = np.flatnonzero(np.bincount(rows.indices))
        self._rows = rows[:, self._used].toarray()

    def fit(self, known: int) -> TopicRegressions:
        weights = [self._ridge(self._examples.recency(known, half_life)) for half_life in _HALF_LIVES]
        return TopicRegressions(self._axes, Weights.of(weights))

    def _ridge(self, importance: Floats) -> Floats:
        """By the normal equations. scikit-learn solves the same, but takes longer to import than an update to fit."""
        rows = np.flatnonzero(importance > _NEGLIGIBLE)
        spoke = self._examples.spoke[rows].astype(np.float32)
        weights = np.zeros((self._width, spoke.shape[1]), np.float32)
        topics = self._rows[rows]
        weighted = topics.T * importance[rows]
        weights[self._used] = np.linalg.solve(weighted @ topics + np.eye(len(self._used)), weighted @ spoke)
        return weights


def _axes(examples: Examples) -> Weights:
    if examples.update:
        earlier = examples.update.signal(TopicRegressions).axes
        return Weights(examples.for_all_stems(earlier.values), examples.for_all_stems(earlier.scales))
    from sklearn.utils.extmath import randomized_svd

    words = examples.debate_words.matrix(len(examples.idf))[-_LATEST_DEBATES:]
    return Weights.of([randomized_svd(words, min(_AXES, *words.shape), n_iter=2, random_state=0)[2].T])
