"""Fits the interest model. Its labels are who later said or signed what: nobody has to label a document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.model.auto.signals import Signal, feature_names, features
from streamfilter.model.auto.spans import DocumentSpans, lengths
from streamfilter.model.outside.interests import LONG_WORDS, SHORT_WORDS, InterestModel, rows_of
from streamfilter.model.outside.scorer import MOST_REACHED
from trainer.auto.examples import Examples
from trainer.auto.outside.signals import InterestSignals

_AUDIENCE_SHARE, _FEWEST_REACHED = 0.02, 3
"""A document should reach this share of the house, and even in a small one so many members."""
_LEARNT_SHARE, _MOST_HELD = 0.75, 1200
"""The signals are first fitted on this share of the past, and tried on so many of each kind of later text."""
_STAND_IN_STEP = 4
_PRIOR = {"subjects": 12, "telling words": 10, "constituency named": 0.3, "nearest authored": 0.1}
_OTHER_PRIOR, _PRIOR_DOCUMENTS = 5, 5
"""The weights for a corpus too small to show its own, and how many documents they count as."""
_BUSIEST_SHARE, _BUSIEST_LIFT = 0.2, 3
"""A member may get this share of the held-out texts, or in a small house so many times an even share."""


class Calibration(NamedTuple):
    """What held-out texts showed, by feature name and member id, so that it can serve a later fit."""

    weights: dict[str, tuple[float, float]]
    offsets: dict[str, float]


class _Labelled(NamedTuple):
    documents: DocumentSpans
    relevant: Bools


def calibrate(examples: Examples, own_names: Sparse, shown: Bools) -> Calibration:
    """`shown` marks the stems that are no chamber phrase, name or verbal habit."""
    debates, authored = (int(_LEARNT_SHARE * size) for size in (len(examples.ages), examples.authors.shape[0]))
    if not debates:
        return Calibration({}, {})
    signals = tuple(InterestSignals(examples, own_names, debates, authored))
    names, held = feature_names(signals), _held_out(examples, debates, authored, shown)
    prior, weights, excess = np.array([_PRIOR.get(name, _OTHER_PRIOR) for name in names]), [], []
    for kind in held:
        found = [_features(signals, one.documents, examples) for one in kind]
        weights.append(_conditional_logit(np.concatenate(found), np.concatenate([one.relevant for one in kind]), prior))
        odds = (np.where(examples.sitting, weights[-1].astype(np.float32) @ one, -np.inf) for one in found)
        excess += [_excess_odds(one, audience_of(examples)) for one in odds]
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
        examples.idf, signals, names, np.array(weights, np.float32).T, offsets, examples.sitting, audience_of(examples)
    )


def audience_of(examples: Examples) -> int:
    return int(np.clip(round(_AUDIENCE_SHARE * examples.sitting.sum()), _FEWEST_REACHED, MOST_REACHED))


def _features(signals: Sequence[Signal], documents: DocumentSpans, examples: Examples) -> Floats:
    return features(signals, documents, rows_of(documents, examples.idf), len(examples.members))


def _held_out(examples: Examples, debates: int, authored: int, shown: Bools) -> tuple[list[_Labelled], list[_Labelled]]:
    """Short texts and long ones. A title is the cleanest label, since its debate's speakers did not write it."""
    random = np.random.default_rng(0)

    def some(rows: Ints) -> Ints:
        return np.sort(random.permutation(rows)[:_MOST_HELD])

    turns = some(np.flatnonzero(examples.turn_debates >= debates))
    speeches, speakers = (
        examples.turns.take(turns),
        np.eye(len(examples.members), dtype=bool)[examples.turn_members[turns]],
    )
    pieces = [
        part[np.append(shown, False)[part]] for part in (speeches.terms[start:end] for start, end in speeches.texts)
    ]
    ends = np.cumsum([len(piece) for piece in pieces], dtype=np.int64)
    texts = np.stack([np.append(0, ends)[:-1], ends], axis=1)
    bare = speeches._replace(terms=np.concatenate([speeches.terms[:0], *pieces]), titles=texts * 0, texts=texts)
    titled, untitled = (np.flatnonzero((lengths(speeches.titles) > 0) == has) for has in (True, False))
    short = [
        _Labelled(speeches._replace(texts=texts * 0).take(titled), speakers[titled]),
        _Labelled(
            bare._replace(texts=np.minimum(texts, texts[:, :1] + SHORT_WORDS // 2)).take(untitled), speakers[untitled]
        ),
    ]
    later = some(np.arange(authored, examples.authors.shape[0]))
    is_long = lengths(examples.authored.texts[later]) > (SHORT_WORDS * LONG_WORDS) ** 0.5
    long = [_Labelled(bare, speakers)]
    for kind, rows in (short, later[~is_long]), (long, later[is_long]):
        if len(rows) >= _MOST_HELD / _STAND_IN_STEP:  # enough real outside documents, so speeches stand in for less
            kind[:] = [
                _Labelled(one.documents.take(slice(None, None, _STAND_IN_STEP)), one.relevant[::_STAND_IN_STEP])
                for one in kind
            ]
        kind.append(_Labelled(examples.authored.take(rows), examples.authors[rows].toarray() > 0))
    return short, long


def _conditional_logit(found: Floats, relevant: Bools, prior: Floats) -> Floats:
    """The weights, none negative, under which a softmax over the members best finds the relevant ones.

    scikit-learn has no model that chooses one among rows.
    """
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
        return value + _PRIOR_DOCUMENTS * np.sum((factors - 1) ** 2) / 2, expected - wanted + _PRIOR_DOCUMENTS * (
            factors - 1
        )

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
