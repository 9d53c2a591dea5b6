"""Explains a score by the document's strongest words and its best passage, given what each term contributed."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.keywords import Keywords
from streamfilter.text import Batch

MAX_TERMS = 6
_PASSAGE_WORDS = 24
_TINY = np.finfo(np.float32).tiny


class Reason(NamedTuple):
    """Why a document scores for a member."""

    terms: tuple[str, ...]
    """The strongest words and phrases, spelt as in the document, and tags."""
    passage: str | None


def reasons(batch: Batch, documents: Ints, evidence: Sparse, keywords: Keywords | None = None) -> list[Reason]:
    """Row `i` of `evidence` holds what each term adds to a score of document `documents[i]`."""
    tokens, vocabulary, stems = batch.tokens, batch.vocabulary, len(batch.vocabulary.stems)
    values, columns = evidence.data.astype(np.float32, copy=False), evidence.indices.astype(np.int32, copy=False)
    if keywords:
        values = _weighed(values, columns, keywords.weights)
    bounds, documents = evidence.indptr.astype(np.int64), documents.astype(np.int64)
    best = _strongest(values, columns, bounds)
    places, windows = _locate(values, columns, bounds, best, documents, tokens.terms, tokens.indptr, stems)
    chosen = best >= 0
    places = places[chosen]
    forms = np.where(places < 0, -1, tokens.forms[places]) if len(tokens.forms) else places
    spellings, words = tokens.spellings, vocabulary.words
    found = zip(best[chosen].tolist(), forms.tolist(), strict=True)
    shown = tuple([spellings[form] if form >= 0 else words[column] for column, form in found])
    lists = [shown[start:end] for start, end in pairwise([0, *np.cumsum(chosen.sum(axis=1)).tolist()])]
    if keywords:
        rows = np.nonzero(chosen)[0].tolist()
        for index, phrase in keywords.phrases_at(batch, places):
            lists[rows[index]] = _with_phrase(lists[rows[index]], shown[index], phrase)
    return list(map(Reason, lists, batch.passages(documents, windows)))


def _with_phrase(terms: tuple[str, ...], word: str, phrase: str) -> tuple[str, ...]:
    """The terms with a phrase in place of one of its words, and without its others."""
    if word not in terms:
        return terms
    parts = phrase.split()
    return tuple([phrase if term == word else term for term in terms if term == word or term not in parts])


@compiled
def _weighed(values: Floats, columns: Ints, stem_weights: Floats) -> Floats:
    """Each value times its stem's weight. Other columns keep theirs."""
    weighed = np.empty(len(values), np.float32)
    for i in range(len(values)):
        weighed[i] = values[i] * stem_weights[np.uint32(columns[i])] if columns[i] < len(stem_weights) else values[i]
    return weighed


@compiled
def _strongest(weights: Floats, columns: Ints, bounds: Ints) -> Ints:
    """Each row's columns with the largest positive weights, padded with -1. A tie goes to the lower column."""
    best = np.full((len(bounds) - 1, MAX_TERMS), -1, np.int32)
    top = np.empty(MAX_TERMS, np.float32)
    for row in range(len(best)):
        top[:] = 0
        least = _TINY
        for i in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            if weights[i] >= least and (weights[i], -columns[i]) > (top[-1], -best[row, -1]):
                place = MAX_TERMS - 1
                while place and (weights[i], -columns[i]) > (top[place - 1], -best[row, place - 1]):
                    top[place], best[row, place] = top[place - 1], best[row, place - 1]
                    place -= 1
                top[place], best[row, place] = weights[i], columns[i]
                least = max(top[-1], _TINY)
        for place in range(MAX_TERMS):
            if top[place] < top[0] / 10:
                best[row, place] = -1
    return best


@compiled
def _locate(
    weights: Floats, columns: Ints, bounds: Ints, best: Ints, documents: Ints, terms: Ints, indptr: Ints, stems: int
) -> tuple[Ints, Ints]:
    """The first token of each best term, and of the window of text whose distinct terms weigh most. -1 for none."""
    places, windows = np.full(best.shape, -1, np.int64), np.full(len(best), -1, np.int64)
    weight, last_seen = np.zeros(stems + 1, np.float32), np.zeros(stems + 1, np.int32)
    first, other, clock = np.full(stems + 1, -1, np.int32), np.uint32(stems), 0
    for row in range(len(best)):
        own = range(np.uint64(bounds[row]), np.uint64(bounds[row + 1]))
        for i in own:
            weight[min(np.uint32(columns[i]), other)] = max(weights[i], 0)
        weight[other] = 0
        title, text, end = indptr[2 * documents[row] : 2 * documents[row] + 3]
        if row == 0 or documents[row] != documents[row - 1]:
            for i in range(end - 1, title - 1, -1):
                first[min(np.uint32(terms[np.uint64(i)]), other)] = i
        for place in range(MAX_TERMS):
            if 0 <= best[row, place] < stems and title <= first[best[row, place]] < end:
                places[row, place] = first[best[row, place]]
        heaviest = before = np.float32(0)
        for start in range(text, end, _PASSAGE_WORDS // 2):  # a window is this half and the one before
            clock += 1
            half = np.float32(0)
            for i in range(np.uint64(start), np.uint64(min(start + _PASSAGE_WORDS // 2, end))):
                term = min(np.uint32(terms[i]), other)
                half += weight[term] * np.float32(last_seen[term] != clock)
                last_seen[term] = clock
            if before + half > heaviest:
                heaviest, windows[row] = before + half, max(start - _PASSAGE_WORDS // 2, text)
            before = half
        if windows[row] >= 0:  # open on a word that matters, not on the tail of whatever came before
            while weight[min(np.uint32(terms[windows[row]]), other)] < heaviest / (2 * _PASSAGE_WORDS):
                windows[row] += 1
        for i in own:
            weight[min(np.uint32(columns[i]), other)] = 0
    return places, windows
