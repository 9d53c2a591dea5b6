"""Fits each member's classifiers over all the words of a document."""

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.model.auto.signals.words import WordClassifiers
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.auto.weights import Weights
from trainer.auto.examples import Examples
from trainer.auto.svm import GrowingSvm, ResumedSvm

_SPEECH_DAYS, _DEBATE_DAYS, _ODDS_DAYS = 500, 240, 400
"""Half-lives. They differ so that the combiner can choose among them."""


class WordFitter:
    """Fits `WordClassifiers`."""

    def __init__(self, examples: Examples) -> None:
        self._examples, idf, spoke = examples, examples.idf, examples.spoke
        words = examples.debate_words
        turns = examples.turns.words(idf, title_weight=0.1)
        self._words = words.matrix(len(idf))
        speakers = np.eye(spoke.shape[1], dtype=bool)[examples.turn_members]
        self._speech = _svm(examples, turns, examples.turn_debates, speakers, classifier=0, cost=2)
        self._debate = _svm(examples, words, np.arange(len(spoke)), spoke, classifier=1, cost=4)

    def fit(self, known: int) -> WordClassifiers:
        examples, passes = self._examples, self._examples.passes(known)
        turns = examples.turn_debates[examples.turn_debates < known]
        spoke = csr_array(examples.spoke[:known], dtype=np.float32)
        weights = [
            self._speech.fit(examples.recency(known, _SPEECH_DAYS)[turns], passes),
            self._debate.fit(examples.recency(known, _DEBATE_DAYS), passes),
            _log_odds(self._words[:known], spoke, examples.recency(known, _ODDS_DAYS)),
        ]
        return WordClassifiers(examples.idf, Weights.of(weights))


def _svm(examples: Examples, rows: Rows, debates: Ints, targets: Bools, classifier: int, cost: float) -> GrowingSvm:
    """`debates` gives each row's, and `classifier` the SVM's place among the signal's weights."""
    if (update := examples.update) is None:
        return GrowingSvm(rows, len(examples.idf), targets, cost=cost)
    earlier = update.signal(WordClassifiers).weights
    values = earlier.values[:, classifier]
    if not np.array_equal(examples.earlier_columns, np.arange(values.shape[1])):
        values = values.take(examples.earlier_columns, axis=1)
    svm = ResumedSvm(rows, len(examples.idf), targets, examples.newcomers, cost)
    svm.resume(values, earlier.scales[:, classifier], update.new[debates])
    return svm


def _log_odds(words: Sparse, spoke: Sparse, importance: Floats) -> Floats:
    """How much likelier each member is to speak when a word is present. Unlike an SVM, it is fair to rare speakers."""
    share = importance @ spoke / importance.sum() + 1e-5
    odds = ((spoke.T * importance).tocsr() @ words).T.tocsr()
    odds.data = np.log1p(odds.data / share[odds.indices], dtype=np.float32)
    weights: Floats = odds.toarray()
    weights -= np.log1p(importance @ words)[:, None]
    return weights
