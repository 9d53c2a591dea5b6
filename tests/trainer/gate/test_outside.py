from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.events import Document
from trainer.corpus import Corpus
from trainer.gate import Gate, RefusedError
from trainer.methods import make_fitter

PUBLISHED = parliament.documents(30)


class Spoilt:
    """A sound scorer, but for documents that `outside` picks, where everybody gets one score."""

    def __init__(self, scorer, outside, score):
        self._scorer, self._outside, self._score, self.evidence = scorer, outside, score, scorer.evidence

    def score(self, batch):
        picked = np.array([self._outside(document) for document in batch.documents], bool)
        return np.where(picked[:, None], np.float32(self._score), self._scorer.score(batch))


class Fitter:
    def __init__(self, outside=lambda document: False, score=0, steady=True):
        self._spoil, self._info = partial(Spoilt, outside=outside, score=score), {"outside": {}} if steady else {}

    def fit(self, corpus, progress):
        model = make_fitter("rocchio", "en").fit(corpus)
        return replace(model, scorer=self._spoil(model.scorer), info=model.info | self._info)


def untitled(document):
    return not document.title


def build(corpus, *spoiling, serving=None, published=(), **options):
    return Gate(lambda: Fitter(*spoiling, **options)).build(corpus, serving, published=published)


@pytest.fixture(scope="module")
def corpus():
    return Corpus.of(parliament.speeches(160))


@pytest.mark.parametrize(("score", "reason"), [(1, r"flood .* each alerts 12\.0 of 12"), (0, "starve .*: 0% of")])
def test_a_first_model_is_refused_for_what_it_does_to_untitled_speeches(corpus, score, reason):
    with pytest.raises(RefusedError, match=reason):
        build(corpus, untitled, score)


def test_a_method_that_promises_no_volume_is_not_held_to_one(corpus):
    assert build(corpus, untitled, 0, steady=False).info["gate"]["check"] == "trial"


@pytest.mark.parametrize(("score", "reason"), [(1, "flood .*recent documents.* up from"), (0, "starve .* down from")])
def test_a_sudden_change_on_recent_documents_is_refused_for_any_method(corpus, score, reason):
    with pytest.raises(RefusedError, match=reason):
        build(
            corpus,
            PUBLISHED.__contains__,
            score,
            serving=build(corpus, steady=False),
            published=PUBLISHED,
            steady=False,
        )


def test_recent_documents_that_are_all_junk_refuse_nothing(corpus):
    junk = [Document(id=str(number), text="Zzyzx") for number in range(40)]
    assert build(corpus, serving=build(corpus), published=junk).info["gate"]["check"] == "routine"
