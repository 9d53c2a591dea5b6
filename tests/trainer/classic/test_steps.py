import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import normalize

from streamfilter.demo import parliament
from streamfilter.model.classic.classifiers import sigmoid
from streamfilter.model.classic.features import Features
from trainer.classic.calibration import calibrate
from trainer.classic.choices import Choices
from trainer.classic.examples import Examples
from trainer.classic.learners import Problem
from trainer.classic.sampling import reliable_negatives, smote
from trainer.classic.selection import fit_features, term_scores
from trainer.corpus import Corpus
from trainer.measures import f_measure
from trainer.methods import classic_fitter

RANDOM = np.random.default_rng(1)
TOPICS = RANDOM.integers(0, 4, 150)
COUNTS = RANDOM.poisson(0.2 + (RANDOM.random((4, 200)) < 0.15)[TOPICS]).astype(np.float32)
RELEVANT = (TOPICS[:, None] == np.arange(3)) & (RANDOM.random((150, 3)) < [0.8, 0.4, 0.2])
ROWS, IDF = csr_array(COUNTS), np.ones(200, np.float32)


def test_weightings():
    reference = TfidfTransformer(sublinear_tf=True).fit(COUNTS)
    expected = {"tfidf": reference.transform(COUNTS).toarray(), "binary": COUNTS > 0, "counts": COUNTS}
    for weighting, rows in expected.items():
        assert np.allclose(Features(weighting, np.arange(200), reference.idf_).rows(ROWS).toarray(), rows, atol=1e-6)


@pytest.mark.parametrize(
    ("criterion", "reference"),
    [
        ("document-frequency", lambda term, label: (term & label).sum()),
        ("information-gain", lambda term, label: mutual_info_score(term, label) / np.log(2)),
        ("chi-square", lambda *both: chi2_contingency(np.histogram2d(*np.array(both, int), 2)[0], False).statistic),
    ],
)
def test_term_scores(criterion, reference):
    for ours, label in zip(term_scores(ROWS, RELEVANT, criterion), RELEVANT.T, strict=True):
        assert np.allclose(ours[:20], [reference(term, label) for term in COUNTS.T[:20] > 0])


@pytest.mark.parametrize("scope", ["member", "sum", "mean", "max"])
def test_selection_keeps_the_best_terms_by_the_reduction_factor(scope):
    scores = np.array(list(term_scores(ROWS, RELEVANT, "chi-square")))
    features, terms = fit_features(ROWS, RELEVANT, IDF, Choices(selection="chi-square", scope=scope, reduction=2.5))
    merged = {"member": scores[1], "sum": scores.sum(0), "mean": RELEVANT.mean(0) @ scores, "max": scores.max(0)}[scope]
    kept = features.columns if terms is None else features.columns[terms[:, 1]]
    assert len(kept) == 80
    assert merged[kept].min() >= np.delete(merged, kept).max() - 1e-9


def test_a_projection_keeps_the_main_directions():
    features, _ = fit_features(ROWS, RELEVANT, IDF, Choices(weighting="counts", projection="svd", dimensions=4))
    lengths = np.linalg.norm(features.rows(ROWS).toarray(), axis=0)
    assert np.allclose(lengths, np.linalg.svd(COUNTS, compute_uv=False)[:4], rtol=0.01)


def test_reliable_negatives_are_those_of_2_means_run_for_each_member():
    rows, ours = normalize(COUNTS), reliable_negatives(ROWS, RELEVANT, settled=0)
    for member, positive in enumerate(RELEVANT.T):
        near, before = positive, None
        while not np.array_equal(near, before):
            to_near, to_far = normalize([rows[near].mean(axis=0), rows[~near].mean(axis=0)]) @ rows.T
            near, before = (to_near > to_far) | positive, near
        assert np.array_equal(ours[:, member], ~near)
        assert not ours[member == TOPICS, member].any(), (
            "unlabelled speeches on the member's own topic are no negatives"
        )


def test_a_cluster_that_snowballs_goes_back_to_its_first_round():
    # Topics shade into each other along an arc, with the member at one end and a knot of formulas at the other.
    angles = np.concatenate([np.linspace(0, 0.3, 90), np.full(10, 1.5)])
    rows = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    positive = np.arange(100)[:, None] < 2
    to_near, to_far = normalize([rows[:2].mean(axis=0), rows[2:].mean(axis=0)]) @ rows.T
    assert np.array_equal(reliable_negatives(csr_array(rows), positive)[:, 0], to_near <= to_far)
    assert (to_near <= to_far).sum() > 50


def test_smote_balances_members_with_any_number_of_speeches():
    relevant = np.arange(150)[:, None] < [0, 1, 2, 20, 100]
    problem = smote(Problem.of(ROWS, relevant, ~relevant))
    assert np.allclose(problem.sizes[0], [0, 149, 148, 130, 100])
    assert set(problem.signs[150:].nonzero()[1]) == {2, 3}
    between = problem.rows[150:][problem.signs[150:, 2] > 0].toarray()
    assert ((between >= COUNTS[:2].min(axis=0) - 1e-5) & (between <= COUNTS[:2].max(axis=0) + 1e-5)).all()
    assert len(np.unique(between, axis=0)) == len(between)


@pytest.mark.parametrize("scale", [0.01, 1, 300])
def test_calibration_recovers_each_members_probabilities_at_any_scale(scale):
    random = np.random.default_rng(0)
    outputs = random.normal(size=(8000, 4))
    chances = sigmoid(outputs * [2, 2, 3, 2] + [-3, -2, -4, -3])
    weights = np.ones(outputs.shape) * [1, 1, 1, 0]
    slopes, offsets = calibrate(outputs * scale, random.random(outputs.shape) < chances, weights)
    errors = np.abs(sigmoid(outputs * scale * slopes + offsets) - chances).mean(axis=0)
    assert (errors < [0.01, 0.01, 0.01, 0.04]).all()


def test_calibration_never_reverses_a_ranking():
    outputs = np.linspace(-1, 1, 400).reshape(-1, 2)
    assert (calibrate(outputs, outputs < -0.5, np.ones(outputs.shape))[0] > 0).all()


@pytest.mark.parametrize("validation", ["latest", "holdout", "kfold"])
def test_validation_holds_out_whole_debates(validation, invented_corpus):
    examples = Examples.of(invented_corpus, "speeches")
    rounds = examples.held_out(Choices(validation=validation))
    for held in rounds:
        assert len(set(examples.groups[held])) == 24
        assert not set(examples.groups[held]) & set(examples.groups[~held])
    assert (np.sum(rounds, axis=0) == 1).all() == (validation == "kfold")
    assert (examples.groups[rounds[0]].min() == 96) == (validation == "latest")


def test_undated_debates_have_no_latest_and_are_held_out_at_random():
    examples = Examples.of(Corpus.of(s.model_copy(update={"date": None}) for s in parliament.speeches(40)), "debates")
    assert np.array_equal(examples.held_out(Choices()), examples.held_out(Choices(validation="holdout")))


def test_combined_balancing_gives_each_member_the_better_classifier(invented_corpus):
    fitter = classic_fitter("paper-combined", "en")
    fitted = fitter.fit_classifiers(invented_corpus)
    counts, relevant = fitted.training

    def quality(balancing):
        model = fitted.model(fitter.choices.model_copy(update={"balancing": balancing}), {})
        sent = model.scorer.machine.output(fitted.features.rows(counts)) >= model.rule.values
        return f_measure((sent & relevant).sum(axis=0), sent.sum(axis=0), relevant.sum(axis=0))

    assert not np.array_equal(quality("none"), quality("smote"))
    assert np.array_equal(quality("combined"), np.maximum(quality("none"), quality("smote")))
