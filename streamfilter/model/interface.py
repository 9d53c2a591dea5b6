"""The two parts of a model: a scorer gives scores, and a rule gives the thresholds that they must reach.

Both are frozen dataclasses marked `@stored`. Their fields are arrays, sparse arrays, JSON values,
other such dataclasses or tuples of them, so a bundle stores any of them without code of its own.
"""

from typing import Protocol, Self

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.text import Batch


class Scorer(Protocol):
    """Every member's classifier."""

    def score(self, batch: Batch) -> Floats:
        """Scores from 0 to 1, shaped (documents, members). A row never depends on the rest of the batch."""

    def evidence(self, batch: Batch, documents: Ints, members: Ints) -> Sparse:
        """What each term adds to the score of each (document, member) pair, shaped (pairs, vocabulary)."""

    def profile(self, member: int) -> Floats:
        """How much each term speaks for the member, shaped (vocabulary,)."""

    def keep(self, members: Ints) -> Self:
        """The same scorer for these members alone, holding nothing about the others."""


class Rule(Protocol):
    """Gives the threshold that each member's score must reach."""

    def thresholds(self, scores: Floats) -> Floats:
        """What each score must reach, in a shape that broadcasts against `scores`."""

    def keep(self, members: Ints) -> Self:
        """The same rule for these members alone."""
