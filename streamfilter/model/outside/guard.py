"""The guard against junk: whether a document's words and phrases are those of the parliament's own subjects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.auto.spans import DocumentSpans, gather, lengths
from streamfilter.model.kinds import stored
from streamfilter.text.counting import count, pair_keys
from streamfilter.text.hash_table import HashTable

_WINDOW_WORDS = 80
_BAR, _DOUBT = 0.6, 0.2
"""A document of n words must reach `_BAR + _DOUBT / sqrt(n)` of a typical passage of speech. Few words prove little."""
_CHAPTER_BAR = 0.8
"""What two windows in a row must reach, for the rest of a long text not to matter."""
_CHAMBER_SHARE, _CHAMBER_WORDS = 0.5, 400
"""Chamber business needs only this share of the bar, and only its start is read."""
_ONE_WORD_LIMIT = 8
"""A document longer than this needs more than one known word. In a shorter one, the debates' tags will do."""


@stored("policy-guard")
@dataclass(frozen=True)
class PolicyGuard:
    """Weights for subject words and the phrases that they form, scaled so that a typical passage of speech has 1."""

    words: Floats
    """For each stem."""
    pairs: Ints
    """The keys of adjacent stems that belong together."""
    pair_weights: Floats
    strictness: float
    """From 0 to 1. A small corpus lacks many words of real policy, so it may ask for less."""

    def passes(self, documents: DocumentSpans, chamber: Bools) -> Bools:
        """For each document, whether it is about policy."""
        texts = documents.texts.copy()
        texts[chamber, 1] = np.minimum(texts[chamber, 1], texts[chamber, 0] + _CHAMBER_WORDS)
        terms, bounds = gather(documents.terms, np.stack([documents.titles, texts], axis=1).reshape(-1, 2))
        starts, sizes = bounds[:-1:2], np.diff(bounds[::2])
        windows = np.maximum(sizes // _WINDOW_WORDS, 1)
        first, owners = np.cumsum(windows) - windows, np.repeat(np.arange(len(sizes)), windows)
        edges = starts[owners] + (np.arange(len(owners)) - first[owners]) * sizes[owners] // windows[owners]
        scores = self.scores(terms, np.append(edges, len(terms))).sum(axis=0)
        bar = self.strictness * np.where(chamber, _CHAMBER_SHARE, 1)
        whole = np.add.reduceat(scores, first) / windows >= bar * (_BAR + _DOUBT / np.sqrt(np.maximum(sizes, 1)))
        twos = np.append((scores[1:] + scores[:-1]) / 2 * (np.diff(owners) == 0), 0)
        known = np.diff(count(terms, bounds[::2].copy(), len(self.words)).indptr)
        enough = (known > 1) | ((known == 1) & (sizes <= _ONE_WORD_LIMIT))
        tagged = chamber & (lengths(documents.tags) > 0) & (sizes <= _ONE_WORD_LIMIT)
        # Against a small corpus a real chapter stands out less still, since more of its words are unknown.
        chapter = np.maximum.reduceat(twos, first) > bar * self.strictness * _CHAPTER_BAR
        return np.asarray(tagged | (enough & (whole | chapter)))

    def scores(self, terms: Ints, bounds: Ints) -> Floats:
        """The mean weight of each run's words and of its pairs, shaped (2, runs). What is repeated counts once."""
        words, sizes = count(terms, bounds, len(self.words)), np.diff(bounds)
        pairs = count(self._table.find(pair_keys(terms, bounds)), bounds, len(self.pairs))
        distinct = np.maximum(np.diff(words.indptr) + sizes - words.sum(axis=1), 1)
        words.data[:], pairs.data[:] = 1, 1
        return np.array([words @ self.words / distinct, pairs @ self.pair_weights / np.maximum(sizes - 1, 1)])

    @cached_property
    def _table(self) -> HashTable:
        return HashTable(self.pairs)
