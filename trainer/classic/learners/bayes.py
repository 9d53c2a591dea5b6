"""Naive Bayes. The estimates are sums over examples, so a matrix product gives all members'. Outputs are log-odds."""

import numpy as np

from streamfilter.arrays import Floats
from streamfilter.model.classic.features import presence, with_values
from streamfilter.model.classic.linear import Linear
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem

_VARIANCE_FLOOR = 0.1
"""As a share of the mean feature's variance. Most terms never occur in a member's examples, and so have none."""


def multinomial(problem: Problem, choices: Choices) -> Linear:
    # Add-one smoothing, where one is the value of a typical occurrence: a whole one would drown tf-idf weights.
    smoothing = min(float(problem.rows.data.mean()), 1.0) if problem.rows.nnz else 1.0

    def log_shares(sums: Floats) -> Floats:
        # Shares of all features: among a member's own terms alone, none would stand out as theirs.
        return np.asarray(np.log((sums + smoothing) / (sums + smoothing).sum(axis=0, dtype=float)))

    positive, negative = map(log_shares, problem.sums(problem.rows))
    return Linear("values", problem.mask(positive - negative), _biases(problem))


def bernoulli(problem: Problem, choices: Choices) -> Linear:
    found = problem.sums(presence(problem.rows))
    positive, negative = ((sums + 1.0) / (size + 2.0) for sums, size in zip(found, problem.sizes, strict=True))
    absent = np.log((1 - positive) / (1 - negative))
    return Linear("presence", problem.mask(np.log(positive / negative) - absent), _biases(problem, absent))


def gaussian(problem: Problem, choices: Choices) -> Linear:
    rows, squares = problem.rows, with_values(problem.rows, problem.rows.data**2)
    floor = _VARIANCE_FLOOR * np.mean(squares.mean(axis=0) - rows.mean(axis=0) ** 2) + 1e-9
    coefficients = []
    for sums, square_sums, size in zip(problem.sums(rows), problem.sums(squares), problem.sizes, strict=True):
        mean = sums / np.maximum(size, 1)
        variance = np.maximum(square_sums / np.maximum(size, 1) - mean**2, 0) + floor
        coefficients.append((-(mean**2 / variance + np.log(variance)) / 2, mean / variance, -0.5 / variance))
    constant, linear, square = (positive - negative for positive, negative in zip(*coefficients, strict=True))
    return Linear("values", problem.mask(linear), _biases(problem, constant), problem.mask(square))


def _biases(problem: Problem, by_feature: Floats | None = None) -> Floats:
    positives, negatives = problem.sizes
    constant = 0 if by_feature is None else problem.mask(by_feature).sum(axis=0, dtype=float)
    return np.asarray(np.log((positives + 1) / (negatives + 1)) + constant, np.float32)
