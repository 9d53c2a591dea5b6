"""Follows the store's current model for a process that seldom scores, and holds it only while it is in use."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from streamfilter.errors import ModelError
from streamfilter.model.member import Member
from streamfilter.model.model import Model
from streamfilter.model.store.store import ModelStore, Summary
from streamfilter.model.store.watcher import ModelWatcher

KEEP_SECONDS = 600


class OnDemandWatcher(ModelWatcher):
    """Reading `model` loads it, and keeps it current for `KEEP_SECONDS`. `version` and `members` need no loading."""

    def __init__(self, store: ModelStore, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(store)
        self._clock, self._keep_until = clock, float("-inf")
        self._summary: Summary | None = None
        self._refreshing = threading.Lock()

    @property
    def model(self) -> Model | None:
        self._keep_until = self._clock() + KEEP_SECONDS
        if self._model is None:
            self.refresh()
        return self._model

    @property
    def version(self) -> str | None:
        known = self._model or self._summary
        return known.version if known else None

    @property
    def members(self) -> tuple[Member, ...]:
        known = self._model or self._summary
        return known.members if known else ()

    def holds(self, model: Model) -> bool:
        """Whether this is the model that is loaded."""
        return model is self._model

    def refresh(self) -> None:
        """While anything is wrong with the store, the model is held as any watcher holds it."""
        with self._refreshing:
            if self._clock() >= self._keep_until and self._describe():
                self._model = self.error = self._empty_since = None
            else:
                super().refresh()

    def _describe(self) -> bool:
        with suppress(ModelError, OSError):
            if (version := self._store.current()) is None:
                return not self._had_model
            if self._summary is None or self._summary.version != version:
                self._summary, self._had_model = self._store.describe(version), True
            return version != self._failed
        return False
