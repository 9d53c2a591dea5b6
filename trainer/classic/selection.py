"""Term selection and extraction."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr
from sklearn.utils.extmath import randomized_svd

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.model.classic.features import Features, presence
from trainer.classic.choices import Choices

MIN_TERMS = 50
"""A reduction factor that suits a parliament would leave a small corpus with no term at all."""


def _information_gain(both: Floats, term: Floats, label: float, size: int) -> Floats:
    """The expected mutual information of a term's presence and a label, in bits."""

    def entropy(*counts: Floats | float) -> Floats:
        return np.asarray(sum(entr(count / size) for count in counts))

    joint = entropy(both, term - both, label - both, size - term - label + both)
    return np.asarray((entropy(term, size - term) + entropy(label, size - label) - joint) / np.log(2))


def _chi_square(both: Floats, term: Floats, label: float, size: int) -> Floats:
    spread = term * (size - term) * label * (size - label)
    return np.asarray(size * (both * size - term * label) ** 2 / np.maximum(spread, 1))


_CRITERIA: dict[str, Callable[[Floats, Floats, float, int], Floats]] = {
    "document-frequency": lambda both, term, label, size: both,
    "information-gain": _information_gain,
    "chi-square": _chi_square,
}


def term_scores(counts: Sparse, relevant: Bools, criterion: str) -> Iterator[Floats]:
    """For each member in turn, what each term is worth."""
    found = presence(counts)
    frequencies = np.bincount(found.indices, minlength=found.shape[1]).astype(float)
    together = csr_array(relevant.T, dtype=np.float32) @ found
    for member, size in enumerate(relevant.sum(axis=0)):
        yield _CRITERIA[criterion](together[[member]].toarray()[0].astype(float), frequencies, size, len(relevant))


def fit_features(counts: Sparse, relevant: Bools, idf: Floats, choices: Choices) -> tuple[Features, Bools | None]:
    """The features, and which of them each member may use if members differ."""
    columns, terms = (np.arange(len(idf)), None) if choices.selection == "none" else _select(counts, relevant, choices)
    features = Features(choices.weighting, columns, idf)
    if choices.projection == "svd":
        rows = features.rows(counts)
        *_, components = randomized_svd(rows, min(choices.dimensions, *rows.shape), n_iter=4, random_state=0)
        features = replace(features, projection=np.ascontiguousarray(components.T, np.float32))
    return features, terms


def _select(counts: Sparse, relevant: Bools, choices: Choices) -> tuple[Ints, Bools | None]:
    size = max(round(counts.shape[1] / choices.reduction), MIN_TERMS)

    def best(scores: Floats) -> Ints:
        return np.sort(np.argsort(-scores, kind="stable")[:size])

    scores = term_scores(counts, relevant, choices.selection)
    if choices.scope == "member":
        own = [best(member) for member in scores]
        columns = np.unique(own)
        return columns, np.column_stack([np.isin(columns, member) for member in own])
    total = np.zeros(counts.shape[1])
    for member, prior in zip(scores, relevant.mean(axis=0), strict=True):
        if choices.scope == "max":
            np.maximum(total, member, out=total)
        else:
            total += member * (prior if choices.scope == "mean" else 1)
    return best(total), None
