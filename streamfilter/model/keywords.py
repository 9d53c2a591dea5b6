"""Which words may be shown in a reason or a profile, and the phrases that they belong to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.kinds import stored
from streamfilter.text import Batch

_PHRASE = re.compile(r"\w+(?:[ '’-]\w+)+")
"""Words with no punctuation between them."""
_PHRASE_BYTES = 80


@stored("keywords")
@dataclass(frozen=True)
class Keywords:
    """Each field has one item for each stem."""

    weights: Floats
    """From 0 to 1. Zero for members' names, forms of address, verbal habits and scraps, which are never shown."""
    before: Ints
    after: Ints
    """The stem that mostly comes just before or after this one, as "Puerto" does before "Rico", or -1."""
    phrases: tuple[str, ...]
    """How the speeches write the stem with those neighbours, or empty."""

    def strongest(self, weights: Floats, words: Sequence[str], size: int) -> list[tuple[str, float]]:
        """The stems that weigh most, as words or as their phrases. A word is not shown again beside its phrase."""
        weights, found, covered = weights * self.weights, list[tuple[str, float]](), set[int]()
        for stem in np.argsort(-weights, kind="stable")[: min(3 * size, np.count_nonzero(weights > 0))].tolist():
            if stem not in covered:
                found.append((self.phrases[stem] or words[stem], float(weights[stem])))
                covered |= {self.before[stem], self.after[stem]} if self.phrases[stem] else set()
        return found[:size]

    def joins(self, batch: Batch, places: Ints) -> tuple[Bools, Bools]:
        """For the tokens at `places`, whether their usual neighbour stands before them, and whether after."""
        terms, indptr = batch.tokens.terms, batch.tokens.indptr
        segments, own = np.searchsorted(indptr, places, side="right") - 1, terms[places]
        known = (own >= 0) & (own < len(self.weights))
        before, after = (np.where(known, usual.take(own, mode="clip"), -1) for usual in (self.before, self.after))
        return (
            (before >= 0) & (places > indptr[segments]) & (terms.take(places - 1, mode="clip") == before),
            (after >= 0) & (places + 1 < indptr[segments + 1]) & (terms.take(places + 1, mode="clip") == after),
        )

    def phrases_at(self, batch: Batch, places: Ints) -> Iterator[tuple[int, str]]:
        """For the tokens at `places` that stand in their usual phrase: their index there, and the phrase as written."""
        tokens, indices = batch.tokens, np.flatnonzero(places >= 0)
        at, which = np.unique(places[indices], return_inverse=True)  # a document's members share many of its words
        before, after = self.joins(batch, at)
        segments, first, last = np.searchsorted(tokens.indptr, at, side="right") - 1, at - before, at + after
        joined = np.flatnonzero(tokens.starts[first] < tokens.starts[last])
        columns = np.arange(len(at)), segments, tokens.starts[first], tokens.starts[last], tokens.forms[last]
        phrases = np.full(len(at), "", object)
        for row, segment, start, end, form in zip(*(column[joined].tolist() for column in columns), strict=True):
            ending = tokens.spellings[form]
            stop = min(end + len(ending.encode()), start + _PHRASE_BYTES)
            phrase = batch.segments[segment][start:stop].decode("utf-8", "ignore")
            if phrase.endswith(ending) and _PHRASE.fullmatch(phrase):
                phrases[row] = phrase
        found = np.flatnonzero(phrases.astype(bool)[which])
        return zip(indices[found].tolist(), phrases[which[found]].tolist(), strict=True)
