"""A trained model: who the members are, and how to score, decide and explain for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.events import Document
from streamfilter.model.adjustment import Adjustment
from streamfilter.model.explanation import Reason, reasons
from streamfilter.model.interface import Rule, Scorer
from streamfilter.model.keywords import Keywords
from streamfilter.model.kinds import stored
from streamfilter.model.member import Member as Member
from streamfilter.model.outside.scorer import OutsideScorer
from streamfilter.text import Batch, Vocabulary
from streamfilter.text.names import NameFinder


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
    outside: OutsideScorer | None = None
    """Serves documents that are not chamber business. `scorer` and the rules then serve the others."""
    keywords: Keywords | None = None
    adjustment: Adjustment | None = None
    """Offices' feedback. It comes last, so that one office's marks never move another's scores or thresholds."""

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each member's column in the scores."""
        return {member.id: column for column, member in enumerate(self.members)}

    def score(self, documents: Sequence[Document]) -> Scored:
        """Score documents for all members, dormant ones and authors included."""
        return self.score_batch(self.vocabulary.read(documents))

    def score_batch(self, batch: Batch) -> Scored:
        """The same for documents already read."""
        if self.outside:
            scores, thresholds, policy = self.outside.score(batch, self.columns, self._names, self._by_scorer)
        else:
            (scores, thresholds), policy = self._by_scorer(batch), batch.known
        if self.adjustment:
            scores = self.adjustment.shifted(batch, scores) * policy[:, None]
        return Scored(batch, scores, thresholds, batch.known, policy)

    def explain(self, batch: Batch, documents: Ints, members: Ints) -> list[Reason]:
        """The words and the passage behind the score of each (document, member) pair."""
        if self.outside:
            evidence = self.outside.evidence(batch, documents, members, self.scorer)
        else:
            evidence = self.scorer.evidence(batch, documents, members)
        if self.adjustment:
            evidence = self.adjustment.evidence(batch, documents, members, evidence)
        return reasons(batch, documents, evidence, self.keywords)

    def profile(self, mp_id: str, size: int = 20) -> list[tuple[str, float]]:
        """The words and phrases that speak most for a member, with their weights."""
        column, words = self.columns[mp_id], self.vocabulary.words
        weights = self.outside.interests.profile(column) if self.outside else self.scorer.profile(column)
        if self.keywords:
            return self.keywords.strongest(weights, words, size)
        best = np.argsort(-weights, kind="stable")[:size]
        return [(words[term], float(weights[term])) for term in best if weights[term] > 0]

    def without(self, mp_ids: Collection[str]) -> Self:
        """The same model with no trace of these members."""
        kept = np.flatnonzero([member.id not in mp_ids for member in self.members])
        parts = {name: getattr(self, name) for name in ("scorer", "rule", "title_rule", "outside", "adjustment")}
        members = tuple(self.members[column] for column in kept)
        return replace(self, members=members, **{name: part and part.keep(kept) for name, part in parts.items()})

    def _by_scorer(self, batch: Batch) -> tuple[Floats, Floats]:
        scores = self.scorer.score(batch) * batch.known[:, None]
        thresholds = self.rule.thresholds(scores)
        if self.title_rule:
            thresholds = np.where(batch.only_title[:, None], self.title_rule.thresholds(scores), thresholds)
        return scores, np.broadcast_to(thresholds, scores.shape)

    @cached_property
    def _names(self) -> NameFinder:
        return NameFinder([[member.name] if member.name else [] for member in self.members], self.vocabulary)
