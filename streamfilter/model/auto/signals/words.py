"""The signal from all of a document's words: three linear classifiers for each member, and their best passages."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.signals import saturated
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.auto.weights import Weights
from streamfilter.model.kinds import stored

_HALF_STRENGTH = np.array([[0.3], [0.3], [4], [0.3], [0.3]], np.float32)
"""For each feature. Log-odds run higher than an SVM's scores."""


@stored("word-classifiers")
@dataclass(frozen=True)
class WordClassifiers:
    """An SVM on the member's own speeches, one on the debates that they joined, and each word's log-odds.

    The first also scores the best short and long passage.
    """

    idf: Floats
    weights: Weights
    names = ("speech", "debate", "odds", "short passage", "long passage")

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        passages, _ = self.weights.best_passages(documents.terms, documents.texts, self.idf)
        return saturated(np.concatenate([self.weights.times(words), passages], axis=1), _HALF_STRENGTH)

    def keep(self, members: Ints) -> Self:
        return replace(self, weights=self.weights.keep(members))
