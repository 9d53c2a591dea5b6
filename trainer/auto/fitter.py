"""Fits the default method: read, replay the past, fit the combiner and thresholds, then learn from everything."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.model.auto.scorer import AutoScorer
from streamfilter.model.auto.signals import feature_names
from streamfilter.model.model import Model
from streamfilter.text import Analysis
from trainer.auto.calibration import Calibration, calibrate, validation
from trainer.auto.debate_grouping import regrouped
from trainer.auto.examples import Examples, Update, other_texts
from trainer.auto.outside.fitter import OutsideFitter
from trainer.auto.signals import SIGNALS, SignalFactory
from trainer.auto.term_cache import TermCache, Text
from trainer.auto.trials import BLOCKS, Trial, blocks, trials
from trainer.corpus import Corpus
from trainer.corpus.speeches import Speech, text_key

_DRIFT = 0.05
"""The share of the speeches that may change before the combiner and thresholds are fitted again."""
_MOST_ADDED = 0.025
"""The share of the speeches, or of the authored documents, that updates may add before all is learnt again."""
_STEPS = BLOCKS + 11


class _Inputs(NamedTuple):
    """What a fit learnt from. Speeches and authored documents are known by their hashes."""

    speeches: set[int]
    authored: set[int]
    analysis: Analysis

    def extends(self, earlier: "_Inputs") -> bool:
        """Whether all that the earlier fit learnt is still there, unchanged."""
        return (
            self.analysis == earlier.analysis
            and self.speeches >= earlier.speeches
            and self.authored >= earlier.authored
        )

    def has_outgrown(self, speeches: int, authored: int) -> bool:
        return min(speeches / len(self.speeches), (authored + 1) / (len(self.authored) + 1)) < 1 - _MOST_ADDED


class AutoFitter:
    """Fits `auto`, or `timeless` without recency. Fitting again with the same fitter reuses earlier work.

    After a small change it keeps the combiner and thresholds. After a small addition it updates the last model.
    """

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
        self._last: tuple[Model, _Inputs] | None = None
        self._sizes = 0, 0
        """How many speeches and authored documents there were at the last fit that was no update."""

    def fit(self, corpus: Corpus, progress: Callable[[float, float], None] = lambda done, total: None) -> Model:
        """Train on the corpus."""
        analysis = Analysis(corpus.languages(self.language))
        hashes = {speech.id: _hash(speech) for debate in corpus.debates for speech in debate.speeches}
        inputs = _Inputs(
            set(hashes.values()),
            {hash(document.dump()) for document in corpus.authored},
            analysis,
        )
        stale = len(inputs.speeches ^ self._calibrated_on) > _DRIFT * len(inputs.speeches)
        if self._last and (stale or not inputs.extends(self._last[1]) or inputs.has_outgrown(*self._sizes)):
            self._last = None
        examples, replayed = self._examples(corpus, analysis, hashes), list[Trial]()
        members = examples.members
        progress(2, _STEPS)
        fitters = [make(examples) for make in self.signals]
        for done, block in enumerate(held := blocks(examples) if stale else []):
            replayed += trials(examples, fitters, block, len(examples.ages) - held[0][0])
            progress(4 + done, _STEPS)
        signals = tuple(fitter.fit(len(examples.ages)) for fitter in fitters)
        del fitters
        if stale:
            names = feature_names(signals)
            self._calibrations = [calibrate(replayed, names, titles, members, self.beta) for titles in (True, False)]
            self._calibrated_on = inputs.speeches
        del replayed
        progress(_STEPS - 3, _STEPS)
        (titles, texts), (outside, keywords) = self._calibrations, self._outside.fit(corpus, examples, stale)
        progress(_STEPS, _STEPS)
        model = Model(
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
        if not examples.update:
            self._sizes = len(inputs.speeches), len(inputs.authored)
        self._last = model, inputs
        return model

    def _examples(self, corpus: Corpus, analysis: Analysis, hashes: dict[str, int]) -> Examples:
        if self._cache is None or self._cache.analysis != analysis:
            self._cache = TermCache(analysis)
        self._cache.update([*_spoken(corpus), *other_texts(corpus)])
        corpus = regrouped(corpus, self._cache)
        ages = corpus.ages * self.recency
        # Oldest first. Debates of one age, and so all of an undated corpus, come in a random order.
        order, update = np.lexsort((np.random.default_rng(0).random(len(ages)), -ages)), None
        if self._last:
            model, learnt = self._last
            added = {speech_id for speech_id, key in hashes.items() if key not in learnt.speeches}
            new = [any(speech.id in added for speech in debate.speeches) for debate in corpus.debates]
            update = Update(model, np.array(new)[order])
        return Examples.of(corpus, self._cache, order, ages, update)


def _spoken(corpus: Corpus) -> Iterator[Text]:
    for debate in corpus.debates:
        yield debate.title or "", debate.speeches[0].language
        for speech in debate.speeches:
            yield speech, speech.language


def _hash(speech: Speech) -> int:
    """Of all that is learnt from it. None is left out, as its hash differs from one process to the next."""
    debate = speech.debate_id or "", speech.date or "", speech.title or "", speech.tags
    return hash((speech.id, speech.mp_id, text_key(speech), speech.language or "", debate))
