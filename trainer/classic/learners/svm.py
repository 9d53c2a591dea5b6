"""Support vector machines, on unit rows."""

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.svm import SVC, LinearSVC

from streamfilter.arrays import Floats, Sparse
from streamfilter.errors import TrainingError
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.classic.features import unit
from streamfilter.model.classic.linear import Linear
from streamfilter.model.classic.similarity import Kernel, apply_kernel, cosines
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem
from trainer.svm import sweep

MAX_KERNEL_EXAMPLES = 20_000
_TOLERANCE, _MAX_EPOCHS = 0.04, 20
"""The descent ends when no dual variable moves by more than this in an epoch: about `LinearSVC`'s `tol=0.1`."""


def fit(problem: Problem, choices: Choices) -> Linear | Kernel:
    if choices.kernel != "linear":
        return kernel(problem, choices)
    return linear(problem, choices.cost) if problem.terms is None else linear_on_own_terms(problem, choices.cost)


def linear(problem: Problem, cost: float, tolerance: float = _TOLERANCE, epochs: int = _MAX_EPOCHS) -> Linear:
    """What `LinearSVC` gives each member, from the solver that fits all at once. The last column is the intercept."""
    matrix = hstack([unit(problem.rows), csr_array(np.ones((problem.rows.shape[0], 1), np.float32))], format="csr")
    rows = Rows(matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64))
    costs = np.full(matrix.shape[0], 2 * cost, np.float32)  # the solver halves the squared error; `LinearSVC` does not
    duals, weights = (np.zeros((size, problem.members), np.float32) for size in matrix.shape)
    # An example with no term could only jerk the intercept about, and a document with none is never scored.
    random, useful = np.random.default_rng(0), np.flatnonzero(np.diff(problem.rows.indptr))
    for _ in range(epochs):
        before, order = duals.copy(), random.permutation(useful)
        sweep(rows, problem.signs, -1.0, costs, problem.positive_weights, order, duals, weights)
        if np.abs(duals - before).max() < tolerance:
            break
    return Linear("unit", weights[:-1], weights[-1])


def linear_on_own_terms(problem: Problem, cost: float) -> Linear:
    """One `LinearSVC` for each member, since members who each have their own terms can share no work."""
    weights, biases = np.zeros((problem.rows.shape[1], problem.members), np.float32), _trivial_biases(problem)
    for member, (features, *examples) in enumerate(problem.each_member(unit(problem.rows))):
        if not biases[member]:
            svc = LinearSVC(C=cost, random_state=0).fit(*examples)
            weights[features, member], biases[member] = svc.coef_[0], svc.intercept_[0]
    return Linear("unit", weights, biases)


def _trivial_biases(problem: Problem) -> Floats:
    """-1 for a member with no positive and 1 for one with no negative, whom scikit-learn refuses. Otherwise 0."""
    return np.where(problem.sizes[0] == 0, -1, problem.sizes[1] == 0).astype(np.float32)


def kernel(problem: Problem, choices: Choices) -> Kernel:
    """One `SVC` for each member, on a Gram matrix that they share."""
    rows, real = unit(problem.rows), problem.real
    if real > MAX_KERNEL_EXAMPLES:
        raise TrainingError(
            f"a kernel SVM compares every pair of examples, so it takes at most {MAX_KERNEL_EXAMPLES:,}, and this "
            f"corpus gives {real:,}: use kernel=linear, or examples=transcripts"
        )

    def gram(some: Sparse, others: Sparse) -> Floats:
        return np.concatenate([apply_kernel(choices.kernel, block) for block in cosines(some, others.T.tocsr())])

    shared = gram(rows[:real], rows[:real]).astype(float)
    votes, biases = np.zeros((problem.members, rows.shape[0]), np.float32), _trivial_biases(problem)
    for member in np.flatnonzero(biases == 0).tolist():
        used, relevant, weights = problem.examples_of(member)
        own = used[used < real]
        matrix = shared if len(own) == real else shared[np.ix_(own, own)]
        if len(own) < len(used):
            extra = gram(rows[used[len(own) :]], rows[used])
            matrix = np.block([[matrix, extra[:, : len(own)].T], [extra]])
        svc = SVC(C=choices.cost, kernel="precomputed").fit(matrix, relevant, weights)
        votes[member, used[svc.support_]], biases[member] = svc.dual_coef_[0], svc.intercept_[0]
    return Kernel(rows, csr_array(votes), choices.kernel, biases).keep(np.arange(problem.members))
