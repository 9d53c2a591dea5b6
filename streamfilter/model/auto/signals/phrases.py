"""The signals from a short field: the title, or the lead, which is the first few words of the text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.signals import saturated
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows, phrase_keys, phrase_rows
from streamfilter.model.auto.weights import Weights
from streamfilter.model.kinds import stored
from streamfilter.text.hash_table import HashTable

_TITLE_WORDS, _LEAD_WORDS = 40, 8


@stored("phrases")
@dataclass(frozen=True)
class Phrases:
    """The vocabulary of a short field: its words, word pairs and tags."""

    lead: bool
    keys: Ints
    idf: Floats

    @staticmethod
    def keys_in(documents: DocumentSpans, lead: bool) -> tuple[Ints, Ints]:
        """The field's keys, and each document's boundaries among them."""
        field, limit = (documents.texts, _LEAD_WORDS) if lead else (documents.titles, _TITLE_WORDS)
        return phrase_keys(documents.terms, field, limit, documents.tag_ids, documents.tags)

    def rows(self, documents: DocumentSpans) -> Rows:
        keys, bounds = self.keys_in(documents, self.lead)
        return phrase_rows(self._table.find(keys), bounds, self.keys, self.idf)

    @cached_property
    def _table(self) -> HashTable:
        return HashTable(self.keys)


@stored("phrase-classifiers")
@dataclass(frozen=True)
class PhraseClassifiers:
    """Each member's SVM on one short field."""

    phrases: Phrases
    weights: Weights

    @property
    def names(self) -> tuple[Literal["title", "lead"]]:
        return ("lead",) if self.phrases.lead else ("title",)

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        return saturated(self.weights.times(self.phrases.rows(documents)))

    def keep(self, members: Ints) -> Self:
        return replace(self, weights=self.weights.keep(members))
