import pytest

from benchmarks import reuters

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def stories(real_data):
    return reuters.load(real_data / "reuters-modapte.jsonl.gz")


@pytest.mark.parametrize(
    ("method", "least"), [("svm", 0.86), ("knn", 0.80), ("boosting", 0.78), ("tree", 0.75), ("naive-bayes", 0.72)]
)
def test_break_even_is_as_good_as_the_literature(stories, method, least):
    assert reuters.figures(method, *stories)[0] >= least


def test_the_best_terms_for_acquisitions(stories):
    assert {"stake", "merger", "acquisition"} <= set(reuters.best_terms(stories[0], "acq"))
