import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import fbeta_score

from trainer.measures import f_measure


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), st.sampled_from([0.5, 1, 3]))
def test_the_f_measure_is_scikit_learns(pairs, beta):
    relevant, sent = zip(*pairs, strict=True)
    ours = f_measure(sum(map(all, pairs)), sum(sent), sum(relevant), beta)
    assert ours == pytest.approx(fbeta_score(relevant, sent, beta=beta, zero_division=0))
