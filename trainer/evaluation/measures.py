"""Measures of routing, for each member and averaged both ways. docs/evaluation.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from trainer.measures import f_measure, ratio

TOP = 10
RESAMPLES = 1000


class Costs(NamedTuple):
    """What errors weigh: in F, and in utility, where a right alert is worth one."""

    beta: float = 1.0
    miss: float = 1.0
    false_alert: float = 1.0


class Counts(NamedTuple):
    """A contingency table of arrays, whose last axis is the members."""

    right: np.ndarray
    wrong: np.ndarray
    missed: np.ndarray
    spared: np.ndarray

    def pooled(self, members: Bools | slice = slice(None)) -> "Counts":
        return Counts(*(cell[..., members].sum(axis=-1) for cell in self))

    def measures(self, costs: Costs) -> dict[str, Floats]:
        """A ratio of nothing to nothing is zero, so a member who gets no alert has no precision."""
        right, wrong, missed, spared = self
        total = right + wrong + missed + spared
        return {
            "precision": ratio(right, right + wrong),
            "recall": ratio(right, right + missed),
            "f": f_measure(right, right + wrong, right + missed, costs.beta),
            "fallout": ratio(wrong, wrong + spared),
            "accuracy": ratio(right + spared, total),
            "error": ratio(wrong + missed, total),
            "utility": ratio(right - costs.miss * missed - costs.false_alert * wrong, right + missed),
        }


@dataclass(frozen=True)
class Outcome:
    """What happened to some documents. All but `debates` are shaped (documents, judged members)."""

    debates: Ints
    scores: Floats
    notified: Bools
    relevant: Bools
    eligible: Bools
    """False for a document's authors, who count neither way."""
    government: Bools
    """Who spoke for the government."""

    @classmethod
    def pool(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def counts(self, weights: Floats | None = None) -> Counts:
        """Each member's table, or one for each row of weights over the documents."""
        sent, wanted = self.notified, self.relevant
        cells = (cell & self.eligible for cell in (sent & wanted, sent & ~wanted, ~sent & wanted, ~sent & ~wanted))
        return Counts(*(cell.sum(axis=0) if weights is None else weights @ cell for cell in cells))

    def pairs(self, member: int | slice = slice(None)) -> tuple[Floats, Bools]:
        """The scores and the truth of the eligible pairs, of one member or of all."""
        eligible = self.eligible[:, member]
        return self.scores[:, member][eligible], self.relevant[:, member][eligible]


def averages(counts: Counts, costs: Costs = Costs(), backbench: Bools | None = None) -> dict[str, Floats]:  # noqa: B008
    """Micro averages pool the members' tables. Macro averages are over the members with a relevant document."""
    active = counts.right + counts.missed > 0
    figures = {f"micro_{name}": value for name, value in counts.pooled().measures(costs).items()}
    figures |= {f"macro_{name}": _mean(value, active) for name, value in counts.measures(costs).items()}
    if backbench is not None:
        figures["backbench_f"] = counts.pooled(backbench).measures(costs)["f"]
    return figures | {"never_alerted": _mean(counts.right + counts.wrong == 0, active)}


def break_even(scores: Floats, relevant: Bools) -> float:
    """Precision, and so recall, with as many alerts as there are relevant documents. Ties share the last places."""
    wanted = int(relevant.sum())
    return float(_chance_in_top(scores.ravel(), wanted)[relevant.ravel()].mean()) if wanted else 0.0


def roc_area(scores: Floats, relevant: Bools) -> float:
    """The chance that a relevant document outscores an irrelevant one, with ties as half."""
    others = np.sort(scores[~relevant])
    below = sum(np.searchsorted(others, scores[relevant], side).sum() for side in ("left", "right"))
    return float(below / (2 * pairs)) if (pairs := len(others) * int(relevant.sum())) else 0.5


def measure(outcome: Outcome, costs: Costs, weeks: float | None) -> tuple[dict[str, float], dict[str, Floats]]:
    """The averages, and each member's figures. Those of a member with no relevant document are NaN where undefined."""
    counts = outcome.counts()
    relevant, alerts = counts.right + counts.missed, counts.right + counts.wrong
    active, pairs = relevant > 0, [outcome.pairs(member) for member in range(len(relevant))]
    in_top = _chance_in_top(np.where(outcome.eligible, outcome.scores, -1), TOP)
    found = (in_top * (outcome.relevant & outcome.eligible)).sum(axis=0)
    ranking = {
        "break_even": (break_even(*outcome.pairs()), np.array([break_even(*own) for own in pairs])),
        "roc_area": (roc_area(*outcome.pairs()), np.array([roc_area(*own) for own in pairs])),
        f"recall_at_{TOP}": (float(ratio(found.sum(), relevant.sum())), ratio(found, relevant)),
    }
    summary = {name: float(value) for name, value in averages(counts, costs, _backbench(outcome)).items()}
    members = counts.measures(costs)
    for name, (pooled, own) in ranking.items():
        summary |= {f"micro_{name}": pooled, f"macro_{name}": float(_mean(own, active))}
        members[name] = own
    for name in ("recall", "f", "utility", *ranking):
        members[name] = np.where(active, members[name], np.nan)
    members["alerts_a_week"] = alerts / (weeks or np.nan)
    summary["alerts_a_week"] = float(_mean(members["alerts_a_week"], active))
    tallies = {"relevant": relevant, "right": counts.right, "wrong": counts.wrong, "missed": counts.missed}
    return summary, tallies | members


def resample(runs: Sequence[Outcome], debates: int, costs: Costs) -> dict[str, Floats]:
    """Bootstrap draws of the averages, over debates.

    Each debate gets a random weight rather than a whole number of copies, so no member drops out of a macro average.
    A debate weighs the same in every run and for every method, so the differences between methods are paired.
    """
    weights = np.random.default_rng(0).standard_exponential((RESAMPLES, debates), np.float32)
    centred = []
    for run in runs:
        seen, drawn = (averages(run.counts(own), costs, _backbench(run)) for own in (None, weights[:, run.debates]))
        # F is concave, so uneven weights drag a macro average down: only the spread of the draws is informative.
        centred.append({name: drawn[name] - drawn[name].mean() + seen[name] for name in seen})
    return {name: np.mean([run[name] for run in centred], axis=0) for name in centred[0] if name != "never_alerted"}


def interval(draws: Floats) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def _backbench(outcome: Outcome) -> Bools:
    return np.asarray(~outcome.government.any(axis=0))


def _chance_in_top(scores: Floats, places: int) -> Floats:
    """Along the last axis, each score's chance of being among the best if ties are broken at random."""
    places = min(places, scores.shape[-1])
    last = np.partition(scores, -places, axis=-1)[..., -places, None]
    above, tied = scores > last, scores == last
    return np.asarray(above + tied * (places - above.sum(axis=-1, keepdims=True)) / tied.sum(axis=-1, keepdims=True))


def _mean(values: np.ndarray, members: Bools) -> Floats:
    return ratio(np.where(members, values, 0).sum(axis=-1), members.sum(axis=-1))
