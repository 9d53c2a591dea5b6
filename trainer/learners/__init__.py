"""Learners. Each fits every member's classifier, and gives a machine of plain arrays."""

from collections.abc import Callable

from streamfilter.model.scorers.classifiers import Machine
from trainer.choices import Choices, Learner
from trainer.learners import bayes, boosting, neighbours, rocchio, svm, tree
from trainer.learners.problem import Problem

LEARNERS: dict[Learner, Callable[[Problem, Choices], Machine]] = {
    "svm": svm.fit,
    "bernoulli-bayes": bayes.bernoulli,
    "multinomial-bayes": bayes.multinomial,
    "gaussian-bayes": bayes.gaussian,
    "rocchio": rocchio.fit,
    "tree": tree.fit,
    "knn": neighbours.fit,
    "boosting": boosting.fit,
}

__all__ = ["LEARNERS", "Problem"]
