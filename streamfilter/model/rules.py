"""Decision rules, which give the thresholds that scores must reach."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.kinds import stored

LOWEST_THRESHOLD = 1e-6
"""Above zero, which is the score of a document with no known term."""


@stored("member-thresholds")
@dataclass(frozen=True)
class MemberThresholds:
    """Each member has one threshold."""

    values: Floats

    def thresholds(self, scores: Floats) -> Floats:
        return self.values

    def keep(self, members: Ints) -> Self:
        return replace(self, values=self.values[members])


@stored("top-members")
@dataclass(frozen=True)
class TopMembers:
    """RCut. A document's threshold is its `count`-th best score, so members who tie with that one get it too."""

    count: int
    active: Bools
    """Dormant members take no place in the ranking."""

    def thresholds(self, scores: Floats) -> Floats:
        ranked = np.sort(scores[:, self.active], axis=1)[:, -self.count :]
        return np.asarray(np.maximum(ranked.min(axis=1, keepdims=True, initial=1), LOWEST_THRESHOLD))

    def keep(self, members: Ints) -> Self:
        return replace(self, active=self.active[members])
