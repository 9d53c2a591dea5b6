"""Tells chamber business from outside documents by the set phrases that open the parliament's titles and speeches."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.model.auto.signals.activity import tag_set_keys
from streamfilter.model.auto.spans import DocumentSpans, gather, lengths
from streamfilter.model.kinds import stored
from streamfilter.text.counting import count, pair_keys
from streamfilter.text.hash_table import HashTable

OPENING_WORDS = 6
"""How far into a title a formula may stand, since a reference number often comes first."""
GREETING_WORDS = 3
"""The same for a speech. Its formula is learnt from its first two words alone."""
_FEWEST_WITHIN, _WORDS_A_FORMULA = 2, 300
"""A text that opens otherwise is still a speech if it has this many different formulas, and one in so many words."""


class Kinds(NamedTuple):
    """A document that is neither could be either."""

    chamber: Bools
    outside: Bools


@stored("chamber-formulas")
@dataclass(frozen=True)
class ChamberFormulas:
    """Word pairs such as "oral question" and "Madam Speaker", as sorted keys."""

    of_titles: Ints
    of_speeches: Ints
    tag_sets: Ints
    """The keys of the sets of tags that debates have."""
    usual_in_titles: bool
    usual_in_speeches: bool
    """Whether most of the parliament's own have one. Only then does the lack of one mark a document as outside."""

    def kinds(self, documents: DocumentSpans) -> Kinds:
        """A debate's whole set of tags marks chamber business. Some of its tags only leave a document in doubt."""
        has_title, has_text, tagged = (
            lengths(field) > 0 for field in (documents.titles, documents.texts, documents.tags)
        )
        chamber = _among(self.tag_sets, tag_set_keys(documents.tag_ids, documents.tags)) | (tagged & ~has_text)
        chamber |= opens_with(self.of_titles, documents.terms, documents.titles, OPENING_WORDS)
        chamber |= opens_with(self.of_titles, documents.terms, documents.texts * ~has_title[:, None], OPENING_WORDS)
        chamber |= opens_with(
            self.of_speeches,
            documents.terms,
            np.where(has_text[:, None], documents.texts, documents.titles),
            GREETING_WORDS,
        )
        if len(rest := np.flatnonzero(~chamber & has_text)):
            chamber[rest] = self._abound(*gather(documents.terms, documents.texts[rest]))
        return Kinds(chamber, ~chamber & ~tagged & np.where(has_text, self.usual_in_speeches, self.usual_in_titles))

    def _abound(self, terms: Ints, bounds: Ints) -> Bools:
        """For each run of terms, whether the formulas of speeches are so many in it that it must be one."""
        counts = count(self._of_speeches.find(pair_keys(terms, bounds)), bounds, len(self.of_speeches))
        dense = counts.sum(axis=1) * _WORDS_A_FORMULA >= np.diff(bounds)
        return np.asarray(dense & (np.diff(counts.indptr) >= _FEWEST_WITHIN))

    @cached_property
    def _of_speeches(self) -> HashTable:
        return HashTable(self.of_speeches)


def opening_pairs(terms: Ints, spans: Ints, words: int) -> tuple[Ints, Ints]:
    """The keys of the word pairs with which each span opens, and each span's boundaries among them."""
    openings, bounds = gather(terms, np.minimum(spans, spans[:, :1] + words))
    return pair_keys(openings, bounds), bounds


def opens_with(formulas: Ints, terms: Ints, spans: Ints, words: int) -> Bools:
    """For each span, whether it opens with one of the formulas."""
    keys, bounds = opening_pairs(terms, spans, words)
    return np.asarray(np.diff(np.append(0, np.cumsum(_among(formulas, keys)))[bounds]) > 0)


def _among(known: Ints, keys: Ints) -> Bools:
    """For each key, whether it is in `known`, which is sorted. `np.isin` would sort the keys too."""
    return np.asarray(np.searchsorted(known, keys, side="right") > np.searchsorted(known, keys))
