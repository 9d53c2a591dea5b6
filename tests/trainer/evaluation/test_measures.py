import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from trainer.evaluation.measures import (
    ConfusionCounts,
    Costs,
    Outcome,
    averages,
    break_even,
    interval,
    measure,
    resample,
)


def outcome(documents=300, seed=0, **changes):
    random = np.random.default_rng(seed)
    scores = random.beta(1, 4, (documents, 15)).round(2)
    relevant = random.random(scores.shape) < scores
    arrays = {"scores": scores, "notified": scores > 0.3, "relevant": relevant, "eligible": np.ones_like(relevant)}
    return Outcome(np.arange(documents), **arrays | {"government": np.zeros_like(relevant)} | changes)


def test_the_worked_example():
    right, wrong, missed = np.array([(0, 1, 1), (2, 1, 0), (1, 1, 1)]).T
    figures = averages(ConfusionCounts(right, wrong, missed, true_negatives=np.ones(3)))
    assert figures["micro_precision"] == 0.5
    assert round(float(figures["macro_precision"]), 2) == 0.39


def test_measures_of_one_table():
    figures = ConfusionCounts(*np.array([6, 4, 2, 88])).measures(Costs(beta=2, miss=2, false_alert=0.25))
    expected = {"precision": 0.6, "recall": 0.75, "f": 30 / 42, "fallout": 4 / 92, "accuracy": 0.94, "error": 0.06}
    assert figures == pytest.approx(expected | {"utility": (6 - 2 * 2 - 4 * 0.25) / 8})


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_averages_are_scikit_learns(average):
    seen = outcome()
    summary, _ = measure(seen, Costs(beta=2), weeks=1)
    expected = metrics.precision_recall_fscore_support(seen.relevant, seen.notified, beta=2, average=average)[:3]
    assert [summary[f"{average}_{name}"] for name in ("precision", "recall", "f")] == pytest.approx(expected)
    area = metrics.roc_auc_score(seen.relevant, seen.scores, average=average)
    assert summary[f"{average}_roc_area"] == pytest.approx(area)


def test_authors_ministers_and_silent_members():
    def grid(*rows):
        return np.array([[cell == "x" for cell in row] for row in rows])

    seen = Outcome(
        np.arange(2),
        scores=np.ones((2, 4)),
        notified=grid("xx.x", "x..."),
        relevant=grid("xxx.", "xx.."),
        eligible=grid("xxxx", ".xxx"),
        government=grid("x...", "...."),
    )
    summary, members = measure(seen, Costs(), weeks=2)
    assert members["right"].tolist() == [1, 1, 0, 0]
    assert np.allclose(members["f"], [1, 2 / 3, 0, np.nan], equal_nan=True)
    assert summary["macro_f"] == pytest.approx(5 / 9)
    assert summary["micro_f"] == pytest.approx(4 / 7)
    assert summary["backbench_f"] == pytest.approx(2 / 5)
    assert summary["never_alerted"] == pytest.approx(1 / 3)
    assert summary["alerts_a_week"] == pytest.approx(1 / 3)


def test_recall_at_10_counts_the_ten_best_members_of_each_document():
    scores = np.tile(np.arange(15) / 15, (300, 1))
    seen = outcome(scores=scores)
    assert measure(seen, Costs(), None)[0]["micro_recall_at_10"] == seen.relevant[:, 5:].sum() / seen.relevant.sum()


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=30), st.randoms())
def test_break_even_does_not_depend_on_the_order_of_ties(pairs, random):
    def point(ordered):
        return break_even(np.array([s for s, _ in ordered], float), np.array([r for _, r in ordered]))

    assert 0 <= point(pairs) <= 1
    assert point(pairs) == pytest.approx(point(random.sample(pairs, len(pairs))))


def test_break_even_is_where_precision_meets_recall():
    assert break_even(np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.array([1, 0, 1, 0, 1], bool)) == pytest.approx(2 / 3)
    assert break_even(np.zeros(10), np.arange(10) < 3) == pytest.approx(0.3)


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    truth = averages(outcome(50_000).counts())["micro_f"]
    bounds = [interval(resample([outcome(100, seed)], 100, Costs())["micro_f"]) for seed in range(100)]
    assert 88 <= sum(low <= truth <= high for low, high in bounds) <= 99
