"""Fits the combiner on the trials, pooled over members, which makes its output a calibrated probability."""

from collections.abc import Sequence

import numpy as np

from streamfilter.arrays import Bools, Floats
from streamfilter.model.auto.combiner import SUPPORT, Combiner
from trainer.auto.trials import Trial

_FEWEST_FOR_REGRESSION, _FEWEST_FOR_NETWORK = 150, 2000
"""Relevant pairs among the trials."""
_NEGATIVES = 150_000
_PRIOR = {"speech": 3.5, "debate": 3.5, "title": 2, "short passage": 1, "long passage": 1, "intercept": -3.5}
"""A plain reading of the classifiers, for when there is little or nothing to learn from."""
_PRIOR_STRENGTH = 300.0


def fit_combiner(trials: Sequence[Trial], names: tuple[str, ...]) -> Combiner:
    """With little data the combiner stays close to a plain reading of the classifiers, and with none it is that."""
    prior = np.array([_PRIOR.get(name, 0) for name in (*names, "intercept")], np.float32)
    positives = sum(int((trial.relevant & trial.counted).sum()) for trial in trials)
    negatives = sum(int((~trial.relevant & trial.counted).sum()) for trial in trials)
    ranges = np.array([[-np.inf], [np.inf]], np.float32).repeat(len(names), axis=1)
    if min(positives, negatives) < _FEWEST_FOR_REGRESSION:
        return Combiner(names, prior, ranges)
    sampled = min(_NEGATIVES / negatives, 1)
    sample, relevant = _sample(trials, sampled)
    # The supporting scores are bounded already, and must keep their sign.
    ranges = np.where(np.isin(names, SUPPORT), ranges, [sample.min(axis=0), sample.max(axis=0)])
    linear = _regression(sample, relevant, prior)
    linear[-1] += np.log(sampled)
    regression, parts = Combiner(names, linear, ranges), []
    for trial in trials:
        inputs, pairs = regression.shortlist(trial.features, trial.writers)
        counted = trial.counted.reshape(-1)[pairs]
        parts.append((inputs[counted], trial.relevant.reshape(-1)[pairs[counted]]))
    inputs, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    del parts
    if min(relevant.sum(), (~relevant).sum()) < _FEWEST_FOR_NETWORK:
        return regression
    from trainer.auto.network import fit_network  # scipy's dense algebra is slow to import too

    return Combiner(names, linear, ranges, fit_network(inputs, inputs[:, len(names)], relevant))


def _sample(trials: Sequence[Trial], share: float) -> tuple[Floats, Bools]:
    """The features of every relevant pair and of a share of the others, and which are relevant."""
    random, parts = np.random.default_rng(0), []
    for trial in trials:
        rows, members = np.nonzero(trial.counted & (trial.relevant | (random.random(trial.relevant.shape) < share)))
        parts.append((trial.stored[rows, :, members].astype(np.float32), trial.relevant[rows, members]))
    features, relevant = (np.concatenate(part) for part in zip(*parts, strict=True))
    return features, relevant


def _regression(features: Floats, relevant: Bools, prior: Floats) -> Floats:
    """Logistic regression. The prior's estimate is one more input, scaled up so that it alone escapes the penalty."""
    from sklearn.linear_model import LogisticRegression  # slow to import, and an update does without

    mean, spread = features.mean(axis=0), np.sqrt(features.var(axis=0) + 0.05)
    design = np.column_stack([np.diag(1 / spread), 10 * prior[:-1]])
    regression = LogisticRegression(C=1 / _PRIOR_STRENGTH, solver="newton-cholesky")
    weights = design @ regression.fit((features - mean) @ design, relevant).coef_[0]
    return np.append(weights, regression.intercept_ - weights @ mean).astype(np.float32)
