"""A service's state, and its answers on `/metrics`, `/healthz` and `/readyz`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Gauge, Metric, ProcessCollector, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from streamfilter.runtime.registry import ServiceRegistry, merge_metrics

log = logging.getLogger(__name__)

PATHS = ("/metrics", "/healthz", "/readyz")


class Answer(NamedTuple):
    """An HTTP response."""

    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Service:
    """A running service's health, readiness, metrics and stop signal. On its own it opens no port."""

    def __init__(self, name: str, *, stall_seconds: float = 120, clock: Callable[[], float] = time.monotonic) -> None:
        self.name = name
        self.stopping = threading.Event()
        """Set when the loop should finish its step and return."""
        self.registry = CollectorRegistry()
        self.port: int | None = None
        """Where `running` listens, if it does."""
        self.peers: ServiceRegistry | None = None
        """The other services of a `run`, if this one answers for them all."""
        self.health_checks: list[Callable[[], str | None]] = []
        """Each gives a reason for `/healthz` to fail, or None. The reason must name no member."""
        self.caches: list[Callable[[], object]] = []
        """Each drops something that is cheap to get back. They are called on another thread, when work has paused."""
        self._clock, self._stall_seconds = clock, stall_seconds
        self._last_beat, self._allowance = clock(), 0.0
        self._waiting: str | None = "starting"
        self._broken = False
        self.registry.register(_Process(name))
        for metric, meaning, value in [
            ("streamfilter_ready", "1 if the service can do its work.", lambda: not self.why_not_ready()),
            ("streamfilter_healthy", "1 if the service's loop makes progress.", lambda: not self.why_not_healthy()),
        ]:
            Gauge(metric, meaning, ["service"], registry=self.registry).labels(name).set_function(value)

    def beat(self) -> None:
        """Record a heartbeat. Call it on each turn of the loop, when idle or waiting too."""
        self._last_beat = self._clock()

    @contextmanager
    def busy(self, seconds: float) -> Iterator[None]:
        """Stay healthy through one long step, such as a training, for at most this much longer than usual."""
        self.beat()
        self._allowance = seconds
        try:
            yield
        finally:
            self.beat()
            self._allowance = 0

    def ready(self) -> None:
        """Mark the service as able to work. Only a change is logged."""
        self._broken = False
        if self._waiting is not None:
            self._waiting = None
            log.info("ready")

    def waiting(self, reason: str) -> None:
        """Mark the service as not ready. The reason is served without a token, so it must name no member."""
        if self._waiting != reason:
            self._waiting = reason
            log.info("waiting: %s", reason)

    def broken(self, reason: str) -> None:
        """Mark the service as unhealthy too, until it is `ready` again: waiting alone will not mend it."""
        if (self._waiting, self._broken) != (reason, True):
            self._waiting, self._broken = reason, True
            log.error("%s", reason)

    def why_not_ready(self) -> str | None:
        return "stopping" if self.stopping.is_set() else self._waiting

    def why_not_healthy(self) -> str | None:
        if self._broken:
            return self._waiting
        silence = self._clock() - self._last_beat
        if silence > self._stall_seconds + self._allowance:
            return f"no progress for {silence:.0f} s"
        return next(filter(None, (check() for check in self.health_checks)), None)

    def answer(self, path: str) -> Answer:
        """The response to a GET. It may wait a moment for the other services of a `run`."""
        if path not in PATHS:
            return Answer(404, f"not found: try {', '.join(PATHS)}\n".encode())
        others = self.peers.ask(path, but=self.name) if self.peers else {}
        if path == "/metrics":
            body = generate_latest(self.registry)
            if others:
                body = merge_metrics(body, others)
            return Answer(200, body, CONTENT_TYPE_PLAIN_0_0_4)
        own = self.why_not_healthy() if path == "/healthz" else self.why_not_ready()
        problems = ([own] if own else []) + [f"{name}: {text.strip()}" for name, (ok, text) in others.items() if not ok]
        return Answer(503 if problems else 200, "\n".join([*(problems or ["ok"]), ""]).encode())


class _Process:
    """CPU and memory, labelled with the service so that those of one `run` can share a page."""

    def __init__(self, service: str) -> None:
        self._labels, self._collector = {"service": service}, ProcessCollector(registry=None)

    def collect(self) -> Iterator[Metric]:
        for metric in self._collector.collect():
            metric.samples = [sample._replace(labels=self._labels) for sample in metric.samples]
            yield metric
