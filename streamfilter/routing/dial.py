"""The volume dial, with which an office lowers or raises its threshold to get more alerts or fewer.

Scores and thresholds are compared in whole points (ten-thousandths), exactly as they are published.
"""

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.events.members import MAX_VOLUME

POINTS = 10_000
"""A score of 1, in points. A point is the last decimal place that is published."""
NEVER = POINTS + 1
"""A threshold that no score reaches, at any volume."""
STEP = 1.6
"""Each step up divides the threshold's odds by this."""
WIDEST = STEP**MAX_VOLUME
"""What the highest volume divides the odds by."""
VOLUMES = range(-MAX_VOLUME, MAX_VOLUME + 1)


def to_points(values: Floats) -> Ints:
    """Scores or thresholds in whole points, from 0 to NEVER."""
    points: Floats = np.minimum(np.maximum(values, 0, dtype=np.float64) * POINTS, NEVER)
    return np.rint(points).astype(np.int64)


def within_reach(scores: Floats, thresholds: Floats) -> Bools:
    """A cheap test that passes all that the highest volume would send, and little more."""
    return (scores + 2 / POINTS) * WIDEST >= thresholds


def _table() -> Ints:
    threshold, factor = np.arange(POINTS + 1) / POINTS, STEP ** np.array(VOLUMES, float)[:, None]
    table = np.full((len(VOLUMES), NEVER + 1), NEVER)
    table[:, :NEVER] = np.maximum(to_points(threshold / (threshold + (1 - threshold) * factor)), threshold > 0)
    return table


DIAL = _table()
"""The points that a score needs, indexed by `volume + MAX_VOLUME` and by the threshold's points."""


def dialled(threshold: float, volume: int) -> float:
    """What a score must reach at this volume."""
    return int(DIAL[VOLUMES.index(volume), min(round(threshold * POINTS), NEVER)]) / POINTS


def reaches(score: float, threshold: float, volume: int) -> bool:
    """Whether a pair from `Routing.scores` gives a notification at this volume."""
    return score >= dialled(threshold, volume)


def lowest_volume(score: float, threshold: float) -> int | None:
    """The lowest volume at which the pair gives a notification, if there is one."""
    short = int((round(score * POINTS) < DIAL[:, min(round(threshold * POINTS), NEVER)]).sum())
    return VOLUMES[short] if short < len(VOLUMES) else None
