"""Follows the store's current model, so that whoever scores never waits for one to load."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Self

import numpy as np

from streamfilter.errors import ModelError
from streamfilter.events import Document
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.model import Model
from streamfilter.model.store.store import ModelStore

_log = logging.getLogger(__name__)
_RETRY_POLLS = 10
"""A version that failed to load is tried again after this many polls: the fault may have been the network's."""
LOST_AFTER_SECONDS = 15
"""A running trainer refills an emptied store well within this."""


def warm_up(model: Model) -> None:
    """Score and explain a probe. That builds the model's tables, loads its compiled loops and shows that it works."""
    words = model.vocabulary.words
    text = " ".join(words[:: len(words) // 200 + 1])
    scored = model.score([Document.model_construct(id="probe", title=text[:100], text=body) for body in (text, None)])
    if scored.scores.shape != (2, len(model.members)) or not ((scored.scores >= 0) & (scored.scores <= 1)).all():
        raise ModelError(f"model {model.version} does not give each member a score from 0 to 1")
    if np.isnan(scored.thresholds).any():
        raise ModelError(f"model {model.version} has a threshold that is not a number")
    if model.members and model.outside:  # the probe is junk, so its guard may have spared both of its models
        model.scorer.score(scored.batch)
        model.outside.interests.chances(DocumentSpans.of(scored.batch, {}))
    if model.members:
        model.explain(scored.batch, np.arange(2), scored.scores.argmax(axis=1))


class ModelWatcher:
    """Holds a store's current model. As a context manager it polls on a thread; without that, call `refresh`.

    `prepare` runs on each new model before it is handed over; a model for which it raises is not used. Loading and
    preparing happen within `loading`.
    """

    def __init__(
        self,
        store: ModelStore,
        *,
        interval: float = 1.0,
        prepare: Callable[[Model], object] = warm_up,
        loading: Callable[[], AbstractContextManager[object]] = nullcontext,
    ):
        self._model: Model | None = None
        self._had_model = False
        self.error: str | None = None
        """Why `model` is not the store's current one, if it is not."""
        self.failures = 0
        """How many distinct faults were met."""
        self._store, self._interval, self._prepare, self._loading = store, interval, prepare, loading
        self._failed: str | None = None
        self._retry_at = 0.0
        self._empty_since: float | None = None
        self._loaded, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="model-watcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=5)  # a store that does not answer must not hold up a shutdown

    @property
    def model(self) -> Model | None:
        """The model to use. Read it once for each batch, since it may be replaced at any time."""
        return self._model

    def wait(self, timeout: float | None = None) -> Model | None:
        """The model, as soon as there is one."""
        self._loaded.wait(timeout)
        return self._model

    def why_lost(self) -> str | None:
        """A health check. It fails once the store has lost the model in use, which a restart would then lose too."""
        since = self._empty_since
        if since is None or time.monotonic() - since < LOST_AFTER_SECONDS:
            return None
        return "the model store has been emptied or deleted: start the trainer, or train a model"

    def refresh(self) -> None:
        """Take up the current model if it is new. After any fault, the previous one stays."""
        version = None
        try:
            version = self._store.current()
            self._empty_since = (self._empty_since or time.monotonic()) if version is None and self._had_model else None
            if self._empty_since:
                raise ModelError(f"there is no longer a model in {self._store.location}")
            if version == self._failed and time.monotonic() < self._retry_at and version is not None:
                return
            if version is not None and (self._model is None or self._model.version != version):
                self._take(version)
            self.error = self._failed = None
        except Exception as error:  # whatever is wrong with a new model, scoring must go on
            if (message := str(error) or type(error).__name__) != self.error:
                self.failures += 1
                _log.error("cannot take up the current model: %s", message)
            self.error, self._failed = message, version
            self._retry_at = time.monotonic() + _RETRY_POLLS * self._interval
            if self._model is None and version is not None:
                self._fall_back(version)

    def _watch(self) -> None:
        self.refresh()
        while not self._stopping.wait(self._interval):
            self.refresh()

    def _take(self, version: str) -> None:
        with self._loading():
            model = self._store.load(version)
            self._prepare(model)
            self._model, self._had_model = model, True
        self._loaded.set()
        _log.info("using model %s, for %d members", version, len(model.members))

    def _fall_back(self, broken: str) -> None:
        """A process that starts beside a broken bundle serves the model that running ones have kept."""
        with suppress(ModelError, OSError):
            for version in self._store.before(broken):
                with suppress(Exception):
                    self._take(version)
                    return
