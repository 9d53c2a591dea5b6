"""Fits all that the default model adds to its debate model."""

import numpy as np

from streamfilter.events import Document
from streamfilter.model.keywords import Keywords
from streamfilter.model.outside.scorer import OutsideScorer
from trainer.auto.examples import Examples
from trainer.auto.outside.interests import Calibration, calibrate, fit_interests
from trainer.auto.outside.statistics import frequency, presence
from trainer.auto.outside.subjects import Subjects, phrase_counts, stems_of
from trainer.corpus import Corpus

_SAMPLE_CHARACTERS = 4_000_000
_DRIFT = 0.2
"""The share by which the roster's or the authored documents' number may change before the weights are fitted again."""


class OutsideFitter:
    """Fitting again with the same fitter reuses the interest model's weights, unless they are stale."""

    def __init__(self) -> None:
        self._calibration, self._sizes = Calibration({}, {}), np.zeros(4)

    def fit(self, corpus: Corpus, examples: Examples, stale: bool) -> tuple[OutsideScorer, Keywords]:
        """`stale` says that the speeches have changed much since the weights were last fitted."""
        entries, spellings = examples.roster.values(), examples.vocabulary.words[: len(examples.idf)]
        # A name that is mostly written small, or that also names a seat, is a word like any other.
        proper = ~np.array([word.islower() for word in spellings]) & ~stems_of(
            examples, [e.constituency or "" for e in entries]
        )
        own_names = (
            presence(phrase_counts(examples, [member.name or "" for member in examples.members]))
            .multiply(proper)
            .tocsr()
        )
        own_names.eliminate_zeros()
        subjects = Subjects(examples)
        keywords = subjects.keywords(frequency(own_names) > 0, examples.vocabulary.read(_sample(corpus)))
        filled = [
            sum(bool(getattr(entry, field)) for entry in entries) for field in ("party", "constituency", "committees")
        ]
        sizes = np.array([examples.authors.shape[0], *filled])
        if stale or (np.abs(sizes - self._sizes) > _DRIFT * sizes).any():
            self._calibration, self._sizes = calibrate(examples, own_names, keywords.weights > 0), sizes
        interests = fit_interests(examples, own_names, self._calibration)
        return OutsideScorer(subjects.formulas, subjects.guard(), interests), keywords


def _sample(corpus: Corpus) -> list[Document]:
    size = sum(len(speech.text) for debate in corpus.debates for speech in debate.speeches)
    return [debate.document() for debate in corpus.debates[:: -(size // _SAMPLE_CHARACTERS + 1)]]
