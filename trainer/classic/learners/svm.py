"""Support vector machines, on unit rows."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import SVC

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.errors import TrainingError
from streamfilter.model.classic.features import unit, with_values
from streamfilter.model.classic.linear import Linear
from streamfilter.model.classic.similarity import Kernel, apply_kernel, cosines
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem

MAX_KERNEL_EXAMPLES = 20_000
_TOLERANCE, _MAX_EPOCHS = 0.1, 20


def fit(problem: Problem, choices: Choices) -> Linear | Kernel:
    return linear(problem, choices.cost) if choices.kernel == "linear" else kernel(problem, choices)


def linear(problem: Problem, cost: float, tolerance: float = _TOLERANCE, epochs: int = _MAX_EPOCHS) -> Linear:
    """The objective of scikit-learn's `LinearSVC`, by the same dual coordinate descent, for all members in one pass.

    Reading an example once for all members is many times faster than one `LinearSVC` for each.
    """
    rows, real, members = unit(problem.rows), len(problem.signs), problem.members
    allowed = np.ones((1, members), np.float32) if problem.terms is None else problem.terms.astype(np.float32, "C")
    squares = with_values(rows, rows.data**2)
    lengths = np.ones((rows.shape[0], 1), np.float32) if problem.terms is None else squares @ allowed
    lengths = np.broadcast_to(lengths, (rows.shape[0], members))
    weights, biases = np.zeros((rows.shape[1], members), np.float32), np.zeros(members, np.float32)
    real_state = problem.signs, np.zeros((real, members), np.float32)
    synthetic_state = problem.owners, np.zeros(len(problem.owners), np.float32)
    slack = np.array([np.full(members, 0.5 / cost), 0.5 / (cost * problem.emphasis)], np.float32)
    cells = rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
    random = np.random.default_rng(0)
    for _ in range(epochs):
        order = random.permutation(rows.shape[0])
        if _epoch(order, *cells, lengths, allowed, slack, *real_state, *synthetic_state, weights, biases) < tolerance:
            break
    return Linear("unit", weights, biases)


@compiled
def _step(margin: float, sign: int, dual: float, slack: float, length: float) -> tuple[float, float]:
    """The change in one dual variable, and how far it was from optimal."""
    curvature = length + 1 + slack
    change = max(-dual, -(sign * margin - 1 + slack * dual) / curvature)
    return change, abs(change) * curvature


@compiled
def _epoch(
    order: Ints,
    values: Floats,
    columns: Ints,
    bounds: Ints,
    lengths: Floats,
    allowed: Floats,
    slack: Floats,
    signs: Ints,
    duals: Floats,
    owners: Ints,
    synthetic_duals: Floats,
    weights: Floats,
    biases: Floats,
) -> float:
    """Visit each example once. Returns the largest violation of optimality that it met."""
    members, masked, worst = len(biases), len(allowed) > 1, 0.0
    margins, changes = np.empty(members, np.float32), np.empty(members, np.float32)
    for row in order:
        cells = range(bounds[row], bounds[row + 1])
        if row >= len(signs):
            synthetic = row - len(signs)
            owner = owners[synthetic]
            margin = biases[owner]
            for i in cells:
                margin += values[i] * weights[columns[i], owner]
            change, gap = _step(margin, 1, synthetic_duals[synthetic], slack[1, owner], lengths[row, owner])
            if change:
                worst = max(worst, gap)
                synthetic_duals[synthetic] += change
                biases[owner] += change
                for i in cells:
                    weights[columns[i], owner] += change * values[i] * allowed[columns[i] * masked, owner]
            continue
        margins[:] = biases
        for i in cells:
            value, term = values[i], weights[columns[i]]
            for member in range(members):
                margins[member] += value * term[member]
        for member in range(members):
            changes[member] = 0
            sign = signs[row, member]
            if sign:
                own = slack[int(sign > 0), member]
                change, gap = _step(margins[member], sign, duals[row, member], own, lengths[row, member])
                worst = max(worst, gap)
                duals[row, member] += change
                changes[member] = sign * change
        biases += changes
        for i in cells:
            value, term, mask = values[i], weights[columns[i]], allowed[columns[i] * masked]
            for member in range(members):
                term[member] += value * changes[member] * mask[member]
    return worst


def kernel(problem: Problem, choices: Choices) -> Kernel:
    """One `SVC` for each member, on a Gram matrix that they share."""
    rows, real = unit(problem.rows), len(problem.signs)
    if real > MAX_KERNEL_EXAMPLES:
        raise TrainingError(
            f"a kernel SVM compares every pair of examples, so it takes at most {MAX_KERNEL_EXAMPLES:,}, and this "
            f"corpus gives {real:,}: use kernel=linear, or examples=transcripts"
        )

    def gram(some: Sparse, others: Sparse) -> Floats:
        return np.concatenate([apply_kernel(choices.kernel, block) for block in cosines(some, others.T.tocsr())])

    shared = gram(rows[:real], rows[:real]).astype(float)
    votes, biases = np.zeros((problem.members, rows.shape[0]), np.float32), np.zeros(problem.members, np.float32)
    for member in range(problem.members):
        task = problem.task(member)
        if task.relevant.all() or not task.relevant.any():
            biases[member] = 1 if task.relevant.any() else -1
            continue
        own = task.rows[task.rows < real]
        matrix = shared if len(own) == real else shared[np.ix_(own, own)]
        if len(own) < len(task.rows):
            extra = gram(rows[task.rows[len(own) :]], rows[task.rows])
            matrix = np.block([[matrix, extra[:, : len(own)].T], [extra]])
        svc = SVC(C=choices.cost, kernel="precomputed").fit(matrix, task.relevant, task.weights)
        votes[member, task.rows[svc.support_]], biases[member] = svc.dual_coef_[0], svc.intercept_[0]
    return Kernel(rows, csr_array(votes), choices.kernel, biases).keep(np.arange(problem.members))
