"""Fits all that the default model adds to its debate model."""

import numpy as np

from streamfilter.arrays import Sparse
from streamfilter.model.keywords import Keywords
from streamfilter.model.outside.scorer import OutsideScorer
from trainer.auto.examples import Examples
from trainer.auto.outside.formulas import fit_formulas
from trainer.auto.outside.guard import fit_guard
from trainer.auto.outside.interests import Calibration, calibrate, fit_interests
from trainer.auto.outside.keywords import fit_keywords
from trainer.auto.outside.statistics import Pairs, frequency, presence
from trainer.auto.outside.subjects import Subjects, phrase_counts, stems_of
from trainer.corpus import Corpus

_DRIFT = 0.2
"""The share by which the roster or the authored documents may grow or shrink before the weights are fitted again."""
_ROSTER_FIELDS = ("party", "constituency", "committees")


class OutsideFitter:
    """Fitting again with the same fitter reuses the interest model's weights, unless they are stale."""

    def __init__(self) -> None:
        self._calibration, self._sizes = Calibration({}, {}), np.zeros(1 + len(_ROSTER_FIELDS))
        self._pairs: Pairs | None = None

    def fit(self, corpus: Corpus, examples: Examples, stale: bool) -> tuple[OutsideScorer, Keywords]:
        """`stale` says that the speeches have changed much since the weights were last fitted."""
        own_names, subjects = _own_names(examples), Subjects(examples, self._pairs if examples.update else None)
        self._pairs = subjects.pairs
        keywords = fit_keywords(corpus, examples, subjects, frequency(own_names) > 0)
        formulas, guard = fit_formulas(examples, subjects.pairs), fit_guard(examples, subjects)
        del subjects
        filled = [sum(bool(getattr(entry, field)) for entry in examples.roster.values()) for field in _ROSTER_FIELDS]
        sizes = np.array([examples.authors.shape[0], *filled])
        if stale or (np.abs(sizes - self._sizes) > _DRIFT * sizes).any():
            self._calibration, self._sizes = calibrate(examples, own_names, keywords.weights > 0), sizes
        return OutsideScorer(formulas, guard, fit_interests(examples, own_names, self._calibration)), keywords


def _own_names(examples: Examples) -> Sparse:
    """Shaped (members, stems). A name that is mostly written small, or also names a seat, is a word like any other."""
    small = np.array([word.islower() for word in examples.vocabulary.words[: len(examples.idf)]])
    seats = stems_of(examples, [entry.constituency or "" for entry in examples.roster.values()])
    names = presence(phrase_counts(examples, [member.name or "" for member in examples.members]))
    names = names.multiply(~small & ~seats).tocsr()
    names.eliminate_zeros()
    return names
