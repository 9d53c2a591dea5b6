"""The trainer's metrics. None names a member."""

import math

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from streamfilter.model.store.training import LiveFigures, Training

_OUTCOMES = ("published", "refused", "failed")
_SECONDS = (1, 2, 5, 10, 20, 60, 120, 300, 900, 3600)


class Metrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"streamfilter_{name}", meaning, labels, registry=registry)

        self._trainings = Counter("streamfilter_trainings", "Trainings, by outcome.", ["outcome"], registry=registry)
        self._seconds = Histogram(
            "streamfilter_training_seconds", "How long a training took.", buckets=_SECONDS, registry=registry
        )
        self._last = gauge("last_training_outcome", "1 for how the last training ended, across restarts.", "outcome")
        self._ended = gauge("last_training_timestamp_seconds", "When the last training ended.")
        self.corpus = gauge("corpus_interventions", "Interventions that the trainer holds.")
        self.untrained = gauge("untrained_interventions", "Changes to interventions that no published model has.")
        self.rejected = Counter("streamfilter_trainer_rejected", "Records sent to the dead letters.", registry=registry)
        self._precision = gauge("live_precision", "Of the members notified of a document, the share who spoke on it.")
        self._recall = gauge("live_recall", "Of the members who spoke on a document, the share who had been notified.")
        self._share = gauge("live_linked_share", "The share of routed documents that were linked to a later debate.")
        self._linked = gauge("live_linked_documents", "Routed documents that were linked to a later debate.")
        for outcome in _OUTCOMES:
            self._trainings.labels(outcome)

    def count(self, training: Training) -> None:
        self._trainings.labels(training.outcome).inc()
        self._seconds.observe(training.seconds)

    def show(self, training: Training | None, live: LiveFigures) -> None:
        for outcome in _OUTCOMES:
            self._last.labels(outcome).set(training is not None and training.outcome == outcome)
        for gauge, value in [
            (self._ended, training.at if training else None),
            (self._precision, live.precision),
            (self._recall, live.recall),
            (self._share, live.linked_share),
            (self._linked, live.linked),
        ]:
            gauge.set(math.nan if value is None else value)
