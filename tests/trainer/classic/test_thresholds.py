import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import fbeta_score

from trainer.classic.choices import Choices
from trainer.classic.thresholds import GRID, best_cut, choose_rule

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.beta(1, 4, (2000, 8)).astype(np.float32)
RELEVANT = RANDOM.random(SCORES.shape) < SCORES


def sent(active=np.ones(8, bool), **choices):  # noqa: B008
    rule = choose_rule(SCORES, RELEVANT, RELEVANT.mean(axis=0), active, Choices(**choices))
    return rule.thresholds(SCORES) <= SCORES


@given(
    st.lists(st.tuples(st.integers(1, 20), st.booleans()), min_size=1, max_size=25).filter(lambda p: p[0][1]),
    st.sampled_from([0.5, 1, 2]),
    st.booleans(),
)
def test_no_other_cut_beats_the_best(pairs, beta, grid):
    scores, relevant = np.array([s / 20 for s, _ in pairs], np.float32), np.array([r for _, r in pairs])

    def quality(cut):
        right = (relevant & (scores >= cut)).sum()
        return (1 + beta**2) * right / ((scores >= cut).sum() + beta**2 * relevant.sum())

    cut, best = best_cut(scores, relevant, beta, grid)
    assert best == pytest.approx(quality(cut)) == max(map(quality, GRID if grid else scores))


def test_the_reported_f_is_scikit_learns():
    cut, best = best_cut(SCORES, RELEVANT, 2)
    assert best == pytest.approx(fbeta_score(RELEVANT.ravel(), SCORES.ravel() >= cut, beta=2))


@pytest.mark.parametrize("threshold", ["shared", "fixed", "scut", "proportional", "rcut"])
def test_beta_trades_precision_for_recall_under_every_rule(threshold):
    fewer, usual, more = (sent(threshold=threshold, beta=beta) for beta in (0.7, 1, 2))
    assert 0 < fewer.sum() < usual.sum() < more.sum()
    assert RELEVANT[fewer].mean() > RELEVANT[more].mean()


def test_proportional_keeps_each_members_share():
    assert np.allclose(sent(threshold="proportional").mean(axis=0), RELEVANT.mean(axis=0), atol=0.001)


def test_rcut_gives_its_places_to_active_members():
    active = np.arange(8) > 2
    assert (sent(active, threshold="rcut", top=2)[:, active].sum(axis=1) == 2).all()
    assert sent(threshold="rcut", top=50).all()


def test_scut_falls_back_for_a_member_with_nothing_relevant():
    relevant = RELEVANT & (np.arange(8) > 0)

    def first(**choices):
        return choose_rule(SCORES, relevant, relevant.mean(axis=0), np.ones(8, bool), Choices(**choices)).values[0]

    assert first(threshold="scut") == first(threshold="shared")
    assert first(threshold="scut", grid=True) == 0.5
