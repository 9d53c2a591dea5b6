"""What all requests share: the database, the bus, the members topic and the current model."""

import datetime as dt
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated, Self

from fastapi import Depends, Request

from streamfilter.bus import Bus, Message, open_bus
from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.schedule import RateLimit
from streamfilter.documents.originals import Originals
from streamfilter.errors import BusError, ModelError, RecordError
from streamfilter.events import Document, Routing
from streamfilter.inbox import health, links
from streamfilter.inbox.database import Database, DatabaseError
from streamfilter.locales import N_
from streamfilter.members import Directory
from streamfilter.members.cache import RosterCache
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.on_demand import OnDemandWatcher
from streamfilter.routing import Preview, Routed, Router
from streamfilter.routing.standing import Standing
from streamfilter.routing.suggestions import Suggester, Suggestion
from streamfilter.routing.untrained import needs_no_model, untrained
from streamfilter.runtime import Service
from streamfilter.settings import Settings
from streamfilter.web.oidc import Provider
from streamfilter.web.rate_limits import LocalLimit

_LOOK_BACK_DAYS = 365
"""How much of the routings topic the dial's preview reads at start-up: its window, and the recesses that it skips."""
_START_SECONDS = 10
"""A request that comes while the service is starting waits this long for it."""


class SiteState:
    """What all requests share. As a context manager, it follows the bus and the model store on threads of its own.

    Once the members topic has been read, the inbox stays readable through an outage of the bus.
    """

    def __init__(self, settings: Settings, service: Service) -> None:
        self.settings, self.service, self.registry = settings, service, service.registry
        self.database = Database(settings)
        service.caches.append(self.database.drop_caches)
        self.originals = Originals(settings)
        self.channels = {name: channel(settings) for name, channel in CHANNELS.items()}
        self.roster = RosterCache()
        self.store = ModelStore(settings.models_location)
        self.watcher = OnDemandWatcher(self.store)
        service.health_checks.append(self.watcher.why_lost)
        self.failure: Exception | None = None
        """What stopped the service, if waiting could not mend it."""
        self._bus: Bus | None = None
        self._router: Router | None = None
        self.provider = Provider(settings) if settings.oidc_issuer else None
        self.saves = LocalLimit(RateLimit(60, 60), N_("preferences may change 60 times a minute"))
        """For each office. Each change makes every filter rebuild its rules."""
        self.sign_ins = LocalLimit(RateLimit(60, 60), N_("there have been too many attempts to sign in: wait a minute"))
        """For each client: links asked for, and sign-ins that failed."""
        self.earlier_matches: dict[str, tuple[object, float, list[str]]] = {}
        """For each office: what they were chosen by, until when they hold, and the documents' keys."""
        self.people: tuple[object, dict[str, Standing]] = None, {}
        """The members whom the desk sees, after what they were worked out from."""
        self._announced = False
        self._suggester: Suggester | None = None
        self.previews = LocalLimit(RateLimit(30, 60), N_("an office may preview its rules 30 times a minute"))
        self._preview = Preview()
        self._scoring, self._previewing = threading.Lock(), threading.Lock()
        self.stack = ExitStack()

    def __enter__(self) -> Self:
        self.stack.enter_context(self.database)
        self.stack.enter_context(self.watcher)
        follower = threading.Thread(target=self._follow, name="bus-follower", daemon=True)
        follower.start()
        self.stack.callback(follower.join, 10)
        return self

    def __exit__(self, *_: object) -> None:
        self.service.stopping.set()
        self.stack.close()

    @property
    def directory(self) -> Directory:
        """The roster and preferences. Nobody is let in before they are read, since they say who has left."""
        if not self.roster.loaded and not self.roster.wait(lambda: self.roster.loaded, _START_SECONDS):
            raise BusError("the members topic has not been read yet")
        return self.roster.directory

    @property
    def bus(self) -> Bus:
        if self._bus is None and not self.roster.wait(lambda: self._bus is not None, _START_SECONDS):
            raise BusError("the bus cannot be reached")
        assert self._bus is not None
        return self._bus

    def model_is_loading(self) -> bool:
        """Whether the store has a first model that the watcher will soon hand over."""
        with suppress(ModelError, OSError):  # the watcher reports a store that cannot be read
            return not (self.watcher.version or self.watcher.error) and self.store.current() is not None
        return False

    def model(self) -> Model:
        """The model in service or, before the first, a stand-in if the directory can do without."""
        if model := self.watcher.model:
            return model
        if self.watcher.error or not needs_no_model(self.directory):
            raise ModelError(N_("the model cannot be loaded") if self.watcher.error else N_("there is no model yet"))
        return untrained(self.settings.language)

    @contextmanager
    def router(self) -> Iterator[Router]:
        """The current router, for this thread alone."""
        arguments = self.model(), self.directory, dt.date.today()
        with self._scoring:
            self._router = router = last.refreshed(*arguments) if (last := self._router) else Router(*arguments)
            yield router

    def nearest(self, documents: Sequence[Document], count: int) -> list[list[Suggestion]]:
        """The members whose speeches are nearest to each document. There are none without a model."""
        if not documents or (model := self.watcher.model) is None:
            return [[] for _ in documents]
        directory = self.directory
        with self._scoring:
            return self._suggester_of(model).nearest(documents, directory, count)

    def routed_publicly(self, document: Document) -> Routed | None:
        """Where a document would go by the public record alone. None without a model."""
        if (model := self.watcher.model) is None:
            return None
        directory = self.directory
        with self._scoring:
            return self._suggester_of(model).route(document, directory)

    def _suggester_of(self, model: Model) -> Suggester:
        if (suggester := self._suggester) is None or suggester.model is not model:
            self._suggester = suggester = Suggester(model)
        return suggester

    def _drop_old_model(self) -> None:
        """A model that was replaced, or has gone unused, is freed once nothing here refers to it."""
        if (router := self._router) and self.watcher.version and not self.watcher.holds(router.model):
            self._router = None
        if (suggester := self._suggester) and not self.watcher.holds(suggester.model):
            self._suggester = None

    def alerts_a_week(self, mp_id: str) -> dict[int, float] | None:
        """The member's expected alerts a week at each volume, or None if nothing was routed lately."""
        with self._previewing:
            return self._preview.per_week(mp_id)

    def _count(self, messages: list[Message]) -> None:
        for message in messages:
            with suppress(RecordError), self._previewing:  # `deliver` reports bad routings
                routing = Routing.parse(message.value)
                self._preview.add(routing, routing.routed_at or message.timestamp)

    def _follow(self) -> None:
        with ExitStack() as stack:
            while not self.service.stopping.is_set():
                self.service.beat()
                try:
                    self._bus = self._bus or stack.enter_context(open_bus(self.settings))
                    self._read(self._bus)
                except BusError as error:
                    self.service.waiting(str(error))
                    self.service.stopping.wait(1)
                except Exception as error:
                    self.failure = error
                    self.service.stopping.set()

    def _read(self, bus: Bus) -> None:
        since, checked = time.time() - _LOOK_BACK_DAYS * 86_400, 0.0
        with bus.reader(bus.topics.members) as members, bus.reader(bus.topics.routings, since=since) as routings:
            self.roster.load(members.drain())
            while not self.service.stopping.is_set():
                self.service.beat()
                if time.monotonic() - checked > 2:
                    self._check_database()
                    self._drop_old_model()
                    checked = time.monotonic()
                self._count(scored := routings.poll(0))
                self.roster.apply(members.poll(0 if scored else 0.25))

    def _check_database(self) -> None:
        try:
            self.database.ping()
            if not self._announced:
                links.record_site(self.database, self.settings.site_url)
                self._announced = True
            health.report(self.service, self.settings, None)
        except DatabaseError as error:
            health.report(self.service, self.settings, error)


async def _state(request: Request) -> SiteState:
    state: SiteState = request.app.state.site
    return state


State = Annotated[SiteState, Depends(_state)]
