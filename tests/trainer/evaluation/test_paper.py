import numpy as np
import pytest

from streamfilter.events import Intervention
from trainer.classic.choices import Choices
from trainer.corpus import Corpus
from trainer.evaluation.paper import member_features, regression


def test_a_members_features():
    texts = [("a", "The school and the schools"), ("a", "School buses run"), ("b", "Ferries")]
    corpus = Corpus.of(Intervention(id=str(n), mp_id=mp_id, text=text) for n, (mp_id, text) in enumerate(texts))
    features = member_features(corpus, ["a", "b"], Choices(), "en")
    assert {name: values[0] for name, values in features.items()} == {
        "interventions": 2,
        "distinct terms, after preprocessing": 3,
        "mean terms an intervention, after": 2.5,
        "distinct terms, before": 6,
        "mean terms an intervention, before": 4,
        "lexical density": 5 / 8,
    }


def test_the_regression_finds_a_real_relation_and_invents_none():
    random = np.random.default_rng(0)
    features = random.random((120, 6))
    real, none = regression(features, features[:, 2] / 2), regression(features, random.random(120))
    assert (real["correlation"], real["mean_error"]) == pytest.approx((1, 0), abs=1e-6)
    assert none["mean_error"] > 0.97 * none["mean_error_of_constant"]
    assert np.isnan(regression(features[:5], features[:5, 0])["correlation"])
