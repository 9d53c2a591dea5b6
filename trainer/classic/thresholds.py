"""Threshold rules. Each takes scores and the truth, both shaped (documents, members), and gives a decision rule."""

from collections.abc import Callable

import numpy as np

from streamfilter.arrays import Bools, Floats
from streamfilter.model.interface import Rule
from streamfilter.model.rules import LOWEST_THRESHOLD, MemberThresholds, TopMembers
from trainer.classic.choices import Choices
from trainer.measures import f_measure

GRID = np.array([0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9], np.float32)
"""The paper's thresholds. Of several that do equally well, the first wins."""


def best_cut(scores: Floats, relevant: Bools, beta: float, grid: bool = False) -> tuple[float, float]:
    """The threshold with the best F-beta on these pairs, and that F."""
    order = np.argsort(-scores.ravel(), kind="stable")
    ranked, true_positives = scores.ravel()[order], np.concatenate([[0], np.cumsum(relevant.ravel()[order])])
    cuts = GRID if grid else np.unique(scores[relevant])[::-1]
    if not len(cuts):
        return 0.5, 0.0
    alerts = np.searchsorted(-ranked, -cuts, side="right")
    quality = f_measure(true_positives[alerts], alerts, true_positives[-1], beta)
    best = int(np.argmax(quality))
    # Halfway to the next score, since an unseen document falls on either side of the last seen one.
    cut = cuts[best] if grid else (cuts[best] + (ranked[alerts[best]] if alerts[best] < len(ranked) else 0)) / 2
    return float(cut), float(quality[best])


def choose_rule(scores: Floats, relevant: Bools, shares: Floats, active: Bools, choices: Choices) -> Rule:
    """The rule that `choices` asks for. `shares` is each member's share of the training set."""
    if choices.threshold == "rcut":
        return TopMembers(max(round(choices.top * choices.beta), 1), active)
    values = _PER_MEMBER[choices.threshold](scores, relevant, shares, choices)
    return MemberThresholds(np.clip(values, LOWEST_THRESHOLD, 1).astype(np.float32))


def _fixed(scores: Floats, relevant: Bools, shares: Floats, choices: Choices) -> Floats:
    """`cutoff` for everyone, its odds divided by beta squared: a miss costs that much more than a false alert."""
    return np.full(len(shares), choices.cutoff / (choices.cutoff + choices.beta**2 * (1 - choices.cutoff)))


def _shared(scores: Floats, relevant: Bools, shares: Floats, choices: Choices) -> Floats:
    return np.full(len(shares), best_cut(scores, relevant, choices.beta, choices.grid)[0])


def _scut(scores: Floats, relevant: Bools, shares: Floats, choices: Choices) -> Floats:
    """Each member's best threshold. One with no relevant document gets the grid's middle, or the shared threshold."""
    values = np.full(len(shares), GRID[0]) if choices.grid else _shared(scores, relevant, shares, choices)
    for member in np.flatnonzero(relevant.any(axis=0)):
        values[member] = best_cut(scores[:, member], relevant[:, member], choices.beta, choices.grid)[0]
    return values


def _proportional(scores: Floats, relevant: Bools, shares: Floats, choices: Choices) -> Floats:
    wanted = np.minimum(shares * choices.beta, 1)
    return np.array([np.quantile(own, 1 - share) for own, share in zip(scores.T, wanted, strict=True)])


_PER_MEMBER: dict[str, Callable[[Floats, Bools, Floats, Choices], Floats]] = {
    "fixed": _fixed,
    "shared": _shared,
    "scut": _scut,
    "proportional": _proportional,
}
