"""Weight matrices at one byte a weight, and their products with documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.kinds import stored

_BLOCK_WORDS = 24
"""Windows move by this many words, about two sentences."""
_SHORT_WINDOW, _LONG_WINDOW = 2, 10
"""In blocks."""
PASSAGE_WORDS = _BLOCK_WORDS * _SHORT_WINDOW
_TERMS_AT_ONCE = 256
"""Their weights stay in the processor's cache while they are rounded."""
_COMMON_IDF = 2.0
"""Words in more than about a third of all debates say little about a passage."""


@stored("byte-weights")
@dataclass(frozen=True)
class Weights:
    """Several classifiers for each member, over the same terms. A weight is its value times its row's scale."""

    values: Ints
    """Shaped (terms, classifiers, members)."""
    scales: Floats
    """Shaped (terms, classifiers)."""

    @classmethod
    def of(cls, matrices: Sequence[Floats]) -> Self:
        """Round float32 matrices, each shaped (terms, members)."""
        terms, members = matrices[0].shape
        values, scales = (
            np.empty((terms, len(matrices), members), np.int8),
            np.empty((terms, len(matrices)), np.float32),
        )
        for index, matrix in enumerate(matrices):
            for rows in (slice(start, start + _TERMS_AT_ONCE) for start in range(0, terms, _TERMS_AT_ONCE)):
                block = np.ascontiguousarray(matrix[rows], np.float32)
                scales[rows, index] = np.abs(block).max(axis=1) / np.iinfo(np.int8).max
                _round(block, scales[rows], index, values[rows])
        return cls(values, scales)

    def times(self, rows: Rows) -> Floats:
        """Shaped (documents, classifiers, members)."""
        return _times(rows, self.values, self.scales)

    def best_passages(self, terms: Ints, texts: Ints, idf: Floats) -> tuple[Floats, Ints]:
        """The first classifier's highest scores over short and over long windows of each text, shaped (texts, 2,
        members), and where the best short windows end.
        """
        return _best_passages(terms, texts, idf, self.values, self.scales)

    def of_member(self, member: int) -> Floats:
        """One member's weights, shaped (terms, classifiers)."""
        return np.asarray(self.values[:, :, member] * self.scales)

    def keep(self, members: Ints) -> Self:
        return replace(self, values=self.values.take(members, axis=2))


@compiled
def _round(matrix: Floats, scales: Floats, index: int, values: Ints) -> None:
    for term in range(len(matrix)):
        inverse, source, target = (
            np.float32(1) / (scales[term, index] + np.float32(1e-30)),
            matrix[term],
            values[term, index],
        )
        for member in range(len(source)):
            target[member] = np.int8(np.rint(source[member] * inverse))


@compiled
def _add(sums: Floats, terms: Ints, amounts: Floats, values: Ints, scales: Floats) -> None:
    """Four terms at a time, so that their rows are fetched from memory together."""
    last = len(terms) - 1
    for i in range(0, len(terms), 4):
        p, q = np.uint32(terms[i]), np.uint32(terms[min(i + 1, last)])
        r, s = np.uint32(terms[min(i + 2, last)]), np.uint32(terms[min(i + 3, last)])
        for k in range(len(sums)):
            a, b = amounts[i] * scales[p, k], amounts[i + 1] * scales[q, k] if i + 1 <= last else np.float32(0)
            c = amounts[i + 2] * scales[r, k] if i + 2 <= last else np.float32(0)
            d = amounts[i + 3] * scales[s, k] if i + 3 <= last else np.float32(0)
            for m in range(sums.shape[1]):
                low = a * np.float32(values[p, k, m]) + b * np.float32(values[q, k, m])
                sums[k, m] += low + (c * np.float32(values[r, k, m]) + d * np.float32(values[s, k, m]))


@compiled
def _times(rows: Rows, values: Ints, scales: Floats) -> Floats:
    scores = np.zeros((len(rows.indptr) - 1, values.shape[1], values.shape[2]), np.float32)
    for row in range(len(scores)):
        start, end = rows.indptr[row], rows.indptr[row + 1]
        _add(scores[row], rows.indices[start:end], rows.data[start:end], values, scales)
    return scores


@compiled
def _best_passages(terms: Ints, texts: Ints, idf: Floats, values: Ints, scales: Floats) -> tuple[Floats, Ints]:
    """Windows are differences of running totals, of which a ring keeps the last few. A word counts once a block."""
    members, ring, unknown = values.shape[2], _LONG_WINDOW + 1, np.uint32(len(idf))
    squares = np.append(idf, idf.max()) ** 2
    # In a tiny corpus every word is common, so the bar never rises above a third of the highest idf.
    common, seen, clock = min(_COMMON_IDF**2, squares[-1] / 3**2), np.zeros(len(squares), np.int32), 0
    best, ends = np.zeros((len(texts), 2, members), np.float32), np.zeros((len(texts), members), np.int32)
    sums, totals, energies = np.empty((1, members), np.float32), np.empty((ring, members), np.float32), np.empty(ring)
    telling, amounts = np.empty(_BLOCK_WORDS + 1, np.int32), np.empty(_BLOCK_WORDS, np.float32)
    for row in range(len(texts)):
        start, end = texts[row]
        sums[:], totals[0], energies[0], energy = 0, 0, 0, 0.0
        for block in range(1, (end - start + _BLOCK_WORDS - 1) // _BLOCK_WORDS + 1):
            stop, count, clock = min(start + block * _BLOCK_WORDS, end), np.uint64(0), clock + 1
            for i in range(np.uint64(start + (block - 1) * _BLOCK_WORDS), np.uint64(stop)):
                term = min(np.uint32(terms[i]), unknown)
                fresh = (seen[term] != clock) | (term == unknown)
                seen[term], telling[count] = clock, term
                energy += squares[term] * np.float32(fresh)
                count += np.uint64(fresh & (squares[term] > common) & (term != unknown))
            for j in range(count):
                amounts[j] = idf[telling[j]]
            _add(sums, telling[:count], amounts, values, scales)
            now, short, long = block % ring, max(block - _SHORT_WINDOW, 0) % ring, max(block - _LONG_WINDOW, 0) % ring
            # A window counts once it is full, or when the text ends.
            to_short = np.float32((block >= _SHORT_WINDOW or stop == end) / np.sqrt(energy - energies[short]))
            to_long = np.float32((block >= _LONG_WINDOW or stop == end) / np.sqrt(energy - energies[long]))
            energies[now], reached = energy, np.int32(stop - start)
            for m in range(members):
                score = (sums[0, m] - totals[short, m]) * to_short
                ends[row, m] = max(ends[row, m], reached * np.int32(score > best[row, 0, m]))
                best[row, 0, m] = max(best[row, 0, m], score)
            for m in range(members):
                best[row, 1, m] = max(best[row, 1, m], (sums[0, m] - totals[long, m]) * to_long)
            for m in range(members):
                totals[now, m] = sums[0, m]
    return best, ends + texts[:, :1]
