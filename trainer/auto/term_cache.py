"""Reads the corpus's texts once, and remembers their terms from one fit to the next."""

from collections.abc import Iterable
from itertools import islice, pairwise

import numpy as np

from streamfilter.arrays import Ints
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
        self._spans: dict[tuple[int, str | None], tuple[int, int]] = {}

    def terms(self, text: str | Speech, language: str | None) -> Ints:
        """Of a text that the last `update` named."""
        start, end = self._spans[_key(text), language]
        return self._terms[start:end]

    def update(self, texts: Iterable[Text]) -> None:
        """Hold exactly these texts, reading only those that are new."""
        wanted = {(_key(text), language): (text, language) for text, language in texts}
        pieces = {key: self._terms[start:end] for key, (start, end) in self._spans.items() if key in wanted}
        new = [key for key in wanted if key not in pieces]
        pieces.update(zip(new, self._read([wanted[key] for key in new]), strict=True))
        bounds = np.cumsum([0, *map(len, pieces.values())]).tolist()
        self._spans = dict(zip(pieces, pairwise(bounds), strict=True))
        self._terms = np.concatenate([self._terms[:0], *pieces.values()])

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


def _key(text: str | Speech) -> int:
    return hash(text) if isinstance(text, str) else text_key(text)
