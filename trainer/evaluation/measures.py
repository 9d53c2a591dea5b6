"""Measures of routing, for each member and averaged both ways. docs/evaluation.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import roc_auc_score

from streamfilter.arrays import Bools, Floats, Ints
from trainer.measures import f_measure, ratio

TOP = 10
RESAMPLES = 1000
_COUNT_COLUMNS = ("right", "wrong", "missed")
"""The result files' names for true positives, false positives and false negatives."""


class Costs(NamedTuple):
    """The weights of errors: beta in the F-measure, and two costs in utility, where a correct alert is worth one."""

    beta: float = 1.0
    miss: float = 1.0
    false_alert: float = 1.0


class ConfusionCounts(NamedTuple):
    """A confusion matrix of (document, member) pairs. Each cell is an array, whose last axis is the members."""

    true_positives: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray
    true_negatives: np.ndarray

    @property
    def alerts(self) -> Floats:
        return np.asarray(self.true_positives + self.false_positives)

    @property
    def relevant(self) -> Floats:
        return np.asarray(self.true_positives + self.false_negatives)

    def pooled(self, members: Bools | slice = slice(None)) -> "ConfusionCounts":
        return ConfusionCounts(*(cell[..., members].sum(axis=-1) for cell in self))

    def measures(self, costs: Costs) -> dict[str, Floats]:
        """Each measure by name. Zero over zero is zero, so a member who gets no alert has no precision."""
        tp, fp, fn, tn = self
        return {
            "precision": ratio(tp, self.alerts),
            "recall": ratio(tp, self.relevant),
            "f": f_measure(tp, self.alerts, self.relevant, costs.beta),
            "fallout": ratio(fp, fp + tn),
            "accuracy": ratio(tp + tn, sum(self)),
            "error": ratio(fp + fn, sum(self)),
            "utility": ratio(tp - costs.miss * fn - costs.false_alert * fp, self.relevant),
        }


@dataclass(frozen=True)
class Outcome:
    """Scores, alerts and the truth for routed debates. All but `debates` are shaped (documents, judged members)."""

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

    def counts(self, weights: Floats | None = None) -> ConfusionCounts:
        """Each member's counts, or one set for each row of weights over the documents."""
        sent, wanted = self.notified, self.relevant
        cells = (cell & self.eligible for cell in (sent & wanted, sent & ~wanted, ~sent & wanted, ~sent & ~wanted))
        return ConfusionCounts(*(cell.sum(axis=0) if weights is None else weights @ cell for cell in cells))

    def pairs(self, member: int | slice = slice(None)) -> tuple[Floats, Bools]:
        """The scores and the truth of the eligible pairs, of one member or of all."""
        eligible = self.eligible[:, member]
        return self.scores[:, member][eligible], self.relevant[:, member][eligible]


def averages(counts: ConfusionCounts, costs: Costs = Costs(), backbench: Bools | None = None) -> dict[str, Floats]:  # noqa: B008
    """Each measure's micro average, over pooled counts, and macro average, over members with a relevant document."""
    active = counts.relevant > 0
    figures = {f"micro_{name}": value for name, value in counts.pooled().measures(costs).items()}
    figures |= {f"macro_{name}": _mean(value, active) for name, value in counts.measures(costs).items()}
    if backbench is not None:
        figures["backbench_f"] = counts.pooled(backbench).measures(costs)["f"]
    return figures | {"never_alerted": _mean(counts.alerts == 0, active)}


def break_even(scores: Floats, relevant: Bools) -> float:
    """The break-even point: precision with as many alerts as relevant documents. Ties share the last places."""
    wanted = int(relevant.sum())
    return float(_chance_in_top(scores.ravel(), wanted)[relevant.ravel()].mean()) if wanted else 0.0


def roc_area(scores: Floats, relevant: Bools) -> float:
    """The chance that a relevant document outscores an irrelevant one, with ties as half."""
    return float(roc_auc_score(relevant, scores)) if 0 < relevant.sum() < relevant.size else 0.5


def measure(outcome: Outcome, costs: Costs, weeks: float | None) -> tuple[dict[str, float], dict[str, Floats]]:
    """The averages, and each member's figures. Those of a member with no relevant document are NaN where undefined."""
    counts = outcome.counts()
    relevant, alerts = counts.relevant, counts.alerts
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
    return summary, {"relevant": relevant} | dict(zip(_COUNT_COLUMNS, counts, strict=False)) | members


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
    """The bounds of the middle 95% of the draws."""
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
