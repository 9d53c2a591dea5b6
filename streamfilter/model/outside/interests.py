"""The interest model: who cares about a document's subject, whether or not it will ever be debated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import hstack, vstack

from streamfilter.arrays import Bools, Floats, Ints, Sparse, compiled
from streamfilter.model.auto.signals import Signal, feature_names, features
from streamfilter.model.auto.spans import DocumentSpans, lengths
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.kinds import stored
from streamfilter.model.outside.signals import ConstituencyNames, Profiles

SHORT_WORDS, LONG_WORDS = 20, 120
"""Up to the first length a document has the short weights, from the second the long ones, and between them a mix."""
_TITLE_WEIGHT = 0.25
"""Of a title's row, against 1 for the text's."""
_TITLE_SHARE, _CHAPTER_SHARE = 0.2, 0.5
"""The shares of the chances that are given out by a title alone, and by a long text's best chapters."""
_CHAPTER_WORDS, _FEWEST_CHAPTERS = 150, 8
_DOCUMENTS_AT_ONCE = 128
_FEW_DEBATES = 8


@stored("interests")
@dataclass(frozen=True)
class InterestModel:
    """A conditional logit over the members: if one of them raised this subject, who would it be?"""

    idf: Floats
    signals: tuple[Signal, ...]
    names: tuple[str, ...]
    """The features that `weights` were fitted on, in order."""
    weights: Floats
    """Shaped (short or long, features)."""
    offsets: Floats
    """Added to each member's log-odds. It is negative for those who would otherwise get too much of everything."""
    sitting: Bools
    """Only these members count toward the audience."""
    audience: int
    """How many members a document should reach."""

    def __post_init__(self) -> None:
        if self.names != feature_names(self.signals) or self.weights.shape != (2, len(self.names)):
            raise ValueError(f"the interest model's weights are not for its signals: {', '.join(self.names)}")

    def chances(self, documents: DocumentSpans) -> Floats:
        """Shaped (documents, members). A row adds up to 1 over the sitting members.

        A title and the chapters of a long text also count alone, so that more text never drowns what they are about.
        """
        chances, sizes = self._chances(documents), lengths(documents.texts)
        for row in np.flatnonzero(sizes >= _FEWEST_CHAPTERS * _CHAPTER_WORDS):
            edges = np.linspace(0, sizes[row], sizes[row] // _CHAPTER_WORDS + 1).astype(np.int64)
            texts = np.stack([edges[:-1], edges[1:]], axis=1) + documents.texts[row, 0]
            chapters = documents.take(np.full(len(texts), row))._replace(titles=texts * 0, texts=texts)
            best = self._chances(chapters).max(axis=0)
            chances[row] += _CHAPTER_SHARE * (best / best[self.sitting].sum() - chances[row])
        if len(rows := np.flatnonzero((sizes > 0) & (lengths(documents.titles) > 0))):
            titles = documents.take(rows)._replace(texts=documents.texts[rows] * 0)
            chances[rows] += _TITLE_SHARE * (self._chances(titles) - chances[rows])
        return chances

    def log_odds(self, documents: DocumentSpans) -> Floats:
        """Shaped (documents, members), up to a constant for each document."""
        size = np.maximum(lengths(documents.titles) + lengths(documents.texts), 1)
        long = np.interp(np.log(size), np.log([SHORT_WORDS, LONG_WORDS]), [0, 1]).astype(np.float32)[:, None]
        found = features(self.signals, documents, rows_of(documents, self.idf), len(self.offsets))
        found *= ((1 - long) * self.weights[0] + long * self.weights[1])[:, :, None]
        return np.asarray(found.sum(axis=1) + self.offsets)

    def evidence(self, documents: DocumentSpans, rows: Ints, members: Ints) -> Sparse:
        """What each stem adds to the log-odds of each (row, member) pair, shaped (pairs, stems)."""
        distinct, places = np.unique(rows, return_inverse=True)
        words = rows_of(documents.take(distinct), self.idf).matrix(len(self.idf))[places]
        weights = self.term_weights
        _multiply(
            Rows(words.data, words.indices, words.indptr),
            Rows(weights.data, weights.indices, weights.indptr),
            members.astype(np.int64),
            np.argsort(members),
            len(self.idf),
        )
        return words

    def profile(self, member: int) -> Floats:
        """How much each stem speaks for the member. A word that few debates have is a poor name for an interest."""
        debates = np.exp(self.idf.max() - self.idf)
        return np.asarray(self.term_weights[[member]].toarray()[0] / self.idf * debates / (debates + _FEW_DEBATES))

    def keep(self, members: Ints) -> Self:
        signals = tuple(signal.keep(members) for signal in self.signals)
        return replace(self, signals=signals, offsets=self.offsets[members], sitting=self.sitting[members])

    @cached_property
    def term_weights(self) -> Sparse:
        """How much each stem speaks for each member, shaped (members, stems)."""
        owners, stems = [], []
        for signal in self.signals:
            if isinstance(signal, Profiles | ConstituencyNames):
                left, right = signal.by_stem(len(self.idf))
                owners.append(left * self.weights[:, self.names.index(signal.names[0])].mean())
                stems.append(right)
        total = (hstack(owners, format="csr") @ vstack(stems, format="csr")).astype(np.float32, copy=False)
        np.maximum(total.data, 0, out=total.data)
        return total

    def _chances(self, documents: DocumentSpans) -> Floats:
        starts = range(0, len(documents.titles), _DOCUMENTS_AT_ONCE)
        odds = np.concatenate([self.log_odds(documents.take(slice(at, at + _DOCUMENTS_AT_ONCE))) for at in starts])
        chances = np.exp(np.minimum(odds - odds.max(axis=1, keepdims=True, where=self.sitting, initial=-np.inf), 0))
        return np.asarray(chances / (chances * self.sitting).sum(axis=1, keepdims=True))


@compiled
def _multiply(words: Rows, weights: Rows, members: Ints, by_member: Ints, stems: int) -> None:
    """Multiply each row of `words` in place by its member's row of `weights`, which is spread out once."""
    spread, owners, member = np.zeros(stems, np.float32), np.full(stems, -1, np.int32), -1
    for row in by_member:
        if members[row] != member:
            member = members[row]
            for i in range(np.uint64(weights.indptr[member]), np.uint64(weights.indptr[member + 1])):
                spread[np.uint32(weights.indices[i])], owners[np.uint32(weights.indices[i])] = weights.data[i], member
        for i in range(np.uint64(words.indptr[row]), np.uint64(words.indptr[row + 1])):
            stem = np.uint32(words.indices[i])
            words.data[i] *= spread[stem] * np.float32(owners[stem] == member)


def rows_of(documents: DocumentSpans, idf: Floats) -> Rows:
    """The tf-idf rows that the interest model's signals read."""
    return documents.words(idf, _TITLE_WEIGHT)
