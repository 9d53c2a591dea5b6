import datetime as dt
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.errors import ModelError
from streamfilter.model.rules import MemberThresholds
from trainer.corpus import Corpus
from trainer.gate import Gate, RefusedError
from trainer.gate.sample import PairCounts
from trainer.methods import make_fitter

SPEECHES = parliament.speeches(200)
SEATS = list(parliament.MEMBERS)


def later(debates, seed=1):
    """Debates that follow `SPEECHES`. Those of a higher seed come later still."""
    return parliament.speeches(debates, seed=seed, until=parliament.LAST_SITTING + dt.timedelta(days=160 * seed))


def shuffled(speeches):
    random = Random(0)
    return [speech.model_copy(update={"mp_id": random.choice(SEATS)}) for speech in speeches]


def renamed(speeches, names):
    return [speech.model_copy(update={"mp_id": names.get(speech.mp_id, speech.mp_id)}) for speech in speeches]


def undated(speeches):
    return [speech.model_copy(update={"date": None}) for speech in speeches]


class NeverZero:
    """A scorer whose scores all reach a threshold of zero. The router sends none that rounds to nothing."""

    def __init__(self, scorer):
        self._scorer, self.evidence = scorer, scorer.evidence

    def score(self, batch):
        return np.maximum(self._scorer.score(batch), 0.001)


class Watched:
    """The default method, noting the size of each fit, and perhaps spoiling the result."""

    def __init__(self, thresholds=None, rule="rule"):
        self.sizes, self.fitters, self._thresholds, self._rule = [], 0, thresholds, rule

    def __call__(self):
        self._fitter, self.fitters = make_fitter("auto", "en"), self.fitters + 1
        return self

    def fit(self, corpus, progress):
        self.sizes.append(len(corpus.debates))
        model = self._fitter.fit(corpus)
        if self._thresholds is None:
            return model
        rule = MemberThresholds(self._thresholds(model).astype(np.float32))
        return replace(model, scorer=NeverZero(model.scorer), **{self._rule: rule})


def build(speeches, serving=None, fitter=None, **options):
    return Gate(fitter or Watched(), **options).build(Corpus.of(speeches), serving)


@pytest.fixture(scope="module")
def serving():
    return build(SPEECHES)


def test_a_first_model_is_tried_without_the_newest_slice_and_refitted_on_everything():
    model = build(SPEECHES, fitter=(fitter := Watched()))
    assert fitter.sizes == [160, 200]
    assert (model.info["debates"], model.info["gate"]["check"]) == (200, "trial")
    assert model.info["gate"]["reference"] > 0.6


def test_too_little_data_gets_sanity_checks_only():
    assert build(parliament.speeches(8), fitter=(fitter := Watched())).info["gate"]["check"] == "sanity"
    assert fitter.sizes == [8]
    with pytest.raises(ModelError, match="not a number"):
        build(parliament.speeches(8), fitter=Watched(lambda model: np.full(len(model.members), np.nan)))


def test_one_more_sitting_costs_one_fit_by_the_same_fitter():
    gate = Gate(fitter := Watched())
    first = gate.build(Corpus.of(SPEECHES), None)
    fitter.sizes.clear()
    fitters = fitter.fitters
    assert gate.build(Corpus.of(SPEECHES + later(4)), first).info["gate"]["check"] == "routine"
    assert (fitter.sizes, fitter.fitters) == ([204], fitters)


def test_a_sitting_that_fills_the_slice_is_routine_in_a_large_corpus(serving, monkeypatch):
    monkeypatch.setattr("trainer.gate.review._ROUTINE_ADDITION", 0.2)
    assert build(SPEECHES + later(48), serving).info["gate"]["check"] == "routine"
    with pytest.raises(RefusedError):
        build(shuffled(SPEECHES) + later(48), serving)


CORRUPTIONS = {
    "all shuffled": lambda: shuffled(SPEECHES),
    "old shuffled, and a good day": lambda: shuffled(SPEECHES) + later(4),
    "new shuffled": lambda: SPEECHES + shuffled(later(60)),
    "ids off by one": lambda: renamed(SPEECHES, dict(zip(SEATS, SEATS[5:] + SEATS[:5], strict=True))),
    "new all by one speaker": lambda: SPEECHES + renamed(later(60), dict.fromkeys(SEATS, "unknown")),
    "a speaker for each speech": lambda: [speech.model_copy(update={"mp_id": speech.id}) for speech in SPEECHES],
    "most of it gone": lambda: SPEECHES[-100:],
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupted_speakers_are_refused_with_a_reason_that_names_nobody(serving, corruption):
    with pytest.raises(RefusedError, match=r"clearly worse|have changed|learnt from|flood") as raised:
        build(CORRUPTIONS[corruption](), serving)
    assert not any(seat in str(raised.value) for seat in SEATS)


def test_a_model_from_train_is_protected_too():
    trained = make_fitter("auto", "en").fit(Corpus.of(SPEECHES))
    with pytest.raises(RefusedError):
        build(shuffled(SPEECHES), trained)
    assert build(SPEECHES + later(4), trained).info["debates"] == 204


def test_corruption_cannot_pass_a_day_at_a_time(serving):
    gate, bad, published = Gate(Watched()), Corpus.of(shuffled(later(80))).debates, [serving]

    def drip():
        for end in range(8, 81, 8):
            speeches = [speech for debate in bad[:end] for speech in debate.speeches]
            published.append(gate.build(Corpus.of(SPEECHES + speeches), published[-1]))

    with pytest.raises(RefusedError, match="clearly worse"):
        drip()
    assert published[-1].info["debates"] <= 248


def test_without_dates_the_new_debates_are_still_told_from_the_old():
    serving = build(undated(later(200)))
    with pytest.raises(RefusedError, match="clearly worse"):
        build(undated(later(200) + shuffled(parliament.speeches(60))), serving)  # their ids sort first


def test_a_bad_first_model_does_not_block_its_correction():
    junk = make_fitter("auto", "en").fit(Corpus.of(shuffled(SPEECHES)))
    junk = replace(junk, info=junk.info | {"gate": {"reference": 0.02, "trial_size": 200}})
    assert build(SPEECHES, junk).info["gate"]["reference"] > 0.6


@pytest.mark.parametrize(("leaving", "steps"), [(3, (4, 24, 44, 84)), (12, (24, 44, 84)), (12, (84,))])
def test_an_election_does_not_leave_a_stale_model(serving, leaving, steps):
    successors = {seat: f"new-{seat}" for seat in SEATS[:leaving]}
    gate, after = Gate(Watched()), Corpus.of(renamed(later(84), successors)).debates
    for end in steps:
        speeches = [speech for debate in after[:end] for speech in debate.speeches]
        serving = gate.build(Corpus.of(SPEECHES + speeches), serving)
    assert set(successors.values()) <= serving.columns.keys()


def test_new_ids_for_everyone_are_no_corruption(serving):
    assert "p-saltmarsh" in build(renamed(SPEECHES, {seat: f"p-{seat}" for seat in SEATS}), serving).columns


@pytest.mark.parametrize(("rule", "kind"), [("rule", "document"), ("title_rule", "title")])
def test_a_flood_of_the_house_is_refused_even_in_a_first_model(rule, kind):
    with pytest.raises(RefusedError, match=rf"would flood members: 12\.0 of 12 alerted for each {kind}"):
        build(SPEECHES, fitter=Watched(lambda model: np.zeros(len(model.members)), rule))


def test_a_flood_of_one_member_is_refused(serving):
    fitter = Watched(lambda model: np.array([0.3 * (member.id != SEATS[0]) for member in model.members]))
    with pytest.raises(RefusedError, match="would flood 1 of 12 members"):
        build(SPEECHES, serving, fitter)


def as_released(model):
    """A model that was not calibrated for outside documents."""
    return replace(model, info={key: value for key, value in model.info.items() if key != "outside"})


class Successor(Watched):
    """A new kind of model, which sends so little that it would lose to the old kind on debates."""

    def fit(self, corpus, progress):
        model = super().fit(corpus, progress)
        rule = MemberThresholds(np.where(np.arange(len(model.members)) < 3, 0.3, 2).astype(np.float32))
        return replace(model, rule=rule, info={"outside": {}} | model.info)


def test_a_new_kind_of_model_replaces_the_old_kind_without_a_contest(serving):
    with pytest.raises(RefusedError, match="clearly worse"):
        build(SPEECHES, replace(serving, info={"outside": {}} | serving.info), Successor())
    model = build(SPEECHES, as_released(serving), Successor())
    assert build(SPEECHES + later(4), model, Successor()).info["debates"] == 204


@pytest.mark.parametrize("corruption", ["new shuffled", "ids off by one"])
def test_an_upgrade_is_no_way_in_for_bad_speeches(serving, corruption):
    with pytest.raises(RefusedError, match="Check the speakers"):
        build(CORRUPTIONS[corruption](), as_released(serving), Successor())


def test_with_the_gate_off_anything_that_works_passes(serving):
    assert "the gate is off" in build(shuffled(SPEECHES), serving, strict=False).info["gate"]["reason"]


def test_skill_is_micro_f_beyond_luck():
    counts = PairCounts(debates=10, true_positives=12, alerts=20, relevant=20, by_chance=4)
    assert (counts.micro_f, counts.skill) == (0.6, 0.5)
    assert counts._replace(true_positives=4).skill == PairCounts().skill == 0
    assert counts.followed_by(PairCounts(5, 1, 1, 1, 1), window=10) == PairCounts(10, 7, 11, 11, 3)
