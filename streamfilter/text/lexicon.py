"""Turns texts into sequences of term ids. Each distinct word is analysed once, and then cached."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat
from threading import Lock
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.text.analysis import Analysis, words, words_by_piece
from streamfilter.text.hash_table import MISSING, HashTable
from streamfilter.text.scan import Chunks, expand, offsets_of, scan

UNKNOWN = -1
MAX_REMEMBERED = 500_000
"""A closed lexicon forgets its words beyond this many, so a filter's memory stays flat."""
_BLOCK_BYTES = 2**23
"""About how much text is scanned at a time. Each loop then runs long enough for another thread to get work done."""
_STEP_CHUNKS = 2**20
"""How many chunks are looked up and learnt at a time, so that one long text needs little more memory than its words."""
_SHORT_CHUNK_BYTES = 128
"""A longer chunk is a passage without spaces, and is read in pieces."""
_RECENT_WORDS = 2**12
"""How many words are remembered while new chunks are learnt, which matters where one chunk has many."""


class ChunkIds(NamedTuple):
    """The chunks of several texts, stop words included. Offsets are into the texts joined by spaces."""

    ids: Ints
    """Equal chunks in one language have one id."""
    edges: Ints
    """Each chunk's start and end, shaped (chunks, 2)."""
    indptr: Ints
    """Each text's first chunk."""
    offsets: Ints
    """Where each text starts."""
    languages: Ints
    """Each text's."""
    numbering: object
    """Ids can be compared between readings in which this is the same object."""


class Tokens(NamedTuple):
    """The words of several texts in order, without stop words. Text `i` is `indptr[i]` up to `indptr[i + 1]`."""

    terms: Ints
    """Each word's term id, or UNKNOWN."""
    indptr: Ints
    starts: Ints
    """Each word's byte offset in its text."""
    forms: Ints
    """Each word's index in `spellings`."""
    spellings: Sequence[str]
    chunks: ChunkIds | None = None
    """Kept only if asked for."""


class Lexicon:
    """Reads texts as term ids. An open lexicon gives each new term the next id, and a closed one gives it UNKNOWN."""

    def __init__(self, analysis: Analysis, terms: Sequence[str] = (), *, closed: bool = False) -> None:
        self.analysis = analysis
        self.ids = {term: index for index, term in enumerate(terms)}
        self._closed, self._lock = closed, Lock()
        self._term_makers = [analysis.term_maker(language) for language in analysis.languages]
        self._forget()

    def read(self, texts: Sequence[bytes], languages: Sequence[int], *, chunks: bool = False) -> Tokens:
        """Read UTF-8 texts, each in the language with that index."""
        salts, offsets = np.array(languages, np.int64), offsets_of(texts)
        spans = _blocks(offsets)
        scans: Iterator[Chunks] = (scan(texts[span], salts[span]) for span in spans)
        scans = chain([next(scans)], scans)  # nearly always the only one, which then keeps no other thread waiting
        with self._lock:
            if self._closed and len(self._spellings) + self._chunks.size > 2 * MAX_REMEMBERED:
                self._forget()
            blocks = [
                self._read_block(block, salts[span], int(offsets[span.start]) if chunks else None)
                for span, block in zip(spans, scans, strict=True)
            ]
            spellings, numbering = self._spellings, self._chunks
        joined = blocks[0] if len(blocks) == 1 else tuple(map(np.concatenate, zip(*blocks, strict=True)))
        (terms, forms, starts, sizes), kept = joined[:4], None
        if chunks:
            ids, edges, counts = joined[4:]
            kept = ChunkIds(ids, edges, np.concatenate([[0], np.cumsum(counts)]), offsets, salts, numbering)
        return Tokens(terms, np.concatenate([[0], np.cumsum(sizes)]), starts, forms, spellings, kept)

    def terms_of(self, phrase: str) -> set[tuple[str, ...]]:
        """A phrase's terms as each language reads it, whether or not they have ids."""
        with self._lock:  # a stemmer serves one thread at a time
            return {tuple(filter(None, map(make, words(phrase)))) for make in self._term_makers} - {()}

    def commonest_spellings(self, uses: Ints) -> list[str]:
        """For each term of an open lexicon, how it is most often written. `uses` counts each of `Tokens.forms`."""
        best = [""] * len(self.ids)
        for _, spelling, term in sorted(zip(uses.tolist(), self._spellings, self._form_terms, strict=True)):
            best[term] = spelling
        return best

    def _forget(self) -> None:
        """Start the memory of words again. Chunk `c` has the forms from `_first_form[c]` up to the next chunk's."""
        self._chunks = HashTable()
        self._first_form = array("i", [0])
        self._form_terms = array("i")
        self._spellings: list[str] = []

    def _read_block(self, chunks: Chunks, salts: Ints, offset: int | None) -> tuple[Ints, ...]:
        """The block's `Words`. Given its offset, also its chunks' ids, edges and counts."""
        found = np.empty(len(chunks.hashes), np.int32)
        for first in range(0, len(found), _STEP_CHUNKS):
            step = slice(first, first + _STEP_CHUNKS)
            found[step] = self._chunks.find(chunks.hashes[step])
            if len(missing := first + np.flatnonzero(found[step] == MISSING)):
                self._learn(chunks, missing, salts)
                found[missing] = self._chunks.find(chunks.hashes[missing])
        tables = np.frombuffer(self._first_form, np.int32), np.frombuffer(self._form_terms, np.int32)
        read = expand(found, chunks.edges.reshape(-1), chunks.indptr, chunks.offsets, *tables)
        return read if offset is None else (*read, found, chunks.edges + np.uint32(offset), np.diff(chunks.indptr))

    def _learn(self, chunks: Chunks, missing: Ints, salts: Ints) -> None:
        """Split the chunks at these indices into words, and remember each word's spelling and term."""
        new = missing[np.sort(np.unique(chunks.hashes[missing], return_index=True)[1])]
        languages = salts[np.searchsorted(chunks.indptr, new, side="right") - 1]
        recent = lru_cache(_RECENT_WORDS)(self._form)  # words that recur share one string
        starts, ends = chunks.edges[new].T.copy()
        data, spellings, terms, form_of = chunks.data, self._spellings, self._form_terms, self._form
        for start, end, language in zip(starts.data, ends.data, languages.data, strict=True):  # lists would be large
            text = data[start:end].decode()
            if end - start <= _SHORT_CHUNK_BYTES:
                forms: Iterable[tuple[str, int] | None] = map(form_of, words(text), repeat(language))
            else:
                forms = map(recent, chain.from_iterable(words_by_piece(text)), repeat(language))
            for form in forms:
                if form:
                    spellings.append(form[0])
                    terms.append(form[1])
            self._first_form.append(len(spellings))
        self._chunks.add(chunks.hashes[new])

    def _form(self, word: str, language: int) -> tuple[str, int] | None:
        """The word and its term's id, or None for a stop word."""
        if (term := self._term_makers[language](word)) is None:
            return None
        return word, self.ids.get(term, UNKNOWN) if self._closed else self.ids.setdefault(term, len(self.ids))


def _blocks(offsets: Ints) -> list[slice]:
    """Slices of the texts that start at these offsets, each of about `_BLOCK_BYTES`. There is always at least one."""
    cuts = np.flatnonzero(np.diff(offsets[:-1] // _BLOCK_BYTES)) + 1
    return [slice(start, end) for start, end in pairwise([0, *cuts.tolist(), len(offsets) - 1])]
