"""Everything that the combiner is told about a (document, member) pair."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.habits import Habits
from streamfilter.model.auto.inputs import Inputs, lengths
from streamfilter.model.auto.vectors import Rows, phrase_keys, phrase_rows, topic_rows, word_rows
from streamfilter.model.auto.weights import Weights
from streamfilter.model.kinds import stored
from streamfilter.text.hash_table import HashTable

TITLE_WORDS, LEAD_WORDS = 40, 8
SPEECH, DEBATE, ODDS, TITLE, LEAD = range(5)
"""The first features. The first three are also the order of the classifiers over words."""
TOPICS, PASSAGES, SHAPE = 5, 7, 9
GOVERNMENT = 15
"""The first of the habits."""
FEATURES = 33


@stored("phrases")
@dataclass(frozen=True)
class Phrases:
    """The words, word pairs and tags of a short field: the title, or the first words of the text."""

    lead: bool
    keys: Ints
    idf: Floats

    @staticmethod
    def keys_in(inputs: Inputs, lead: bool) -> tuple[Ints, Ints]:
        """The field's keys, and each document's boundaries among them."""
        field, limit = (inputs.texts, LEAD_WORDS) if lead else (inputs.titles, TITLE_WORDS)
        return phrase_keys(inputs.terms, field, limit, inputs.tag_ids, inputs.tags)

    def rows(self, inputs: Inputs) -> Rows:
        keys, bounds = self.keys_in(inputs, self.lead)
        return phrase_rows(self._table.find(keys), bounds, self.keys, self.idf)

    @cached_property
    def _table(self) -> HashTable:
        return HashTable(self.keys)


@stored("encoder")
@dataclass(frozen=True)
class Encoder:
    """Turns documents into vectors. It is fitted on the texts alone, and knows nothing of who spoke."""

    idf: Floats
    title: Phrases
    lead: Phrases
    topic_axes: Weights

    def words(self, inputs: Inputs) -> Rows:
        return word_rows(inputs.terms, inputs.titles, inputs.texts, self.idf, 1.0)

    def topics(self, inputs: Inputs, words: Rows) -> Rows:
        return topic_rows(np.ascontiguousarray(self.topic_axes.times(words)[:, 0]), inputs.tag_ids, inputs.tags)


@stored("signals")
@dataclass(frozen=True)
class Signals:
    """The members' classifiers and habits."""

    encoder: Encoder
    words: Weights
    title: Weights
    lead: Weights
    topics: Weights
    habits: Habits

    def features(self, inputs: Inputs) -> Floats:
        """Shaped (documents, features, members)."""
        encoder, words = self.encoder, self.encoder.words(inputs)
        features = np.empty((len(inputs.titles), FEATURES, self.words.values.shape[2]), np.float32)
        features[:, :TITLE] = self.words.times(words)
        features[:, TITLE:LEAD] = self.title.times(encoder.title.rows(inputs))
        features[:, LEAD:TOPICS] = self.lead.times(encoder.lead.rows(inputs))
        features[:, TOPICS:PASSAGES] = self.topics.times(encoder.topics(inputs, words))
        features[:, PASSAGES:SHAPE] = self.words.best_passages(inputs.terms, inputs.texts, encoder.idf)[0]
        _saturate(features)
        size = lengths(inputs.texts)
        shape = [lengths(inputs.titles) > 0, size > 0, lengths(inputs.tags) > 0, inputs.authors >= 0]
        shape += [np.log1p(size), np.log1p(size / 4000)]
        features[:, SHAPE:GOVERNMENT] = np.array(shape, np.float32).T[:, :, None]
        self.habits.write(inputs, features, GOVERNMENT)
        return features

    def keep(self, members: Ints) -> Self:
        return replace(
            self,
            words=self.words.keep(members),
            title=self.title.keep(members),
            lead=self.lead.keep(members),
            topics=self.topics.keep(members),
            habits=self.habits.keep(members),
        )


@compiled
def _saturate(features: Floats) -> None:
    """The step from no match to a fair one says more than the step from a fair one to a perfect one."""
    for row in range(len(features)):
        for feature in range(SHAPE):
            half = np.float32(4 if feature == ODDS else 0.3)
            for member in range(features.shape[2]):
                features[row, feature, member] /= abs(features[row, feature, member]) + half
