"""Fits the default method: read, replay the past, fit the combiner and thresholds, then learn from everything."""

from collections.abc import Callable, Sequence

import numpy as np

from streamfilter.model.auto.scorer import AutoScorer
from streamfilter.model.auto.signals import feature_names
from streamfilter.model.model import Model
from streamfilter.text import Analysis
from trainer.auto.calibration import Calibration, calibrate, validation
from trainer.auto.debate_grouping import regrouped
from trainer.auto.examples import Examples, other_texts
from trainer.auto.outside.fitter import OutsideFitter
from trainer.auto.signals import SIGNALS, SignalFactory
from trainer.auto.term_cache import TermCache
from trainer.auto.trials import BLOCKS, Trial, blocks, trials
from trainer.corpus import Corpus

_DRIFT = 0.05
"""The share of the speeches that may change before the combiner and thresholds are fitted again."""
_STEPS = BLOCKS + 11


class AutoFitter:
    """Fits `auto`, or `timeless` without recency. Fitting again with the same fitter reuses earlier work."""

    def __init__(
        self,
        *,
        language: str | None = None,
        recency: bool = True,
        beta: float = 1.0,
        signals: Sequence[SignalFactory] = SIGNALS,
    ) -> None:
        self.language, self.recency, self.beta, self.signals = language, recency, beta, signals
        self._cache: TermCache | None = None
        self._calibrations: list[Calibration] = []
        self._calibrated_on: set[int] = set()
        self._outside = OutsideFitter()

    def fit(self, corpus: Corpus, progress: Callable[[float, float], None] = lambda done, total: None) -> Model:
        """Train on the corpus."""
        examples = self._examples(corpus)
        members = examples.members
        progress(2, _STEPS)
        fitters = [make(examples) for make in self.signals]
        speeches = {hash((s.id, s.mp_id, s.text, s.date)) for debate in corpus.debates for s in debate.speeches}
        stale, replayed = len(speeches ^ self._calibrated_on) > _DRIFT * len(speeches), list[Trial]()
        for done, block in enumerate(held := blocks(examples) if stale else []):
            replayed += trials(examples, fitters, block, len(examples.ages) - held[0][0])
            progress(4 + done, _STEPS)
        signals = tuple(fitter.fit(len(examples.ages)) for fitter in fitters)
        del fitters
        if stale:
            names = feature_names(signals)
            self._calibrations = [calibrate(replayed, names, titles, members, self.beta) for titles in (True, False)]
            self._calibrated_on = speeches
        del replayed
        progress(_STEPS - 3, _STEPS)
        (titles, texts), (outside, keywords) = self._calibrations, self._outside.fit(corpus, examples, stale)
        progress(_STEPS, _STEPS)
        return Model(
            members,
            examples.vocabulary,
            AutoScorer(tuple(member.id for member in members), signals, titles.combiner, texts.combiner),
            texts.rule(members),
            {"method": "auto" if self.recency else "timeless", "validation": validation([titles, texts])}
            | {"outside": {"audience": outside.interests.audience, "signals": list(outside.interests.names)}}
            | corpus.summary(),
            title_rule=titles.rule(members),
            outside=outside,
            keywords=keywords,
        )

    def _examples(self, corpus: Corpus) -> Examples:
        analysis = Analysis(corpus.languages(self.language))
        if self._cache is None or self._cache.lexicon.analysis != analysis:
            self._cache = TermCache(analysis)
        spoken = [
            (text, speech.language)
            for debate in corpus.debates
            for speech in debate.speeches
            for text in ("", debate.title or "", speech.text)
        ]
        self._cache.update([*spoken, *other_texts(corpus)])
        corpus = regrouped(corpus, self._cache.terms, len(self._cache.lexicon.ids))
        ages = corpus.ages * self.recency
        # Oldest first. Debates of one age, and so all of an undated corpus, come in a random order.
        order = np.lexsort((np.random.default_rng(0).random(len(ages)), -ages))
        return Examples.of(corpus, self._cache, order, ages)
