"""What each part of the default model is worth on the live protocol, and how well its scores are calibrated.

    python -m benchmarks.model.ablation [CORPUS]... [--dev]

A part is removed by blanking its features, in training and in scoring. To save time the combiner is fitted before the
first block and the fifth, and only the classifiers before the others. Takes about ten minutes.
"""

from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numpy as np

from benchmarks.model.common import figures, live_plans
from streamfilter.model.auto.signals.activity import ActivityFeatures
from streamfilter.model.auto.signals.phrases import PhraseClassifiers
from streamfilter.model.auto.signals.topics import TopicRegressions
from streamfilter.model.auto.signals.words import WordClassifiers
from trainer.auto import AutoFitter
from trainer.evaluation.measures import Outcome
from trainer.evaluation.protocols import Plan
from trainer.evaluation.trials import observe


def blanked(signal: type, kept: int = 0) -> AbstractContextManager[object]:
    whole = signal.features

    def features(*arguments):
        found = whole(*arguments)
        found[:, kept:] = 0
        return found

    return patch.object(signal, "features", features)


def variants() -> dict[str, AbstractContextManager[object]]:
    return {
        "nothing": nullcontext(),
        "recency (`timeless`)": nullcontext(),
        "the network": patch("trainer.auto.combiner._FEWEST_FOR_NETWORK", np.inf),
        "activity": blanked(ActivityFeatures, kept=1),
        "topics": blanked(TopicRegressions),
        "title and lead classifiers": blanked(PhraseClassifiers),
        "word classifiers and passages": blanked(WordClassifiers),
    }


def calibration_error(outcome: Outcome) -> float:
    """Among notifications, in ten bins of equal width."""
    sent = outcome.notified & outcome.eligible
    scores, relevant = outcome.scores[sent], outcome.relevant[sent]
    return float(np.abs(np.bincount(np.minimum(scores * 10, 9).astype(int), scores - relevant)).sum() / len(scores))


def route(plan: Plan, recency: bool) -> list[Outcome]:
    parts = []
    for block, split in enumerate(plan.runs[0]):
        if block % 4 == 0:
            fitter = AutoFitter(recency=recency)
        with patch("trainer.auto.fitter._DRIFT", 0.5):
            model = fitter.fit(plan.corpus(split))
        parts.append([observe(model, plan, split.test, view)[0] for view in plan.views])
    return [Outcome.pool(view) for view in zip(*parts, strict=True)]


def main() -> None:
    plans = live_plans(__doc__, "andalusia", "singapore")
    columns = [f"{name} {view}" for name, plan in plans.items() for view in plan.views]
    print("| Removed |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for removed, change in variants().items():
        with change:
            outcomes = [view for plan in plans.values() for view in route(plan, not removed.startswith("recency"))]
        print("|", " | ".join([removed, *map(figures, outcomes)]), "|", flush=True)
        if removed == "nothing":
            print(
                "| (calibration error) |", " | ".join(f"{calibration_error(o):.3f}" for o in outcomes), "|", flush=True
            )


if __name__ == "__main__":
    main()
