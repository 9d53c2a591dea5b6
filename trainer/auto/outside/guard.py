"""Fits the guard against junk, from the parliament's own words alone."""

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.spans import gather, lengths
from streamfilter.model.outside.guard import PolicyGuard
from trainer.auto.examples import Examples
from trainer.auto.outside.statistics import frequency
from trainer.auto.outside.subjects import Subjects

_USUAL_DEBATES, _PRIOR_USES = 1500, 10
"""A word that is the subject of one debate in so many weighs log 2, and each has so many more uses in passing."""
_MOST_AUTHORED = 5
"""Authored documents only add subjects that the debates lack. Counted in full, they would let any legal text pass."""
_MOST_PAIRS, _MOST_ASSOCIATION = 200_000, 4
_PASSAGES, _PASSAGE_WORDS = 8, 16
"""What is read of each debate that was kept back."""
_STRICTNESS = {50: 0, 400: 0.3, 6000: 1}
"""By the number of stems in the corpus."""


def fit_guard(examples: Examples, subjects: Subjects) -> PolicyGuard:
    """Two measures of a word and one of a pair. Each is scaled to give a typical passage of speech a third."""
    learnt, pairs = subjects.is_debate & ~subjects.held, subjects.pairs
    used, signed = frequency(subjects.used[learnt]), frequency(subjects.about[~subjects.is_debate])
    about = np.maximum(subjects.about[learnt].sum(axis=0), np.minimum(signed, _MOST_AUTHORED) * (used < signed))
    often, mostly = np.log1p(about / learnt.sum() * _USUAL_DEBATES), np.sqrt(about / (used + _PRIOR_USES))
    first, second = pairs.stems
    association = np.log(pairs.runs * pairs.words.sum() / pairs.words[first] / pairs.words[second])
    weights = association.clip(0, _MOST_ASSOCIATION) * np.minimum(often[first], often[second]) * (pairs.runs > 1)
    kept = np.argsort(-weights * pairs.runs, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(weights))]
    keys, weights, passages = pairs.keys[kept], weights[kept], _passages(examples, subjects)
    by_often, by_mostly = (_typical(PolicyGuard(one, keys, weights, 1).scores(*passages)) for one in (often, mostly))
    return PolicyGuard(
        np.asarray((often / by_often[0] + mostly / by_mostly[0]) / 3, np.float32),
        keys,
        np.asarray(weights / by_often[1] / 3, np.float32),
        float(np.interp(len(examples.idf), list(_STRICTNESS), list(_STRICTNESS.values()))),
    )


def _passages(examples: Examples, subjects: Subjects) -> tuple[Ints, Ints]:
    texts = examples.debates.texts
    texts = texts[subjects.held[: len(texts)] & (lengths(texts) >= _PASSAGE_WORDS)]
    starts = texts[:, :1] + (np.linspace(0, 1, _PASSAGES) * (lengths(texts)[:, None] - _PASSAGE_WORDS)).astype(np.int64)
    return gather(examples.debates.terms, starts.reshape(-1, 1) + np.array([0, _PASSAGE_WORDS]))


def _typical(scores: Floats) -> Floats:
    """The median of each row. In a small corpus most passages have no known pair, so it has the mean for a floor."""
    if not scores.size:
        return np.full(len(scores), 1 / 3)
    return np.asarray(np.maximum(np.median(scores, axis=1), 0.75 * scores.mean(axis=1)).clip(0.1))
