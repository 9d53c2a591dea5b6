"""Fits the combiner on the trials, pooled over members, which makes its output a calibrated probability."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from streamfilter.arrays import Bools, Floats
from streamfilter.model.auto.combiner import Combiner, first_estimate, shortlist
from streamfilter.model.auto.signals import DEBATE, FEATURES, PASSAGES, SHAPE, SPEECH, TITLE
from trainer.auto.network import fit_network
from trainer.auto.trials import Trial

_FEWEST_FOR_REGRESSION, _FEWEST_FOR_NETWORK = 150, 2000
"""Relevant pairs among the trials."""
_NEGATIVES = 150_000
_PRIOR_STRENGTH = 50.0


def fit_combiner(trials: Sequence[Trial]) -> Combiner:
    """With little data the combiner stays close to a plain reading of the classifiers, and with none it is that."""
    prior = np.zeros(FEATURES + 1, np.float32)
    prior[[DEBATE, SPEECH, PASSAGES, PASSAGES + 1, TITLE, -1]] = 3.5, 3.5, 1, 1, 2, -3.5
    positives = sum(int((trial.relevant & trial.counted).sum()) for trial in trials)
    negatives = sum(int((~trial.relevant & trial.counted).sum()) for trial in trials)
    ranges = np.array([[-np.inf], [np.inf]], np.float32).repeat(FEATURES, axis=1)
    if min(positives, negatives) < _FEWEST_FOR_REGRESSION:
        return Combiner(prior, ranges)
    sampled = min(_NEGATIVES / negatives, 1)
    sample, relevant = _sample(trials, sampled)
    # The classifiers' scores are bounded already, and must keep their sign.
    ranges[:, SHAPE:] = sample.min(axis=0)[SHAPE:], sample.max(axis=0)[SHAPE:]
    linear = _regression(sample, relevant, prior)
    linear[-1] += np.log(sampled)
    parts = []
    for trial in trials:
        features = trial.features
        inputs, pairs = shortlist(features, first_estimate(features, linear, ranges), trial.writers)
        counted = trial.counted.reshape(-1)[pairs]
        parts.append((inputs[counted], trial.relevant.reshape(-1)[pairs[counted]]))
    inputs, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    del parts
    if min(relevant.sum(), (~relevant).sum()) < _FEWEST_FOR_NETWORK:
        return Combiner(linear, ranges)
    return Combiner(linear, ranges, fit_network(inputs, inputs[:, FEATURES], relevant))


def _sample(trials: Sequence[Trial], share: float) -> tuple[Floats, Bools]:
    """The features of every relevant pair and of a share of the others, and which are relevant."""
    random, parts = np.random.default_rng(0), []
    for trial in trials:
        rows, members = np.nonzero(trial.counted & (trial.relevant | (random.random(trial.relevant.shape) < share)))
        parts.append((trial.stored[rows, :, members].astype(np.float32), trial.relevant[rows, members]))
    features, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    return features, relevant


def _regression(features: Floats, relevant: Bools, prior: Floats) -> Floats:
    """Logistic regression by Newton's method, shrunk toward `prior`."""
    design = np.column_stack([features, np.ones(len(features), np.float32)])
    penalty = np.append(_PRIOR_STRENGTH * (features.var(axis=0, dtype=np.float64) + 0.05), 1e-3)
    weights = np.zeros(len(prior))
    for _ in range(25):
        chance = expit(design @ weights.astype(np.float32))
        gradient = design.T @ (chance - relevant) + penalty * (weights - prior)
        scaled = design * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty + 0.1), gradient)
        weights -= step
        if step @ gradient < 0.1:
            break
    return weights.astype(np.float32)
