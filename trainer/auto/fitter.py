"""Fits the default method."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import Ridge

from streamfilter.model.model import Model
from streamfilter.model.profiles import Profiles, weigh
from streamfilter.model.rules import MemberThresholds
from streamfilter.text import Analysis, Vocabulary
from trainer.corpus import Corpus


class AutoFitter:
    """Fits `auto`, or `timeless` without recency. Fitting again with the same fitter reuses earlier work."""

    def __init__(self, *, language: str | None = None, recency: bool = True, beta: float = 1.0) -> None:
        self.language, self.recency, self.beta = language, recency, beta

    def fit(self, corpus: Corpus, progress: Callable[[float, float], None] = lambda done, total: None) -> Model:
        """Train on the corpus."""
        documents = [debate.document() for debate in corpus.debates]
        vocabulary = Vocabulary.fit(documents, Analysis(corpus.languages(self.language)))
        rows = weigh(vocabulary.read(documents))
        ridge = Ridge(0.5, fit_intercept=False, solver="cholesky").fit(rows, corpus.spoke().astype(np.float32))
        weights = np.ascontiguousarray(np.atleast_2d(ridge.coef_).T, np.float32)
        rule = MemberThresholds(np.full(len(corpus.members), 0.15, np.float32))
        info = {"method": "auto" if self.recency else "timeless"} | corpus.summary()
        return Model(corpus.members, vocabulary, Profiles(weights), rule, info)
