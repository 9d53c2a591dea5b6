"""Rebuilds the tables of de Campos, Fernández-Luna, Huete and Redondo-Expósito (KDIR 2018) on any corpus."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import pearsonr
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit

from streamfilter.arrays import Floats, Sparse
from streamfilter.errors import SettingsError
from streamfilter.events import Document
from streamfilter.text import Analysis, Vocabulary
from trainer.classic.choices import Choices
from trainer.corpus import Corpus
from trainer.evaluation.measures import Costs, Outcome
from trainer.evaluation.protocols import Plan, document
from trainer.evaluation.trials import Result, observe
from trainer.measures import indicators
from trainer.methods import classic_fitter

_THRESHOLDS: dict[str, dict[str, str]] = {
    "static": {"threshold": "fixed"},
    "validation": {"tuning": "validation"},
    "train": {"tuning": "training"},
    "ideal": {},
}
_BALANCINGS = ("none", "smote", "combined")
_MIN_MEMBERS, _REGRESSIONS = 10, 100


@dataclass(frozen=True)
class PaperTables:
    """The figures of the paper's tables, as measured on a corpus."""

    results: list[Result]
    """Tables 1 and 2. Each method is named `THRESHOLD / BALANCING`."""
    correlations: dict[str, dict[str, float]]
    """Table 3: for each feature of a member, and each balancing, the correlation with their ideal threshold."""
    regression: dict[str, dict[str, float]]
    """For each balancing, how well a linear regression on the features predicts other members' thresholds."""


def rebuild(
    plan: Plan,
    *,
    overrides: str = "",
    language: str | None = None,
    costs: Costs = Costs(),  # noqa: B008
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> PaperTables:
    """Measure the tables. Each split is fitted with and without SMOTE, and every threshold is tried on those fits."""
    fitter = classic_fitter(f"paper-combined,{overrides}", language, beta=costs.beta)
    if (fitter.choices.balancing, fitter.choices.threshold, fitter.choices.tuning) != ("combined", "scut", "training"):
        raise SettingsError("the paper's tables try every balancing and threshold, so these cannot be overridden")
    runs: defaultdict[str, list[Outcome]] = defaultdict(list)
    ideal: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for done, (split,) in enumerate(plan.runs):
        progress(done, len(plan.runs))
        fitted = fitter.fit_classifiers(plan.corpus(split))
        # The paper has no notion of a member who has left.
        fitted = replace(fitted, members=tuple(replace(member, dormant=False) for member in fitted.members))
        tested = [plan.debates[index] for index in split.test]
        truth = indicators((debate.speakers for debate in tested), [member.id for member in fitted.members])
        counts = fitted.vocabulary.read([document(debate, "transcript") for debate in tested]).counts
        trials = {"train": fitted.tuning_scores(*fitted.training), "ideal": fitted.tuning_scores(counts, truth)}
        for threshold, rule in _THRESHOLDS.items():
            for balancing in _BALANCINGS[: 2 if threshold == "static" else 3]:
                choices = fitter.choices.model_copy(update=rule | {"balancing": balancing})
                model = fitted.model(choices, {}, trials.get(threshold, fitted.validation or trials["train"]))
                runs[f"{threshold} / {balancing}"].append(observe(model, plan, split.test, "transcript")[0])
                if threshold == "ideal" and balancing != "combined":
                    cuts = model.rule.thresholds(np.empty((0, len(model.members))))
                    for column in np.flatnonzero(truth.any(axis=0)):
                        ideal[balancing][model.members[column].id].append(round(float(cuts[column]), 6))
    members = [mp_id for mp_id in plan.judged if mp_id in ideal["none"]]
    features = member_features(plan.whole, members, fitter.choices, language)
    targets = {name: np.array([np.mean(own[mp_id]) for mp_id in members]) for name, own in ideal.items()}
    return PaperTables(
        [Result.of(name, "transcript", outcomes, plan, costs) for name, outcomes in runs.items()],
        {name: {kind: _correlation(x, y) for kind, y in targets.items()} for name, x in features.items()},
        {kind: regression(np.column_stack(list(features.values())), y) for kind, y in targets.items()},
    )


def member_features(corpus: Corpus, members: list[str], choices: Choices, language: str | None) -> dict[str, Floats]:
    """The features of Table 3, from all of each member's speeches."""
    speeches = [speech for debate in corpus.debates for speech in debate.speeches]
    documents = [Document.model_construct(id=s.id, text=s.text, language=s.language) for s in speeches]
    own = csr_array(np.array(members)[:, None] == np.array([speech.mp_id for speech in speeches]), dtype=float)
    languages, interventions = corpus.languages(language), own.sum(axis=1)

    def terms(analysis: Analysis, max_share: float = 1.0) -> Sparse:
        return own @ Vocabulary.fit(documents, analysis, max_share=max_share).read(documents).counts

    before, content = terms(Analysis(languages, False, False)), terms(Analysis(languages, False, True))
    after = terms(Analysis(languages, choices.stemming, choices.stop_words), choices.max_share)
    return {
        "interventions": interventions,
        "distinct terms, after preprocessing": np.diff(after.indptr).astype(float),
        "mean terms an intervention, after": after.sum(axis=1) / interventions,
        "distinct terms, before": np.diff(before.indptr).astype(float),
        "mean terms an intervention, before": before.sum(axis=1) / interventions,
        "lexical density": content.sum(axis=1) / np.maximum(before.sum(axis=1), 1),
    }


def _correlation(x: Floats, y: Floats) -> float:
    return float(pearsonr(x, y).statistic) if len(x) > 1 and np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9 else np.nan


def regression(features: Floats, thresholds: Floats) -> dict[str, float]:
    """How well a linear regression predicts held-out members' thresholds, pooled over many 80/20 splits."""
    if len(thresholds) < _MIN_MEMBERS:
        return dict.fromkeys(("correlation", "mean_error", "mean_error_of_constant"), np.nan)
    parts = []
    for train, test in ShuffleSplit(_REGRESSIONS, test_size=0.2, random_state=0).split(features):
        predicted = LinearRegression().fit(features[train], thresholds[train]).predict(features[test])
        parts.append([thresholds[test], predicted, np.full(len(test), thresholds[train].mean())])
    actual, predicted, constant = np.concatenate(parts, axis=1)
    return {
        "correlation": _correlation(predicted, actual),
        "mean_error": float(np.abs(predicted - actual).mean()),
        "mean_error_of_constant": float(np.abs(constant - actual).mean()),
    }
