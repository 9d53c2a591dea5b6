"""The default model on a corpus without some of its fields, beside a speech-level LinearSVC on the same input.

    python -m benchmarks.model.stripped [CORPUS]... [--dev]

The peer's C, its recency and its threshold are each the best in hindsight, for each view. Takes about seven minutes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from benchmarks.model.common import figures, live_plans, one_split
from streamfilter.events import Document, Intervention
from streamfilter.text import Analysis, Vocabulary
from trainer.auto import AutoFitter
from trainer.corpus import Corpus
from trainer.evaluation.measures import Costs, Outcome
from trainer.evaluation.protocols import Plan, document
from trainer.evaluation.trials import observe

CASES: dict[str, Callable[[Intervention], dict[str, object]]] = {
    "nothing": lambda speech: {},
    "titles": lambda speech: {"title": None},
    "dates": lambda speech: {"date": None},
    "debate ids": lambda speech: {"debate_id": None, "position": None},
    "titles, with one id a sitting": lambda speech: {"title": None, "debate_id": f"{speech.date} {speech.tags[:1]}"},
    "all but id, member and text": lambda speech: {
        **dict.fromkeys(["title", "date", "debate_id", "position"]),
        "tags": (),
        "role": "member",
    },
}


def peer_scores(
    plan: Plan, speeches: Sequence[Intervention], tested: Sequence[int], analysis: Analysis, half_life: float
) -> Iterator[dict[str, np.ndarray]]:
    """For each C, each view's margins for the judged members."""
    examples = [Document.model_construct(id=s.id, title=s.title, text=s.text, tags=s.tags) for s in speeches]
    vocabulary, weighting = Vocabulary.fit(examples, analysis, min_documents=2), TfidfTransformer(sublinear_tf=True)
    rows = weighting.fit_transform(vocabulary.read(examples).counts)
    days = np.array([speech.date.toordinal() if speech.date else 0 for speech in speeches])
    importance = 0.5 ** ((days.max() - days) / half_life)
    labels = np.array([speech.mp_id for speech in speeches])
    views = {
        view: weighting.transform(vocabulary.read([document(plan.debates[i], view) for i in tested]).counts)
        for view in plan.views
    }
    for c in (0.1, 1):
        weights = np.zeros((rows.shape[1] + 1, len(plan.judged)))
        weights[-1] = -9
        for column, mp_id in enumerate(plan.judged):
            if mp_id in labels:
                svm = LinearSVC(C=c, dual=True, tol=0.01, random_state=0).fit(rows, labels == mp_id, importance)
                weights[:, column] = *svm.coef_[0], *svm.intercept_
        yield {view: matrix @ weights[:-1] + weights[-1] for view, matrix in views.items()}


def at_best_cut(truth: Outcome, candidates: Sequence[np.ndarray]) -> Outcome:
    """The margins and the cut with the best micro-F."""
    tried = (replace(truth, notified=margins >= cut) for margins, cut in product(candidates, np.arange(-1, 0.3, 0.02)))
    return max(tried, key=lambda outcome: float(outcome.counts().pooled().measures(Costs())["f"]))


def compare(plan: Plan) -> None:
    split = one_split(plan)
    whole = plan.corpus(split)
    languages, inputs = whole.languages(), {}

    @cache
    def peer(fields: tuple[bool, bool], half_life: float) -> list[dict[str, np.ndarray]]:
        return list(peer_scores(plan, inputs[fields], split.test, Analysis(languages), half_life))

    for case, change in CASES.items():
        speeches = [s.model_copy(update=change(s)) for debate in whole.debates for s in debate.speeches]
        model = AutoFitter(language=languages[0]).fit(Corpus.of(speeches))
        inputs[fields := (bool(speeches[0].title), bool(speeches[0].tags))] = speeches
        rivals = peer(fields, np.inf) + (peer(fields, 180) if speeches[0].date else [])
        cells = []
        for view in plan.views:
            ours, _ = observe(model, plan, split.test, view)
            cells += [figures(ours), figures(at_best_cut(ours, [margins[view] for margins in rivals]))]
        print("|", " | ".join([case, *cells]), "|", flush=True)


def main() -> None:
    for plan in live_plans(__doc__, "andalusia").values():
        print("| Removed | Title: ours | LinearSVC | Opening: ours | LinearSVC |\n|" + "---|" * 5)
        compare(plan)


if __name__ == "__main__":
    main()
