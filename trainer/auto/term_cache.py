"""Reads the corpus's texts once, and remembers their terms from one fit to the next."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.model.auto.spans import lengths, spans
from streamfilter.text import Analysis, Lexicon, Tokens
from trainer.corpus.speeches import Speech, text_key

Text = tuple[str | Speech, str | None]
"""A text or a speech, and the language that its record names."""
_TEXTS_AT_ONCE = 4096


class TermCache:
    """The term ids of every text in the corpus. It knows a text by its hash, so it holds none and is quick to save."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.stems: list[str] = []
        """By term id."""
        self.spellings: list[str] = []
        """How each stem is most often written, in the reading that met it most."""
        self._uses: Ints = np.zeros(0, np.int64)
        self._terms: Ints = np.zeros(0, np.int32)
        self._bounds: Ints = np.zeros(1, np.int64)
        self._rows: dict[int, int] = {}
        """Each text's place among the bounds, by its key."""

    def terms(self, texts: Iterable[Text]) -> tuple[Ints, Ints]:
        """The terms of texts that the last `update` named, one text after another, and their boundaries."""
        return self._gather([self._rows[key] for key in _keys(texts)])

    def update(self, texts: Sequence[Text]) -> None:
        """Hold exactly these texts, reading only those that are new."""
        wanted = dict(zip(_keys(texts), texts, strict=True))
        kept, new = [key for key in self._rows if key in wanted], [key for key in wanted if key not in self._rows]
        if len(kept) < len(self._rows):
            self._terms, self._bounds = self._gather([self._rows[key] for key in kept])
        pieces = self._read(wanted[key] for key in new)
        self._bounds = np.append(self._bounds, len(self._terms) + np.cumsum([*map(len, pieces)], dtype=np.int64))
        self._terms = np.concatenate([self._terms, *pieces])
        self._rows = {key: row for row, key in enumerate(kept + new)}

    def _gather(self, rows: list[int]) -> tuple[Ints, Ints]:
        """By slices, since an index for each word would take four times the memory of the words."""
        places = spans(self._bounds)[rows]
        pieces = [self._terms[start:end] for start, end in places.tolist()]
        return np.concatenate([self._terms[:0], *pieces]), np.append(0, np.cumsum(lengths(places)))

    def _read(self, texts: Iterable[Text]) -> list[Ints]:
        unread = ((text if isinstance(text, str) else text.text, language) for text, language in texts)
        lexicon, found = Lexicon(self.analysis, self.stems), list[Ints]()
        uses = terms = np.zeros(0, np.int64)
        tokens: Tokens | None = None
        while batch := list(islice(unread, _TEXTS_AT_ONCE)):
            languages = [self.analysis.language_of(language, text) for text, language in batch]
            tokens = lexicon.read([text.encode(errors="replace") for text, _ in batch], languages)
            found += np.split(tokens.terms, tokens.indptr[1:-1])
            uses, terms = (np.pad(each, (0, len(tokens.spellings) - len(each))) for each in (uses, terms))
            uses += np.bincount(tokens.forms, minlength=len(uses))
            terms[tokens.forms] = tokens.terms
        if tokens:
            self.stems = list(lexicon.ids)
            self._respell(zip(terms.tolist(), uses.tolist(), tokens.spellings, strict=True))
        return found

    def _respell(self, forms: Iterable[tuple[int, int, str]]) -> None:
        """Each form is a term id, a number of uses and a spelling."""
        added = len(self.stems) - len(self.spellings)
        most, self.spellings = self._uses.tolist() + [0] * added, self.spellings + [""] * added
        for term, uses, spelling in forms:
            if uses and (uses, spelling) > (most[term], self.spellings[term]):
                most[term], self.spellings[term] = uses, spelling
        self._uses = np.array(most, np.int64)


def _keys(texts: Iterable[Text]) -> list[int]:
    return [hash((text if isinstance(text, str) else text_key(text), language or "")) for text, language in texts]
