"""Keeps a filter's memory down while it loads a new model beside the old."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streamfilter.runtime.memory import release_free_memory

_SHARE_WHILE_LOADING = 1 / 16
_LONGEST_WAIT_SECONDS = 5
"""A batch that is stuck must not hold up a new model."""


class SwapPacing:
    """A full batch needs about as much memory as a model. So batches are small during a load, and never wait for it."""

    def __init__(self) -> None:
        self._share = 1.0
        self._between_batches = threading.Event()
        self._between_batches.set()

    @contextmanager
    def batch(self) -> Iterator[float]:
        """Around each batch, on the filter's thread. Yields the share of the bus's usual batch to poll for."""
        if (share := self._share) == 1:
            self._between_batches.clear()
        try:
            yield share
        finally:
            self._between_batches.set()

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Around each load, on the watcher's thread. It begins when the last full batch has ended."""
        self._share = _SHARE_WHILE_LOADING
        try:
            self._between_batches.wait(_LONGEST_WAIT_SECONDS)
            release_free_memory()
            yield
        finally:
            self._share = 1
