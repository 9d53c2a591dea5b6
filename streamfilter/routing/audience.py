"""Who can be notified on one day, and which of them each document reaches."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.events.members import MAX_VOLUME
from streamfilter.members import Directory
from streamfilter.model.model import Model, Scored
from streamfilter.routing.committees import CommitteeRule
from streamfilter.routing.dial import DIAL, NEVER, POINTS, to_points, within_reach
from streamfilter.routing.mentions import MentionRule
from streamfilter.routing.office_rules import INTEREST_THRESHOLD, OfficeRules, interest_score
from streamfilter.routing.phrases import ALWAYS, INTEREST, MUTE
from streamfilter.routing.struck_words import StruckWords

_UNCONDITIONAL = 0
"""The threshold of an always-send rule and of a mention, which no volume changes."""
_TIE_BITS, _MARGIN_BITS, _FRACTION_BITS = 32, 22, 16
"""A candidate's merit is one integer: whether it passes, then its margin in fixed point, then a tie-break."""
_LEAST_MARGIN = -32
"""Under any margin in log-odds that points can give."""


class Candidates(NamedTuple):
    """Possible notifications, one a row: a document, a person and a cause. Scores and thresholds are in points."""

    documents: Ints
    people: Ints
    scores: Ints
    thresholds: Ints
    """Before the dial. An always-send rule and a mention have 0."""
    columns: Ints
    """The model's column, or -1."""
    rules: Ints
    """The office's rule or interest, or -1. A mention has neither a column nor a rule."""
    tokens: Ints
    """Where the text meets the rule or names the person, or -1."""

    def take(self, rows: Ints | Bools) -> "Candidates":
        return Candidates(*(values[rows] for values in self))

    def plus(self, more: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(self, more, strict=True)))


class Audience:
    """The people who may be notified on one day, with their columns in one model, their rules and their volumes."""

    def __init__(self, model: Model, directory: Directory, today: dt.date, previous: "Audience | None" = None) -> None:
        """`previous` is an audience of the same model, whose caches are taken over."""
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
        self.rules: OfficeRules = OfficeRules(
            model.vocabulary, directory, self.ids, previous.rules if previous else None
        )
        self.mentions: MentionRule = MentionRule(model, directory, self.ids, previous.mentions if previous else None)
        self.committees = CommitteeRule(directory, self.people)
        struck = {
            column: directory.preferences_of(self.ids[person]).struck_words
            for column, person in enumerate(self.owners.tolist())
            if person >= 0
        }
        self.struck = StruckWords(model, struck)
        served = self.owners[self.owners >= 0]
        self._may_overlap = bool(self.rules.texts) or len(np.unique(served)) < len(served)

    def candidates(self, scored: Scored) -> Candidates:
        """Each person's best candidate for each document, if the highest volume would send it. In order of document."""
        candidates = self._of_model(scored)
        barred = np.zeros((len(scored.known), len(self.ids)), bool)
        for row, authors in scored.batch.authors:
            for author in authors:
                if author in self.people:
                    barred[row, self.people[author]] = True
        if self.rules.texts:
            candidates = candidates.plus(self._of_rules(scored, barred))
        allowed = ~barred[candidates.documents, candidates.people] | (candidates.thresholds == _UNCONDITIONAL)
        candidates = candidates.take(np.flatnonzero(allowed & (candidates.scores >= DIAL[-1][candidates.thresholds])))
        if self.mentions.wanted.any() and (mentions := self._of_mentions(scored, barred)) is not None:
            return self._best(candidates.plus(mentions))
        return self._best(candidates) if self._may_overlap else candidates

    def needed(self, candidates: Candidates) -> Ints:
        """The points that each candidate needs at its person's volume."""
        return DIAL[self.volumes[candidates.people] + MAX_VOLUME, candidates.thresholds]

    def _of_model(self, scored: Scored) -> Candidates:
        near = within_reach(scored.scores, scored.thresholds)  # so that only a few cells are rounded
        documents, columns = np.divmod(np.flatnonzero(near & (self.owners >= 0)), max(len(self.owners), 1))
        scores, none = to_points(scored.scores[documents, columns]), np.full(len(columns), -1)
        thresholds = np.maximum(to_points(scored.thresholds[documents, columns]), 1)
        return Candidates(documents, self.owners[columns], scores, thresholds, columns, none, none)

    def _of_rules(self, scored: Scored, barred: Bools) -> Candidates:
        """The candidates of interests and always-send rules. Mutes are marked in `barred`."""
        documents, rules, strengths, tokens = self.rules.match(scored.batch)
        people, kinds = self.rules.people[rules], self.rules.kinds[rules]
        mutes = kinds == MUTE
        barred[documents[mutes], people[mutes]] = True
        scores = np.where(kinds == ALWAYS, POINTS, to_points(interest_score(strengths)))
        thresholds = np.where(kinds == INTEREST, round(INTEREST_THRESHOLD * POINTS), mutes * NEVER)
        return Candidates(documents, people, scores, thresholds, np.full(len(rules), -1), rules, tokens)

    def _of_mentions(self, scored: Scored, barred: Bools) -> Candidates | None:
        documents, people, tokens, _ = self.mentions.match(scored.batch)
        if not len(people):
            return None
        full, none = np.full(len(people), POINTS), np.full(len(people), -1)
        candidates = Candidates(documents, people, full, np.full(len(people), _UNCONDITIONAL), none, none, tokens)
        return candidates.take(self.mentions.wanted[people] & ~barred[documents, people])

    def _best(self, candidates: Candidates) -> Candidates:
        """For each document and person, the candidate that is furthest past its threshold, in odds."""
        scores, thresholds = candidates.scores, candidates.thresholds
        # Rounding may let a candidate through and stop another that is a hair better, so passing counts first.
        passing = (scores >= self.needed(candidates)) + (thresholds == _UNCONDITIONAL) * 2
        margins = np.log((scores + 0.5) * (NEVER - thresholds) / ((NEVER - scores) * (thresholds + 0.5)))
        # A tie goes to the model's first column, then to the first rule in alphabetical order, and last to a mention.
        rule_ties = len(self.owners) + np.append(self.rules.ranks, len(self.rules.ranks))[candidates.rules]
        ties = np.where(candidates.columns >= 0, candidates.columns, rule_ties)
        fixed_point = ((margins - _LEAST_MARGIN) * 2**_FRACTION_BITS).astype(np.int64)
        merits = (((passing << _MARGIN_BITS) + fixed_point) << _TIE_BITS) - ties
        pairs = candidates.documents * len(self.ids) + candidates.people
        order = np.argsort(pairs, kind="stable")
        pairs, merits = pairs[order], merits[order]
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        best = np.repeat(np.maximum.reduceat(merits, starts), np.diff(starts, append=len(pairs)))
        winners = np.flatnonzero(merits == best)
        return candidates.take(order[winners[np.diff(pairs[winners], prepend=-1) > 0]])
