"""Fits the encoder, and the members' classifiers on any number of the earliest debates."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from streamfilter.arrays import Floats, Sparse
from streamfilter.model.auto.inputs import Inputs
from streamfilter.model.auto.signals import Encoder, Phrases, Signals
from streamfilter.model.auto.vectors import TOPIC_TAGS, Rows, word_rows
from streamfilter.model.auto.weights import Weights
from streamfilter.text.vocabulary import inverse_frequency
from trainer.auto.examples import Examples
from trainer.auto.habits import HabitCounter
from trainer.auto.svm import GrowingSvm

TOPICS = 96
_TOPIC_DEBATES = 8000
_MAX_PHRASES = {"title": 30_000, "lead": 6000}


class Classifiers:
    """Call `after` with ever larger numbers: each fit starts from the one before."""

    def __init__(self, examples: Examples) -> None:
        self._examples, self._habits = examples, HabitCounter(examples)
        debates, openings, spoke, idf = examples.debates, examples.openings, examples.spoke, examples.idf
        words = word_rows(debates.terms, debates.titles, debates.texts, idf, 0.2)
        turns = word_rows(debates.terms, examples.turns.titles, examples.turns.texts, idf, 0.1)
        self._words = _matrix(words, len(idf))
        axes = _topic_axes(self._words[-_TOPIC_DEBATES:])
        self._encoder = encoder = Encoder(
            idf, _phrases(examples, debates, "title"), _phrases(examples, openings, "lead"), axes
        )
        self._topics = _matrix(encoder.topics(debates, words), axes.values.shape[2] + TOPIC_TAGS)
        self._topic_tags = np.flatnonzero(np.bincount(self._topics.indices))
        self._dense_topics = self._topics[:, self._topic_tags].toarray()
        self._debate = GrowingSvm(words, len(idf), spoke, cost=4)
        self._speech = GrowingSvm(turns, len(idf), np.eye(spoke.shape[1], dtype=bool)[examples.turn_members], cost=2)
        self._title = GrowingSvm(encoder.title.rows(debates), len(encoder.title.keys), spoke)
        self._lead = GrowingSvm(encoder.lead.rows(openings), len(encoder.lead.keys), spoke, openings.authors, cost=2)

    def after(self, known: int, passes: int) -> Signals:
        """What the first `known` debates teach. The half-lives differ so that the combiner can choose among them."""
        examples, spoke = self._examples, csr_array(self._examples.spoke[:known], dtype=np.float32)

        def recent(half_life: float) -> Floats:
            return examples.recency(known, half_life)

        turns = examples.turn_debates[examples.turn_debates < known]
        words = [
            self._speech.fit(recent(500)[turns], passes),
            self._debate.fit(recent(240), passes),
            _log_odds(self._words[:known], spoke, recent(400)),
        ]
        return Signals(
            self._encoder,
            Weights.of(words),
            Weights.of([self._title.fit(recent(180), passes + 1)]),
            Weights.of([self._lead.fit(recent(30), passes + 1)]),
            Weights.of([self._ridge(spoke, recent(half_life)) for half_life in (30, 300)]),
            self._habits.after(known),
        )

    def _ridge(self, spoke: Sparse, importance: Floats) -> Floats:
        """A few debates suffice to place a member among the topics, so this follows a reshuffle within days."""
        rows = np.flatnonzero(importance > 1e-3)
        topics = self._dense_topics[rows]
        weighted = topics * importance[rows, None]
        weights = np.zeros((self._topics.shape[1], spoke.shape[1]), np.float32)
        gram = weighted.T @ topics + np.eye(topics.shape[1])
        weights[self._topic_tags] = np.linalg.solve(gram, (spoke[rows].T @ weighted).T)
        return weights


def _matrix(rows: Rows, columns: int) -> Sparse:
    indptr = rows.indptr.astype(np.int32)  # or scipy would copy the indices to 64 bits
    return csr_array((rows.data, rows.indices, indptr), shape=(len(rows.indptr) - 1, columns))


def _topic_axes(words: Sparse) -> Weights:
    """Latent semantic analysis."""
    axes = randomized_svd(words, min(TOPICS, *words.shape), n_iter=2, random_state=0)[2]
    return Weights.of([axes.T])


def _phrases(examples: Examples, inputs: Inputs, field: str) -> Phrases:
    """The field's commonest keys, favouring recent ones."""
    lead = field == "lead"
    keys, bounds = Phrases.keys_in(inputs, lead)
    recency = np.repeat(examples.recency(len(examples.ages), 120 if lead else 365), np.diff(bounds))
    keys, index, found = np.unique(keys, return_inverse=True, return_counts=True)
    kept = np.argsort(-np.bincount(index, recency, len(keys)), kind="stable")
    kept = kept[(keys[kept] >= 0) & ((found[kept] > 1) | (keys[kept] < 2**30))][: _MAX_PHRASES[field]]
    # A formula such as "asked the Minister for Health" is common and decisive, so the lead is not weighted by rarity.
    idf = np.ones(len(kept), np.float32) if lead else inverse_frequency(found[kept], len(bounds) - 1)
    return Phrases(lead, keys[kept], idf)


def _log_odds(words: Sparse, spoke: Sparse, importance: Floats) -> Floats:
    """How much likelier each member is to speak when a word is present. Unlike an SVM, it is fair to rare speakers."""
    share = importance @ spoke / importance.sum() + 1e-5
    odds = ((spoke.T * importance).tocsr() @ words).T.tocsr()
    odds.data = np.log1p(odds.data / share[odds.indices], dtype=np.float32)
    weights: Floats = odds.toarray()
    weights -= np.log1p(importance @ words)[:, None]
    return weights
