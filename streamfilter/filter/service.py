"""The filter: documents in; notifications, routings and dead letters out, exactly once."""

import datetime as dt
import gc
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from streamfilter.bus import Message, Reader, Topics, Worker, open_bus
from streamfilter.bus.messages import MAX_MESSAGE_BYTES
from streamfilter.errors import ModelError
from streamfilter.events import Preferences
from streamfilter.filter import GROUP
from streamfilter.filter.batch import probe, route_batch
from streamfilter.filter.instance import instance_name
from streamfilter.filter.isolation import IsolatingRouter
from streamfilter.filter.metrics import FilterMetrics
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.watcher import ModelWatcher, warm_up
from streamfilter.routing import Router
from streamfilter.runtime import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_LOGGED_A_BATCH = 10
_NO_MODEL = "no model yet, so documents are left on their topic"


def filter_documents(
    worker: Worker, router: Callable[[], Router], isolating: IsolatingRouter, service: Service, metrics: FilterMetrics
) -> None:
    """Poll, route, commit, until told to stop.

    A document that cannot be parsed or routed gets a dead letter. Any other fault ends the loop with the batch
    uncommitted, so it comes again.
    """
    while not service.stopping.is_set():
        if worker.connected():
            service.ready()
        else:
            service.waiting("for the brokers to give this filter its place in the group")
        messages = worker.poll(POLL_SECONDS)
        current = router()
        if messages and (result := isolating.route(current, messages, suspect=worker.redelivered())):
            if worker.commit(result.outputs):
                service.beat()
                metrics.committed(messages, result.notified)
                _log_refused(result.refused)
            else:
                metrics.unconfirmed.inc()
        if metrics.caught_up(worker):
            service.beat()


def serve(settings: Settings, service: Service, today: Callable[[], dt.date] = dt.date.today) -> None:
    """Run one filter until `service.stopping`. It joins the group once it has a model and all preferences."""
    store = ModelStore(settings.models_location)
    watcher = ModelWatcher(store, prepare=_prepare)
    service.health_checks.append(watcher.why_lost)
    metrics = FilterMetrics(service.registry, watcher)
    with (
        open_bus(settings) as bus,
        instance_name(settings) as instance,
        watcher,
        bus.reader(bus.topics.members) as members,
    ):
        if (model := _wait_for_model(store, watcher, service)) is None:
            return
        router = _CurrentRouter(model, watcher, members, today)
        del model  # or the first model would stay in memory after every swap
        gc.freeze()  # a full collection would otherwise walk every object of the libraries, in the middle of a batch
        with bus.worker(bus.topics.documents, group=GROUP, instance=instance) as worker:
            log.info("filtering %s", bus.topics.documents, extra={"instance": instance})
            filter_documents(worker, router, IsolatingRouter(bus, service, settings.stall_seconds), service, metrics)


class _CurrentRouter:
    """Follows the model store and the members topic. Calling it gives the router for their present state."""

    def __init__(self, model: Model, watcher: ModelWatcher, members: Reader, today: Callable[[], dt.date]) -> None:
        self._watcher, self._members, self._today = watcher, members, today
        self._directory = Directory()
        self._apply(members.drain())
        self._router = Router(model, self._directory, today())

    def __call__(self) -> Router:
        # The lag is asked after the batch was read, so a preference saved before a document always applies to it.
        while messages := self._members.poll(POLL_SECONDS if any(self._members.lag().values()) else 0):
            self._apply(messages)
        self._router = self._router.refreshed(self._watcher.model or self._router.model, self._directory, self._today())
        return self._router

    def _apply(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._directory.apply(message)


def _wait_for_model(store: ModelStore, watcher: ModelWatcher, service: Service) -> Model | None:
    while not service.stopping.is_set():
        if model := watcher.wait(POLL_SECONDS):
            return model
        service.beat()
        if watcher.error:
            service.waiting("the model cannot be loaded: see the log")
            continue
        with suppress(ModelError, OSError):  # the watcher is about to report it
            service.waiting("loading the model" if store.current() else _NO_MODEL)
    return None


def _prepare(model: Model) -> None:
    """Route a probe, so that no real batch waits for compiled code and a model that cannot route is never used."""
    warm_up(model)
    words = model.vocabulary.words[:1]
    router = Router(model, Directory([Preferences(mp_id="probe", interests=[word[:1000] for word in words])]))
    route_batch(router, Topics.named(""), lambda _: MAX_MESSAGE_BYTES, [probe(router)])


def _log_refused(refused: Sequence[tuple[str, str]]) -> None:
    for source, reason in refused[:_LOGGED_A_BATCH]:
        log.warning("dead letter: %s", reason, extra={"source": source})
    if len(refused) > _LOGGED_A_BATCH:
        log.warning("%d more dead letters: see `streamfilter dead-letters list`", len(refused) - _LOGGED_A_BATCH)
