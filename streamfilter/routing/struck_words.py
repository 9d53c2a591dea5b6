"""The words that offices have struck out of what was learnt: the model judges a document for them without those."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.explanation import Reason
from streamfilter.model.model import Model, Scored
from streamfilter.routing.dial import within_reach
from streamfilter.text import Batch
from streamfilter.text.lexicon import Tokens
from streamfilter.text.vocabulary import tag_key

_TOKENS_AT_ONCE = 2**18
"""Bounds the memory of the copies, when many offices have struck words out of one long document."""


class _Struck(NamedTuple):
    stems: frozenset[int]
    tags: frozenset[str]


class StruckWords:
    """What each of a model's columns must not count. It can only lower that column's scores, and moves no other."""

    def __init__(self, model: Model, words: Mapping[int, Sequence[str]]) -> None:
        self._model, self._struck = model, {column: _read(model, one) for column, one in words.items() if one}
        self._columns = np.array(list(self._struck), np.int64)

    def applied(self, scored: Scored) -> Scored:
        """The scores, with each that might be sent replaced by that of the document without the member's words."""
        if not self._struck:
            return scored
        rows, among = np.nonzero(within_reach(scored.scores[:, self._columns], scored.thresholds[:, self._columns]))
        scores, thresholds = np.array(scored.scores), np.array(scored.thresholds)
        for pairs, copies in self._copies(scored.batch, rows, self._columns[among]):
            cells, again = (rows[pairs], self._columns[among[pairs]]), self._model.score_batch(copies)
            own = np.arange(len(pairs)), cells[1]
            lower = _margin(again.scores[own], again.thresholds[own]) < _margin(scores[cells], thresholds[cells])
            scores[cells] = np.where(lower, again.scores[own], scores[cells])
            thresholds[cells] = np.where(lower, again.thresholds[own], thresholds[cells])
        return scored._replace(scores=scores, thresholds=thresholds)

    def explain(self, batch: Batch, rows: Ints, columns: Ints) -> list[Reason]:
        """As `Model.explain`, but no member is given a struck word as a reason."""
        reasons = self._model.explain(batch, rows, columns)
        for pairs, copies in self._copies(batch, rows, columns) if self._struck else ():
            for pair, reason in zip(
                pairs, self._model.explain(copies, np.arange(len(pairs)), columns[pairs]), strict=True
            ):
                reasons[pair] = reason
        return reasons

    def _copies(self, batch: Batch, rows: Ints, columns: Ints) -> Iterator[tuple[Ints, Batch]]:
        """The (row, column) pairs whose document has something struck, in groups, each with copies that lack it."""
        tokens, group, size = batch.tokens, dict[int, Ints](), 0
        for pair in np.flatnonzero(np.isin(columns, self._columns)).tolist():
            struck, row = self._struck[int(columns[pair])], int(rows[pair])
            start, end = tokens.indptr[2 * row], tokens.indptr[2 * row + 2]
            kept = start + np.flatnonzero(np.isin(tokens.terms[start:end], list(struck.stems), invert=True))
            if len(kept) < end - start or not struck.tags.isdisjoint(map(tag_key, batch.documents[row].tags)):
                group[pair], size = kept, size + len(kept)
            if size > _TOKENS_AT_ONCE:
                yield self._batch(batch, rows, columns, group)
                group, size = {}, 0
        if group:
            yield self._batch(batch, rows, columns, group)

    def _batch(self, batch: Batch, rows: Ints, columns: Ints, kept: dict[int, Ints]) -> tuple[Ints, Batch]:
        tokens, documents, segments, sizes = batch.tokens, [], [], [0]
        for pair, places in kept.items():
            row, struck = int(rows[pair]), self._struck[int(columns[pair])]
            tags = tuple(tag for tag in batch.documents[row].tags if tag_key(tag) not in struck.tags)
            documents.append(batch.documents[row].model_copy(update={"tags": tags}))
            segments += list(batch.segments[2 * row : 2 * row + 2])
            in_title = int(np.searchsorted(places, tokens.indptr[2 * row + 1]))
            sizes += [in_title, len(places) - in_title]
        at = np.concatenate(list(kept.values()))
        left = Tokens(tokens.terms[at], np.cumsum(sizes), tokens.starts[at], tokens.forms[at], tokens.spellings)
        return np.array(list(kept)), Batch(batch.vocabulary, documents, segments, left)


def _read(model: Model, words: Sequence[str]) -> _Struck:
    """A phrase strikes each of its words. A classic model's profile may also hold tags."""
    vocabulary = model.vocabulary
    tags = {word for word in words if ":" in word and tag_key(word) in vocabulary.tag_ids}
    terms = {term for word in set(words) - tags for read in vocabulary.lexicon.terms_of(word) for term in read}
    stems = frozenset(vocabulary.lexicon.ids[term] for term in terms & vocabulary.lexicon.ids.keys())
    return _Struck(stems, frozenset(map(tag_key, words)))


def _margin(scores: Floats, thresholds: Floats) -> Floats:
    """The scores' odds over their thresholds'."""
    room = 1 - np.minimum(thresholds, 1) + 1e-6
    return np.asarray((scores + 1e-6) * room / ((1 - scores + 1e-6) * (thresholds + 1e-6)))
