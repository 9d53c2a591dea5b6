"""The choices that make up a classic method, and the combinations that make no sense."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Learner = Literal["svm", "bernoulli-bayes", "multinomial-bayes", "gaussian-bayes", "rocchio", "tree", "knn", "boosting"]
Beta = Annotated[float, Field(ge=0.01, le=100)]
_Voters = Annotated[
    tuple[Learner, ...],
    Field(min_length=2, max_length=8),
    BeforeValidator(lambda value: value.split("+") if isinstance(value, str) else value),
]
_PRESENCE_ONLY = {"bernoulli-bayes", "boosting"}


class Choices(BaseModel):
    """One value for each step of training. docs/methods.md explains them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    examples: Literal["debates", "transcripts", "speeches"] = "debates"

    terms: Literal["words", "phrases"] = "words"
    stop_words: bool = True
    stemming: bool = True
    min_documents: int = Field(1, ge=1)
    max_share: float = Field(1.0, gt=0, le=1)
    weighting: Literal["binary", "counts", "tfidf"] = "tfidf"

    selection: Literal["none", "document-frequency", "information-gain", "chi-square"] = "none"
    scope: Literal["member", "sum", "mean", "max"] = "max"
    reduction: float = Field(10, ge=1)
    projection: Literal["none", "svd"] = "none"
    dimensions: int = Field(200, ge=1, le=2000)

    negatives: Literal["all", "reliable"] = "all"
    balancing: Literal["none", "smote", "combined"] = "none"

    learner: Learner | Literal["committee"] = "svm"
    kernel: Literal["linear", "rbf", "polynomial"] = "linear"
    cost: float = Field(1.0, gt=0, le=1000)
    pruning: float = Field(4.0, ge=0)
    neighbours: int = Field(30, ge=1, le=1000)
    rounds: int = Field(100, ge=1, le=10_000)
    voters: _Voters = ("svm", "knn", "rocchio")
    vote: Literal["weighted", "majority"] = "weighted"

    validation: Literal["latest", "holdout", "kfold"] = "latest"
    folds: int = Field(5, ge=2, le=20)
    calibration: Literal["sigmoid", "none"] = "sigmoid"

    threshold: Literal["shared", "fixed", "scut", "proportional", "rcut"] = "shared"
    tuning: Literal["validation", "training"] = "validation"
    grid: bool = False
    cutoff: float = Field(0.5, gt=0, lt=1)
    top: int = Field(3, ge=1, le=1000)
    beta: Beta = 1.0

    @property
    def learners(self) -> tuple[Learner, ...]:
        return self.voters if self.learner == "committee" else (self.learner,)

    def conflict(self, given: Collection[str]) -> str | None:
        """Why these choices cannot be trained, or why one that the user has `given` would change nothing."""
        learners, per_member = set(self.learners), self.selection != "none" and self.scope == "member"
        kernel, weighs = "svm" in learners and self.kernel != "linear", learners - _PRESENCE_ONLY
        conflicts = {
            "a projection mixes the terms, and this learner counts each term: use projection=none": (
                self.projection != "none" and learners & {"multinomial-bayes", *_PRESENCE_ONLY}
            ),
            "neighbours, kernels and projections are shared by all members, and so must their terms be: "
            "use scope=sum, mean or max": per_member and (kernel or "knn" in learners or self.projection != "none"),
            "all members share the same neighbours, so none can have examples of their own: "
            "use negatives=all and balancing=none": (
                "knn" in learners and (self.negatives != "all" or self.balancing != "none")
            ),
            "rcut ranks members against each other, and combined balancing puts their scores on two scales": (
                self.balancing == "combined" and self.threshold == "rcut"
            ),
            "rcut ranks members against each other, and a majority's few scores leave most of them tied": (
                self.learner == "committee" and self.vote == "majority" and self.threshold == "rcut"
            ),
            "a training example is its own nearest neighbour, so its score says nothing: use tuning=validation": (
                "knn" in learners and self.tuning == "training"
            ),
            "rocchio gives similarities, which need calibration=sigmoid to become scores": (
                "rocchio" in learners and self.calibration == "none"
            ),
        }
        needs = {
            "weighting": ("a learner that sees more than presence", weighs or self.weighting == "binary"),
            "scope": ("a selection", self.selection != "none"),
            "reduction": ("a selection", self.selection != "none"),
            "dimensions": ("projection=svd", self.projection == "svd"),
            "kernel": ("learner=svm", "svm" in learners),
            "cost": ("learner=svm", "svm" in learners),
            "pruning": ("learner=tree", "tree" in learners),
            "neighbours": ("learner=knn", "knn" in learners),
            "rounds": ("learner=boosting", "boosting" in learners),
            "voters": ("learner=committee", self.learner == "committee"),
            "vote": ("learner=committee", self.learner == "committee"),
            "folds": ("validation=kfold", self.validation == "kfold"),
            "grid": ("threshold=scut or shared", self.threshold in ("scut", "shared")),
            "cutoff": ("threshold=fixed", self.threshold == "fixed"),
            "top": ("threshold=rcut", self.threshold == "rcut"),
        }
        idle = {f"{name} has no effect without {need}": not met for name, (need, met) in needs.items() if name in given}
        return next((reason for reason, applies in (conflicts | idle).items() if applies), None)
