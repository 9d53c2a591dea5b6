"""Rocchio's classifier: the cosine with a profile, the centre of the positives less that of the negatives."""

import numpy as np

from streamfilter.model.classic.features import unit
from streamfilter.model.classic.linear import Linear
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem


def fit(problem: Problem, choices: Choices) -> Linear:
    sums = problem.sums(unit(problem.rows))
    positive, negative = (total / np.maximum(size, 1) for total, size in zip(sums, problem.sizes, strict=True))
    profiles = problem.mask(positive - negative)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=0), 1e-12)
    return Linear("unit", profiles, np.zeros(problem.members, np.float32))
