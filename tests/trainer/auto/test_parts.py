import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from streamfilter.model.auto.combiner import network
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.auto.weights import Weights
from trainer.auto.network import fit_network
from trainer.auto.svm import GrowingSvm
from trainer.auto.thresholds import thresholds


def rows_of(matrix):
    sparse = csr_array(matrix.astype(np.float32))
    return Rows(sparse.data, sparse.indices, sparse.indptr.astype(np.int64))


def test_the_svm_reaches_the_optimum_of_its_loss_from_a_warm_start():
    random = np.random.default_rng(0)
    rows, targets, importance = random.random((30, 8)) / 2, random.random((30, 2)) < 0.3, random.random(30) + 0.1
    svm = GrowingSvm(rows_of(rows), 8, targets, cost=2)
    svm.fit(np.ones(10, np.float32), passes=3)
    found = svm.fit(importance.astype(np.float32), passes=200)
    for member, wanted in enumerate(targets.T):

        def loss(weights, wanted=wanted):
            shortfall = np.maximum(np.where(wanted, 1 - rows @ weights, rows @ weights), 0)
            return weights @ weights + 2 * importance @ shortfall**2

        assert found[:, member] == pytest.approx(minimize(loss, np.zeros(8)).x, abs=1e-3)


def test_byte_weights_multiply_like_the_floats():
    random = np.random.default_rng(0)
    matrices, rows = random.normal(size=(2, 50, 7)).astype(np.float32), random.random((4, 50)) / 5
    assert Weights.of(list(matrices)).times(rows_of(rows)) == pytest.approx(
        np.swapaxes(rows @ matrices, 0, 1), abs=0.02
    )


def test_the_merged_network_learns_what_no_line_can():
    random = np.random.default_rng(0)
    inputs = random.normal(5, 3, (40_000, 8)).astype(np.float32)
    chance = np.where((inputs[:, 0] > 5) ^ (inputs[:, 1] > 5), 0.8, 0.1)
    layers = fit_network(inputs, np.full(len(inputs), -1, np.float32), random.random(len(inputs)) < chance)
    assert np.abs(expit(network(inputs, layers) - 1) - chance).mean() < 0.05


def test_a_threshold_is_half_the_f_that_it_yields_and_lower_for_a_hard_member():
    scores = np.random.default_rng(0).beta(0.3, 3, (5000, 1)).astype(np.float32)
    (cut,) = thresholds(scores, np.array([True]), 1.0)
    assert cut == pytest.approx(scores[scores >= cut].sum() / ((scores >= cut).sum() + scores.sum()), abs=0.005)
    easy, hard = thresholds(np.hstack([scores, scores / 3]), np.array([True, True]), 1.0)
    assert hard < easy < cut
