"""Fits the interest model. Its labels are who later said or signed what: nobody has to label a document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats, Sparse
from streamfilter.model.auto.signals import Signal, feature_names, features
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.outside.interests import InterestModel, rows_of
from streamfilter.model.outside.scorer import MOST_REACHED
from trainer.auto.examples import Examples
from trainer.auto.outside.labels import held_out
from trainer.auto.outside.signals import InterestSignals

_AUDIENCE_SHARE, _FEWEST_REACHED = 0.02, 3
"""A document should reach this share of the house, and even in a small one so many members."""
_LEARNT_SHARE = 0.75
"""The signals are first fitted on this share of the past, and tried on the rest."""
_PRIOR = {"subjects": 12, "telling words": 10, "constituency named": 0.3, "nearest authored": 0.1}
_OTHER_PRIOR, _PRIOR_DOCUMENTS = 5, 5
"""The weights for a corpus too small to show its own, and how many documents they count as."""
_BUSIEST_SHARE, _BUSIEST_LIFT = 0.2, 3
"""A member may get this share of the held-out texts, or in a small house so many times an even share."""


class Calibration(NamedTuple):
    """What held-out texts showed, by feature name and member id, so that it can serve a later fit."""

    weights: dict[str, tuple[float, float]]
    offsets: dict[str, float]


def calibrate(examples: Examples, own_names: Sparse, shown: Bools) -> Calibration:
    """`shown` marks the stems that are no chamber phrase, name or verbal habit."""
    debates, authored = (int(_LEARNT_SHARE * size) for size in (len(examples.ages), examples.authors.shape[0]))
    if not debates:
        return Calibration({}, {})
    signals = tuple(InterestSignals(examples, own_names, debates, authored))
    names, held = feature_names(signals), held_out(examples, debates, authored, shown)
    prior, weights, excess = np.array([_PRIOR.get(name, _OTHER_PRIOR) for name in names]), [], []
    for kind in held:
        found = [_features(signals, one.documents, examples) for one in kind]
        weights.append(_conditional_logit(np.concatenate(found), np.concatenate([one.relevant for one in kind]), prior))
        odds = (np.where(examples.sitting, weights[-1].astype(np.float32) @ one, -np.inf) for one in found)
        excess += [_excess_odds(one, _audience(examples)) for one in odds]
    offsets = -np.max(excess, axis=0)
    return Calibration(
        {name: (float(short), float(long)) for name, short, long in zip(names, *weights, strict=True)},
        {member.id: float(offset) for member, offset in zip(examples.members, offsets, strict=True)},
    )


def fit_interests(examples: Examples, own_names: Sparse, calibration: Calibration) -> InterestModel:
    """The signals from everything, under the calibration's weights."""
    signals = tuple(InterestSignals(examples, own_names, len(examples.ages), examples.authors.shape[0]))
    names = feature_names(signals)
    weights = [calibration.weights.get(name, (_PRIOR.get(name, _OTHER_PRIOR),) * 2) for name in names]
    offsets = np.array([calibration.offsets.get(member.id, 0) for member in examples.members], np.float32)
    return InterestModel(
        examples.idf, signals, names, np.array(weights, np.float32).T, offsets, examples.sitting, _audience(examples)
    )


def _audience(examples: Examples) -> int:
    return int(np.clip(round(_AUDIENCE_SHARE * examples.sitting.sum()), _FEWEST_REACHED, MOST_REACHED))


def _features(signals: Sequence[Signal], documents: DocumentSpans, examples: Examples) -> Floats:
    return features(signals, documents, rows_of(documents, examples.idf), len(examples.members))


def _conditional_logit(found: Floats, relevant: Bools, prior: Floats) -> Floats:
    """The weights, none negative, under which a softmax over the members best finds the relevant ones.

    scikit-learn has no model that chooses one among rows.
    """
    from scipy.optimize import minimize  # slow to import, and an update does without

    importance = relevant.sum(axis=1, keepdims=True, dtype=np.float32)
    found = found * prior.astype(np.float32)[:, None]
    wanted = np.einsum("dfm,dm->f", found, relevant.astype(np.float32))

    def loss(factors: Floats) -> tuple[float, Floats]:
        odds = factors.astype(np.float32) @ found
        top = odds.max(axis=1, keepdims=True)
        chances = np.exp(odds - top)
        totals = chances.sum(axis=1, keepdims=True)
        expected = (found @ (chances * importance / totals)[:, :, None]).sum(axis=(0, 2), dtype=np.float64)
        value = np.sum(importance * (np.log(totals) + top), dtype=np.float64) - wanted @ factors
        pull = _PRIOR_DOCUMENTS * (factors - 1)
        return value + pull @ (factors - 1) / 2, expected - wanted + pull

    fitted = minimize(
        loss, np.ones(len(prior)), jac=True, bounds=[(0, None)] * len(prior), options={"ftol": 1e-6, "maxiter": 50}
    )
    return np.asarray(fitted.x * prior)


def _excess_odds(odds: Floats, audience: int) -> Floats:
    """For each member, how far to lower their log-odds so that they get no more than their share of these texts."""
    members = odds.shape[1]
    share = max(_BUSIEST_SHARE, _BUSIEST_LIFT * audience / max(np.isfinite(odds).any(axis=0).sum(), 1))
    if share >= 1 or len(odds) * share < 10:
        return np.zeros(members)
    margins = odds - np.partition(odds, -audience - 1, axis=1)[:, -audience - 1, None]
    return np.asarray(np.quantile(margins.clip(0), 1 - share, axis=0))
