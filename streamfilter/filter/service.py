"""The filter: documents in; notifications, routings and dead letters out, exactly once."""

import datetime as dt
import gc
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from streamfilter.bus import Message, Reader, Topics, Worker, open_bus
from streamfilter.bus.messages import MAX_MESSAGE_BYTES
from streamfilter.documents.withdrawals import WithdrawnIds
from streamfilter.errors import ModelError
from streamfilter.events import Preferences
from streamfilter.filter import GROUP
from streamfilter.filter.batch import probe, route_batch
from streamfilter.filter.early import EarlyWorker, SentEarly
from streamfilter.filter.isolation import IsolatingRouter
from streamfilter.filter.metrics import FilterMetrics
from streamfilter.filter.swap import SwapPacing
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.watcher import ModelWatcher, warm_up
from streamfilter.routing import Router
from streamfilter.routing.untrained import needs_no_model, untrained
from streamfilter.runtime import Service
from streamfilter.runtime.instance import instance_name
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_LOGGED_A_BATCH = 10
_NO_MODEL = "no model yet, so documents are left on their topic"
_ONLY_EARLY = "no model yet, so only interests, rules and mentions are sent until there is one"
_NO_PLACE = "for the brokers to give this filter its place in the group"


def filter_documents(
    worker: Worker,
    router: Callable[[], Router],
    isolating: IsolatingRouter,
    service: Service,
    metrics: FilterMetrics,
    pacing: SwapPacing,
) -> None:
    """Poll, route, commit, until told to stop.

    A document that cannot be parsed or routed gets a dead letter. Any other fault ends the loop with the batch
    uncommitted, so it comes again.
    """

    def take(messages: list[Message], current: Router) -> None:
        if not messages:
            isolating.rest()
        elif result := isolating.route(current, messages, worker):
            if worker.commit(result.outputs):
                service.beat()
                metrics.committed(messages, result.notified)
                _log_refused(result.refused)
            else:
                metrics.unconfirmed.inc()

    while not service.stopping.is_set():
        if worker.connected():
            service.ready()
        else:
            service.waiting(_NO_PLACE)
        with pacing.batch() as share:
            take(worker.poll(POLL_SECONDS, share), router())
        if metrics.caught_up(worker):
            service.beat()


def serve(settings: Settings, service: Service, today: Callable[[], dt.date] = dt.date.today) -> None:
    """Run one filter until `service.stopping`. It joins the group once it has a model and all preferences."""
    store = ModelStore(settings.models_location)
    pacing = SwapPacing()
    watcher = ModelWatcher(store, prepare=_prepare, loading=pacing.loading)
    service.health_checks.append(watcher.why_lost)
    metrics = FilterMetrics(service.registry, watcher)
    with (
        open_bus(settings) as bus,
        instance_name(settings, "filter") as instance,
        watcher,
        bus.reader(bus.topics.members) as members,
        bus.reader(bus.topics.withdrawals) as withdrawals,
    ):
        router = _CurrentRouter(watcher, members, today, settings.language)
        withdrawn = WithdrawnIds(withdrawals)
        with EarlyWorker(bus, instance, service, settings.stall_seconds, withdrawn) as early:
            if not _wait_for_model(store, watcher, service, router, early):
                return
            early.finish()
        if service.stopping.is_set():  # the early notifications may not be finished, and joining would say they are
            return
        router()
        gc.freeze()  # a full collection would otherwise walk every object of the libraries, in the middle of a batch
        with bus.worker(bus.topics.documents, group=GROUP, instance=instance) as worker:
            # Joining ends a transaction that this instance left open, behind which no notification could be read.
            while not worker.connected() and not service.stopping.is_set():
                service.waiting(_NO_PLACE)
                worker.poll(POLL_SECONDS / 10)
                service.beat()
            isolating = IsolatingRouter(
                bus, service, settings.stall_seconds, SentEarly.read(bus, service).outputs, withdrawn
            )
            log.info("filtering %s", bus.topics.documents, extra={"instance": instance})
            try:
                filter_documents(worker, router, isolating, service, metrics, pacing)
            finally:
                isolating.rest()


class _CurrentRouter:
    """Follows the model store and the members topic. Calling it gives the router for their present state."""

    def __init__(
        self, watcher: ModelWatcher, members: Reader, today: Callable[[], dt.date], language: str | None
    ) -> None:
        self._watcher, self._members, self._today, self._language = watcher, members, today, language
        self._directory = Directory()
        self._apply(members.drain())
        self._router: Router | None = None

    def __call__(self) -> Router:
        state = self._watcher.model or untrained(self._language), self.directory(), self._today()
        self._router = self._router.refreshed(*state) if self._router else Router(*state)
        return self._router

    def directory(self) -> Directory:
        """The roster and the preferences, up to the topic's end."""
        # The lag is asked after the batch was read, so a preference saved before a document always applies to it.
        while messages := self._members.poll(POLL_SECONDS if any(self._members.lag().values()) else 0):
            self._apply(messages)
        return self._directory

    def _apply(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._directory.apply(message)


def _wait_for_model(
    store: ModelStore, watcher: ModelWatcher, service: Service, router: _CurrentRouter, early: EarlyWorker
) -> bool:
    """Send what needs no model until there is one. False if told to stop first."""

    def no_model() -> bool:
        with suppress(ModelError, OSError):  # the watcher is about to report it
            return store.current() is None and watcher.model is None
        return False

    busy = False
    while not service.stopping.is_set():
        if watcher.wait(0 if busy else POLL_SECONDS):
            return True
        service.beat()
        busy = False
        if watcher.error:
            service.waiting("the model cannot be loaded: see the log")
        elif no_model():
            busy = needs_no_model(router.directory()) and early.step(router, no_model)
            service.waiting(_ONLY_EARLY if busy else _NO_MODEL)
        else:
            service.waiting("loading the model")
    return False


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
