"""The paper's two changes to a member's examples: reliable negatives, and SMOTE."""

from dataclasses import replace

import numpy as np
from imblearn.over_sampling import SMOTE
from scipy.sparse import csr_array, vstack

from streamfilter.arrays import Bools, Sparse
from streamfilter.model.classic.features import unit
from trainer.classic.learners import Problem

_MAX_ROUNDS = 30
"""Of 2-means, in case a cluster never settles."""
_SETTLED = 0.01
"""A member's clusters have settled when a round moves no more than this share of the positive one."""
_SMOTE_NEIGHBOURS = 5
"""As in Chawla et al. (2002)."""
_EXTRA_DRAWS = 10
"""Synthetic examples beyond one for each real one, for the sake of members with very few."""


def reliable_negatives(rows: Sparse, positive: Bools, settled: float = _SETTLED) -> Bools:
    """Each member's reliable negatives: the examples that 2-means by cosine leaves outside their positives' cluster.

    A busy member's cluster can snowball until only a knot of formulaic speeches is left outside, and the member would
    then be sent everything. A cluster that grows to most of the corpus goes back to what the first round made it.
    """
    rows = unit(rows)
    total = rows.sum(axis=0).astype(np.float32)
    to_total = rows @ total
    near = positive.T.copy()
    sums = (csr_array(near, dtype=np.float32) @ rows).toarray()
    moving = np.flatnonzero(positive.any(axis=0))
    for number in range(_MAX_ROUNDS):
        if not len(moving):
            break
        centres = sums[moving]
        to_near = (rows @ centres.T).T
        # The two clusters add up to the total, so one product serves both. Cross-multiplying spares empty ones.
        lengths = [np.linalg.norm(part, axis=1, keepdims=True) for part in (centres, total - centres)]
        now = (to_near * lengths[1] > (to_total - to_near) * lengths[0]) | positive.T[moving]
        usable = ~now.all(axis=1)
        moving, now = moving[usable], now[usable]
        moves = csr_array(now.astype(np.float32) - near[moving])
        sums[moving] += (moves @ rows).toarray()
        near[moving] = now
        if number == 0:
            first = near.copy()
        sizes = now.sum(axis=1)
        runaway = sizes > len(positive) / 2
        near[moving[runaway]] = first[moving[runaway]]
        moving = moving[(np.diff(moves.indptr) > settled * sizes) & ~runaway]
    return np.ascontiguousarray(~near.T)


def smote(problem: Problem) -> Problem:
    """Give each member's positives the weight of their negatives.

    Drawing a synthetic example for every missing positive would multiply the corpus by the number of members. So about
    one is drawn for each real one, and weights make up the rest. A lone positive is only weighted.
    """
    parts, owners, weights = [problem.rows], [], np.ones(problem.members, np.float32)
    for member, signs in enumerate(problem.signs.T):
        own, negatives = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
        if not 0 < len(own) < len(negatives):
            continue
        wanted = min(len(own) + _EXTRA_DRAWS, len(negatives) - len(own)) if len(own) > 1 else 0
        weights[member] = len(negatives) / (len(own) + wanted)
        if wanted:
            neighbours = min(_SMOTE_NEIGHBOURS, len(own) - 1)
            sampler = SMOTE(sampling_strategy={1: len(own) + wanted}, k_neighbors=neighbours, random_state=0)
            # SMOTE looks at the positives alone, but insists on seeing two classes.
            drawn, _ = sampler.fit_resample(problem.rows[[*own, negatives[0]]], [1] * len(own) + [0])
            parts.append(csr_array(drawn[-wanted:], dtype=np.float32))
            owners += [member] * wanted
    signs = np.vstack([problem.signs, np.eye(problem.members, dtype=np.int8)[owners]])
    return replace(problem, rows=vstack(parts, format="csr"), signs=signs, positive_weights=weights)
