"""Tries methods on a plan's splits. Documents go through the same router as in `score` and the filter."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from time import process_time

import numpy as np

from streamfilter.arrays import Floats
from streamfilter.model.model import Model
from streamfilter.routing import Router
from trainer.evaluation.measures import Costs, Outcome, interval, measure, resample
from trainer.evaluation.protocols import Plan, document
from trainer.measures import indicators
from trainer.methods import make_fitter

BASELINE, BASELINE_METHOD = "baseline", "svm"
"""What every method is shown beside: tf-idf, a linear SVM for each member and one threshold."""
MASKED = ", names masked"
"""Ends the name of a view from which the members' names were taken out."""
_BATCH = 500


@dataclass(frozen=True)
class Result:
    """The figures of one method on one view."""

    method: str
    view: str
    summary: dict[str, float]
    """The averages, with `training_seconds` for the median training and `documents_a_second`, both in CPU time."""
    members: dict[str, Floats]
    """For each figure, the judged members' values."""
    draws: dict[str, Floats]
    """Bootstrap draws of the averages that come from counts."""
    outcome: Outcome
    """The outcomes of all runs, pooled."""

    @classmethod
    def of(cls, method: str, view: str, runs: Sequence[Outcome], plan: Plan, costs: Costs) -> "Result":
        summaries, members = zip(*(measure(run, costs, plan.weeks(run.debates.tolist())) for run in runs), strict=True)
        summary = {name: float(np.mean([run[name] for run in summaries])) for name in summaries[0]}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined in every run stays NaN
            averaged = {name: np.nanmean([run[name] for run in members], axis=0) for name in members[0]}
        return cls(method, view, summary, averaged, resample(runs, len(plan.debates), costs), Outcome.pool(runs))

    def intervals(self) -> dict[str, tuple[float, float]]:
        return {name: interval(draws) for name, draws in self.draws.items()}

    def lead(self, other: "Result", name: str) -> tuple[float, float, float]:
        """By how much a figure exceeds the other's, and that difference's interval."""
        return self.summary[name] - other.summary[name], *interval(self.draws[name] - other.draws[name])


def observe(model: Model, plan: Plan, tested: Sequence[int], view: str) -> tuple[Outcome, float]:
    """Route these debates. Returns what happened, and the CPU seconds of routing, explanations included."""
    debates = [plan.debates[index] for index in tested]
    documents = [document(debate, view.removesuffix(MASKED)) for debate in debates]
    documents = list(map(plan.mask, documents)) if view.endswith(MASKED) else documents
    router = Router.for_judging(model)
    columns = np.array([model.columns.get(mp_id, -1) for mp_id in plan.judged])
    reachable = (columns >= 0) & (router.audience.owners[columns] >= 0)  # the others score zero
    parts = [model.score(documents[start : start + _BATCH]).scores for start in range(0, len(documents), _BATCH)]
    scores = np.concatenate(parts)[:, columns] * reachable
    router.route(documents[:20])  # loads the compiled code, which a running filter has long done
    started = process_time()
    notified = [set(routed.notifications) for routed in router.stream(documents)]
    seconds = process_time() - started
    government = [{speech.mp_id for speech in debate.speeches if speech.role == "government"} for debate in debates]
    groups = notified, [debate.speakers for debate in debates], [each.authors for each in documents], government
    sent, relevant, authors, ministers = (indicators(group, plan.judged) for group in groups)
    return Outcome(np.array(tested), scores, sent, relevant, ~authors, ministers), seconds


def try_method(
    method: str,
    plan: Plan,
    *,
    language: str | None = None,
    beta: float | None = None,
    costs: Costs = Costs(),  # noqa: B008
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> list[Result]:
    """Train and route every split of the plan. Returns a result for each view, and then for each with names masked."""
    views = [view + suffix for suffix in ("", MASKED) for view in plan.views]
    runs: dict[str, list[Outcome]] = {view: [] for view in views}
    routing, training = dict.fromkeys(views, 0.0), []
    steps, total = count(1), sum(map(len, plan.runs))
    progress(0, total)
    for splits in plan.runs:
        parts: dict[str, list[Outcome]] = {view: [] for view in views}
        for split in splits:
            # A fitter may remember its last corpus, which holds this split's test debates.
            fitter, started = make_fitter(method, language, beta=beta), process_time()
            model = fitter.fit(plan.corpus(split))
            training.append(process_time() - started)
            for view in views:
                outcome, seconds = observe(model, plan, split.test, view)
                parts[view].append(outcome)
                routing[view] += seconds
            progress(next(steps), total)
        for view in views:
            runs[view].append(Outcome.pool(parts[view]))
    results = [Result.of(method, view, runs[view], plan, costs) for view in views]
    for result in results:
        speed = len(result.outcome.debates) / max(routing[result.view], 1e-9)
        result.summary.update(training_seconds=float(np.median(training)), documents_a_second=speed)
    return results
