"""Weight matrices at one byte a weight, and their products with documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.kinds import stored

_BLOCK_WORDS = 24
_BLOCKS_IN_WINDOW = (2, 10)
PASSAGE_WORDS = _BLOCK_WORDS * _BLOCKS_IN_WINDOW[0]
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
            scales[:, index] = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / 127
            _round(np.ascontiguousarray(matrix, np.float32), scales, index, values)
        return cls(values, scales)

    def times(self, rows: Rows) -> Floats:
        """Shaped (documents, classifiers, members)."""
        return _times(rows, self.values, self.scales)

    def best_passages(self, terms: Ints, texts: Ints, idf: Floats, classifiers: int) -> tuple[Floats, Ints]:
        """The first classifiers' highest scores over short and then long windows of each text, and where the short ones end."""
        return _best_passages(terms, texts, idf, self.values, self.scales, classifiers)

    def at(self, terms: Ints | slice, members: Ints | int) -> Floats:
        """Single weights, shaped (terms, classifiers)."""
        return np.asarray(self.values[terms, :, members] * self.scales[terms])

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
def _best_passages(
    terms: Ints, texts: Ints, idf: Floats, values: Ints, scales: Floats, classifiers: int
) -> tuple[Floats, Ints]:
    """Windows are differences of running totals, of which a ring keeps the last few. A word counts once a block."""
    members, ring, unknown = values.shape[2], max(_BLOCKS_IN_WINDOW) + 1, np.uint32(len(idf))
    squares = np.append(idf, idf.max()) ** 2
    common, seen, clock = min(_COMMON_IDF**2, squares[-1] / 9), np.zeros(len(squares), np.int32), 0
    best = np.zeros((len(texts), len(_BLOCKS_IN_WINDOW), classifiers * members), np.float32)
    ends = np.zeros((len(texts), classifiers * members), np.int64)
    sums, totals = np.empty((classifiers, members), np.float32), np.empty((ring, classifiers * members), np.float32)
    energies, telling = np.empty(ring), np.empty(_BLOCK_WORDS + 1, np.int32)
    amounts = np.empty(_BLOCK_WORDS, np.float32)
    for row in range(len(texts)):
        start, end = texts[row]
        sums[:], totals[0], energies[0], energy = 0, 0, 0, 0.0
        for block in range(1, (end - start + _BLOCK_WORDS - 1) // _BLOCK_WORDS + 1):
            stop, count = min(start + block * _BLOCK_WORDS, end), 0
            clock += 1
            for i in range(np.uint64(start + (block - 1) * _BLOCK_WORDS), np.uint64(stop)):
                term = min(np.uint32(terms[i]), unknown)
                fresh = (seen[term] != clock) | (term == unknown)
                seen[term], telling[count] = clock, term
                energy += squares[term] * np.float32(fresh)
                count += fresh & (squares[term] > common) & (term != unknown)
            for i in range(count):
                amounts[i] = idf[telling[i]]
            _add(sums, telling[:count], amounts, values, scales)
            now, flat = totals[block % ring], sums.reshape(-1)
            for i in range(len(now)):
                now[i] = flat[i]
            energies[block % ring] = energy
            for window, blocks in enumerate(_BLOCKS_IN_WINDOW):
                if block >= blocks or stop == end:
                    first = max(block - blocks, 0) % ring
                    scale, then, highest = (
                        np.float32((energy - energies[first]) ** -0.5),
                        totals[first],
                        best[row, window],
                    )
                    if window == 0:
                        for i in range(len(now)):
                            ends[row, i] = stop if (now[i] - then[i]) * scale > highest[i] else ends[row, i]
                    for i in range(len(now)):
                        highest[i] = max(highest[i], (now[i] - then[i]) * scale)
    return best.reshape(len(texts), len(_BLOCKS_IN_WINDOW) * classifiers, members), ends.reshape(
        len(texts), classifiers, members
    )
