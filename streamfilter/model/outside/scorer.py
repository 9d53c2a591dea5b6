"""Gives each document to the debate model, the interest model or both, and keeps junk from either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.interface import Scorer
from streamfilter.model.kinds import stored
from streamfilter.model.outside.formulas import ChamberFormulas
from streamfilter.model.outside.guard import PolicyGuard
from streamfilter.model.outside.interests import InterestModel
from streamfilter.text import Batch
from streamfilter.text.names import NameFinder

MOST_REACHED = 10
"""By the model, at the normal volume, unless the document is clearly chamber business."""
_LEAST_LIFT = 1.1
"""The audience is not filled up with members whose chance is under this many times an even share."""
_FAINTEST_SPEAKER = 0.12
"""Chamber business with no author that would reach nobody goes to its likeliest speaker, from this chance up."""
_MARGIN = 1e-4
"""Scores are published to four places, so a threshold stands this far above the first score that it excludes."""

DebateScorer = Callable[[Batch], tuple[Floats, Floats]]
"""Gives the debate model's scores and thresholds."""


@stored("outside")
@dataclass(frozen=True)
class OutsideScorer:
    """All that the default model adds to its debate model."""

    formulas: ChamberFormulas
    guard: PolicyGuard
    interests: InterestModel

    def score(
        self, batch: Batch, columns: Mapping[str, int], names: NameFinder, debate: DebateScorer
    ) -> tuple[Floats, Floats, Bools]:
        """Scores and thresholds, shaped (documents, members), and whether each document is about policy."""
        documents, sitting = DocumentSpans.of(batch, columns), self.interests.sitting
        chamber, outside = self.formulas.kinds(documents)
        policy = self.guard.passes(documents, chamber)
        scores = np.zeros((len(policy), len(columns)), np.float32)
        thresholds, open_to = np.ones_like(scores), np.tile(sitting, (len(policy), 1))
        for row, document in enumerate(batch.documents):
            if document.authors:
                open_to[row, [columns[author] for author in document.authors if author in columns]] = False
        if len(rows := np.flatnonzero(policy & ~outside)):
            scores[rows], thresholds[rows] = debate(batch.take(rows))
        if len(rows := np.flatnonzero(policy & ~chamber & ~outside)) and len(columns) > MOST_REACHED:
            thresholds[rows] = np.maximum(thresholds[rows], np.sort(scores[rows])[:, -MOST_REACHED - 1, None] + _MARGIN)
        chosen = open_to & (scores >= thresholds)
        rows = np.flatnonzero(policy & chamber & (documents.authors < 0) & ~chosen.any(axis=1))
        likeliest = np.max(scores[rows], axis=1, where=open_to[rows], initial=_FAINTEST_SPEAKER, keepdims=True)
        thresholds[rows] = np.minimum(thresholds[rows], likeliest)
        if len(rows := np.flatnonzero(policy & ~chamber)) and sitting.any():
            named = np.zeros_like(chosen[rows])
            named[names.find(batch.take(rows)).without_lists()[:2]] = True
            own, needed = self._by_interest(documents.take(rows), open_to[rows], chosen[rows], named)
            # Each member is judged by the model whose threshold they are further past, in odds.
            better = _odds(own) / _odds(needed) > _odds(scores[rows]) / _odds(thresholds[rows])
            scores[rows] = np.where(better, own, scores[rows])
            thresholds[rows] = np.where(better, needed, thresholds[rows])
        return scores, thresholds, policy

    def evidence(self, batch: Batch, documents: Ints, members: Ints, debate: Scorer) -> Sparse:
        """As `Scorer.evidence`, from whichever model had a say."""
        spans = DocumentSpans.of(batch, {})
        chamber, outside = self.formulas.kinds(spans)
        if chamber[documents].all():
            return debate.evidence(batch, documents, members)
        evidence = self.interests.evidence(spans, documents, members)
        evidence.resize(len(documents), len(batch.vocabulary))
        if outside[documents].all():
            return evidence
        return (
            evidence * ~chamber[documents, None]
            + debate.evidence(batch, documents, members) * ~outside[documents, None]
        ).tocsr()

    def keep(self, members: Ints) -> Self:
        return replace(self, interests=self.interests.keep(members))

    def _by_interest(
        self, documents: DocumentSpans, open_to: Bools, chosen: Bools, named: Bools
    ) -> tuple[Floats, Floats]:
        """Scores, and for each document the threshold that fills its audience.

        The debate model's choices take seats in it. So do the members whom it names, up to half.
        """
        chances, audience = self.interests.chances(documents), self.interests.audience
        seats = audience - chosen.sum(axis=1) - np.minimum((named & open_to & ~chosen).sum(axis=1), audience // 2)
        ranked = np.pad(-np.sort(-chances * (open_to & ~chosen & ~named)), ((0, 0), (0, audience + 1)))
        first_out = np.take_along_axis(ranked, np.maximum(seats, 0)[:, None], axis=1)
        least = np.maximum(first_out, min(_LEAST_LIFT / self.interests.sitting.sum(), 0.5))
        scores, cut = (1 - (1 - chance) ** audience for chance in (chances, least))
        return scores, np.minimum(cut + _MARGIN, 1)


def _odds(chances: Floats) -> Floats:
    return (chances + 1e-9) / (1 - chances + 1e-9)
