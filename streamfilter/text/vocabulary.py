"""The terms that a model knows, and documents read against them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import Self

import numpy as np
from scipy.sparse import hstack

from streamfilter.arrays import Bools, Floats, Ints, Sparse, compiled
from streamfilter.events import Document
from streamfilter.text.analysis import Analysis, fold
from streamfilter.text.counting import count, pair_keys
from streamfilter.text.hash_table import HashTable
from streamfilter.text.lexicon import Lexicon, Tokens
from streamfilter.text.quotation import quotes

HEADLINE_WORDS = 15
"""An untitled text of up to this many terms counts as a title."""


@lru_cache(4096)
def tag_key(tag: str) -> str:
    """The form in which tags are compared: without letter case, accents and differences of spacing."""
    return " ".join(fold(tag).replace(":", " : ").split())


@dataclass(frozen=True)
class Vocabulary:
    """The terms that a model knows, as the columns of a count matrix: stems, pairs of adjacent stems, then tags."""

    analysis: Analysis
    stems: tuple[str, ...]
    pairs: Ints
    """Each pair's key: its first stem's column in the high 32 bits, and its second's in the low."""
    words: tuple[str, ...]
    """Every column as people write it."""
    idf: Floats
    """Every column's inverse document frequency."""

    @classmethod
    def fit(
        cls,
        documents: Sequence[Document],
        analysis: Analysis,
        *,
        phrases: bool = False,
        min_documents: int = 1,
        max_share: float = 1.0,
    ) -> Self:
        """Keep the terms found in at least `min_documents` documents, and in at most `max_share` of them."""
        lexicon = Lexicon(analysis)
        tokens = lexicon.read(*_segments(documents, analysis))
        most = max_share * len(documents)

        def frequent(ids: Ints, columns: int, least: int) -> tuple[Ints, Ints]:
            found = np.bincount(count(ids, tokens.indptr[::2].copy(), columns).indices, minlength=columns)
            kept = np.flatnonzero((found >= least) & (found <= most))
            return kept, found[kept]

        stems, stem_counts = frequent(tokens.terms, len(lexicon.ids), min_documents)
        pairs: Ints = np.empty(0, np.int64)
        pair_counts = pairs
        if phrases:
            keys, ids = np.unique(
                pair_keys(renumber(stems, len(lexicon.ids))[tokens.terms], tokens.indptr), False, True
            )
            kept, pair_counts = frequent(np.where(keys[ids] < 0, -1, ids).astype(np.int32), len(keys), 2)
            pairs = keys[kept]
        spelling = {tag_key(tag): tag for document in documents for tag in document.tags}
        tags = Counter(key for document in documents for key in dict.fromkeys(map(tag_key, document.tags)))
        tags = Counter({key: found for key, found in tags.items() if min_documents <= found <= most})
        names, spellings = list(lexicon.ids), lexicon.commonest_spellings(np.bincount(tokens.forms))
        return cls.of(
            analysis,
            {names[stem]: spellings[stem] for stem in stems},
            pairs,
            [spelling[key] for key in tags],
            inverse_frequency(np.concatenate([stem_counts, pair_counts, list(tags.values())]), len(documents)),
        )

    @classmethod
    def of(cls, analysis: Analysis, stems: dict[str, str], pairs: Ints, tags: Sequence[str], idf: Floats) -> Self:
        """A vocabulary from stems with their spellings, pair keys and tags."""
        words = list(stems.values())
        phrases = [f"{words[key >> 32]} {words[key & 0xFFFFFFFF]}" for key in pairs.tolist()]
        return cls(analysis, tuple(stems), pairs, (*words, *phrases, *tags), idf)

    def __len__(self) -> int:
        return len(self.words)

    def read(self, documents: Sequence[Document], *, chunks: bool = False) -> "Batch":
        """Turn documents into terms. Offices' rules need their `chunks` too."""
        segments, languages = _segments(documents, self.analysis)
        return Batch(self, documents, segments, self.lexicon.read(segments, languages, chunks=chunks))

    @cached_property
    def lexicon(self) -> Lexicon:
        """The lexicon in which each stem's id is its column."""
        return Lexicon(self.analysis, self.stems, closed=True)

    @cached_property
    def pair_table(self) -> HashTable:
        """Each pair's index among the pairs, by its key."""
        return HashTable(self.pairs)

    @cached_property
    def tag_ids(self) -> dict[str, int]:
        """Each tag's index among the tags, by its key."""
        return {tag_key(tag): index for index, tag in enumerate(self.words[len(self.stems) + len(self.pairs) :])}


@dataclass(frozen=True)
class Batch:
    """Documents read against a vocabulary. Document `i` has two segments: its title `2i` and its text `2i + 1`."""

    vocabulary: Vocabulary
    documents: Sequence[Document]
    segments: Sequence[bytes]
    tokens: Tokens

    @cached_property
    def tags(self) -> Sparse:
        """How often each document has each tag, shaped (documents, tags). A row's indices are sorted."""
        ids = self.vocabulary.tag_ids
        tags = [document.tags for document in self.documents]
        found = list(map(ids.get, map(tag_key, chain.from_iterable(tags)), repeat(-1)))
        indptr = np.cumsum([0, *map(len, tags)])
        counts = count(np.array(found, np.int32), indptr, len(ids))
        counts.sort_indices()
        return counts

    @cached_property
    def authors(self) -> list[tuple[int, tuple[str, ...]]]:
        """The documents that have authors, each as its index with their ids."""
        return [(row, document.authors) for row, document in enumerate(self.documents) if document.authors]

    @cached_property
    def counts(self) -> Sparse:
        """How often each document has each column, shaped (documents, vocabulary). A row's indices are not sorted."""
        vocabulary, tokens = self.vocabulary, self.tokens
        indptr = tokens.indptr[::2].copy()
        parts = [count(tokens.terms, indptr, len(vocabulary.stems))]
        if len(vocabulary.pairs):
            pairs = vocabulary.pair_table.find(pair_keys(tokens.terms, tokens.indptr))
            parts.append(count(pairs, indptr, len(vocabulary.pairs)))
        if vocabulary.tag_ids:
            parts.append(self.tags)
        return hstack(parts, format="csr") if len(parts) > 1 else parts[0]

    @cached_property
    def known(self) -> Bools:
        """For each document, whether it has any term of the vocabulary."""
        has_stem = _has_any(self.tokens.terms, self.tokens.indptr[::2].copy(), len(self.vocabulary.stems))
        return np.asarray(has_stem | (np.diff(self.tags.indptr) > 0))

    @cached_property
    def only_title(self) -> Bools:
        """For each document, whether it is a title without a text, or an untitled text as short as a title."""
        title, text = np.diff(self.tokens.indptr).reshape(-1, 2).T
        return np.asarray(text <= np.where(title > 0, 0, HEADLINE_WORDS))

    def passages(self, documents: Ints, tokens: Ints) -> list[str | None]:
        """What each document's text says around its token, or None for the token -1."""
        rows = np.flatnonzero(tokens >= 0)
        texts = list(map(self.segments.__getitem__, (2 * documents[rows] + 1).tolist()))
        found = dict(zip(rows.tolist(), quotes(texts, self.tokens.starts[tokens[rows]]), strict=True))
        return list(map(found.get, range(len(tokens))))

    def take(self, rows: Ints) -> "Batch":
        """Some of the documents, in order."""
        if len(rows) == len(self.documents):
            return self
        tokens, segments = self.tokens, (2 * rows[:, None] + np.arange(2)).reshape(-1)
        sizes = np.diff(tokens.indptr)
        kept = np.repeat(np.bincount(segments, minlength=len(sizes)) > 0, sizes)
        indptr = np.append(0, np.cumsum(sizes[segments]))
        tokens = Tokens(tokens.terms[kept], indptr, tokens.starts[kept], tokens.forms[kept], tokens.spellings)
        documents = list(map(self.documents.__getitem__, rows.tolist()))
        return Batch(self.vocabulary, documents, list(map(self.segments.__getitem__, segments.tolist())), tokens)


def inverse_frequency(found: Ints, documents: int) -> Floats:
    """The idf of terms that were each found in so many of the documents, smoothed as in scikit-learn."""
    return np.asarray(1 + np.log((1 + documents) / (1 + found)), np.float32)


def renumber(kept: Ints, size: int) -> Ints:
    """An array from old ids to their place in `kept`. Other ids, and -1, give -1."""
    ids = np.full(size + 1, -1, np.int32)
    ids[kept] = np.arange(len(kept))
    return ids


@compiled
def _has_any(terms: Ints, indptr: Ints, stems: int) -> Bools:
    """For each run of terms, whether any is one of the stems."""
    found = np.zeros(len(indptr) - 1, np.bool_)
    for row in range(len(found)):
        for i in range(indptr[row], indptr[row + 1]):
            if 0 <= terms[i] < stems:
                found[row] = True
                break
    return found


def _segments(documents: Sequence[Document], analysis: Analysis) -> tuple[list[bytes], list[int]]:
    segments = [(part or "").encode(errors="replace") for one in documents for part in (one.title, one.text)]
    if len(analysis.languages) == 1:
        return segments, [0] * len(segments)
    languages = [analysis.language_of(one.language, one.text or one.title or "") for one in documents]
    return segments, np.repeat(languages, 2).tolist()
