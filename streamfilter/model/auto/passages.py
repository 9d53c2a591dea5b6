"""Chooses the parts of a long text to score as documents of their own, so that one chapter is not drowned."""

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.model.auto.signals.words import WordClassifiers
from streamfilter.model.auto.weights import PASSAGE_WORDS
from streamfilter.text import Batch

LONG_WORDS = 10_000
"""About thirty-five pages, once stop words are gone."""
_FIRST_PAGES = 3000
_SHORTEST_PARAGRAPH, _LONGEST_PARAGRAPH = 15, 300
"""Like `_FIRST_PAGES`, in words."""
_PROMISING = 0.1
"""The SVM's score from which a window is worth scoring in full."""


def passages_of(batch: Batch, document: int, words: WordClassifiers) -> Ints:
    """Spans of tokens: the first pages, and each member's best window, moved to a paragraph's edges where it can be."""
    tokens = batch.tokens
    start, end = tokens.indptr[2 * document + 1 : 2 * document + 3]
    scores, ends = words.weights.best_passages(tokens.terms, np.array([[start, end]]), words.idf)
    ends = np.unique(ends[0, scores[0, 0] > _PROMISING])
    windows = np.stack([ends - PASSAGE_WORDS, ends], axis=1)
    line_ends = np.flatnonzero(np.frombuffer(batch.segments[2 * document + 1], np.uint8) == ord("\n"))
    edges = np.concatenate([[start], start + np.searchsorted(tokens.starts[start:end], line_ends), [end]])
    spans = [np.array([[start, start + _FIRST_PAGES]])]
    for middle in ends - PASSAGE_WORDS // 4, ends - 3 * PASSAGE_WORDS // 4:
        after = np.searchsorted(edges, middle, side="right")
        paragraphs = np.stack([edges[after - 1], edges[after]], axis=1)
        size = np.diff(paragraphs)
        spans.append(np.where((size >= _SHORTEST_PARAGRAPH) & (size <= _LONGEST_PARAGRAPH), paragraphs, windows))
    return np.unique(np.concatenate(spans), axis=0)
