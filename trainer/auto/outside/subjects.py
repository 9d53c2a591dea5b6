"""Counts which words the parliament's debates and authored documents are about."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Bools, Sparse
from streamfilter.model.auto.spans import lengths
from streamfilter.text.counting import count
from trainer.auto.examples import Examples
from trainer.auto.outside.statistics import Pairs, counts_in, frequency, presence, strongest, word_pairs

_KEYWORDS = 10
"""A debate's subject words are those of its title, and so many that it repeats most, for their rarity."""
_TITLE_WORDS = 40
"""An authored document of up to so many words is all title."""
_HELD_EVERY = 16
"""One debate in so many is kept back, to show what speech scores that the guard has not seen."""


class Subjects:
    """Each matrix has a row for each debate, then one for each authored document, and a column for each stem."""

    def __init__(self, examples: Examples, earlier: Pairs | None = None) -> None:
        """Pairs of words are slow to count, and slow to change, so an update passes the `earlier` ones."""
        debates, authored, stems = examples.debates, examples.authored, len(examples.idf)
        terms, shift = np.concatenate([debates.terms, authored.terms]), len(debates.terms)
        titles = np.concatenate([debates.titles, authored.titles + shift])
        whole = np.stack([titles[:, 0], np.append(debates.texts[:, 1], authored.texts[:, 1] + shift)], axis=1)
        rows, counts = np.arange(len(whole)), counts_in(terms, whole, stems)
        self.is_debate = rows < len(debates.titles)
        self.held = self.is_debate & (rows % _HELD_EVERY == _HELD_EVERY - 1)
        titles = np.where((~self.is_debate & (lengths(whole) <= _TITLE_WORDS))[:, None], whole, titles)
        repeated = np.flatnonzero(counts.data > 1)
        stem, bounds = counts.indices[repeated], np.searchsorted(repeated, counts.indptr).astype(np.int32)
        keywords = strongest(
            csr_array((counts.data[repeated] * examples.idf[stem], stem, bounds), counts.shape), _KEYWORDS
        )
        self.used = presence(counts)
        self.about = presence(counts_in(terms, titles, stems)) + presence(keywords)
        """1 for a word of the title or a keyword, and 2 for both."""
        if earlier:
            self.pairs = earlier._replace(words=examples.for_all_stems(earlier.words))
        else:
            self.pairs = word_pairs(terms, whole[~self.held], stems)


def stems_of(examples: Examples, phrases: Sequence[str]) -> Bools:
    """Marks the stems that occur in any of the phrases."""
    return frequency(phrase_counts(examples, phrases)) > 0


def phrase_counts(examples: Examples, phrases: Sequence[str]) -> Sparse:
    """How often each stem occurs in each phrase, shaped (phrases, stems)."""
    encoded = [phrase.encode(errors="replace") for phrase in phrases]
    tokens = examples.vocabulary.lexicon.read(encoded, [0] * len(phrases))
    return count(tokens.terms, tokens.indptr, len(examples.idf))
