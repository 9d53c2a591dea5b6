"""Decision rules."""

from dataclasses import dataclass, replace
from typing import Self

from streamfilter.arrays import Floats, Ints
from streamfilter.model.kinds import stored


@stored("member-thresholds")
@dataclass(frozen=True)
class MemberThresholds:
    """Each member has one threshold."""

    values: Floats

    def thresholds(self, scores: Floats) -> Floats:
        return self.values

    def keep(self, members: Ints) -> Self:
        return replace(self, values=self.values[members])
