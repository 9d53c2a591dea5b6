"""Trains, gates and publishes a model of the training data, and records the outcome."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from streamfilter.bus import Bus
from streamfilter.errors import BusError, ModelError, TrainingError
from streamfilter.model.store import ModelStore, Summary
from streamfilter.model.store.bundle import DamagedError
from streamfilter.model.store.training import Training
from streamfilter.settings import Settings
from trainer.gate import MIN_DEBATES, RefusedError
from trainer.service.history import lost_history
from trainer.service.live import LiveMeasure
from trainer.service.reporter import Reporter
from trainer.service.training_data import TrainingData

if TYPE_CHECKING:
    from trainer.service.models import Models

log = logging.getLogger(__name__)

GENERATION = 2
"""Raise it when a release trains better models: every trainer then rebuilds once, with no new input."""


class Builder:
    """Publishes models. Each has digests of its data in `info["inputs"]`, so a restart alone causes no training."""

    def __init__(
        self,
        settings: Settings,
        bus: Bus,
        store: ModelStore,
        models: "Models",
        data: TrainingData,
        routings: LiveMeasure,
        reporter: Reporter,
        still_wanted: Callable[[], bool],
    ) -> None:
        """`still_wanted` is asked between a fit and its publication."""
        self._settings, self._bus, self._store, self._models = settings, bus, store, models
        self._data, self._routings, self._reporter, self._still_wanted = data, routings, reporter, still_wanted
        self._recipe = f"{settings.method}\t{settings.language}\t{settings.beta}\t{GENERATION}"
        self._latest: Summary | None = None
        self._held: str | None = None
        """The version of which the child process is known to keep a copy."""
        self._damaged: str | None = None
        self._checked: str | None = None
        self._erased: frozenset[str] = frozenset()

    def latest(self) -> Summary | None:
        """The latest model. None if it is missing or damaged, which the next training mends."""
        if (version := self._version(self._store.latest)) is None or version == self._damaged:
            return None
        if version != self._held:
            if not self._models.hold(version):
                self._damaged = version
                return None
            self._latest, self._held = self._store.describe(version), version
        return self._latest

    def check_store(self) -> bool:
        """Put the latest model back if the store has lost it. Says whether another writer has published since."""
        if (latest := self.latest()) is None and self._latest is not None:
            if not self._models.holds(self._latest.version):  # the copy went with a child process that was killed
                self._latest = self._held = None
                return False
            version = self._publish(self._latest.info.get("inputs", {}), again=self._latest)
            self._reporter.save()
            log.warning("the model store had lost its latest model, which is now there again as %s", version)
        elif latest is not None and latest.version != self._checked:
            self._checked, self._erased = latest.version, frozenset()  # `train` may have learnt an erased member
            return True
        return False

    def learnt_to(self, latest: Summary | None) -> int:
        """The offset in the interventions topic up to which the latest model has learnt."""
        position: int = latest.info.get("inputs", {}).get("position", 0) if latest else 0
        return self._reporter.state.restored_end or position

    def retrain(self, position: int) -> Training | None:
        """Train if the corpus is not the one last tried. Returns the outcome that now stands, if there is one."""
        started, attempt = time.monotonic(), ""

        def outcome(kind: str, reason: object, version: str | None = None) -> Training:
            fields = {"outcome": kind, "reason": str(reason), "version": version, "inputs": attempt}
            return Training.model_validate(fields | {"at": time.time(), "seconds": time.monotonic() - started})

        try:
            self.erase()
            corpus, latest, last = self._data.corpus, self.latest(), self._reporter.state.training
            digest = self._data.corpus_digest(self._recipe)
            attempt = f"{digest} gate={self._settings.gate} history={self._settings.history_start}"
            attempt += f" retraction={self._data.retracted_at}"
            if latest and latest.info.get("inputs", {}).get("corpus") == digest:
                if position < self.learnt_to(latest):
                    self._reporter.update(restored_end=position)
                if not last or last.outcome != "published" or last.inputs != attempt:
                    reason = "the latest model has learnt the corpus as it stands"
                    self._reporter.update(training=outcome("published", reason, latest.version))
                return self._reporter.state.training
            if last and latest and last.inputs == attempt and last.outcome != "failed":
                return last
            if lost := lost_history(self._bus, self._settings, corpus, latest, self.learnt_to(latest)):
                raise RefusedError(lost)
            if not corpus.debates and (latest is None or not position):
                return None  # nothing was sent yet, and a model from `train` may be all that is wanted
            log.info("training on %d debates", len(corpus.debates))
            made_of = {"corpus": digest, "position": position, "retraction": self._data.retracted_at}
            reason = self._fit(latest)
            if not self._still_wanted():
                return None
            version = self._publish(made_of)
            self._reporter.update(restored_end=None)
            training = outcome("published", reason, version)
        except RefusedError as error:
            training = outcome("refused", error)
        except (TrainingError, ModelError, BusError, OSError) as error:
            training, self._held = outcome("failed", error), None
        except Exception as error:  # a fault in one fit must not end the service: the next corpus may be fine
            log.exception("the training raised an unexpected error")
            training = outcome("failed", f"unexpected {type(error).__name__}: see the trainer's log")
        self._reporter.trained(training)
        return training

    def apply_feedback(self) -> None:
        """Adjust the latest model, without a refit, if the feedback is not what it has."""
        if (latest := self.latest()) is not None:
            made_of = latest.info.get("inputs", {})
            if made_of.get("feedback", "") != self._data.feedback_digest():
                log.info("published %s, with the offices' feedback", self._publish(made_of, again=latest))

    def erase(self) -> None:
        """Repeat what `members` does on an erasure: a training may have been under way, or the command cut short."""
        if (erased := self._data.directory.erased) - self._erased:
            self._models.erase(erased)
        self._erased = erased

    def _fit(self, latest: Summary | None) -> str:
        """Fit through the gate. After a retraction the model in service is tainted, and no standard to judge by.

        The standard is then a model of what is left of its speeches, so that whatever was added since is still judged.
        """
        corpus, retracted_at, info = self._data.corpus, self._data.retracted_at, latest.info if latest else {}
        models, published = self._models, self._routings.recent_documents()
        if retracted_at <= info.get("inputs", {}).get("retraction", info.get("published_at", 0)):
            return models.fit(corpus, published, self._version(self._store.current))
        if not corpus.debates:
            raise RefusedError("every speech was retracted, so the last model stays until others are published")
        models.forget()
        remains = self._data.corpus_before(position := self.learnt_to(latest))
        if len(remains.debates) < MIN_DEBATES or remains.summary() == corpus.summary():
            return models.fit(corpus, published, None)
        models.fit(remains, published, None)
        try:
            return models.fit_again(corpus, published)
        except RefusedError:
            if self._still_wanted():
                self._publish({"position": position, "retraction": retracted_at})
            raise

    def _publish(self, made_of: dict[str, object], again: Summary | None = None) -> str:
        """Publish the model that was fitted last, or an earlier one `again`."""
        data = self._data
        inputs = made_of | {"feedback": data.feedback_digest()}
        version = self._models.publish(inputs, data.marks(), data.directory, again.version if again else None)
        self._checked = version
        try:
            self._latest, self._held = self._store.describe(version), version
            if pinned := self._store.pinned():
                log.warning("filters stay on the pinned %s until `streamfilter models unpin`", pinned)
            self._store.prune(self._settings.keep_models, self._settings.keep_model_days)
        except (ModelError, OSError) as error:
            log.warning("cannot prune old models: %s", error)
        return version

    def _version(self, pointer: Callable[[], str | None]) -> str | None:
        """The version that a pointer names, if the store has it."""
        with suppress(DamagedError):
            while (version := pointer()) not in self._store.versions():
                if version == pointer():  # otherwise an erasure has just replaced it
                    return None
            return version
        return None
