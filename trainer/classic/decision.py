"""Makes a model of fitted classifiers: it combines their votes, and chooses the balancing and the thresholds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats, Sparse
from streamfilter.model.classic.classifiers import ClassicScorer, Classifier, Committee
from streamfilter.model.classic.features import Features
from streamfilter.model.interface import Rule
from streamfilter.model.model import Member, Model
from streamfilter.model.rules import MemberThresholds
from streamfilter.text import Vocabulary
from trainer.classic.choices import Choices
from trainer.classic.thresholds import best_cut, choose_rule
from trainer.measures import f_measure


def balancings(choices: Choices) -> tuple[str, ...]:
    """The balancings for which classifiers must be fitted: `combined` needs both."""
    return ("none", "smote") if choices.balancing == "combined" else (choices.balancing,)


class TuningScores(NamedTuple):
    """The scores on which thresholds are chosen: for each balancing, one array for each learner."""

    scores: dict[str, list[Floats]]
    relevant: Bools


@dataclass(frozen=True)
class FittedClassifiers:
    """A classic model without its thresholds. Many threshold rules can be tried on it, with no new fit."""

    members: tuple[Member, ...]
    vocabulary: Vocabulary
    features: Features
    classifiers: dict[str, list[Classifier]]
    """For each balancing, one classifier for each learner."""
    validation: TuningScores | None
    training: tuple[Sparse, Bools]
    """The counts of the documents on which thresholds may be chosen, and the truth."""

    def tuning_scores(self, counts: Sparse, relevant: Bools) -> TuningScores:
        rows = self.features.rows(counts)
        scores = {name: [one.output(rows) for one in own] for name, own in self.classifiers.items()}
        return TuningScores(scores, relevant)

    def model(self, choices: Choices, info: dict[str, Any], tuning: TuningScores | None = None) -> Model:
        """The finished model, with thresholds chosen on `tuning`, or else on the scores that `choices` names."""
        held_out = self.validation if choices.tuning == "validation" else None
        tuning = tuning or held_out or self.tuning_scores(*self.training)
        candidates = [self._decide(balancing, tuning, choices) for balancing in balancings(choices)]
        classifier, _, rule = candidates[0]
        if len(candidates) > 1:
            classifier, rule = _best_of(candidates, tuning.relevant, choices.beta)
        return Model(self.members, self.vocabulary, ClassicScorer(self.features, classifier), rule, info)

    def _decide(self, balancing: str, tuning: TuningScores, choices: Choices) -> tuple[Classifier, Floats, Rule]:
        voters, scores = self.classifiers[balancing], tuning.scores[balancing]
        shares, active = self.training[1].mean(axis=0), np.array([not member.dormant for member in self.members])

        def rule(own: Floats) -> Rule:
            return choose_rule(own, tuning.relevant, shares, active, choices)

        if len(voters) == 1:
            return voters[0], scores[0], rule(scores[0])
        shape = len(voters), len(self.members)
        if choices.vote == "majority":
            cutoffs = np.array([rule(own).thresholds(own) for own in scores])
            committee = Committee(tuple(voters), np.full(shape, 1 / len(voters), np.float32), cutoffs)
            majority = (len(voters) // 2 + 0.5) / len(voters)
            return committee, committee.combine(scores), MemberThresholds(np.full(shape[1], majority, np.float32))
        merits = np.array([best_cut(own, tuning.relevant, choices.beta)[1] + 1e-6 for own in scores], np.float32)
        committee = Committee(tuple(voters), np.tile(merits[:, None] / merits.sum(), shape[1]))
        combined = committee.combine(scores)
        return committee, combined, rule(combined)


def _best_of(
    candidates: list[tuple[Classifier, Floats, Rule]], relevant: Bools, beta: float
) -> tuple[Classifier, Rule]:
    """For each member, the candidate with the best F where the thresholds were chosen. The first wins a tie."""
    cutoffs = np.array([rule.thresholds(scores) for _, scores, rule in candidates])
    sent = np.array([scores for _, scores, _ in candidates]) >= cutoffs[:, None]
    best = f_measure((sent & relevant).sum(axis=1), sent.sum(axis=1), relevant.sum(axis=0), beta).argmax(axis=0)
    weights = (best == np.arange(len(candidates))[:, None]).astype(np.float32)
    classifiers = tuple(classifier for classifier, _, _ in candidates)
    return Committee(classifiers, weights), MemberThresholds((cutoffs * weights).sum(axis=0))
