"""Finds the corpus's latent semantic axes, and fits each member's regressions on them."""

import numpy as np
from sklearn.linear_model import ridge_regression
from sklearn.utils.extmath import randomized_svd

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
        words = examples.debate_words.matrix(len(examples.idf))[-_LATEST_DEBATES:]
        axes = randomized_svd(words, min(_AXES, *words.shape), n_iter=2, random_state=0)[2]
        self._examples, self._axes, self._width = examples, Weights.of([axes.T]), len(axes) + TOPIC_TAGS
        rows = topic_rows(self._axes, examples.debates, examples.debate_words).matrix(self._width)
        self._used = np.flatnonzero(np.bincount(rows.indices))
        self._rows = rows[:, self._used].toarray()

    def fit(self, known: int) -> TopicRegressions:
        weights = [self._ridge(self._examples.recency(known, half_life)) for half_life in _HALF_LIVES]
        return TopicRegressions(self._axes, Weights.of(weights))

    def _ridge(self, importance: Floats) -> Floats:
        rows = np.flatnonzero(importance > _NEGLIGIBLE)
        spoke = self._examples.spoke[rows].astype(np.float32)
        weights = np.zeros((self._width, spoke.shape[1]), np.float32)
        fitted = ridge_regression(self._rows[rows], spoke, 1, sample_weight=importance[rows], solver="cholesky")
        weights[self._used] = np.atleast_2d(fitted).T
        return weights
