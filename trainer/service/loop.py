"""The trainer's loop: read, and when something is due, rebuild, adjust or measure."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Self

from streamfilter.bus import Bus, Message, open_bus
from streamfilter.bus.topics import RETRACTION_KEY
from streamfilter.errors import BusError, ModelError, RecordError
from streamfilter.model.store import ModelStore
from streamfilter.runtime import Service
from streamfilter.settings import Settings
from trainer.corpus.speeches import TextFile
from trainer.methods import check_method
from trainer.service.builder import Builder
from trainer.service.copier import open_copier
from trainer.service.live import LiveMeasure
from trainer.service.metrics import Metrics
from trainer.service.process import ModelProcess, Stopped
from trainer.service.reporter import Reporter
from trainer.service.schedule import Schedule
from trainer.service.training_data import TrainingData

log = logging.getLogger(__name__)

_LONGEST_SILENT_FIT = 3600
"""Seconds without progress after which a fit counts as stuck, and `/healthz` fails."""
_LIGHT_WORK_SECONDS = 30
"""Feedback and measuring need no fit, so they wait no longer than this."""
_STORE_CHECK_SECONDS = 5
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 15, 3600


def serve(settings: Settings, service: Service) -> None:
    """Train until `service.stopping` is set."""
    with suppress(Stopped), open_bus(settings) as bus, Trainer(settings, bus, service) as trainer:
        while not service.stopping.is_set():
            service.beat()
            try:
                trainer.step(timeout=0.2)
            except (BusError, ModelError, OSError) as error:
                service.waiting(str(error))
                service.stopping.wait(2)


class Trainer:
    """Follows the topics, one `step` at a time. Use it as a context manager, which opens their readers."""

    def __init__(
        self, settings: Settings, bus: Bus, service: Service, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._bus, self._service, self._clock = settings, bus, service, clock
        check_method(settings.method, beta=settings.beta)
        store, self._routings, self._metrics = (
            ModelStore(settings.models_location),
            LiveMeasure(),
            Metrics(service.registry),
        )
        self._reporter, self._process = Reporter(store, self._metrics), ModelProcess(settings, service)
        self._data = TrainingData(TextFile(self._process.texts))
        self._builder = Builder(
            settings, bus, store, self._process.models, self._data, self._routings, self._reporter, self._still_wanted
        )
        quiet, soon = settings.retrain_quiet, min(settings.retrain_interval, _LIGHT_WORK_SECONDS)
        self._retraining = Schedule(wait=settings.retrain_interval, count=settings.retrain_after, quiet=quiet)
        self._adjusting, self._measuring = Schedule(wait=soon, quiet=0), Schedule(wait=soon, quiet=0)
        self._bad: list[tuple[Message, RecordError]] = []
        self._caught_up, self._store_checked_at = False, clock()
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def __enter__(self) -> Self:
        topics = self._bus.topics
        with ExitStack() as stack:
            stack.callback(self._process.close)
            latest = self._builder.latest()
            self._has_model, self._trained_up_to = latest is not None, self._builder.learnt_to(latest)
            self._speeches, self._members, self._feedback, self._routed, self._authored = (
                stack.enter_context(self._bus.reader(topic))
                for topic in (topics.interventions, topics.members, topics.feedback, topics.routings, topics.authored)
            )
            self._copier = stack.enter_context(
                open_copier(self._bus, self._settings.models_location, self._data, self._refresh_for_copier)
            )
            self._readers = stack.pop_all()
        self._service.waiting("reading the interventions")
        for schedule in (self._retraining, self._adjusting):
            schedule.note(self._clock(), 1, urgent=True)  # the topics or the settings may have changed meanwhile
        return self

    def __exit__(self, *_: object) -> None:
        self._readers.close()

    def step(self, timeout: float = 0) -> None:
        """Read a batch of each topic, and do what is due."""
        try:
            self._step(timeout)
        finally:
            self._process.rest()

    def _step(self, timeout: float) -> None:
        self._take_members(self._members.poll(0))
        if marks := self._feedback.poll(0):
            self._adjusting.note(self._clock(), len(self._take(marks, self._data.feedback.apply)))
        if routings := self._routed.poll(0):
            for message in routings:
                self._routings.apply(message)
            self._measuring.note(self._clock(), 1)
        copied = self._copier.step()
        self._take_authored(self._authored.poll(0))
        self._take_speeches(self._speeches.poll(0 if routings or marks or copied else timeout))
        self._reporter.reject(self._bus, self._bad)
        self._bad.clear()

        if (not self._caught_up or self._retraining.is_due(self._clock())) and not self._behind():
            if not self._caught_up:
                self._caught_up = True
                self._service.ready()
            if self._retraining.is_due(self._clock()):
                self._retrain()
        if self._caught_up:
            if self._clock() - self._store_checked_at >= _STORE_CHECK_SECONDS:
                self._store_checked_at = self._clock()
                if self._builder.check_store():
                    self._adjusting.note(self._clock(), 1, urgent=True)
            if self._adjusting.is_due(self._clock()):
                self._builder.erase()
                self._builder.apply_feedback()
                self._adjusting.clear()
            now = self._clock()
            if self._measuring.is_due(now) and self._retraining.is_quiet(now) and not any(self._routed.lag().values()):
                self._measure()
            self._service.ready()  # again, after a fault

    def _take(self, messages: Iterable[Message], apply: Callable[[Message], bool]) -> list[Message]:
        """Apply the messages, setting bad ones aside. Returns those that changed something."""
        changed = []
        for message in messages:
            try:
                if apply(message):
                    changed.append(message)
            except RecordError as error:
                self._bad.append((message, error.with_traceback(None)))
        return changed

    def _take_speeches(self, messages: list[Message]) -> int:
        changed = self._take(messages, self._data.take_intervention)
        if messages:
            retracted = any(message.key == RETRACTION_KEY for message in changed)
            changed = [message for message in changed if message.key != RETRACTION_KEY]
            self._retraining.note(self._clock(), len(changed) or retracted, urgent=retracted or not self._has_model)
            self._measuring.note(self._clock(), len(changed))
            self._metrics.corpus.set(len(self._data.interventions))
            self._metrics.untrained.inc(sum(message.offset >= self._trained_up_to for message in changed))
        return len(changed)

    def _take_members(self, messages: Iterable[Message]) -> None:
        if self._take(messages, self._data.take_member):
            for schedule in (self._retraining, self._measuring):
                schedule.note(self._clock(), 1, urgent=True)

    def _take_authored(self, messages: Iterable[Message]) -> None:
        """Documents keep coming, so they are no sign of an import that is worth waiting for."""
        if changed := self._take(messages, self._data.take_authored):
            retracted = any(message.value is None for message in changed)
            self._retraining.count(self._clock(), len(changed), urgent=retracted)

    def _refresh_for_copier(self) -> None:
        self._take_members(self._members.drain())
        self._take_authored(self._authored.drain())

    def _behind(self) -> bool:
        return any(any(reader.lag().values()) for reader in (self._speeches, self._members, self._feedback))

    def _retrain(self) -> None:
        position = max(self._speeches.positions().values(), default=0)
        with self._service.busy(_LONGEST_SILENT_FIT):
            self._copier.catch_up(self._service.stopping)
            self._retraining.clear()  # now, so that what is read during the fit makes it due again
            training = self._builder.retrain(position)
        if training and training.outcome == "failed":
            self._retraining.retry(self._clock() + self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)
            return
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._adjusting.note(self._clock(), 1, urgent=True)  # feedback applies even if the corpus was refused
        if training and training.outcome == "published":
            self._has_model, self._trained_up_to = True, position
            self._metrics.untrained.set(self._retraining.changes)

    def _still_wanted(self) -> bool:
        """Whether the model that has just been fitted should be published."""
        self._take_members(self._members.drain())  # someone may have been erased meanwhile
        if not self._has_model:
            held = len(self._data.interventions)
            if self._take_speeches(self._speeches.poll(0.2)) > held / 100 or self._behind():
                log.info("the import has gone on, so the first model will wait for the rest")
                self._retraining.note(self._clock(), 1, urgent=True)
                return False
        return True

    def _measure(self) -> None:
        data = self._data
        debates = data.corpus.debates if len(self._routings) else ()
        live = self._routings.measure(debates, data.arrival, data.directory.canonical, self._settings.live_window)
        self._reporter.update(live=live)
        self._measuring.clear()
