"""A fitter that has met nearly all of a corpus updates its last model."""

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.events import Document, Intervention
from streamfilter.model.auto.signals.topics import TopicRegressions
from tests.trainer.auto.test_fitter import DOCUMENTS, changed, f_measure, notified
from trainer.auto import AutoFitter
from trainer.corpus import Corpus

SPEECHES = parliament.speeches(400)
BEES = "Beekeepers are losing their hives. Pollinators need hedgerows, and honey imports need honest labels."
ON_BEES = Document(id="x", title="Pollinators and beekeepers", text="A plan for hives, honey labels and hedgerows.")


def fits(*corpora):
    fitter = AutoFitter(language="en")
    return [fitter.fit(Corpus.of(speeches)) for speeches in corpora]


def axes(model):
    return next(signal for signal in model.scorer.signals if isinstance(signal, TopicRegressions)).axes.values


def is_update(model, earlier):
    """Any other fit finds the topics anew."""
    return np.array_equal(axes(model)[: len(axes(earlier))], axes(earlier))


def on_bees(mp_id, **fields):
    return Intervention(id="bees", mp_id=mp_id, text=BEES, date=SPEECHES[-1].date, **fields)


def test_updates_route_as_well_as_a_fit_on_everything_does_until_too_much_is_added():
    size = len(SPEECHES)
    first, second, third, fourth = fits(*(SPEECHES[: int(size * share)] for share in (0.96, 0.97, 0.98, 1)))
    assert [is_update(model, first) for model in (second, third, fourth)] == [True, True, False]
    (fresh,) = fits(SPEECHES[: int(size * 0.98)])
    assert f_measure(third) > max(f_measure(fresh) - 0.02, 0.9)


@pytest.mark.parametrize("mp_id", ["saltmarsh", "a-newcomer"])
def test_an_update_learns_new_words_and_new_members(mp_id):
    first, second = fits(SPEECHES, [*SPEECHES, on_bees(mp_id)])
    assert is_update(second, first)
    assert second.members[second.scorer.score(second.vocabulary.read([ON_BEES])).argmax()].id == mp_id
    (fresh,) = fits([*SPEECHES, on_bees(mp_id)])
    assert second.score([ON_BEES]).scores == pytest.approx(fresh.score([ON_BEES]).scores, abs=0.02)
    assert f_measure(second) > 0.9
    assert not any("a-newcomer" in notified(second, document) for document in DOCUMENTS)


def test_a_newcomers_name_is_never_shown_as_a_subject():
    first, second = fits(SPEECHES, [*SPEECHES, on_bees("new", mp_name="Beekeepers")])
    assert is_update(second, first)
    assert {"Beekeepers", "hives"} & dict(second.profile("new")).keys() == {"hives"}


@pytest.mark.parametrize(
    "change", [None, {"text": "Rail fares."}, {"mp_id": "ferry-cross"}, {"title": "Hives"}], ids=str
)
def test_what_was_corrected_or_deleted_leaves_no_trace_in_the_classifiers(change):
    speech, unrelated = on_bees("saltmarsh"), changed([on_bees("old-quarter")], id="other", text="Cod quotas.")
    mended = [*SPEECHES, *(changed([speech], **change) if change else [])]
    one, other = (fits([*SPEECHES, *wrong], mended)[1].scorer.signals[0] for wrong in ([speech], unrelated))
    assert np.array_equal(one.weights.values, other.weights.values)
