"""From fitted classifiers to a model: the committee, the choice of balancing and the thresholds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats, Sparse
from streamfilter.model.classic.classifiers import Classifiers, Committee, Machine
from streamfilter.model.classic.features import Features
from streamfilter.model.interface import Rule
from streamfilter.model.model import Member, Model
from streamfilter.model.rules import MemberThresholds
from streamfilter.text import Vocabulary
from trainer.classic.choices import Choices
from trainer.classic.thresholds import best_cut, choose_rule
from trainer.measures import f_measure


def balancings(choices: Choices) -> tuple[str, ...]:
    """Those that have to be fitted."""
    return ("none", "smote") if choices.balancing == "combined" else (choices.balancing,)


class Trial(NamedTuple):
    """The scores on which thresholds are chosen: for each balancing, each learner's."""

    scores: dict[str, list[Floats]]
    relevant: Bools


@dataclass(frozen=True)
class Fitted:
    """Everything that takes time to fit. Many threshold rules can be tried on it."""

    members: tuple[Member, ...]
    vocabulary: Vocabulary
    features: Features
    machines: dict[str, list[Machine]]
    """For each balancing, each learner's."""
    validation: Trial | None
    training: tuple[Sparse, Bools]
    """The counts of the documents on which thresholds may be chosen, and the truth."""

    def trial(self, counts: Sparse, relevant: Bools) -> Trial:
        rows = self.features.rows(counts)
        return Trial({name: [one.output(rows) for one in own] for name, own in self.machines.items()}, relevant)

    def model(self, choices: Choices, info: dict[str, Any], trial: Trial | None = None) -> Model:
        """Choose thresholds where `choices` says, or on the given trial."""
        trial = trial or (self.validation if choices.tuning == "validation" else None) or self.trial(*self.training)
        candidates = [self._decide(balancing, trial, choices) for balancing in balancings(choices)]
        machine, _, rule = candidates[0]
        if len(candidates) > 1:
            machine, rule = _best_of(candidates, trial.relevant, choices.beta)
        return Model(self.members, self.vocabulary, Classifiers(self.features, machine), rule, info)

    def _decide(self, balancing: str, trial: Trial, choices: Choices) -> tuple[Machine, Floats, Rule]:
        voters, scores = self.machines[balancing], trial.scores[balancing]
        shares, active = self.training[1].mean(axis=0), np.array([not member.dormant for member in self.members])

        def rule(own: Floats) -> Rule:
            return choose_rule(own, trial.relevant, shares, active, choices)

        if len(voters) == 1:
            return voters[0], scores[0], rule(scores[0])
        shape = len(voters), len(self.members)
        if choices.vote == "majority":
            cutoffs = np.array([rule(own).thresholds(own) for own in scores])
            committee = Committee(tuple(voters), np.full(shape, 1 / len(voters), np.float32), cutoffs)
            majority = (len(voters) // 2 + 0.5) / len(voters)
            return committee, committee.combine(scores), MemberThresholds(np.full(shape[1], majority, np.float32))
        merits = np.array([best_cut(own, trial.relevant, choices.beta)[1] + 1e-6 for own in scores], np.float32)
        committee = Committee(tuple(voters), np.tile(merits[:, None] / merits.sum(), shape[1]))
        combined = committee.combine(scores)
        return committee, combined, rule(combined)


def _best_of(candidates: list[tuple[Machine, Floats, Rule]], relevant: Bools, beta: float) -> tuple[Machine, Rule]:
    """For each member, the candidate with the best F where the thresholds were chosen. The first wins a tie."""
    cutoffs = np.array([rule.thresholds(scores) for _, scores, rule in candidates])
    sent = np.array([scores for _, scores, _ in candidates]) >= cutoffs[:, None]
    best = f_measure((sent & relevant).sum(axis=1), sent.sum(axis=1), relevant.sum(axis=0), beta).argmax(axis=0)
    weights = (best == np.arange(len(candidates))[:, None]).astype(np.float32)
    machines = tuple(machine for machine, _, _ in candidates)
    return Committee(machines, weights), MemberThresholds((cutoffs * weights).sum(axis=0))
