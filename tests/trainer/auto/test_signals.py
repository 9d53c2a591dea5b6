from dataclasses import dataclass, replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.demo import parliament
from streamfilter.model.auto.combiner import network
from streamfilter.model.auto.spans import lengths
from streamfilter.model.kinds import stored
from streamfilter.model.store import ModelStore
from trainer.auto import AutoFitter
from trainer.auto.signals import SIGNALS
from trainer.corpus import Corpus


@stored("test-odd-titles")
@dataclass(frozen=True)
class OddTitles:
    """A toy signal: how often each member speaks under titles with an odd, or an even, number of words."""

    rates: np.ndarray
    names = ("title parity",)

    def features(self, documents, words):
        return self.rates[lengths(documents.titles) % 2, None]

    def keep(self, members):
        return replace(self, rates=self.rates[:, members])


class OddTitlesFitter:
    def __init__(self, examples):
        self.odd, self.spoke = lengths(examples.debates.titles) % 2, examples.spoke

    def fit(self, known):
        return OddTitles(np.array([self.spoke[:known][self.odd[:known] == odd].mean(axis=0) for odd in (0, 1)]))


def test_a_signal_from_outside_is_trained_stored_loaded_and_used(tmp_path):
    """One member speaks when a title has an odd number of words, which no built-in signal can see."""
    random, speeches = Random(0), []
    for debate in Corpus.of(parliament.speeches(2400)).debates:
        size = random.randint(8, 15)
        extra = [debate.speeches[0].model_copy(update={"id": f"{debate.id}.x", "mp_id": "odd", "position": 9})]
        speeches += [s.model_copy(update={"title": "motion " * size}) for s in (*debate.speeches, *extra * (size % 2))]
    store = ModelStore(tmp_path)
    store.publish(AutoFitter(language="en", signals=(*SIGNALS, OddTitlesFitter)).fit(Corpus.of(speeches)))
    model = store.load().without({"saltmarsh"})
    assert model.scorer.for_texts.names[-1] == "title parity"
    assert len(model.scorer.for_texts.layers[0]) % 8 != 1
    documents = [d.model_copy(update={"title": "motion " * (10 + i % 2)}) for i, d in enumerate(parliament.documents())]
    scores = model.scorer.score(model.vocabulary.read(documents))[:, model.columns["odd"]]
    assert scores[1::2].mean() > 0.8
    assert scores[0::2].max() < 0.2


def test_signals_that_are_not_the_combiners_are_refused(small_model):
    with pytest.raises(ValueError, match="not the combiner's"):
        replace(small_model.scorer, signals=small_model.scorer.signals[::-1])
    with pytest.raises(ValueError, match="do not fit"):
        replace(small_model.scorer.for_texts, names=("speech",))


@given(st.lists(st.integers(1, 30), min_size=3, max_size=3), st.integers(0, 300))
def test_the_network_takes_any_width(widths, rows):
    random = np.random.default_rng(rows)
    shapes = zip(widths, [*widths[1:], 1], strict=True)
    layers = tuple(random.normal(size=(ins + 1, outs)).astype(np.float32) for ins, outs in shapes)
    expected = inputs = random.normal(size=(rows, widths[0])).astype(np.float32)
    for depth, layer in enumerate(layers):
        expected = (np.maximum(expected, 0) if depth else expected) @ layer[:-1] + layer[-1]
    assert network(inputs, layers) == pytest.approx(expected[:, 0], rel=1e-3, abs=1e-3)
