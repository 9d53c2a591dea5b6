"""The scorer that `auto` and `timeless` produce."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.auto.combiner import Combiner
from streamfilter.model.auto.passages import LONG_WORDS, passages_of
from streamfilter.model.auto.signals import Signal, feature_names, features
from streamfilter.model.auto.signals.phrases import PhraseClassifiers
from streamfilter.model.auto.signals.words import WordClassifiers
from streamfilter.model.auto.spans import DocumentSpans, lengths
from streamfilter.model.auto.vectors import Rows, key_columns
from streamfilter.model.kinds import stored
from streamfilter.text import Batch

_MOST_SPEAKERS = 10
"""The speakers that a long text may be expected to have before all its odds are lowered."""
_SPEECH, _DEBATE = 0, 1
"""The two SVMs among the word classifiers."""
_PAIRS_AT_ONCE = 25_000
"""Their features stay in the processor's cache."""


@stored("auto")
@dataclass(frozen=True)
class AutoScorer:
    """The debate model: the chance that each member would speak on a document."""

    members: tuple[str, ...]
    signals: tuple[Signal, ...]
    for_titles: Combiner
    for_texts: Combiner

    def __post_init__(self) -> None:
        names = feature_names(self.signals)
        if not names == self.for_titles.names == self.for_texts.names or len(set(names)) < len(names):
            raise ValueError(f"the signals' features are repeated, or are not the combiner's: {', '.join(names)}")

    def score(self, batch: Batch) -> Floats:
        documents = DocumentSpans.of(batch, self._columns)
        scores = np.empty((len(batch.documents), len(self.members)), np.float32)
        long = lengths(documents.texts) > LONG_WORDS
        for combiner, chosen in (self.for_titles, batch.only_title), (self.for_texts, ~batch.only_title & ~long):
            if len(rows := np.flatnonzero(chosen)):
                scores[rows] = self._probabilities(combiner, documents.take(rows))
        for row in np.flatnonzero(long):
            spans = passages_of(batch, int(row), self._words)
            passages = documents.take(np.full(len(spans), row))._replace(texts=spans)
            best = self._probabilities(self.for_texts, passages).max(axis=0)
            # The best of many passages flatters everyone, so the odds fall when too many members would speak.
            scores[row] = best / (best + (1 - best) * max(best.sum() / _MOST_SPEAKERS, 1))
        return scores

    def evidence(self, batch: Batch, documents: Ints, members: Ints) -> Sparse:
        """Each word's and tag's share in the member's linear classifiers."""
        words, titles, tokens = self._words, self._titles, batch.tokens
        phrases = titles.phrases.rows(DocumentSpans.of(batch, {}))
        rows = _evidence(
            (documents.astype(np.int64), members.astype(np.int64)),
            (tokens.terms, tokens.indptr, words.idf, words.weights.values, words.weights.scales),
            (phrases, self._title_columns, titles.weights.values, titles.weights.scales),
        )
        return csr_array(rows, shape=(len(documents), len(batch.vocabulary)))

    def profile(self, member: int) -> Floats:
        weights = self._words.weights.of_member(member)
        return np.asarray(weights[:, _DEBATE] + weights[:, _SPEECH])

    def keep(self, members: Ints) -> Self:
        signals = tuple(signal.keep(members) for signal in self.signals)
        return replace(self, members=tuple(self.members[m] for m in members), signals=signals)

    def _probabilities(self, combiner: Combiner, documents: DocumentSpans) -> Floats:
        step = _PAIRS_AT_ONCE // max(len(self.members), 1) + 1
        parts = (documents.take(slice(start, start + step)) for start in range(0, len(documents.texts), step))
        idf, members = self._words.idf, len(self.members)
        found = ((features(self.signals, part, part.words(idf), members), part.authors) for part in parts)
        return np.concatenate([combiner.probabilities(*part) for part in found])

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {mp_id: column for column, mp_id in enumerate(self.members)}

    @cached_property
    def _title_columns(self) -> Ints:
        return key_columns(self._titles.phrases.keys, len(self._words.idf))

    @cached_property
    def _words(self) -> WordClassifiers:
        return next(signal for signal in self.signals if isinstance(signal, WordClassifiers))

    @cached_property
    def _titles(self) -> PhraseClassifiers:
        return next(s for s in self.signals if isinstance(s, PhraseClassifiers) and not s.phrases.lead)


@compiled
def _evidence(
    pairs: tuple[Ints, Ints],
    text: tuple[Ints, Ints, Floats, Ints, Floats],
    title: tuple[Rows, Ints, Ints, Floats],
) -> tuple[Floats, Ints, Ints]:
    """The parts of a CSR matrix. A document's distinct words are weighed once, for all its pairs in a row."""
    (documents, members), (terms, bounds, idf, values, scales) = pairs, text
    phrases, phrase_columns, title_values, title_scales = title
    room = 0
    for document in documents:
        room += min(bounds[2 * document + 2] - bounds[2 * document], len(idf))
        room += phrases.indptr[document + 1] - phrases.indptr[document]
    data, indices = np.empty(room, np.float32), np.empty(room, np.int32)
    indptr, counts = np.zeros(len(documents) + 1, np.int32), np.zeros(len(idf) + 1, np.int32)
    distinct, amounts = np.empty(len(idf) + 1, np.uint32), np.empty((2, len(idf)), np.float32)
    unknown, places, own = np.uint32(len(idf)), np.zeros(len(idf), np.int32), np.empty((2, len(idf)), np.int8)
    found, shrink, end = np.uint64(0), np.float32(0), 0
    for pair, (document, member) in enumerate(zip(documents, members)):  # noqa: B905 (numba has no strict zip)
        if pair == 0 or document != documents[pair - 1]:
            found, counts[unknown], energy = np.uint64(0), 1, np.float32(0)
            for i in range(np.uint64(bounds[2 * document]), np.uint64(bounds[2 * document + 2])):
                term = min(np.uint32(terms[i]), unknown)
                distinct[found] = term
                found += np.uint64(counts[term] == 0)
                counts[term] += 1
            for i in range(found):
                term = distinct[i]
                amount, counts[term], places[term] = np.sqrt(np.float32(counts[term])) * idf[term], 0, i
                amounts[_SPEECH, i] = amount * scales[term, _SPEECH]
                amounts[_DEBATE, i] = amount * scales[term, _DEBATE]
                energy += amount * amount
            shrink = np.float32(1) / np.sqrt(energy)
        start, column = np.uint64(end), np.uint64(member)
        for i in range(found):  # short, so that many reads can wait for memory together
            own[_SPEECH, i] = values[distinct[i], _SPEECH, column]
            own[_DEBATE, i] = values[distinct[i], _DEBATE, column]
        for i in range(found):
            speech, debate = np.float32(max(own[_SPEECH, i], 0)), np.float32(max(own[_DEBATE, i], 0))
            data[start + i] = (amounts[_SPEECH, i] * speech + amounts[_DEBATE, i] * debate) * shrink
            indices[start + i] = distinct[i]
        end += int(np.int64(found))
        for i in range(phrases.indptr[document], phrases.indptr[document + 1]):
            phrase = phrases.indices[i]
            share = phrases.data[i] * max(title_values[phrase, 0, member], 0) * title_scales[phrase, 0]
            if phrase_columns[phrase] < len(idf):
                data[np.int64(start) + places[phrase_columns[phrase]]] += share
            elif share > 0:  # a tag
                data[end], indices[end] = share, phrase_columns[phrase]
                end += 1
        indptr[pair + 1] = end
    return data[:end], indices[:end], indptr
