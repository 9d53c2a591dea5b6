"""The scorer, the seam for its machines, and the machines that wrap others."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.classic.features import Features, spread, with_values
from streamfilter.model.kinds import stored
from streamfilter.text import Batch


class Machine(Protocol):
    """Every member's classifier over rows of features."""

    def output(self, rows: Sparse) -> Floats:
        """Shaped (rows, members), higher for more relevant. A row's output never depends on the other rows."""

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        """What each feature adds to the output of each (row, member) pair, shaped (pairs, features)."""

    def profile(self, member: int) -> Floats:
        """How much each feature speaks for the member."""

    def keep(self, members: Ints) -> Self:
        """The same machine for these members alone."""


@stored("classifiers")
@dataclass(frozen=True)
class Classifiers:
    """Scores with a machine whose output runs from 0 to 1."""

    features: Features
    machine: Machine

    def score(self, batch: Batch) -> Floats:
        return self.machine.output(self.features.rows(batch.counts))

    def evidence(self, batch: Batch, documents: Ints, members: Ints) -> Sparse:
        distinct, places = np.unique(documents, return_inverse=True)
        evidence = self.machine.evidence(self.features.rows(batch.counts[distinct]), places, members)
        return self.features.evidence_by_term(batch.counts[documents], evidence)

    def profile(self, member: int) -> Floats:
        return self.features.profile_by_term(self.machine.profile(member))

    def keep(self, members: Ints) -> Self:
        return replace(self, machine=self.machine.keep(members))


def sigmoid(values: Floats) -> Floats:
    """From log-odds to probabilities."""
    return np.asarray(1 / (1 + np.exp(-np.clip(values, -60, 60))), np.float32)


@stored("sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    """Turns each member's output into a probability."""

    machine: Machine
    slopes: Floats
    offsets: Floats

    def output(self, rows: Sparse) -> Floats:
        return self.squash(self.machine.output(rows))

    def squash(self, outputs: Floats) -> Floats:
        return sigmoid(outputs * self.slopes + self.offsets)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        return _scale(self.machine.evidence(rows, documents, members), self.slopes[members])

    def profile(self, member: int) -> Floats:
        return np.asarray(self.machine.profile(member) * self.slopes[member])

    def keep(self, members: Ints) -> Self:
        machine = self.machine.keep(members)
        return replace(self, machine=machine, slopes=self.slopes[members], offsets=self.offsets[members])


@stored("committee")
@dataclass(frozen=True)
class Committee:
    """A weighted sum of scores or, with `cutoffs`, of the votes of those that reach theirs."""

    voters: tuple[Machine, ...]
    weights: Floats
    """Shaped (voters, members). Each member's add up to one."""
    cutoffs: Floats | None = None
    """Shaped (voters, members)."""

    def output(self, rows: Sparse) -> Floats:
        return self.combine([voter.output(rows) for voter in self.voters])

    def combine(self, outputs: list[Floats]) -> Floats:
        votes = np.array(outputs) if self.cutoffs is None else np.array(outputs) >= self.cutoffs[:, None]
        return np.asarray(np.minimum(sum(votes * self.weights[:, None]), 1), np.float32)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        first, *others = (
            _scale(voter.evidence(rows, documents, members), weights[members])
            for voter, weights in zip(self.voters, self.weights, strict=True)
        )
        return sum(others, first)

    def profile(self, member: int) -> Floats:
        return np.asarray(self.weights[:, member] @ np.array([voter.profile(member) for voter in self.voters]))

    def keep(self, members: Ints) -> Self:
        return replace(
            self,
            voters=tuple(voter.keep(members) for voter in self.voters),
            weights=self.weights[:, members],
            cutoffs=None if self.cutoffs is None else self.cutoffs[:, members],
        )


def _scale(rows: Sparse, factors: Floats) -> Sparse:
    return with_values(rows, rows.data * spread(rows, factors))
