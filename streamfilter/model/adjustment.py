"""Offices' feedback, as a shift of any model's scores.

A document that resembles those a member marked has that member's odds shifted. Nobody else's score changes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.kinds import stored
from streamfilter.text import Batch

OPENING_TERMS = 150
"""A mark keeps the start of a document, so it is compared with the start of others."""
_TITLE_REPEATS = 2
_LEAST_DOUBT = 1e-3
"""Odds of a score of 0 or 1 could not be shifted, and some methods give such scores."""


def openings(batch: Batch) -> Sparse:
    """Unit-length tf-idf rows of each document's title and first words, shaped (documents, vocabulary).

    Tags and the idf's usual added 1 are left out: they make all documents of one kind look alike, whatever the topic.
    """
    vocabulary, tokens = batch.vocabulary, batch.tokens
    parts = _openings(tokens.terms, tokens.indptr, vocabulary.idf[: len(vocabulary.stems)])
    return csr_array(parts, shape=(len(batch.documents), len(vocabulary)))


@stored("adjustment")
@dataclass(frozen=True)
class Adjustment:
    """Each mark shifts the log-odds by its weight, times how far a document's cosine with it is past `floor`."""

    marks: Sparse
    """Shaped (marks, vocabulary)."""
    members: Ints
    """Each mark's member."""
    weights: Floats
    """Negative for "not relevant"."""
    floor: float
    most_down: float
    most_up: float
    """Bounds on the shift of the log-odds."""

    def shifted(self, batch: Batch, scores: Floats) -> Floats:
        scores = np.array(scores)
        pulls = self._pulls(openings(batch))
        if pulls.nnz:
            shifts = (pulls @ self._owners).tocoo()
            cells = shifts.coords
            before = np.clip(scores[cells].astype(np.float64), _LEAST_DOUBT, 1 - _LEAST_DOUBT)
            odds = before / (1 - before) * np.exp(np.clip(shifts.data, -self.most_down, self.most_up))
            scores[cells] = np.clip(scores[cells] + (odds / (1 + odds) - before), 0, 1)
        return scores

    def evidence(self, batch: Batch, documents: Ints, members: Ints, evidence: Sparse) -> Sparse:
        """The model's evidence. Where it has none, the words shared with what the member marked as relevant."""
        if not (praising := np.isin(members, self.members[self.weights > 0])).any():
            return evidence
        positive = np.diff(np.cumsum(np.append(0, evidence.data > 0))[evidence.indptr])
        if not len(bare := np.flatnonzero(praising & (positive == 0))):
            return evidence
        liked = self._owners.maximum(0).T.tocsr()[members[bare]] @ self.marks
        shared = liked.multiply(openings(batch)[documents[bare]]).tocsr()
        into = csr_array((np.ones(len(bare), np.float32), (bare, np.arange(len(bare)))), (len(members), len(bare)))
        return evidence + into @ shared

    def keep(self, members: Ints) -> Self:
        columns = {int(member): column for column, member in enumerate(members)}
        kept = np.flatnonzero(np.isin(self.members, members))
        owners = np.array([columns[member] for member in self.members[kept].tolist()], np.int64)
        return replace(self, marks=self.marks[kept], members=owners, weights=self.weights[kept])

    def _pulls(self, rows: Sparse) -> Sparse:
        pulls = rows @ self._by_term
        pulls.data = np.maximum(pulls.data - self.floor, 0)
        pulls.eliminate_zeros()
        return pulls

    @cached_property
    def _by_term(self) -> Sparse:
        return self.marks.T.tocsr()

    @cached_property
    def _owners(self) -> Sparse:
        """Shaped (marks, members up to the last who has a mark)."""
        shape = len(self.members), int(self.members.max(initial=0)) + 1
        return csr_array((self.weights, self.members, np.arange(len(self.members) + 1)), shape)


@compiled
def _openings(terms: Ints, indptr: Ints, idf: Floats) -> tuple[Floats, Ints, Ints]:
    documents = len(indptr) // 2
    counts, bounds = np.zeros(len(idf), np.float32), np.zeros(documents + 1, np.int32)
    columns = np.empty(len(terms), np.int32)
    values, size = np.empty(len(columns), np.float32), 0
    for document in range(documents):
        first = size
        title, text, end = indptr[2 * document : 2 * document + 3]
        for i in range(title, min(end, text + OPENING_TERMS)):
            if 0 <= terms[i] < len(idf) and idf[terms[i]] > 1:
                if not counts[terms[i]]:
                    columns[size] = terms[i]
                    size += 1
                counts[terms[i]] += _TITLE_REPEATS if i < text else 1
        squares = 0.0
        for i in range(first, size):
            values[i], counts[columns[i]] = (1 + np.log(counts[columns[i]])) * (idf[columns[i]] - 1), 0
            squares += values[i] ** 2
        for i in range(first, size):
            values[i] /= np.sqrt(squares)
        bounds[document + 1] = size
    return values[:size].copy(), columns[:size].copy(), bounds
