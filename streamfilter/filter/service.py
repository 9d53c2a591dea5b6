"""The filter: documents in; notifications, routings and dead letters out, exactly once."""

import datetime as dt
import gc
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from streamfilter.bus import Message, Outgoing, Reader, Topics, Worker, open_bus
from streamfilter.errors import ModelError, RecordError
from streamfilter.events import Document, Preferences
from streamfilter.filter import GROUP
from streamfilter.filter.dead_letters import dead_letter, position
from streamfilter.filter.instance import instance_name
from streamfilter.filter.metrics import FilterMetrics
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.watcher import ModelWatcher, warm_up
from streamfilter.routing import Routed, Router
from streamfilter.runtime import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_LOGGED_A_BATCH = 10
_NO_MODEL = "no model yet, so documents are left on their topic"

Refused = list[tuple[Message, str]]


def filter_documents(
    worker: Worker, topics: Topics, router: Callable[[], Router], service: Service, metrics: FilterMetrics
) -> None:
    """Poll, parse, route, commit, until told to stop.

    Only parsing can condemn a document. Any other fault ends the loop with the batch uncommitted, so it comes again.
    """
    while not service.stopping.is_set():
        if worker.connected():
            service.ready()
        else:
            service.waiting("for the brokers to give this filter its place in the group")
        messages = worker.poll(POLL_SECONDS)
        current = router()
        if messages:
            documents, refused = _parse(messages)
            routed = current.route(documents)
            if worker.commit(_outputs(topics, routed, refused)):
                service.beat()
                metrics.committed(messages, routed)
                _log_refused(refused)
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
            filter_documents(worker, bus.topics, router, service, metrics)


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
    _outputs(Topics.named(""), router.route([Document(id="probe", text=" ".join(["probe", *words]))]), [])


def _parse(messages: Sequence[Message]) -> tuple[list[Document], Refused]:
    documents, refused = [], []
    for message in messages:
        try:
            documents.append(Document.parse(message.value))
        except RecordError as error:
            refused.append((message, str(error)))
    return documents, refused


def _outputs(topics: Topics, routed: Sequence[Routed], refused: Refused) -> list[Outgoing]:
    outputs = [
        Outgoing(topic, mp_id, notification)
        for one in routed
        for mp_id, notification in one.notifications.items()
        for topic in topics.notification_targets(mp_id)
    ]
    # The topic is compacted: the routing of a replay for a few members would replace the one that names them all.
    outputs += [
        Outgoing(topics.routings, one.document.id, one.routing) for one in routed if one.document.only_for is None
    ]
    return outputs + [dead_letter(topics, message, reason) for message, reason in refused]


def _log_refused(refused: Refused) -> None:
    for message, reason in refused[:_LOGGED_A_BATCH]:
        log.warning("dead letter: %s", reason, extra={"source": position(message)})
    if len(refused) > _LOGGED_A_BATCH:
        log.warning("%d more dead letters: see `streamfilter dead-letters list`", len(refused) - _LOGGED_A_BATCH)
