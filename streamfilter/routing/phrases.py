"""Finds phrases in documents, and weighs how much each document is about them.

A strength of 1 is just enough: to send at the normal volume, or to mute.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.routing.rule_words import RuleWords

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
_MOST_FILLERS = 3
"""How many stop words a text may have where a phrase has some."""
_USUAL_PATTERNS = 4
"""Few words meet more patterns than this."""
_HITS = 1024
"""About how many possible occurrences are gathered before they are examined."""

# How a phrase's words stand. One that is spread out is in order, but may reach beyond `_NEAR` or the sentence.
_ANY_ORDER, _IN_ORDER, _SPREAD_OUT = range(3)

# The columns of the search's state, which has a row for each phrase that the present document has.
_LAST = 0  # the term of the latest occurrence
_IN_TITLE = 1  # the weight of the best occurrence in the title
_LEVEL = 2  # the faded sum of the occurrences so far
_RUN = 3  # the byte at which that sum last rose from zero
_PEAK = 4  # the highest level
_PEAK_RUN = 5  # the byte at which the highest level's run began
_STATE_COLUMNS = 6


class Slot(NamedTuple):
    """One word of a phrase: its pattern's index, its idf, and what may part it from the word before."""

    pattern: int
    idf: float
    after_fillers: bool = False
    after_break: bool = False


class Sought(NamedTuple):
    """A phrase to look for. It needs all its words in order or, if `near`, the rarer ones close together."""

    kind: int
    near: bool
    slots: tuple[Slot, ...]


class Occurrences(NamedTuple):
    """One row for each phrase or rule found in each document."""

    documents: Ints
    found: Ints
    strengths: Floats
    starts: Ints
    """The byte at which the text's strongest run of occurrences starts, or -1 if the text has none."""


class PhraseFinder:
    """Finds many phrases in one pass over a batch's words. No phrase reaches across the end of a sentence.

    A phrase is examined only where one of its anchors stands: the rarest words, without which it cannot occur.
    """

    def __init__(
        self, phrases: Sequence[Sought], patterns: int, rarest: float, earlier: "PhraseFinder | None" = None
    ) -> None:
        """`rarest` is the highest idf that a word can have. The phrases follow those of `earlier`."""
        phrases_before, slots_before = (len(earlier._tables[1]), len(earlier._tables[2])) if earlier else (0, 0)
        weights: list[float] = []
        needs: list[tuple[float, float]] = []
        anchors: list[tuple[int, ...]] = []
        for index, (_, near, slots) in enumerate(phrases, phrases_before):
            rarity = [slot.idf for slot in slots]
            whole, left = sum(sorted(rarity)[-_KEY_WORDS:]), sum(rarity)
            commonness = max(min(_RARE, rarest) / max(whole, 1), 1)
            needs.append((max(commonness / _COMMON, 1), _PER_DOUBLING * min(commonness**2, _MOST_DILUTED)))
            first = slots_before + len(weights)
            compact = len(slots) <= _NEAR + 1 and not any(slot.after_break for slot in slots)
            way = _ANY_ORDER if near else _IN_ORDER if compact else _SPREAD_OUT
            weights += [value / whole for value in rarity]
            by_rarity = sorted(range(len(slots)), key=lambda place: -rarity[place])
            needed = [
                place for place in by_rarity if (left - rarity[place] < _LEAST_COVER * whole if near else compact)
            ]
            for place in by_rarity:
                partner = slots[next((other for other in needed if other != place), place)].pattern
                anchors.append((slots[place].pattern, partner, index, way, first, first + place, first + len(slots)))
                left -= rarity[place]
                if not near or left < _LEAST_COVER * whole:
                    break
        every = [(slot.pattern, slot.after_fillers, slot.after_break) for phrase in phrases for slot in phrase.slots]
        tables: list[Any] = [
            np.array(anchors, np.int32).reshape(-1, 7),
            np.array([phrase.kind for phrase in phrases], np.int8),
            np.array(every, np.uint32).reshape(-1, 3),
            np.array(weights, np.float64),
            np.array(needs, np.float64).reshape(-1, 2),
        ]
        if earlier:
            tables = [np.concatenate(pair) for pair in zip(earlier._tables, tables, strict=True)]
        self._tables: list[Any] = tables
        table = tables[0][np.lexsort(tables[0].T[1::-1])]  # by pattern, then by partner
        self._first_anchor, self._partners = np.searchsorted(table[:, 0], np.arange(patterns + 1)), table[:, 1]
        self._by_class: tuple[Ints, Ints] = np.zeros(1, np.uint32), np.zeros((0, 2), np.uint32)
        self._index: tuple[Any, ...] = table[:, 2:].copy(), *tables[1:], patterns

    def find(self, words: RuleWords, least: float) -> Occurrences:
        """The phrases of at least this strength. Document `i` has the title `2i` and the text `2i + 1`."""
        by_class = self._by_class
        if len(by_class[0]) < len(words.first_pattern):  # new classes are added, and old ones never change
            by_class = self._by_class = self._anchors_by_class(words)
        found = _find(words, least, by_class[0], by_class[1], *self._index)
        documents, phrases, starts = found[:, :3].T.astype(np.int64, order="C")
        return Occurrences(documents, phrases, found[:, 3].copy(), starts)

    def _anchors_by_class(self, words: RuleWords) -> tuple[Ints, Ints]:
        """Each class's first row, and rows of an anchor and its partner: a pattern that it needs near it."""
        counts = np.diff(self._first_anchor)[words.patterns]
        bounds = np.concatenate([[0], np.cumsum(counts)])
        anchors = np.arange(bounds[-1]) + np.repeat(self._first_anchor[words.patterns] - bounds[:-1], counts)
        rows = np.column_stack([anchors, self._partners[anchors]])
        return bounds[words.first_pattern].astype(np.uint32), rows.astype(np.uint32)


@compiled
def _follow(words: RuleWords, slots: Ints, row: int, first: int, last: int) -> int:
    """From a row that meets the slot `first`, go on to the slot `last`, in either direction. Returns its row, or -1."""
    slot, step = first, 1 if last > first else -1
    while slot != last:
        _, after_fillers, after_break = slots[max(slot, slot + step)]
        slot, other, met = slot + step, row, False
        while not met:
            other += step
            if other < 0 or other >= len(words.classes):
                return -1
            left, right = min(row, other), max(row, other)
            if (
                words.places[right] - words.places[left] > 1 + after_fillers * _MOST_FILLERS
                or words.terms_before[right] != words.terms_after[left]
                or words.sentences[right] - words.sentences[left] > after_break
            ):
                return -1
            for at in range(words.first_pattern[words.classes[other]], words.first_pattern[words.classes[other] + 1]):
                met |= words.patterns[at] == slots[slot, 0]
        row = other
    return row


@compiled
def _anchored(
    bounds: tuple[int, int, int],
    classes: Ints,
    terms: Ints,
    sentences: Ints,
    first_pattern: Ints,
    patterns: Ints,
    first_anchor: Ints,
    class_anchors: Ints,
    anchors: Ints,
    slots: Ints,
    weights: Floats,
    latest: Ints,
    hits: Floats,
) -> tuple[int, int, int]:
    """Fill `hits` with the row, anchor and share present of each anchor that has enough of its phrase near it.

    `bounds` holds the row to go on from, the first that `latest` has yet to note, and the text's end. `latest` holds
    each pattern's last position so far, where a position counts terms and leaps at the end of a sentence. Returns the
    number of hits, and the first two bounds for next time.
    """
    row, ahead, end = bounds
    filled, leap, one = 0, _NEAR + 1, np.uint32(1)
    while row < end and filled < _HITS:
        here, own = terms[np.uint64(row)] + leap * sentences[np.uint64(row)], np.uint32(classes[np.uint64(row)])
        while ahead < end:
            position = terms[np.uint64(ahead)] + leap * sentences[np.uint64(ahead)]
            if position > here + _NEAR:
                break
            other = np.uint32(classes[np.uint64(ahead)])
            first, last = np.uint64(first_pattern[other]), np.uint64(first_pattern[other + one] - one)
            for step in range(np.uint64(_USUAL_PATTERNS)):  # a fixed count spares a mispredicted branch
                latest[patterns[min(first + step, last)]] = position
            for rest in range(first + np.uint64(_USUAL_PATTERNS), last + one):
                latest[patterns[rest]] = position
            ahead += 1
        for at in range(first_anchor[own], first_anchor[own + one]):
            if latest[class_anchors[at, 1]] < here - _NEAR:
                continue
            anchor, cover, whole = class_anchors[at, 0], 0.0, True
            for slot in range(np.uint32(anchors[anchor, 2]), np.uint32(anchors[anchor, 4])):
                present = latest[slots[slot, 0]] >= here - _NEAR
                cover += weights[slot] * present
                whole &= present
            way = anchors[anchor, 1]
            hits[filled, 0], hits[filled, 1], hits[filled, 2] = row, anchor, cover
            filled += whole | (way == _SPREAD_OUT) | ((way == _ANY_ORDER) & (cover >= _LEAST_COVER))
        row += 1
    return filled, row, ahead


@compiled
def _find(
    words: RuleWords,
    least: float,
    first_anchor: Ints,
    class_anchors: Ints,
    anchors: Ints,
    kinds: Ints,
    slots: Ints,
    weights: Floats,
    needs: Floats,
    pattern_count: int,
) -> Floats:
    """Rows of document, phrase, start and strength.

    A row of `anchors` holds a phrase, how its words stand, and its first slot, the anchor's and the end of its slots.
    `needs` holds the occurrences that each interest needs in a short text, and for each doubling of its length.
    """
    # Reading a tuple's field counts references, which is too slow for the inner loops.
    classes, _, terms, _, sentences, starts, indptr, lengths, first_pattern, patterns = words
    state, row_of = np.empty((len(kinds), _STATE_COLUMNS)), np.full(len(kinds), -1, np.int32)
    touched, found, size = np.empty(len(kinds), np.uint32), np.empty((256, 4)), 0
    latest, hits = np.full(pattern_count, -_FADE), np.empty((_HITS + len(anchors) + 1, 3))
    for document in range(len(indptr) // 2):
        count = 0
        for segment in range(2 * document, 2 * document + 2):
            row = ahead = indptr[segment]
            while row < indptr[segment + 1]:
                filled, row, ahead = _anchored(
                    (row, ahead, indptr[segment + 1]), classes, terms, sentences, first_pattern, patterns, first_anchor,
                    class_anchors, anchors, slots, weights, latest, hits,
                )  # fmt: skip
                for hit in range(filled):
                    i, anchor, cover = int(hits[hit, 0]), int(hits[hit, 1]), hits[hit, 2]
                    phrase, near, first = anchors[anchor, 0], anchors[anchor, 1] == _ANY_ORDER, anchors[anchor, 2]
                    own, last, start = anchors[anchor, 3], anchors[anchor, 4] - 1, i
                    if not near and own > first:
                        start = _follow(words, slots, i, own, first)
                    if start < 0 or (not near and own < last and _follow(words, slots, i, own, last) < 0):
                        continue
                    if row_of[phrase] < 0:
                        for column in range(_STATE_COLUMNS):
                            state[count, column] = 0
                        state[count, _LAST], state[count, _PEAK_RUN] = -_FADE, -1
                        row_of[phrase], touched[count] = count, phrase
                        count += 1
                    at = np.uint32(row_of[phrase])
                    weight, gap = min(cover, 1.0) ** _COVER_POWER if near else 1.0, terms[i] - state[at, _LAST]
                    if segment % 2 == 0:
                        state[at, _IN_TITLE] = max(state[at, _IN_TITLE], weight)
                    elif not near or last == first or gap > _NEAR:  # or else the same occurrence again
                        left = state[at, _LEVEL] - (gap / _FADE if kinds[phrase] == INTEREST else 0)
                        if left <= 0:
                            left, state[at, _RUN] = 0, starts[start]
                        state[at, _LEVEL], state[at, _LAST] = left + weight, terms[i]
                        if left + weight > state[at, _PEAK]:
                            state[at, _PEAK], state[at, _PEAK_RUN] = left + weight, state[at, _RUN]
        length = lengths[2 * document + 1]
        doublings = np.log2(max(length / _SHORT, 1))
        if size + count > len(found):
            found = np.concatenate((found, np.empty((size + count, 4))))
        for seen in range(count):
            phrase = touched[seen]
            row_of[phrase] = -1
            if kinds[phrase] == INTEREST:
                needed = needs[phrase, 0] + needs[phrase, 1] * doublings
                strength = _TITLE * state[seen, _IN_TITLE] + state[seen, _PEAK] / needed
            elif kinds[phrase] == ALWAYS or state[seen, _IN_TITLE] or state[seen, _PEAK] * _MUTE_SPAN >= length:
                strength = 1.0
            else:
                continue
            if strength >= least:
                found[size, 0], found[size, 1], found[size, 2] = document, phrase, state[seen, _PEAK_RUN]
                found[size, 3] = strength
                size += 1
    return found[:size]
