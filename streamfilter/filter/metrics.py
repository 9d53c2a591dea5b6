"""The filter's Prometheus metrics. Only committed work is counted, and no label names a member."""

import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from streamfilter.bus import Message, Worker
from streamfilter.model.store.watcher import ModelWatcher

_LATENCIES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 600.0, 3600.0)
_LAG_SECONDS = 2


class FilterMetrics:
    """One filter's metrics, updated once a batch: a call for each document would cost as much as scoring its title."""

    def __init__(self, registry: CollectorRegistry, watcher: ModelWatcher) -> None:
        documents = Counter("streamfilter_documents", "Documents, by outcome.", ["outcome"], registry=registry)
        self._notified, self._unmatched, self._dead = map(documents.labels, ("notified", "unmatched", "dead_letter"))
        self._notifications = Counter("streamfilter_notifications", "Notifications written.", registry=registry)
        self.unconfirmed = Counter(
            "streamfilter_unconfirmed_commits", "Batches whose commit the bus did not confirm.", registry=registry
        )
        self._watcher = watcher
        self._latency = np.zeros(len(_LATENCIES) + 1, np.int64), 0.0
        self._lag: Mapping[int, int] = {}
        self._lag_due = 0.0
        registry.register(self)

    def committed(self, messages: Sequence[Message], sent: Sequence[int]) -> None:
        """Count a batch. `sent` is the number of notifications for each document that was routed."""
        self._unmatched.inc(sent.count(0))
        self._notified.inc(len(sent) - sent.count(0))
        self._dead.inc(len(messages) - len(sent))
        self._notifications.inc(sum(sent))
        # The publisher's clock may be ahead of ours.
        waits = np.maximum(time.time() - np.array([message.timestamp for message in messages]), 0)
        counts, total = self._latency
        self._latency = counts + np.bincount(np.searchsorted(_LATENCIES, waits), None, len(counts)), total + waits.sum()

    def caught_up(self, worker: Worker) -> bool:
        """Whether nothing was waiting when the lag was last measured, which is every few seconds."""
        if time.monotonic() >= self._lag_due:
            self._lag, self._lag_due = worker.lag(), time.monotonic() + _LAG_SECONDS
        return not any(self._lag.values())

    def collect(self) -> Iterator[Metric]:
        counts, total = self._latency
        buckets = list(zip([*map(str, _LATENCIES), "+Inf"], counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(
            "streamfilter_latency_seconds", "From a document's publication to its commit.", buckets, float(total)
        )
        lag = GaugeMetricFamily("streamfilter_filter_lag", "Offsets that wait for this filter.", labels=["partition"])
        for partition, waiting in sorted(self._lag.items()):
            lag.add_metric([str(partition)], waiting)
        yield lag
        watcher = self._watcher
        yield CounterMetricFamily("streamfilter_model_load_failures", "Models that failed to load.", watcher.failures)
        yield GaugeMetricFamily(
            "streamfilter_model_unusable", "1 while the store's current model cannot be loaded.", bool(watcher.error)
        )
        if model := watcher.model:
            info = GaugeMetricFamily("streamfilter_model_info", "The model in use.", labels=["version"])
            info.add_metric([model.version], 1)
            yield info
            age = time.time() - model.info["published_at"]
            yield GaugeMetricFamily("streamfilter_model_age_seconds", "Since the model in use was published.", age)
