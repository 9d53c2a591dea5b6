"""The scorer of the classic methods, the `Classifier` interface, and the classifiers that wrap others.

A field named `machine` holds a classifier. Bundles store it under that name.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.classic.features import Features, per_cell, with_values
from streamfilter.model.kinds import stored
from streamfilter.text import Batch


class Classifier(Protocol):
    """Every member's classifier over rows of features."""

    def output(self, rows: Sparse) -> Floats:
        """Shaped (rows, members), higher for more relevant. A row's output never depends on the other rows."""

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        """What each feature adds to the output of each (row, member) pair, shaped (pairs, features)."""

    def profile(self, member: int) -> Floats:
        """How much each feature speaks for the member."""

    def keep(self, members: Ints) -> Self:
        """The same classifier for these members alone."""


@stored("classifiers")
@dataclass(frozen=True)
class ClassicScorer:
    """A `Scorer`: term counts become features, and a classifier turns those into scores from 0 to 1."""

    features: Features
    machine: Classifier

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
    """From log-odds to probabilities. They are clipped so that `exp` cannot overflow a float32."""
    return np.asarray(1 / (1 + np.exp(-np.clip(values, -60, 60))), np.float32)


@stored("sigmoid")
@dataclass(frozen=True)
class Sigmoid:
    """A classifier whose outputs are turned into probabilities, by a slope and an offset for each member."""

    machine: Classifier
    slopes: Floats
    offsets: Floats

    def output(self, rows: Sparse) -> Floats:
        return self.probabilities(self.machine.output(rows))

    def probabilities(self, outputs: Floats) -> Floats:
        return sigmoid(outputs * self.slopes + self.offsets)

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        return _scale(self.machine.evidence(rows, documents, members), self.slopes[members])

    def profile(self, member: int) -> Floats:
        return np.asarray(self.machine.profile(member) * self.slopes[member])

    def keep(self, members: Ints) -> Self:
        classifier = self.machine.keep(members)
        return replace(self, machine=classifier, slopes=self.slopes[members], offsets=self.offsets[members])


@stored("committee")
@dataclass(frozen=True)
class Committee:
    """Several classifiers as one: a weighted sum of their scores or, with `cutoffs`, of their votes."""

    voters: tuple[Classifier, ...]
    weights: Floats
    """Shaped (voters, members). Each member's add up to one."""
    cutoffs: Floats | None = None
    """The score at which a voter votes yes, shaped (voters, members)."""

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
    return with_values(rows, rows.data * per_cell(rows, factors))
