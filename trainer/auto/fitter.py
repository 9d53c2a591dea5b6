"""Fits the default method: read, replay the past, fit the combiner and thresholds, then learn from everything."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamfilter.model.auto.combiner import Combiner
from streamfilter.model.auto.scorer import AutoScorer
from streamfilter.model.model import Model
from streamfilter.model.rules import MemberThresholds
from streamfilter.text import Analysis
from trainer.auto.classifiers import Classifiers
from trainer.auto.combiner import fit_combiner
from trainer.auto.examples import Examples
from trainer.auto.reading import Reading
from trainer.auto.threads import threaded
from trainer.auto.thresholds import outcomes, thresholds, validation
from trainer.auto.trials import BLOCKS, Trial, blocks, trials
from trainer.corpus import Corpus

_DRIFT = 0.02
"""The share of the speeches that may change before the combiner and thresholds are fitted again."""
_STEPS = BLOCKS + 8


class _Calibration(NamedTuple):
    speeches: set[int]
    combiner: Combiner
    thresholds: dict[str, float]
    validation: dict[str, Any]


class AutoFitter:
    """Fits `auto`, or `timeless` without recency. Fitting again with the same fitter reuses earlier work."""

    def __init__(self, *, language: str | None = None, recency: bool = True, beta: float = 1.0) -> None:
        self.language, self.recency, self.beta = language, recency, beta
        self._reading: Reading | None = None
        self._calibration: _Calibration | None = None

    def fit(self, corpus: Corpus, progress: Callable[[float, float], None] = lambda done, total: None) -> Model:
        """Train on the corpus."""
        examples = self._examples(corpus)
        progress(2, _STEPS)
        classifiers, ids = Classifiers(examples), tuple(member.id for member in corpus.members)
        speeches = {hash((s.id, s.mp_id, s.text, s.date)) for debate in corpus.debates for s in debate.speeches}
        held, replayed = blocks(examples), []
        last = self._calibration
        if stale := last is None or len(speeches ^ last.speeches) > _DRIFT * len(speeches):
            for done, block in enumerate(held):
                replayed += trials(examples, classifiers, block, len(examples.ages) - held[0][0])
                progress(4 + done, _STEPS)
        signals = classifiers.after(len(examples.ages), passes=2)
        if stale or last is None:
            width = signals.features(examples.debates.take(slice(0))).shape[1]
            last = self._calibration = self._calibrate(corpus, replayed, width, speeches)
        progress(_STEPS, _STEPS)
        usual = float(np.median(list(last.thresholds.values())))
        return Model(
            corpus.members if self.recency else tuple(replace(member, dormant=False) for member in corpus.members),
            examples.vocabulary,
            AutoScorer(ids, signals, last.combiner),
            MemberThresholds(np.array([last.thresholds.get(mp_id, usual) for mp_id in ids], np.float32)),
            {"method": "auto" if self.recency else "timeless", "validation": last.validation} | corpus.summary(),
        )

    def _examples(self, corpus: Corpus) -> Examples:
        analysis = Analysis(corpus.languages(self.language))
        if self._reading is None or self._reading.lexicon.analysis != analysis:
            self._reading = Reading(analysis)
        self._reading.update(
            (text, speech.language)
            for debate in corpus.debates
            for speech in debate.speeches
            for text in ("", debate.title or "", speech.text)
        )
        corpus = threaded(corpus, self._reading.terms, len(self._reading.lexicon.ids))
        ages = corpus.ages * self.recency
        # Oldest first. Debates of one age, and so all of an undated corpus, come in a random order.
        order = np.lexsort((np.random.default_rng(0).random(len(ages)), -ages))
        return Examples.of(corpus, self._reading, order, ages)

    def _calibrate(self, corpus: Corpus, replayed: list[Trial], width: int, speeches: set[int]) -> _Calibration:
        combiner = fit_combiner(replayed, width)
        found = outcomes(replayed, combiner, len(corpus.members))
        values = thresholds(found.scores, np.array([not member.government for member in corpus.members]), self.beta)
        by_id = {member.id: value for member, value in zip(corpus.members, values.tolist(), strict=True)}
        return _Calibration(speeches, combiner, by_id, validation(found, values))
