"""Learns the parliament's own language: its subjects' words, its set phrases, and the words that may be shown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Bools, Ints, Sparse
from streamfilter.model.auto.signals.activity import tag_set_keys
from streamfilter.model.auto.spans import gather, lengths
from streamfilter.model.keywords import Keywords
from streamfilter.model.outside.formulas import (
    GREETING_WORDS,
    OPENING_WORDS,
    ChamberFormulas,
    opening_pairs,
    opens_with,
)
from streamfilter.model.outside.guard import PolicyGuard
from streamfilter.text import Batch
from streamfilter.text.counting import count
from streamfilter.text.forms_of_address import FORMS_OF_ADDRESS
from trainer.auto.examples import Examples
from trainer.auto.outside.statistics import Pairs, counts_in, frequency, presence, strongest, word_pairs

_KEYWORDS = 10
"""A debate's subject words are those of its title, and so many that it repeats most, for their rarity."""
_TITLE_WORDS, _MOST_AUTHORED = 40, 5
_HELD_EVERY, _PASSAGE_WORDS = 16, 16
"""One debate in so many is kept back, to see what a passage of so many words scores that the guard has not seen."""
_USUAL_DEBATES = 1500
"""A word that is the subject of one debate in so many weighs log 2."""
_MOST_PAIRS, _MOST_ASSOCIATION = 200_000, 4
_STRICTNESS = {50: 0, 400: 0.3, 6000: 1}
"""Of the guard, by the number of stems in the corpus."""
_FORMULA_SHARE, _FEWEST_USES, _FORMULA_LIFT, _USUAL_SHARE = 0.01, 10, 5, 0.7
"""A formula opens this share of the titles or speeches, and is so many times likelier there than elsewhere."""
_SUBJECT_SHARE, _HABIT_SHARE = 0.15, 0.04
"""A word is shown in full if it is the subject of this share of the debates that use it, and not at all under this."""
_PHRASE_SHARE = 0.4
"""A word belongs to a phrase if this share of its uses are in it."""


class Subjects:
    """Counts of the corpus's words and word pairs, and the three parts of the model that come from them."""

    def __init__(self, examples: Examples) -> None:
        self._examples, self._stems = examples, len(examples.idf)
        debates, authored = examples.debates, examples.authored
        terms, shift = np.concatenate([debates.terms, authored.terms]), len(debates.terms)
        # An authored document counts as one more debate. If it is short, all of it is its title.
        titles = np.concatenate([debates.titles, authored.titles + shift])
        whole = np.stack([titles[:, 0], np.append(debates.texts[:, 1], authored.texts[:, 1] + shift)], axis=1)
        rows = np.arange(len(whole))
        self._is_debate = is_debate = rows < len(debates.titles)
        titles = np.where((~is_debate & (lengths(whole) <= _TITLE_WORDS))[:, None], whole, titles)
        self._held = is_debate & (rows % _HELD_EVERY == _HELD_EVERY - 1)
        counts = counts_in(terms, whole, self._stems)
        self._found = presence(counts)
        repeated = csr_array(
            (counts.data * (counts.data > 1) * examples.idf[counts.indices], counts.indices, counts.indptr),
            counts.shape,
        )
        self._keywords = presence(strongest(repeated, _KEYWORDS))
        self._titles = presence(counts_in(terms, titles, self._stems))
        self._pairs = word_pairs(terms, whole[~self._held], self._stems)
        self.formulas = self._formulas()

    def guard(self) -> PolicyGuard:
        """Three measures of a word and one of a pair, each scaled by what it gives for unseen passages of speech."""
        learnt, pairs, debates = self._is_debate & ~self._held, self._pairs, self._examples.debates
        subject = frequency(self._titles[learnt]) + frequency(self._keywords[learnt])
        # Authored documents only add subjects that the debates lack. Counted in full, their legal wording would pass.
        signed = frequency((self._titles + self._keywords)[~self._is_debate])
        subject = np.maximum(subject, np.minimum(signed, _MOST_AUTHORED) * (frequency(self._found[learnt]) < signed))
        often = np.log1p(subject / learnt.sum() * _USUAL_DEBATES)
        mostly = np.sqrt(subject / (frequency(self._found[learnt]) + 10))
        first, second = pairs.stems
        association = np.log(pairs.runs * pairs.words.sum() / pairs.words[first] / pairs.words[second])
        weights = association.clip(0, _MOST_ASSOCIATION) * np.minimum(often[first], often[second]) * (pairs.runs > 1)
        kept = np.argsort(-weights * pairs.runs, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(weights))]
        texts = debates.texts[self._held[: len(debates.texts)] & (lengths(debates.texts) >= _PASSAGE_WORDS)]
        starts = texts[:, :1] + (np.linspace(0, 1, 8) * (lengths(texts)[:, None] - _PASSAGE_WORDS)).astype(np.int64)
        passages = gather(debates.terms, starts.reshape(-1, 1) + np.array([0, _PASSAGE_WORDS]))
        words, typical = np.zeros(self._stems), np.ones(2)
        for measure in often, mostly:
            scores = PolicyGuard(measure, pairs.keys[kept], weights[kept], 1).scores(*passages)
            if len(texts):  # in a small corpus most passages have no known pair, so the median alone will not do
                typical = 3 * np.max([np.median(scores, axis=1), 0.75 * scores.mean(axis=1), np.full(2, 0.1)], axis=0)
            words += measure / typical[0]
        strictness = float(np.interp(self._stems, list(_STRICTNESS), list(_STRICTNESS.values())))
        return PolicyGuard(
            words.astype(np.float32), pairs.keys[kept], (weights[kept] / typical[1]).astype(np.float32), strictness
        )

    def keywords(self, names: Bools, sample: Batch) -> Keywords:
        """`names` marks the stems of members' names. Phrases are spelt as in the sample of texts."""
        vocabulary, pairs, found = self._examples.vocabulary, self._pairs, frequency(self._found)
        subject = frequency(presence(self._titles + self._keywords))
        # A word that nobody has used often is given the benefit of the doubt.
        weights = np.interp((subject + 1) / (found + 5), [_HABIT_SHARE, _SUBJECT_SHARE], [0, 1])
        weights[
            [
                len(word) < 2 or (len(word) < 3 and not word.isupper()) or word[0].isdigit()
                for word in vocabulary.words[: self._stems]
            ]
        ] = 0
        addresses = [FORMS_OF_ADDRESS.get(language, "") for language in vocabulary.analysis.languages]
        weights[names | stems_of(self._examples, addresses)] = 0
        neighbours = []
        for own, other in pairs.stems[::-1], pairs.stems:
            partner, usual = np.full(self._stems, -1, np.int32), pairs.counts > _PHRASE_SHARE * pairs.words[own]
            usual &= (pairs.runs > 2) & (own != other) & ~names[other]
            partner[own[usual]] = other[usual]
            neighbours.append(partner)
        keywords, terms = Keywords(weights.astype(np.float32), neighbours[0], neighbours[1], ()), sample.tokens.terms
        places = np.flatnonzero(np.logical_or(*keywords.joins(sample, np.arange(len(terms)))))
        stems, first = np.unique(terms[places], return_index=True)
        spelt = {stems[index]: phrase for index, phrase in keywords.phrases_at(sample, places[first])}
        return replace(keywords, phrases=tuple(spelt.get(stem, "") for stem in range(self._stems)))

    def _formulas(self) -> ChamberFormulas:
        examples, found, usual = self._examples, [], []
        for spans, learnt, read in (
            (examples.debates.titles, OPENING_WORDS, OPENING_WORDS),
            (examples.openings.texts, 2, GREETING_WORDS),
        ):
            spans = spans[lengths(spans) > 0]
            keys, _ = opening_pairs(examples.debates.terms, spans, learnt)
            size, (keys, uses) = len(keys), np.unique(keys[keys >= 0], return_counts=True)
            elsewhere = _uses_of(keys, self._pairs) / max(self._pairs.words.sum(), 1)
            common = uses >= max(_FORMULA_SHARE * len(spans), _FEWEST_USES)
            found.append(keys[common & (uses / max(size, 1) >= _FORMULA_LIFT * elsewhere)])
            usual.append(
                bool(opens_with(found[-1], examples.debates.terms, spans, read).sum() > _USUAL_SHARE * len(spans))
            )
        tag_sets = np.setdiff1d(tag_set_keys(examples.debates.tag_ids, examples.debates.tags), [0])
        return ChamberFormulas(found[0], found[1], tag_sets, usual[0], usual[1])


def stems_of(examples: Examples, phrases: Sequence[str]) -> Bools:
    """Marks the stems that occur in any of the phrases."""
    return frequency(phrase_counts(examples, phrases)) > 0


def phrase_counts(examples: Examples, phrases: Sequence[str]) -> Sparse:
    """How often each stem occurs in each phrase, shaped (phrases, stems)."""
    tokens = examples.vocabulary.lexicon.read(
        [phrase.encode(errors="replace") for phrase in phrases], [0] * len(phrases)
    )
    return count(tokens.terms, tokens.indptr, len(examples.idf))


def _uses_of(keys: Ints, pairs: Pairs) -> Ints:
    at = np.searchsorted(pairs.keys, keys)
    return np.where(np.append(pairs.keys, -1)[at] == keys, np.append(pairs.counts, 0)[at], 0)
