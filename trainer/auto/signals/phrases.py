"""Fits each member's classifiers over titles, and over the first words of opening speeches."""

import numpy as np

from streamfilter.model.auto.signals.phrases import PhraseClassifiers, Phrases
from streamfilter.model.auto.vectors import is_word
from streamfilter.model.auto.weights import Weights
from streamfilter.text.vocabulary import inverse_frequency
from trainer.auto.examples import Examples
from trainer.auto.svm import GrowingSvm


class TitleFitter:
    """Learns who speaks under which title. Half-lives are in days."""

    lead, most_phrases, cost, half_life, phrase_half_life = False, 30_000, 1, 180, 365

    def __init__(self, examples: Examples) -> None:
        documents = examples.openings if self.lead else examples.debates
        keys, bounds = Phrases.keys_in(documents, self.lead)
        recency = np.repeat(examples.recency(len(examples.ages), self.phrase_half_life), np.diff(bounds))
        keys, index, found = np.unique(keys, return_inverse=True, return_counts=True)
        kept = np.argsort(-np.bincount(index, recency, len(keys)), kind="stable")
        kept = kept[(keys[kept] >= 0) & ((found[kept] > 1) | is_word(keys[kept]))][: self.most_phrases]
        # A formula such as "asked the Minister for Health" is common and decisive, so a lead is not weighted by rarity.
        idf = np.ones(len(kept), np.float32) if self.lead else inverse_frequency(found[kept], len(bounds) - 1)
        self._examples, self._phrases = examples, Phrases(self.lead, keys[kept], idf)
        self._svm = GrowingSvm(self._phrases.rows(documents), len(kept), examples.spoke, documents.authors, self.cost)

    def fit(self, known: int) -> PhraseClassifiers:
        weights = self._svm.fit(self._examples.recency(known, self.half_life), self._examples.passes(known) + 1)
        return PhraseClassifiers(self._phrases, Weights.of([weights]))


class LeadFitter(TitleFitter):
    """Learns who answers which opening words. That changes with every reshuffle, so it forgets quickly."""

    lead, most_phrases, cost, half_life, phrase_half_life = True, 6000, 2, 30, 120
