"""The learners. Each turns a `Problem` into a `Classifier` for all members, made of plain arrays."""

from collections.abc import Callable

from streamfilter.model.classic.classifiers import Classifier
from trainer.classic.choices import Choices, Learner
from trainer.classic.learners import bayes, boosting, neighbours, rocchio, svm, tree
from trainer.classic.learners.problem import Problem

LEARNERS: dict[Learner, Callable[[Problem, Choices], Classifier]] = {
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
