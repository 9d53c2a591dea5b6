"""Fits the combiner on the trials, pooled over members, which makes its output a calibrated probability."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from streamfilter.arrays import Floats
from streamfilter.model.auto.combiner import Combiner, first_estimate, shortlist
from streamfilter.model.auto.signals import DEBATE, FEATURES, PASSAGES, SPEECH
from trainer.auto.network import fit_network
from trainer.auto.trials import Trial

_FEWEST_FOR_REGRESSION, _FEWEST_FOR_NETWORK = 300, 4000
"""Relevant pairs among the trials."""
_NEGATIVES = 150_000
_PRIOR_STRENGTH = 10.0


def fit_combiner(trials: Sequence[Trial]) -> Combiner:
    """With little data the combiner stays close to a plain reading of the classifiers, and with none it is that."""
    prior = np.zeros(FEATURES + 1, np.float32)
    prior[[DEBATE, SPEECH, PASSAGES, PASSAGES + 1, -1]] = 10, 10, 3, 3, -3.5
    positives = sum(int((trial.relevant & trial.counted).sum()) for trial in trials)
    negatives = sum(int((~trial.relevant & trial.counted).sum()) for trial in trials)
    no_ranges = np.zeros((2, 0), np.float32)
    if min(positives, negatives) < _FEWEST_FOR_REGRESSION:
        return Combiner(prior, (), no_ranges)
    linear = _regression(trials, prior, min(_NEGATIVES / negatives, 1))
    parts = []
    for trial in trials:
        features = trial.features
        inputs, pairs = shortlist(features, first_estimate(features, linear), trial.writers)
        counted = trial.counted.reshape(-1)[pairs]
        parts.append((inputs[counted], trial.relevant.reshape(-1)[pairs[counted]]))
    inputs, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    if min(relevant.sum(), (~relevant).sum()) < _FEWEST_FOR_NETWORK:
        return Combiner(linear, (), no_ranges)
    ranges = np.array([inputs.min(axis=0), inputs.max(axis=0)])
    return Combiner(linear, fit_network(inputs, inputs[:, FEATURES], relevant), ranges)


def _regression(trials: Sequence[Trial], prior: Floats, sampled: float) -> Floats:
    """Logistic regression by Newton's method, shrunk toward `prior`, on every positive and a sample of negatives."""
    random, parts = np.random.default_rng(0), []
    for trial in trials:
        rows, members = np.nonzero(trial.counted & (trial.relevant | (random.random(trial.relevant.shape) < sampled)))
        parts.append((trial.stored[rows, :, members], trial.relevant[rows, members]))
    features, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    design = np.column_stack([features, np.ones(len(features), np.float32)])
    penalty = _PRIOR_STRENGTH * design.var(axis=0, dtype=np.float64) + 1e-3
    weights = np.zeros(len(prior))
    for _ in range(25):
        chance = expit(design @ weights.astype(np.float32))
        gradient = design.T @ (chance - relevant) + penalty * (weights - prior)
        scaled = design * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty + 0.1), gradient)
        weights -= step
        if step @ gradient < 0.1:
            break
    weights[-1] += np.log(sampled)
    return weights.astype(np.float32)
