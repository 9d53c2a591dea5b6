"""Finds phrases in documents, and weighs how much each document is about them.

A strength of 1 is just enough: to send at the normal volume, or to mute.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled

INTEREST, ALWAYS, MUTE = range(3)
"""The kinds of phrase: a declared interest, an always-send rule and a mute rule."""

_TITLE = 3.0
"""The strength of an interest whose words are all in the title."""
_LEAST_COVER = 0.55
"""An interest occurs where this share of it is present. Each word's share follows its idf."""
_KEY_WORDS = 3
"""Shares are measured against the idf of an interest's rarest words, up to this many, so a long one can still occur."""
_COVER_POWER = 3
"""A partial occurrence counts as its share to this power, so most of a phrase is worth much less than all of it."""
_NEAR = 6
"""How many terms apart the words of one occurrence may be."""
_FADE = 200
"""An occurrence's weight falls to zero over this many terms, so only those that come close together add up."""
_SHORT = 100
"""One occurrence of a rare phrase is enough in a text of up to this many terms."""
_PER_DOUBLING = 0.6
"""The further occurrences of a rare phrase that are needed each time that the text's length doubles."""
_RARE = 6.0
"""A phrase whose idf is under this turns up by chance. Its commonness is this divided by its idf."""
_MOST_DILUTED = 4.0
"""A common phrase multiplies `_PER_DOUBLING` by the square of its commonness, but by no more than this."""
_COMMON = 1.5
"""A phrase of this commonness is in every twentieth debate. Past it, one occurrence is too few even in a short text."""
_MUTE_SPAN = 500
"""A phrase mutes a text that has it once in this many terms."""

# The columns of the search's state, which has a row for each phrase.
_SEEN = 0  # 1 + the last document that had the phrase; the other columns are about that document
_LAST = 1  # the token of the latest occurrence
_IN_TITLE = 2  # the weight of the best occurrence in the title
_LEVEL = 3  # the faded sum of the occurrences so far
_RUN = 4  # the token at which that sum last rose from zero
_PEAK = 5  # the highest level
_PEAK_RUN = 6  # the token at which the highest level's run began
_STATE_COLUMNS = 7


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
    """Where the text's strongest run of occurrences starts, or -1 if the text has none."""


class PhraseFinder:
    """Finds many phrases in one pass over a batch's terms.

    A phrase is examined only where one of its anchors stands: the rarest terms, without which it cannot occur.
    """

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
            # One term past the last anchor has none, and stands for all later and unknown terms. One more ends it.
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
    """Rows of document, phrase, token and strength.

    Term `t` has the rows of `anchors` from `first_anchor[t]` to the next term's, each a phrase and the term's place in
    it. Phrase `p` likewise has `words` and their `weights` from `first_word[p]` on. `needs` holds the occurrences that
    each interest needs in a short text, and for each doubling of its length.
    """
    state = np.zeros((len(kinds), _STATE_COLUMNS))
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
                    if state[phrase, _SEEN] != document + 1:
                        state[phrase] = 0
                        state[phrase, _SEEN], state[phrase, _LAST], state[phrase, _PEAK_RUN] = document + 1, -_FADE, -1
                        touched[count] = phrase
                        count += 1
                    weight, gap = min(cover, 1.0) ** _COVER_POWER, i - state[phrase, _LAST]
                    if segment % 2 == 0:
                        state[phrase, _IN_TITLE] = max(state[phrase, _IN_TITLE], weight)
                    elif length == 1 or kinds[phrase] != INTEREST or gap > _NEAR:  # or else the same occurrence again
                        left = state[phrase, _LEVEL] - (gap / _FADE if kinds[phrase] == INTEREST else 0)
                        if left <= 0:
                            left, state[phrase, _RUN] = 0, at
                        state[phrase, _LEVEL], state[phrase, _LAST] = left + weight, i
                        if left + weight > state[phrase, _PEAK]:
                            state[phrase, _PEAK], state[phrase, _PEAK_RUN] = left + weight, state[phrase, _RUN]
        doublings = np.log2(max((end - start) / _SHORT, 1))
        if size + count > len(found):
            found = np.concatenate((found, np.empty((size + count, 4))))
        for phrase in touched[:count]:
            if kinds[phrase] == INTEREST:
                needed = needs[phrase, 0] + needs[phrase, 1] * doublings
                strength = _TITLE * state[phrase, _IN_TITLE] + state[phrase, _PEAK] / needed
            elif (
                kinds[phrase] == ALWAYS or state[phrase, _IN_TITLE] or state[phrase, _PEAK] * _MUTE_SPAN >= end - start
            ):
                strength = 1.0
            else:
                continue
            if strength >= least:
                found[size, 0], found[size, 1], found[size, 2] = document, phrase, state[phrase, _PEAK_RUN]
                found[size, 3] = strength
                size += 1
    return found[:size]
