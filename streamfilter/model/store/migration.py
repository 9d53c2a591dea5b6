"""Turns the objects in a bundle of format 1 into today's. Each function takes the decoded fields of one kind."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from streamfilter.arrays import Floats
from streamfilter.model.adjustment import Adjustment
from streamfilter.model.auto.combiner import Combiner
from streamfilter.model.auto.scorer import AutoScorer
from streamfilter.model.auto.signals import feature_names
from streamfilter.model.auto.signals.activity import ActivityFeatures
from streamfilter.model.auto.signals.phrases import PhraseClassifiers
from streamfilter.model.auto.signals.shape import DocumentShape
from streamfilter.model.auto.signals.topics import TopicRegressions
from streamfilter.model.auto.signals.words import WordClassifiers
from streamfilter.model.model import Model

_FIRST_NAMES = ("speech", "debate", "odds", "title", "lead", *TopicRegressions.names, "short passage", "long passage")
"""Format 1 named no features. The shape's and the activity's came after these, in today's order."""


def _auto(members: tuple[str, ...], signals: Any, for_titles: Any, for_texts: Any) -> AutoScorer:
    encoder, habits = signals.encoder, signals.habits
    named = (
        WordClassifiers(encoder.idf, signals.words),
        PhraseClassifiers(encoder.title, signals.title),
        PhraseClassifiers(encoder.lead, signals.lead),
        TopicRegressions(encoder.topic_axes, signals.topics),
        DocumentShape(),
        ActivityFeatures(habits.activity, habits.tag_rates, habits.tag_sets, habits.company),
    )
    names = feature_names(named)
    order = [_FIRST_NAMES.index(name) for name in names[: len(_FIRST_NAMES)]]

    def reordered(rows: Floats) -> Floats:
        return rows[[*order, *range(len(order), len(rows))]]

    def combiner(old: Any) -> Combiner:
        layers = (*map(reordered, old.layers[:1]), *old.layers[1:])
        return Combiner(names, reordered(old.linear), reordered(old.ranges.T).T.copy(), layers)

    return AutoScorer(members, named, combiner(for_titles), combiner(for_texts))


def _model(scorer: Any, **fields: Any) -> Model:
    """Feedback was a scorer that wrapped the model's own."""
    if not isinstance(scorer, SimpleNamespace):
        return Model(scorer=scorer, **fields)
    return Model(scorer=vars(scorer).pop("base"), adjustment=Adjustment(**vars(scorer)), **fields)


FORMAT_1: dict[str, Callable[..., object]] = {
    "model": _model,
    "auto": _auto,
    **dict.fromkeys(("signals", "encoder", "habits", "combiner", "adjusted"), SimpleNamespace),
}
