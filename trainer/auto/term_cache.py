"""Reads the corpus's texts once, and remembers them from one fit to the next."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.text import Analysis, Lexicon

Text = tuple[str, str | None]
"""A text and the language that its record names."""
_TEXTS_AT_ONCE = 4096


class TermCache:
    """The term ids of every text in the corpus."""

    def __init__(self, analysis: Analysis) -> None:
        self.lexicon = Lexicon(analysis)
        self.terms: dict[Text, Ints] = {}
        self._uses: Ints = np.zeros(0, np.int64)

    def update(self, texts: Iterable[Text]) -> None:
        """Hold exactly these texts, reading only those that are new."""
        wanted, analysis = dict.fromkeys(texts), self.lexicon.analysis
        self.terms = {text: terms for text, terms in self.terms.items() if text in wanted}
        new = iter([text for text in wanted if text not in self.terms])
        while batch := list(islice(new, _TEXTS_AT_ONCE)):
            languages = [analysis.language_of(language, text) for text, language in batch]
            tokens = self.lexicon.read([text.encode(errors="replace") for text, _ in batch], languages)
            bounds = tokens.indptr.tolist()
            self.terms.update((text, tokens.terms[bounds[i] : bounds[i + 1]]) for i, text in enumerate(batch))
            uses = np.bincount(tokens.forms, minlength=len(tokens.spellings))
            uses[: len(self._uses)] += self._uses
            self._uses = uses

    def spellings(self) -> list[str]:
        """How each term is most often written."""
        return self.lexicon.commonest_spellings(self._uses)
