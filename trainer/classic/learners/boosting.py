"""AdaBoost with confidence-rated stumps that ask whether a term is present.

The stumps add up to one weight for each term, so serving them is a single matrix product.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats, Sparse
from streamfilter.model.classic.features import presence
from streamfilter.model.classic.linear import Linear
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem


def fit(problem: Problem, choices: Choices) -> Linear:
    weights = np.zeros((problem.rows.shape[1], problem.members), np.float32)
    biases, found = np.zeros(problem.members, np.float32), presence(problem.rows).astype(float)
    for member, (features, matrix, relevant, importance) in enumerate(problem.each_member(found)):
        weights[features, member], biases[member] = _boost(matrix.T, relevant, importance, choices.rounds)
    return Linear("presence", weights, biases)


def _boost(postings: Sparse, relevant: Bools, example_weights: Floats, rounds: int) -> tuple[Floats, float]:
    """Log-odds for each term's presence, and for a document with none. `postings` is shaped (terms, examples)."""
    classes = [postings[:, ~relevant], postings[:, relevant]]
    masses = [example_weights[~relevant], example_weights[relevant]]
    weights, bias = np.zeros(postings.shape[0]), 0.0
    for _ in range(rounds):
        totals = np.array([[mass.sum()] for mass in masses])
        if totals.sum() < 1:  # the loss bounds the errors, so none is left: more rounds would only inflate the odds
            break
        present = np.array([terms @ mass for terms, mass in zip(classes, masses, strict=True)])
        absent = np.maximum(totals - present, 0)
        best = np.argmin(np.sqrt(present[0] * present[1]) + np.sqrt(absent[0] * absent[1]))
        (against, in_favour) = np.array([absent[:, best], present[:, best]]).T + totals.sum() / len(relevant)
        without, with_term = np.log(in_favour / against) / 2
        weights[best] += 2 * (with_term - without)
        bias += 2 * without
        for sign, terms, mass in zip((-1, 1), classes, masses, strict=True):
            mass *= np.exp(-sign * without)
            mass[terms.indices[terms.indptr[best] : terms.indptr[best + 1]]] *= np.exp(-sign * (with_term - without))
    return weights, bias
