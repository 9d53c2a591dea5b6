"""Each member's threshold, from the probabilities of the latest trials.

Sending a document of probability p raises an F-measure exactly when p exceeds F / (1 + beta²). A member's threshold is
therefore a mean of three such values: for everyone, for the backbench, and for the member alone, each weighted by how
much one notification moves that figure. The figures are expected ones, so a member's few outcomes cannot overfit them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats
from streamfilter.model.auto.combiner import Combiner
from trainer.auto.trials import Trial

DEFAULT = 0.25
LOWEST, HIGHEST = 0.05, 0.4
"""At beta 1. Where everything is easy, a doubtful document is still worth an alert."""
_LATEST_TRIALS = 12
_OWN_WEIGHT = 1.0


class Outcomes(NamedTuple):
    """Recent titles and openings, each array shaped (documents, members)."""

    scores: Floats
    relevant: Bools


def outcomes(trials: Sequence[Trial], combiner: Combiner, members: int) -> Outcomes:
    """Score the latest trials."""
    scores, relevant = [np.zeros((0, members), np.float32)], [np.zeros((0, members), bool)]
    for trial in [trial for trial in trials if trial.view in ("title", "opening")][-_LATEST_TRIALS:]:
        scores.append(np.zeros((len(trial.writers), members), np.float32))
        relevant.append(np.zeros(scores[-1].shape, bool))
        scores[-1][:, trial.members] = combiner.probabilities(trial.features, trial.writers) * trial.counted
        relevant[-1][:, trial.members] = trial.relevant & trial.counted
    return Outcomes(np.concatenate(scores), np.concatenate(relevant))


def thresholds(scores: Floats, backbench: Bools, beta: float) -> Floats:
    """Iterate to the thresholds that agree with the figures that they produce."""
    expected = scores.sum(axis=0, dtype=np.float64)
    values = np.full(len(expected), DEFAULT)
    for _ in range(12 if expected.sum() >= 50 else 0):
        sent = scores >= values
        right, size = (scores * sent).sum(axis=0), sent.sum(axis=0) + beta**2 * expected
        everyone = right.sum() / size.sum()
        bench_size = size[backbench].sum() + 10
        bench = (right[backbench].sum() + 10 * everyone) / bench_size
        own = (right + 2 * np.where(backbench, bench, everyone)) / (size + 2)
        weights = np.broadcast_arrays(
            1 / size.sum(), backbench / bench_size, _OWN_WEIGHT / (expected > 0.5).sum().clip(1) / (size + 2)
        )
        values = np.average(np.broadcast_arrays(everyone, bench, own), axis=0, weights=weights)
    scale = 2 / (1 + beta**2)
    return np.clip(values if expected.sum() >= 50 else values * scale, LOWEST * scale, HIGHEST * scale).astype(
        np.float32
    )


def validation(found: Outcomes, values: Floats) -> dict[str, Any]:
    """How the latest trials went, for the gate and for `models show`."""
    sent = found.scores >= values
    right, alerts, relevant = int((sent & found.relevant).sum()), int(sent.sum()), int(found.relevant.sum())
    return {
        "documents": len(sent),
        "micro_f": 2 * right / max(alerts + relevant, 1),
        "precision": right / max(alerts, 1),
        "recall": right / max(relevant, 1),
        "alert_share": alerts / max(sent.size, 1),
    }
