"""Trains, gates and publishes a model of the training data, and records the outcome."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from streamfilter.bus import Bus
from streamfilter.errors import BusError, ModelError, TrainingError
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.bundle import DamagedError
from streamfilter.model.store.training import Training
from streamfilter.model.store.watcher import warm_up
from streamfilter.settings import Settings
from trainer.corpus import Corpus
from trainer.gate import Gate, RefusedError
from trainer.gate.gate import MIN_DEBATES
from trainer.service.feedback import adjust
from trainer.service.history import lost_history
from trainer.service.reporter import Reporter
from trainer.service.training_data import TrainingData

log = logging.getLogger(__name__)

GENERATION = 2
"""Raise it when a release trains better models: every trainer then rebuilds once, with no new input."""

Fit = Callable[[Gate, Corpus, Model | None], Model | None]
"""Runs `Gate.build` in the loop's own way. None means that the result is not wanted after all."""


class Builder:
    """Publishes models. Each has digests of its data in `info["inputs"]`, so a restart alone causes no training."""

    def __init__(self, settings: Settings, bus: Bus, store: ModelStore, data: TrainingData, reporter: Reporter) -> None:
        self._settings, self._bus, self._store, self._data, self._reporter = settings, bus, store, data, reporter
        self._gate = Gate.configured(settings)
        self._recipe = f"{settings.method}\t{settings.language}\t{settings.beta}\t{GENERATION}"
        self._latest: Model | None = None
        self._checked: str | None = None
        self._erased: frozenset[str] = frozenset()

    def latest(self) -> Model | None:
        """The latest model. None if it is missing or damaged, which the next training mends."""
        latest = self._load(self._store.latest)
        self._latest = latest or self._latest
        return latest

    def check_store(self) -> bool:
        """Put the latest model back if the store has lost it. Says whether another writer has published since."""
        if (latest := self.latest()) is None and self._latest is not None:
            version = self._publish(self._latest, self._latest.info.get("inputs", {}))
            self._reporter.save()
            log.warning("the model store had lost its latest model, which is now there again as %s", version)
        elif latest is not None and latest.version != self._checked:
            self._checked, self._erased = latest.version, frozenset()  # `train` may have learnt an erased member
            return True
        return False

    def learnt_to(self, latest: Model | None) -> int:
        """The offset in the interventions topic up to which the latest model has learnt."""
        position: int = latest.info.get("inputs", {}).get("position", 0) if latest else 0
        return self._reporter.state.restored_end or position

    def retrain(self, position: int, fit: Fit) -> Training | None:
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
            if (model := self._fit(fit, latest)) is None:
                return None
            version = self._publish(model, made_of)
            self._reporter.update(restored_end=None)
            training = outcome("published", model.info["gate"]["reason"], version)
        except RefusedError as error:
            training = outcome("refused", error)
        except (TrainingError, ModelError, BusError, OSError) as error:
            training = outcome("failed", error)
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
                log.info("published %s, with the offices' feedback", self._publish(latest, made_of))

    def erase(self) -> None:
        """Repeat what `members` does on an erasure: a training may have been under way, or the command cut short."""
        if (erased := self._data.directory.erased) - self._erased:
            self._gate.forget()
            self._store.erase(*erased)
        self._erased = erased

    def _fit(self, fit: Fit, latest: Model | None) -> Model | None:
        """Fit through the gate. After a retraction the model in service is tainted, and no standard to judge by.

        The standard is then a model of what is left of its speeches, so that whatever was added since is still judged.
        """
        corpus, retracted_at, info = self._data.corpus, self._data.retracted_at, latest.info if latest else {}
        if retracted_at <= info.get("inputs", {}).get("retraction", info.get("published_at", 0)):
            return fit(self._gate, corpus, self._load(self._store.current))
        if not corpus.debates:
            raise RefusedError("every speech was retracted, so the last model stays until others are published")
        self._gate.forget()
        remains = self._data.corpus_before(position := self.learnt_to(latest))
        if len(remains.debates) < MIN_DEBATES or remains.summary() == corpus.summary():
            return fit(self._gate, corpus, None)
        standard = fit(self._gate, remains, None)
        try:
            return fit(self._gate, corpus, standard)
        except RefusedError:
            if standard is not None:
                self._publish(standard, {"position": position, "retraction": retracted_at})
            raise

    def _publish(self, model: Model, made_of: dict[str, object]) -> str:
        data = self._data
        if not data.directory.erased.isdisjoint(model.columns):
            model = model.without(data.directory.erased)
        model = adjust(model, data.marks(), data.directory)
        model = replace(model, info=model.info | {"inputs": made_of | {"feedback": data.feedback_digest()}})
        warm_up(model)
        version = self._store.publish(model)
        self._latest, self._checked = replace(model, version=version), version
        try:
            if pinned := self._store.pinned():
                log.warning("filters stay on the pinned %s until `streamfilter models unpin`", pinned)
            self._store.prune(self._settings.keep_models, self._settings.keep_model_days)
        except (ModelError, OSError) as error:
            log.warning("cannot prune old models: %s", error)
        return version

    def _load(self, pointer: Callable[[], str | None]) -> Model | None:
        with suppress(DamagedError):
            while (version := pointer()) not in self._store.versions():
                if version == pointer():  # otherwise an erasure has just replaced it
                    return None
            return self._latest if self._latest and self._latest.version == version else self._store.load(version)
        return None
