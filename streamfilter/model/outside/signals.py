"""The signals of the interest model: how like a document is to what members said, signed and sit on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows, is_word, phrase_keys
from streamfilter.model.kinds import stored
from streamfilter.text.counting import count
from streamfilter.text.hash_table import HashTable

_NEIGHBOUR_POWER = 3
"""Cosines are raised to this, so that a few close documents count for more than many distant ones."""
_PLACE_SLOPE = 3
"""About how fast the constituency's feature grows with a word's tf-idf. It only ranks the words of a reason."""
_PLACE_WORDS = 3000
"""How far into a text a constituency is looked for."""


@stored("profiles")
@dataclass(frozen=True)
class Profiles:
    """The cosines of a document with weighted lists of words, each of which belongs to one member or to several."""

    name: str
    term_weights: Floats
    """Multiplies a document's tf-idf, before its length is taken."""
    profiles: Sparse
    """Shaped (stems, profiles), already multiplied by `term_weights`."""
    owners: Sparse
    """How far each profile counts for each member, shaped (members, profiles)."""
    neighbours: bool = False
    """The profiles are single documents, and the feature is how much closer a member's are than other members'."""

    @property
    def names(self) -> tuple[str]:
        return (self.name,)

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        profiles = Rows(self.profiles.data, self.profiles.indices, self.profiles.indptr)
        cosines = _cosines(words, self.term_weights, profiles, self.profiles.shape[1])
        if self.neighbours:
            cosines **= _NEIGHBOUR_POWER
        found: Floats = np.ascontiguousarray((self.owners @ cosines.T).T)
        if self.neighbours:
            found = np.log1p(found / (found.mean(axis=1, keepdims=True) + 1e-9))
        return found[:, None]

    def keep(self, members: Ints) -> Self:
        owners = self.owners[members]
        used = np.unique(owners.indices)
        return replace(self, profiles=self.profiles[:, used], owners=owners[:, used])

    def by_stem(self, stems: int) -> tuple[Sparse, Sparse]:
        """Two matrices whose product is roughly what each stem adds to the feature, shaped (members, stems)."""
        kept = slice(0 if self.neighbours else None)
        return self.owners[:, kept], self.profiles.T.tocsr()[kept]


@stored("constituency-names")
@dataclass(frozen=True)
class ConstituencyNames:
    """Whether a document names a member's constituency, in whole or in part."""

    keys: Ints
    """The words and word pairs of the names."""
    weights: Sparse
    """How strongly each key points at each member, shaped (keys, members)."""
    names = ("constituency named",)

    @staticmethod
    def keys_in(documents: DocumentSpans) -> tuple[Ints, Ints]:
        """The keys of each document's title and text, and each document's boundaries among them."""
        fields = np.stack([documents.titles, documents.texts], axis=1).reshape(-1, 2)
        keys, bounds = phrase_keys(documents.terms, fields, _PLACE_WORDS, documents.tag_ids, fields * 0)
        return keys, bounds[::2].copy()

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        keys, bounds = self.keys_in(documents)
        found = count(self._table.find(keys), bounds, len(self.keys))
        found.data /= found.data + 1
        return np.asarray((found @ self.weights).toarray()[:, None])

    def keep(self, members: Ints) -> Self:
        weights = self.weights[:, members]
        used = np.flatnonzero(np.diff(weights.indptr))
        return replace(self, keys=self.keys[used], weights=weights[used])

    def by_stem(self, stems: int) -> tuple[Sparse, Sparse]:
        """As `Profiles.by_stem`."""
        words = np.flatnonzero(is_word(self.keys))
        places = csr_array((np.ones(len(words), np.float32), (words, self.keys[words])), (len(self.keys), stems))
        return self.weights.T.tocsr() * _PLACE_SLOPE, places

    @cached_property
    def _table(self) -> HashTable:
        return HashTable(self.keys)


@compiled
def _cosines(words: Rows, term_weights: Floats, profiles: Rows, width: int) -> Floats:
    """A row keeps its length under the new weights, so a document of mostly unknown words stays far from everything."""
    cosines = np.zeros((len(words.indptr) - 1, width), np.float32)
    for row in range(len(cosines)):
        before = after = np.float32(0)
        for i in range(words.indptr[row], words.indptr[row + 1]):
            term, value = np.uint32(words.indices[i]), words.data[i]
            before += value * value
            after += (value * term_weights[term]) ** 2
            for j in range(np.uint64(profiles.indptr[term]), np.uint64(profiles.indptr[term + np.uint32(1)])):
                cosines[row, np.uint32(profiles.indices[j])] += value * profiles.data[j]
        if after > 0:
            cosines[row] *= np.sqrt(before / after)
    return cosines
