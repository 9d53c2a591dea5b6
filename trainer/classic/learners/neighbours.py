"""k nearest neighbours. A document's neighbours are found once, and vote for all members."""

import numpy as np
from scipy.sparse import csr_array

from streamfilter.model.classic.features import unit
from streamfilter.model.classic.similarity import Neighbours
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem


def fit(problem: Problem, choices: Choices) -> Neighbours:
    return Neighbours(unit(problem.rows), csr_array(problem.signs.T > 0, dtype=np.float32), choices.neighbours)
