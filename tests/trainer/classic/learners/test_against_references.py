"""The learners fit all members at once. Each must give what scikit-learn gives for one member at a time."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from streamfilter.errors import ModelError, TrainingError
from streamfilter.model.classic.classifiers import sigmoid
from trainer.classic.choices import Choices
from trainer.classic.learners import LEARNERS, Problem, svm, tree
from trainer.classic.sampling import smote
from trainer.methods import make_fitter

RANDOM = np.random.default_rng(0)
TOPICS = RANDOM.random((260, 3)) < [0.3, 0.15, 0.1]
COUNTS = RANDOM.poisson(0.4 + TOPICS @ (1.5 * (RANDOM.random((3, 30)) < 0.25))).astype(np.float32)
TRAIN, TEST, RELEVANT = COUNTS[:200], COUNTS[200:], TOPICS[:200]
PLAIN = Problem.of(csr_array(TRAIN), RELEVANT, ~RELEVANT)
IGNORING = Problem.of(csr_array(TRAIN), RELEVANT, ~RELEVANT & (RANDOM.random(RELEVANT.shape) < 0.8))
SELECTED = replace(smote(IGNORING), terms=RANDOM.random((30, 3)) < 0.7)


def each_member(problem, reference, prepare=lambda rows: rows):
    """FittedClassifiers references, each with the test rows as it must see them."""
    for member in range(problem.members):
        own, relevant, weights = problem.examples_of(member)
        columns = slice(None) if problem.terms is None else problem.terms[:, member]
        rows = prepare(problem.rows.toarray())[own][:, columns]
        yield member, reference.fit(rows, relevant, sample_weight=weights), prepare(TEST)[:, columns]


def outputs(learner, problem, **choices):
    return LEARNERS[learner](problem, Choices(**choices)).output(csr_array(TEST))


@pytest.mark.parametrize("problem", [PLAIN, smote(IGNORING), SELECTED], ids=["plain", "balanced", "selected"])
def test_linear_svm(problem):
    shared = partial(svm.linear, tolerance=1e-3, epochs=100)
    ours = (shared if problem.terms is None else svm.linear_on_own_terms)(problem, cost=0.5).output(csr_array(TEST))
    for member, reference, rows in each_member(problem, LinearSVC(C=0.5, tol=1e-6), normalize):
        assert np.allclose(ours[:, member], reference.decision_function(rows), atol=0.02)


@pytest.mark.parametrize("problem", [PLAIN, smote(IGNORING)], ids=["plain", "balanced"])
@pytest.mark.parametrize(
    ("kernel", "reference"),
    [("rbf", SVC(gamma=0.5)), ("polynomial", SVC(kernel="poly", degree=2, gamma=0.5**0.5, coef0=0.5**0.5))],
)
def test_kernel_svm(problem, kernel, reference):
    ours = outputs("svm", problem, kernel=kernel)
    for member, fitted, rows in each_member(problem, reference, normalize):
        assert np.allclose(ours[:, member], fitted.decision_function(rows), atol=0.01)


def test_a_kernel_svm_refuses_a_corpus_that_would_exhaust_memory(monkeypatch):
    monkeypatch.setattr(svm, "MAX_KERNEL_EXAMPLES", 100)
    with pytest.raises(TrainingError, match="at most 100, and this corpus gives 200"):
        outputs("svm", PLAIN, kernel="rbf")


@pytest.mark.parametrize(
    ("learner", "reference", "problem"),
    [
        ("multinomial", MultinomialNB(), PLAIN),
        ("multinomial", MultinomialNB(), smote(IGNORING)),
        ("bernoulli", BernoulliNB(), PLAIN),
        ("bernoulli", BernoulliNB(), SELECTED),
    ],
)
def test_naive_bayes(problem, learner, reference):
    ours = outputs(f"{learner}-bayes", problem)
    for member, fitted, rows in each_member(problem, reference):
        # Only the prior differs: ours adds one to each class, so that a member with no example has one.
        assert np.allclose(ours[:, member], np.diff(fitted.predict_joint_log_proba(rows))[:, 0], atol=0.06)


def test_gaussian_bayes():
    smoothing = 0.1 * TRAIN.var(axis=0).mean() / TRAIN.var(axis=0).max()
    ours = outputs("gaussian-bayes", PLAIN)
    for member, fitted, rows in each_member(PLAIN, GaussianNB(var_smoothing=smoothing)):
        assert np.allclose(ours[:, member], np.diff(fitted.predict_joint_log_proba(rows))[:, 0], atol=0.06)


def test_rocchio():
    rows = normalize(TRAIN)
    profiles = normalize([rows[own].mean(axis=0) - rows[~own].mean(axis=0) for own in RELEVANT.T])
    assert np.allclose(outputs("rocchio", PLAIN), normalize(TEST) @ profiles.T, atol=1e-5)


def test_nearest_neighbours():
    reference = KNeighborsClassifier(7, metric="cosine", weights=lambda distances: (1 - distances) ** 2)
    shares = np.column_stack([both[:, 1] for both in reference.fit(TRAIN, RELEVANT).predict_proba(TEST)])
    close = np.isclose(sigmoid(outputs("knn", PLAIN, neighbours=7)), shares, atol=0.011)
    assert close.mean() > 0.98  # examples may tie for the last place


def test_trees_give_add_one_probabilities():
    ours = sigmoid(outputs("tree", PLAIN, pruning=0))
    for member, own in enumerate(RELEVANT.T):
        reference = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(csr_array(TRAIN), own)
        together = reference.apply(TEST)[:, None] == reference.apply(TRAIN)
        assert np.allclose(ours[:, member], ((together & own).sum(axis=1) + 1) / (together.sum(axis=1) + 2))


def test_pruning_shrinks_trees():
    full, pruned = (len(tree.fit(PLAIN, Choices(pruning=bits)).features) for bits in (0, 4))
    assert 3 < pruned < full


def test_a_tree_reads_as_rules(invented_corpus):
    model = make_fitter("tree,weighting=binary", "en").fit(invented_corpus)
    rules = tree.rules(model, "saltmarsh")
    assert all(rule.startswith("if ") and " then 0." in rule for rule in rules)
    assert sum(int(rule.split()[-1][:-1]) for rule in rules) == 2 * len(invented_corpus.debates)
    assert f'"{model.profile("saltmarsh")[0][0]}"' in rules[0]
    with pytest.raises(ModelError, match="--method tree"):
        tree.rules(make_fitter("rocchio", "en").fit(invented_corpus), "saltmarsh")


def test_the_first_stump_is_the_one_that_lowers_the_exponential_loss_most():
    classifier = LEARNERS["boosting"](PLAIN, Choices(rounds=1))
    for member, own in enumerate(RELEVANT.T):
        tables = [[[(side & (own == kind)).sum() for kind in (False, True)] for side in (~t, t)] for t in TRAIN.T > 0]
        best = np.sqrt(np.prod(tables, axis=2)).sum(axis=1).argmin()
        absent, present = (np.log((yes + 1) / (no + 1)) for no, yes in tables[best])
        assert np.allclose(classifier.output(csr_array(TEST))[:, member], np.where(TEST[:, best] > 0, present, absent))


def test_each_round_of_boosting_lowers_the_loss():
    def loss(rounds):
        log_odds = LEARNERS["boosting"](PLAIN, Choices(rounds=rounds)).output(PLAIN.rows)
        return np.exp(-PLAIN.signs * log_odds / 2).sum(axis=0)

    assert (np.diff([loss(rounds) for rounds in (1, 2, 3, 10)], axis=0) < 0).all()
