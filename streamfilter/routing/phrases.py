"""Finds phrases in documents, and weighs how much each document is about them.

A strength of 1 is just enough: to send at the normal volume, or to mute.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled

INTEREST, ALWAYS, MUTE = range(3)

_TITLE = 3.0
"""The strength of an interest that is all there in the title."""
_LEAST_COVER = 0.55
"""The share of an interest, by the rarity of its words, that makes a mention."""
_KEY_WORDS = 3
"""However long an interest is, as much as its three rarest words covers it."""
_NEAR = 6
"""How many terms apart the words of one mention may be."""
_FADE = 200
"""A mention is forgotten over this many terms, so only those that come close together add up."""
_SHORT = 100
"""One mention of a rare phrase is enough in a text of up to this many terms."""
_PER_DOUBLING = 0.6
"""The further mentions of a rare phrase that are needed each time that the text's length doubles."""
_RARE, _MOST_DILUTED = 6.0, 4.0
"""A phrase whose idf is under `_RARE` turns up by chance, and needs up to this many times as many."""
_COMMON = 1.5
"""A phrase whose idf is this many times under `_RARE` is in every twentieth debate, and one mention is too few."""
_MUTE_SPAN = 500
"""A phrase mutes a text that has it once in this many terms."""


class Phrase(NamedTuple):
    """Term ids to look for. A rule needs them all, in order; an interest needs the rarer ones, close together."""

    kind: int
    terms: tuple[int, ...]


class Occurrences(NamedTuple):
    """One row for each phrase found in each document."""

    documents: Ints
    phrases: Ints
    strengths: Floats
    tokens: Ints
    """Where the text's strongest run of mentions starts, or -1 if the text has none."""


class PhraseFinder:
    """Indexes each phrase by its rarest terms, so that a common word costs nothing."""

    def __init__(self, phrases: Sequence[Phrase], idf: Floats) -> None:
        """`idf` covers the model's stems. Any other term counts as the rarest."""
        rarest = float(idf.max(initial=1))
        weights: list[float] = []
        needs: list[tuple[float, float]] = []
        anchors: list[tuple[int, int, int]] = []
        for index, (kind, terms) in enumerate(phrases):
            rarity = [float(idf[term]) if term < len(idf) else rarest for term in terms]
            whole, left = sum(sorted(rarity)[-_KEY_WORDS:]), sum(rarity)
            commonness = max(min(_RARE, rarest) / max(whole, 1), 1)
            needs.append((max(commonness / _COMMON, 1), _PER_DOUBLING * min(commonness**2, _MOST_DILUTED)))
            weights += [value / whole for value in rarity]
            for place in sorted(range(len(terms)), key=lambda place: -rarity[place]):
                anchors.append((terms[place], index, place))
                left -= rarity[place]
                if kind != INTEREST or left < _LEAST_COVER * whole:
                    break
        table = np.array(sorted(anchors), np.int32).reshape(-1, 3)
        self._index = (
            # The last term has no anchors, and stands for all those beyond it.
            np.searchsorted(table[:, 0], np.arange(table[:, 0].max(initial=0) + 3)).astype(np.uint32),
            table[:, 1:].copy(),
            np.array([phrase.kind for phrase in phrases], np.int8),
            np.cumsum([0, *(len(phrase.terms) for phrase in phrases)]),
            np.array([term for phrase in phrases for term in phrase.terms], np.int32),
            np.array(weights, np.float64),
            np.array(needs, np.float64).reshape(-1, 2),
        )

    def find(self, terms: Ints, indptr: Ints, least: float) -> Occurrences:
        """The phrases of at least this strength. Document `i` has the title `2i` and the text `2i + 1` of `indptr`."""
        found = _find(terms, indptr, least, *self._index)
        documents, phrases, tokens = found[:, :3].T.astype(np.int64)
        return Occurrences(documents, phrases, found[:, 3], tokens)


@compiled
def _find(
    terms: Ints,
    indptr: Ints,
    least: float,
    first_anchor: Ints,
    anchors: Ints,
    kinds: Ints,
    first_word: Ints,
    words: Ints,
    weights: Floats,
    needs: Floats,
) -> Floats:
    """`needs` holds the mentions that each interest needs in a short text, and for each doubling of its length."""
    state = np.zeros((len(kinds), 7))
    seen, last, in_title, level, run, peak, peak_run = 0, 1, 2, 3, 4, 5, 6
    touched, found, size = np.empty(len(kinds), np.uint32), np.empty((256, 4)), 0
    beyond = np.uint32(len(first_anchor) - 2)
    for document in range(len(indptr) // 2):
        count = 0
        for segment in range(2 * document, 2 * document + 2):
            start, end = indptr[segment], indptr[segment + 1]
            for i in range(start, end):
                term = min(np.uint32(terms[np.uint64(i)]), beyond)
                for anchor in range(first_anchor[term], first_anchor[term + np.uint32(1)]):
                    phrase = np.uint32(anchors[anchor, 0])
                    first, length = first_word[phrase], first_word[phrase + 1] - first_word[phrase]
                    at, cover = i, 1.0
                    if length > 1 and kinds[phrase] == INTEREST:
                        cover = 0.0
                        for word in range(first, first + length):
                            for near in range(max(i - _NEAR, start), min(i + _NEAR + 1, end)):
                                if terms[np.uint64(near)] == words[word]:
                                    cover += weights[word]
                                    break
                    elif length > 1:
                        at = i - anchors[anchor, 1]
                        for word in range(length):
                            if at < start or at + length > end or terms[at + word] != words[first + word]:
                                cover = 0.0
                                break
                    if cover < _LEAST_COVER:
                        continue
                    if state[phrase, seen] != document + 1:
                        state[phrase] = 0
                        state[phrase, seen], state[phrase, last], state[phrase, peak_run] = document + 1, -_FADE, -1
                        touched[count] = phrase
                        count += 1
                    weight, gap = min(cover, 1.0) ** 3, i - state[phrase, last]
                    if segment % 2 == 0:
                        state[phrase, in_title] = max(state[phrase, in_title], weight)
                    elif length == 1 or kinds[phrase] != INTEREST or gap > _NEAR:  # or else the same mention again
                        left = state[phrase, level] - (gap / _FADE if kinds[phrase] == INTEREST else 0)
                        if left <= 0:
                            left, state[phrase, run] = 0, at
                        state[phrase, level], state[phrase, last] = left + weight, i
                        if left + weight > state[phrase, peak]:
                            state[phrase, peak], state[phrase, peak_run] = left + weight, state[phrase, run]
        doublings = np.log2(max((end - start) / _SHORT, 1))
        if size + count > len(found):
            found = np.concatenate((found, np.empty((size + count, 4))))
        for phrase in touched[:count]:
            if kinds[phrase] == INTEREST:
                needed = needs[phrase, 0] + needs[phrase, 1] * doublings
                strength = _TITLE * state[phrase, in_title] + state[phrase, peak] / needed
            elif kinds[phrase] == ALWAYS or state[phrase, in_title] or state[phrase, peak] * _MUTE_SPAN >= end - start:
                strength = 1.0
            else:
                continue
            if strength >= least:
                found[size, 0], found[size, 1], found[size, 2] = document, phrase, state[phrase, peak_run]
                found[size, 3] = strength
                size += 1
    return found[:size]
