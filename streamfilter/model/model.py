"""A trained model: who the members are, and how to score, decide and explain for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.events import Document
from streamfilter.model.explanation import Reason, reasons
from streamfilter.model.interface import Rule, Scorer
from streamfilter.model.kinds import stored
from streamfilter.text import Batch, Vocabulary


@stored("member")
@dataclass(frozen=True)
class Member:
    """What the corpus showed of one member."""

    id: str
    name: str | None = None
    debates: int = 0
    last_spoke: str | None = None
    """An ISO date."""
    government: bool = False
    dormant: bool = False
    """Silent for so long that they have probably left. Only a roster that lists them gets them notified."""


class Scored(NamedTuple):
    """A batch with its scores and thresholds, each shaped (documents, members)."""

    batch: Batch
    scores: Floats
    thresholds: Floats
    known: Bools
    """For each document, whether it has any term that the model knows. If not, its scores are zero."""
    policy: Bools
    """For each document, whether it is about policy, as the parliament's own speeches are."""


@stored("model")
@dataclass(frozen=True)
class Model:
    """Every member's classifier and threshold."""

    members: tuple[Member, ...]
    vocabulary: Vocabulary
    scorer: Scorer
    rule: Rule
    info: dict[str, Any] = field(default_factory=dict)
    """How it was made: `method`, `debates`, `interventions`, `latest_sitting`, and whatever the trainer adds."""
    version: str = "unpublished"
    title_rule: Rule | None = None
    """Replaces `rule` for a document that is only a title. Less is known of it, so the best cut is lower."""

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each member's column in the scores."""
        return {member.id: column for column, member in enumerate(self.members)}

    def score(self, documents: Sequence[Document]) -> Scored:
        """Score documents for all members, dormant ones and authors included."""
        return self.score_batch(self.vocabulary.read(documents))

    def score_batch(self, batch: Batch) -> Scored:
        """The same for documents already read."""
        known = batch.known
        scores = self.scorer.score(batch) * known[:, None]
        thresholds = self.rule.thresholds(scores)
        if self.title_rule:
            thresholds = np.where(batch.only_title[:, None], self.title_rule.thresholds(scores), thresholds)
        return Scored(batch, scores, np.broadcast_to(thresholds, scores.shape), known, policy=known)

    def explain(self, batch: Batch, documents: Ints, members: Ints) -> list[Reason]:
        """The words and the passage behind the score of each (document, member) pair."""
        return reasons(batch, documents, self.scorer.evidence(batch, documents, members))

    def profile(self, mp_id: str, size: int = 20) -> list[tuple[str, float]]:
        """The words that speak most for a member, with their weights."""
        weights = self.scorer.profile(self.columns[mp_id])
        best = np.argsort(-weights, kind="stable")[:size]
        return [(self.vocabulary.words[term], float(weights[term])) for term in best if weights[term] > 0]

    def without(self, mp_ids: Collection[str]) -> Self:
        """The same model with no trace of these members."""
        kept = np.flatnonzero([member.id not in mp_ids for member in self.members])
        members = tuple(self.members[column] for column in kept)
        rule, title_rule = self.rule.keep(kept), self.title_rule and self.title_rule.keep(kept)
        return replace(self, members=members, scorer=self.scorer.keep(kept), rule=rule, title_rule=title_rule)
