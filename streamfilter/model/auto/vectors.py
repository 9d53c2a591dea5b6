"""The sparse vectors that the classifiers read, the same in training and in scoring."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Bools, Floats, Ints, Sparse, compiled

_WORD, _PAIR, _TAG = 0, 1, 2
"""The kinds of phrase. A key holds the kind, and then two ids of `_ID_BITS` each."""
_ID_BITS, _KIND_SHIFT = 30, 60
_SHARES = np.array([1.0, 0.6, 0.6], np.float32)
"""The length of each kind's part of a row."""
_DAMPED = np.concatenate([[0], 1 + np.log(np.arange(1, 1024))]).astype(np.float32)
"""1 + log(count), for every count up to one that stands for all beyond it."""


class Rows(NamedTuple):
    """A CSR matrix that compiled loops can take."""

    data: Floats
    indices: Ints
    indptr: Ints

    def matrix(self, columns: int) -> Sparse:
        indptr = self.indptr.astype(np.int32)  # or scipy would copy the indices to 64 bits
        return csr_array((self.data, self.indices, indptr), shape=(len(indptr) - 1, columns))


@compiled
def word_rows(terms: Ints, titles: Ints, texts: Ints, idf: Floats, title_weight: float) -> Rows:
    """Tf-idf of title and text, each of unit length before they are added. Unknown words only shorten the vector."""
    unknown, rarest = np.uint32(len(idf)), idf.max()
    room = np.minimum(titles[:, 1] - titles[:, 0] + texts[:, 1] - texts[:, 0], len(idf)).sum() + 1
    data, indices, indptr = np.empty(room, np.float32), np.empty(room, np.int32), np.zeros(len(titles) + 1, np.int64)
    counts, sums = np.zeros(len(idf) + 1, np.int32), np.zeros(len(idf), np.float32)
    distinct, weights = np.empty(len(idf) + 1, np.uint32), np.empty(len(idf), np.float32)
    end = np.uint64(0)
    for row in range(len(titles)):
        start, known, total = end, 0.0, 0.0
        for span, share in ((titles[row], title_weight), (texts[row], 1.0)):
            found, counts[unknown] = np.uint64(0), 1
            for i in range(np.uint64(span[0]), np.uint64(span[1])):
                term = min(np.uint32(terms[i]), unknown)
                distinct[found] = term
                found += np.uint64(counts[term] == 0)
                counts[term] += 1
            energy = 0.0
            for i in range(found):
                term = distinct[i]
                weights[i], counts[term] = _DAMPED[min(counts[term], len(_DAMPED) - 1)] * idf[term], 0
                energy += weights[i] * weights[i]
            whole = energy + (counts[unknown] - 1) * rarest**2
            if whole > 0:
                known += share**2 * energy / whole
                total += share**2
                scale = np.float32(share / np.sqrt(whole))
                for i in range(found):
                    indices[end] = distinct[i]
                    end += np.uint64(sums[distinct[i]] == 0)
                    sums[distinct[i]] += weights[i] * scale
        length = 0.0
        for j in range(start, end):
            data[j], sums[indices[j]] = sums[indices[j]], 0
            length += data[j] * data[j]
        shrink = np.float32(np.sqrt(known / total / length))
        for j in range(start, end):
            data[j] *= shrink
        indptr[row + 1] = end
    return Rows(data[:end], indices[:end], indptr)


@compiled
def phrase_keys(terms: Ints, spans: Ints, limit: int, tag_ids: Ints, tags: Ints) -> tuple[Ints, Ints]:
    """Keys for the first words of each span, their adjacent pairs and the tags, and each row's boundaries."""
    size = np.sum(2 * np.minimum(spans[:, 1] - spans[:, 0], limit) + tags[:, 1] - tags[:, 0])
    keys, indptr = np.empty(size, np.int64), np.zeros(len(spans) + 1, np.int64)
    at = 0
    for row in range(len(spans)):
        words = terms[spans[row, 0] : min(spans[row, 1], spans[row, 0] + limit)]
        for i in range(len(words)):
            keys[at] = _key(_WORD, 0, words[i])
            at += 1
            if i:
                keys[at] = _key(_PAIR, words[i - 1], words[i])
                at += 1
        for tag in tag_ids[tags[row, 0] : tags[row, 1]]:
            keys[at] = _key(_TAG, 0, tag)
            at += 1
        indptr[row + 1] = at
    return keys[:at], indptr


@compiled
def _key(kind: int, first: int, second: int) -> int:
    """Negative if a word is unknown."""
    return np.int64(kind) << _KIND_SHIFT | np.int64(first) << _ID_BITS | np.int64(second)  # type: ignore[return-value]


def is_word(keys: Ints) -> Bools:
    """Which keys stand for a single word."""
    return np.asarray(keys >> _KIND_SHIFT == _WORD)


def key_columns(keys: Ints, stems: int) -> Ints:
    """The vocabulary column of each word's or tag's key. A pair gives its second word."""
    return np.asarray((keys & (2**_ID_BITS - 1)) + np.where(keys >> _KIND_SHIFT == _TAG, stems, 0))


@compiled
def phrase_rows(found: Ints, bounds: Ints, keys: Ints, idf: Floats) -> Rows:
    """Weigh the keys that were found in a table. Words, pairs and tags each get a fixed length."""
    data, indices = np.empty(len(found), np.float32), np.empty(len(found), np.int32)
    indptr, energy = np.zeros(len(bounds), np.int64), np.empty(len(_SHARES), np.float32)
    end = 0
    for row in range(len(bounds) - 1):
        energy[:], start = 0, end
        for column in found[bounds[row] : bounds[row + 1]]:
            if column >= 0 and column not in indices[start:end]:
                indices[end] = column
                energy[keys[column] >> _KIND_SHIFT] += idf[column] ** 2
                end += 1
        for i in range(start, end):
            kind = keys[indices[i]] >> _KIND_SHIFT
            data[i] = idf[indices[i]] * _SHARES[kind] / np.sqrt(energy[kind])
        indptr[row + 1] = end
    return Rows(data[:end], indices[:end], indptr)
