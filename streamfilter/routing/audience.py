"""Who can be notified on one day, and which of them each document reaches."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.events.members import MAX_VOLUME
from streamfilter.members import Directory
from streamfilter.model.model import Model, Scored
from streamfilter.routing.dial import DIAL, NEVER, POINTS, WIDEST, to_points
from streamfilter.routing.office_rules import INTEREST_THRESHOLD, OfficeRules, interest_score
from streamfilter.routing.phrases import ALWAYS, INTEREST, MUTE


class Candidates(NamedTuple):
    """Reasons to send a document to a person, one a row. Scores and thresholds are in points."""

    documents: Ints
    people: Ints
    scores: Ints
    thresholds: Ints
    """Before the dial. An always-send rule has 0."""
    columns: Ints
    """The model's column, or -1 for a wish."""
    wishes: Ints
    tokens: Ints
    """Where the text meets the wish, or -1."""

    def take(self, rows: Ints | Bools) -> "Candidates":
        return Candidates(*(values[rows] for values in self))


class Audience:
    """A snapshot of the directory, laid out against one model's columns."""

    def __init__(self, model: Model, directory: Directory, today: dt.date) -> None:
        self.absent = {
            mp_id: reason for mp_id, entry in directory.roster.items() if (reason := entry.absence(today)) is not None
        } | dict.fromkeys(directory.erased, "erased")
        self.ids = [mp_id for mp_id in directory.people(model.columns) if mp_id not in self.absent]
        """Each person's canonical id, sorted."""
        self.people = {known: person for person, mp_id in enumerate(self.ids) for known in directory.ids_of(mp_id)}
        """The index of the person behind each id, aliases included."""
        self.absent = {
            known: reason
            for mp_id, reason in self.absent.items()
            for known in directory.ids_of(mp_id)
            if known not in self.people
        }
        self.volumes = np.array([directory.preferences_of(mp_id).volume for mp_id in self.ids], np.int64)
        self.owners = np.array(
            [-1 if m.dormant and not directory.entry(m.id) else self.people.get(m.id, -1) for m in model.members],
            np.int64,
        )
        """The person served by each of the model's columns, or -1. Until a retraining, each alias has its own."""
        self.wishes = OfficeRules(model.vocabulary, directory, self.ids)
        served = self.owners[self.owners >= 0]
        self._rival_claims = bool(self.wishes.texts) or len(np.unique(served)) < len(served)

    def claims(self, scored: Scored) -> Candidates:
        """Each person's best claim on each document, if the highest volume would send it. In order of document."""
        claims = self._of_model(scored)
        barred = np.zeros((len(scored.known), len(self.ids)), bool)
        for row, document in enumerate(scored.batch.documents):
            for author in document.authors:
                if author in self.people:
                    barred[row, self.people[author]] = True
        if self.wishes.texts:
            claims = Candidates(*map(np.concatenate, zip(claims, self._of_wishes(scored, barred), strict=True)))
        allowed = ~barred[claims.documents, claims.people] | (claims.thresholds == 0)
        claims = claims.take(np.flatnonzero(allowed & (claims.scores >= DIAL[-1][claims.thresholds])))
        return self._best(claims) if self._rival_claims else claims

    def needed(self, claims: Candidates) -> Ints:
        """The points that each claim needs at its person's volume."""
        return DIAL[self.volumes[claims.people] + MAX_VOLUME, claims.thresholds]

    def _of_model(self, scored: Scored) -> Candidates:
        # A cheap bound from below on what the highest volume needs, so that only a few cells are rounded.
        near = (scored.scores + 2 / POINTS) * WIDEST >= scored.thresholds
        documents, columns = np.divmod(np.flatnonzero(near & (self.owners >= 0)), max(len(self.owners), 1))
        scores, none = to_points(scored.scores[documents, columns]), np.full(len(columns), -1)
        thresholds = np.maximum(to_points(scored.thresholds[documents, columns]), 1)
        return Candidates(documents, self.owners[columns], scores, thresholds, columns, none, none)

    def _of_wishes(self, scored: Scored, barred: Bools) -> Candidates:
        """The claims of interests and always-send rules. Mutes are marked in `barred`."""
        documents, wishes, strengths, tokens = self.wishes.match(scored.batch)
        people, kinds = self.wishes.people[wishes], self.wishes.kinds[wishes]
        mutes = kinds == MUTE
        barred[documents[mutes], people[mutes]] = True
        scores = np.where(kinds == ALWAYS, POINTS, to_points(interest_score(strengths)))
        thresholds = np.where(kinds == INTEREST, round(INTEREST_THRESHOLD * POINTS), mutes * NEVER)
        return Candidates(documents, people, scores, thresholds, np.full(len(wishes), -1), wishes, tokens)

    def _best(self, claims: Candidates) -> Candidates:
        """For each document and person, the claim that is furthest past its threshold, in odds."""
        scores, thresholds = claims.scores, claims.thresholds
        # Rounding may let a claim through and stop another that is a hair better, so passing counts first.
        passing = (scores >= self.needed(claims)) + (thresholds == 0) * 2
        margins = np.log((scores + 0.5) * (NEVER - thresholds) / ((NEVER - scores) * (thresholds + 0.5)))
        ties = np.append(self.wishes.ranks + len(self.owners) + 1, 0)[claims.wishes] + claims.columns
        merits = (passing << 22) + ((margins + 32) * 2**16).astype(np.int64) << 32 | 2**31 - ties
        pairs = claims.documents * len(self.ids) + claims.people
        order = np.argsort(pairs, kind="stable")
        pairs, merits = pairs[order], merits[order]
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        best = np.repeat(np.maximum.reduceat(merits, starts), np.diff(starts, append=len(pairs)))
        winners = np.flatnonzero(merits == best)
        return claims.take(order[winners[np.diff(pairs[winners], prepend=-1) > 0]])
