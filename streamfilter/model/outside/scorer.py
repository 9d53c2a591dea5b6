"""Gives each document to the debate model, the interest model or both, and keeps junk from either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import vstack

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
_FEWEST_SEATS = 2
"""The members whom a document names count toward that number, but leave so many seats to the model."""
_LEAST_LIFT, _LEAST_LEAD = 1.1, 4
"""A member must stand out to fill a seat: by so many times an even chance, or so many times the median member's."""
_FAINTEST_SPEAKER = 0.12
"""Chamber business with no author that would reach nobody goes to its likeliest speaker, from this chance up."""
_NEARLY_ALL = 0.9
"""To copy this share of a batch out of it takes longer than to score the rest in vain."""
_LEAST_DOUBT = 5e-4
"""Scores are published to four places, so a threshold keeps this far from 0, from 1 and from a score that it bars."""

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
        for row, authors in batch.authors:
            open_to[row, [columns[author] for author in authors if author in columns]] = False
        if len(rows := np.flatnonzero(policy & ~outside)) > _NEARLY_ALL * len(policy):
            scores[rows], thresholds[rows] = (part[rows] for part in debate(batch))
        elif len(rows):
            scores[rows], thresholds[rows] = debate(batch.take(rows))
        if len(rows := np.flatnonzero(policy & ~chamber & ~outside)) and len(columns) > MOST_REACHED:
            thresholds[rows] = np.maximum(
                thresholds[rows], np.sort(scores[rows])[:, -MOST_REACHED - 1, None] + _LEAST_DOUBT
            )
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
        pairs = np.flatnonzero(~chamber[documents])
        own = self.interests.evidence(spans, documents[pairs], members[pairs])
        own.resize(len(pairs), len(batch.vocabulary))
        if outside[documents].all():
            return own
        spoken = debate.evidence(batch, documents, members)
        shared = spoken[pairs]
        shared.data *= np.repeat(~outside[documents[pairs]], np.diff(shared.indptr))
        rows = np.arange(len(documents))
        rows[pairs] = len(documents) + np.arange(len(pairs))
        return vstack([spoken, shared + own], format="csr")[rows]

    def keep(self, members: Ints) -> Self:
        return replace(self, interests=self.interests.keep(members))

    def _by_interest(
        self, documents: DocumentSpans, open_to: Bools, chosen: Bools, named: Bools
    ) -> tuple[Floats, Floats]:
        """Scores, and thresholds that the members with the best ones reach until the audience is full.

        A member of rank r stands at `seats / r` times their threshold's odds, so a step of the dial widens the audience
        that they must be in by the same factor on every document, however close its scores are.
        """
        chances, audience, sitting = self.interests.chances(documents), self.interests.audience, self.interests.sitting
        spare = np.maximum(MOST_REACHED - (named & open_to & ~chosen).sum(axis=1), _FEWEST_SEATS)
        seats = np.maximum(np.minimum(audience, spare) - chosen.sum(axis=1), 0)[:, None] + 0.5
        order, ranks = np.argsort(-chances, axis=1), np.empty_like(chances)
        rivals = np.take_along_axis(open_to & ~chosen & ~named, order, axis=1)
        np.put_along_axis(ranks, order, np.cumsum(rivals, axis=1) - rivals + 1, axis=1)
        usual = np.take_along_axis(chances, order[:, sitting.sum() // 2, None], axis=1)
        least = np.minimum(min(_LEAST_LIFT / sitting.sum(), 0.5), _LEAST_LEAD * usual)
        scores, floor = (1 - (1 - chance) ** audience for chance in (chances, least))
        odds = _odds(np.minimum(scores, 1 - _LEAST_DOUBT)) * ranks / seats
        return scores, np.maximum(odds / (1 + odds), np.maximum(floor, _LEAST_DOUBT))


def _odds(chances: Floats) -> Floats:
    return (chances + 1e-9) / (1 - chances + 1e-9)
