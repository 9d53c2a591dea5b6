"""Methods by name. A method is a preset, optionally followed by overrides: `svm,weighting=binary,threshold=rcut`."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import ValidationError

from streamfilter.errors import SettingsError, describe
from trainer.classic.choices import Choices

if TYPE_CHECKING:
    from streamfilter.model.model import Model
    from trainer.classic.fitter import ClassicFitter
    from trainer.corpus import Corpus

Progress = Callable[[float, float], None]
"""Called with the steps done, and their total."""
AUTOMATIC = ("auto", "timeless")
_PAPER = {
    "examples": "speeches",
    "max_share": 0.5,
    "negatives": "reliable",
    "validation": "holdout",
    "threshold": "scut",
    "tuning": "training",
    "grid": True,
}
_BEST_TERMS = {"selection": "information-gain", "scope": "member"}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": _PAPER,
    "paper-smote": _PAPER | {"balancing": "smote"},
    "paper-combined": _PAPER | {"balancing": "combined"},
    "svm": {},
    "naive-bayes": {"learner": "multinomial-bayes", "selection": "information-gain"},
    "rocchio": {"learner": "rocchio"},
    "tree": {"learner": "tree", "calibration": "none", "reduction": 300} | _BEST_TERMS,
    "knn": {"learner": "knn"},
    "boosting": {"learner": "boosting", "weighting": "binary", "reduction": 150} | _BEST_TERMS,
    "committee": {"learner": "committee"},
}
METHODS = (*AUTOMATIC, *PRESETS)


class Fitter(Protocol):
    """Trains models by one method."""

    def fit(self, corpus: "Corpus", progress: Progress = ...) -> "Model":
        """Train on the corpus, calling `progress(done, total)` along the way."""


def make_fitter(name: str, language: str | None = None, **choices: object) -> Fitter:
    """The fitter for a method, or `SettingsError` with the reason. Keywords are further overrides; None is none."""
    preset, chosen = check_method(name, **choices)
    if preset not in AUTOMATIC:
        return classic_fitter(name, language, **choices)
    from trainer.auto import AutoFitter

    return AutoFitter(language=language, recency=preset == "auto", beta=chosen.beta)


def classic_fitter(name: str, language: str | None = None, **choices: object) -> "ClassicFitter":
    """Like `make_fitter`, for the methods that can also learn from any labelled texts."""
    if (preset := _parse(name, choices)[0]) in AUTOMATIC:
        raise SettingsError(f"method {preset} learns from debates only: use one of {', '.join(PRESETS)}")
    from trainer.classic.fitter import ClassicFitter

    return ClassicFitter(*check_method(name, **choices), language)


def check_method(name: str, **choices: object) -> tuple[str, Choices]:
    """A method's preset and choices, or `SettingsError` with the reason. It loads no learner."""
    preset, overrides = _parse(name, choices)
    if preset not in AUTOMATIC:
        chosen = _validate(preset, PRESETS[preset] | overrides)
        if reason := chosen.conflict(overrides):
            raise SettingsError(f"method {name}: {reason}")
        return preset, chosen
    if others := [choice for choice in overrides if choice != "beta"]:
        raise SettingsError(
            f"method {preset} makes its own choices and takes only beta: to choose {others[0]}, start from another "
            f"method, as in svm,{others[0]}={overrides[others[0]]}"
        )
    return preset, _validate(preset, overrides)


def _parse(name: str, keywords: dict[str, object]) -> tuple[str, dict[str, object]]:
    preset, *parts = (part.strip() for part in name.lower().split(","))
    if preset not in METHODS:
        raise SettingsError(f"there is no method {preset!r}: use one of {', '.join(METHODS)}")
    overrides = {choice: value for choice, value in keywords.items() if value is not None}
    for part in filter(None, parts):
        choice, equals, value = part.partition("=")
        if not equals:
            raise SettingsError(f"method {name}: write {part!r} as CHOICE=VALUE, as in svm,weighting=binary")
        overrides[choice.strip().replace("-", "_")] = value.strip()
    for choice in overrides:
        if choice not in Choices.model_fields:
            known = get_close_matches(choice, Choices.model_fields, 1) or Choices.model_fields
            raise SettingsError(f"method {name}: there is no choice {choice!r}: use {', '.join(known)}")
    return preset, overrides


def _validate(preset: str, values: dict[str, object]) -> Choices:
    try:
        return Choices.model_validate(values)
    except ValidationError as error:
        raise SettingsError(f"method {preset}: {describe(error)}") from None
