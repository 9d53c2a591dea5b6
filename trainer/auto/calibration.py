"""What the trials teach about one kind of document: a combiner, thresholds, and how well they did."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamfilter.model.auto.combiner import Combiner
from streamfilter.model.model import Member
from streamfilter.model.rules import MemberThresholds
from trainer.auto.combiner import fit_combiner
from trainer.auto.thresholds import thresholds
from trainer.auto.trials import Trial
from trainer.measures import f_measure

_LATEST_BLOCKS = 6


class Calibration(NamedTuple):
    """The counts are from the latest blocks."""

    combiner: Combiner
    thresholds: dict[str, float]
    documents: int
    right: int
    alerts: int
    relevant: int

    def rule(self, members: Sequence[Member]) -> MemberThresholds:
        """A member who has arrived since gets the median threshold."""
        usual = float(np.median(list(self.thresholds.values())))
        return MemberThresholds(np.array([self.thresholds.get(member.id, usual) for member in members], np.float32))


def calibrate(
    trials: Sequence[Trial], names: tuple[str, ...], titles: bool, members: Sequence[Member], beta: float
) -> Calibration:
    """For titles, or for texts. Thresholds come from the views that are as the debates really were."""
    combiner = fit_combiner([trial for trial in trials if (trial.view == "title") == titles], names)
    views = ["title"] if titles else ["opening", "transcript"]
    latest = [trial for trial in trials if trial.view in views][-_LATEST_BLOCKS * len(views) :]
    bounds = np.cumsum([0, *(len(trial.writers) for trial in latest)])
    scores, relevant = np.zeros((bounds[-1], len(members)), np.float32), np.zeros((bounds[-1], len(members)), bool)
    for trial, start, end in zip(latest, bounds, bounds[1:], strict=False):
        scores[start:end, trial.members] = combiner.probabilities(trial.features, trial.writers) * trial.counted
        relevant[start:end, trial.members] = trial.relevant & trial.counted
    values = thresholds(scores, np.array([not member.government for member in members]), beta)
    by_id, sent = dict(zip((member.id for member in members), values.tolist(), strict=True)), scores >= values
    return Calibration(combiner, by_id, len(sent), int((sent & relevant).sum()), int(sent.sum()), int(relevant.sum()))


def validation(calibrations: Sequence[Calibration]) -> dict[str, Any]:
    """The figures for the gate and for `models show`."""
    documents, right, alerts, relevant = map(sum, zip(*(calibration[2:] for calibration in calibrations), strict=True))
    return {
        "documents": documents,
        "micro_f": float(f_measure(right, alerts, relevant)),
        "precision": right / max(alerts, 1),
        "recall": right / max(relevant, 1),
        "alert_share": alerts / max(documents * len(calibrations[0].thresholds), 1),
    }
