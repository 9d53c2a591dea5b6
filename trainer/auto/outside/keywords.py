"""Finds the words that may be shown in reasons and profiles, and the phrases that they belong to."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.model.keywords import Keywords
from streamfilter.text.forms_of_address import FORMS_OF_ADDRESS
from trainer.auto.examples import Examples
from trainer.auto.outside.statistics import Pairs, frequency
from trainer.auto.outside.subjects import Subjects, stems_of
from trainer.corpus import Corpus

_SUBJECT_SHARE, _HABIT_SHARE = 0.15, 0.04
"""A word is shown in full if it is the subject of this share of the debates that use it, and not at all under this."""
_PRIOR_USES = 5
"""Each word is taken to be the subject of one in so many more debates, which gives a rare one the benefit of doubt."""
_PHRASE_SHARE, _PHRASE_DEBATES = 0.4, 3
"""A word belongs to a phrase if this share of its uses are in it, in so many debates."""
_SAMPLE_CHARACTERS = 4_000_000
"""How much of the corpus is read again, to see how its phrases are spelt."""


def fit_keywords(corpus: Corpus, examples: Examples, subjects: Subjects, names: Bools) -> Keywords:
    """`names` marks the stems of members' names."""
    vocabulary, (first, second) = examples.vocabulary, subjects.pairs.stems
    share = (frequency(subjects.about) + 1) / (frequency(subjects.used) + _PRIOR_USES)
    weights = np.interp(share, [_HABIT_SHARE, _SUBJECT_SHARE], [0, 1]).astype(np.float32)
    addresses = stems_of(examples, [FORMS_OF_ADDRESS.get(language, "") for language in vocabulary.analysis.languages])
    weights[names | addresses | [_is_scrap(word) for word in vocabulary.words[: len(weights)]]] = 0
    before, after = _neighbours(subjects.pairs, second, first, names), _neighbours(subjects.pairs, first, second, names)
    keywords = Keywords(weights, before, after, ())
    if examples.update and (earlier := examples.update.model.keywords):  # it had the same pairs, but maybe not names
        same = (examples.for_all_stems(earlier.before, -1) == before) & (
            examples.for_all_stems(earlier.after, -1) == after
        )
        phrases = (phrase if kept else "" for phrase, kept in zip_longest(earlier.phrases, same.tolist(), fillvalue=""))
        return replace(keywords, phrases=tuple(phrases))

    size = sum(len(speech.text) for debate in corpus.debates for speech in debate.speeches)
    sample = vocabulary.read([debate.document() for debate in corpus.debates[:: -(size // _SAMPLE_CHARACTERS + 1)]])
    places = np.flatnonzero(np.logical_or(*keywords.joins(sample, np.arange(len(sample.tokens.terms)))))
    stems, earliest = np.unique(sample.tokens.terms[places], return_index=True)
    spelt = {stems[index]: phrase for index, phrase in keywords.phrases_at(sample, places[earliest])}
    return replace(keywords, phrases=tuple(spelt.get(stem, "") for stem in range(len(weights))))


def _is_scrap(word: str) -> bool:
    """A number, or one or two letters of an alphabet that has capitals. Two capitals are an acronym."""
    return word[0].isdigit() or (word.lower() != word.upper() and len(word) < (2 if word.isupper() else 3))


def _neighbours(pairs: Pairs, own: Ints, other: Ints, names: Bools) -> Ints:
    """For each stem on one side of the pairs, the stem that is usually on the other, or -1."""
    usual = (pairs.counts > _PHRASE_SHARE * pairs.words[own]) & (pairs.runs >= _PHRASE_DEBATES)
    usual &= (own != other) & ~names[other]
    neighbours = np.full(len(names), -1, np.int32)
    neighbours[own[usual]] = other[usual]
    return neighbours
