"""The part of the trainer that holds models: it loads, fits, adjusts and publishes them when `Builder` says so."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from streamfilter.events import Document, Feedback
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.model.store import ModelStore
from streamfilter.model.store.bundle import DamagedError
from streamfilter.model.store.watcher import warm_up
from streamfilter.settings import Settings
from trainer.corpus import Corpus
from trainer.gate import Gate
from trainer.methods import Progress
from trainer.service.feedback import adjust


@dataclass
class Kept:
    """What outlasts a rebuild. Losing it only costs time."""

    gate: Gate
    """With its fitter's earlier work."""
    latest: Model | None = None


class Models:
    """Its methods take and return no model, so that they can be called from a process that could not hold one."""

    def __init__(self, settings: Settings, progress: Progress, kept: Kept | None = None) -> None:
        self._store, self._progress = ModelStore(settings.models_location), progress
        self.kept = kept or Kept(Gate.configured(settings))
        self._fitted: Model | None = None

    def hold(self, version: str) -> bool:
        """Keep this version as the latest model, unless it is damaged. Says whether it is sound."""
        model = self._load(version)
        self.kept.latest = model or self.kept.latest
        return model is not None

    def holds(self, version: str) -> bool:
        return self.kept.latest is not None and self.kept.latest.version == version

    def fit(self, corpus: Corpus, published: Sequence[Document], serving: str | None) -> str:
        """Build a model that may replace the version `serving`. Returns the gate's reason for passing it."""
        return self._fit(corpus, published, self._load(serving) if serving else None)

    def fit_again(self, corpus: Corpus, published: Sequence[Document]) -> str:
        """The same, to replace the model that was fitted last. That one stands if the gate refuses."""
        return self._fit(corpus, published, self._fitted)

    def publish(
        self, inputs: dict[str, Any], marks: Sequence[Feedback], directory: Directory, again: str | None
    ) -> str:
        """Publish the model that was fitted last, or the version `again`, with these marks. Returns its version."""
        if (model := self._load(again) if again else self._fitted) is None:
            raise DamagedError(f"model {again} is damaged: train again, or run `streamfilter models rollback`")
        if not directory.erased.isdisjoint(model.columns):
            model = model.without(directory.erased)
        model = adjust(model, marks, directory)
        model = replace(model, info=model.info | {"inputs": inputs})
        warm_up(model)
        version = self._store.publish(model)
        self.kept.latest = replace(model, version=version)
        return version

    def forget(self) -> None:
        """Drop whatever the fitter has kept."""
        self.kept.gate.forget()

    def erase(self, mp_ids: Collection[str]) -> None:
        """Remove these members from the store, and from all that is kept."""
        self.forget()
        if (latest := self.kept.latest) and not latest.columns.keys().isdisjoint(mp_ids):
            self.kept.latest = latest.without(mp_ids)
        self._store.erase(*mp_ids)

    def _fit(self, corpus: Corpus, published: Sequence[Document], serving: Model | None) -> str:
        self._fitted = self.kept.gate.build(corpus, serving, self._progress, published)
        return str(self._fitted.info["gate"]["reason"])

    def _load(self, version: str) -> Model | None:
        if self.holds(version):
            return self.kept.latest
        with suppress(DamagedError):
            return self._store.load(version)
        return None
