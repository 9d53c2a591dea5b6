"""Shares a backlog with a second process, since threads cannot share the work that needs the GIL."""

import os
import time
from bisect import bisect
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import accumulate, starmap
from typing import Any

from streamfilter.batching import batched
from streamfilter.bus import Message, Outgoing, Topics
from streamfilter.bus.messages import MAX_MESSAGE_BYTES, SURELY_SMALL
from streamfilter.filter.batch import BatchResult, Outputs, route_batch
from streamfilter.filter.child import Child, Limits
from streamfilter.routing import Router
from streamfilter.runtime.memory import release_free_memory

WORTH_SHARING = 2**21
"""The least work in a batch that is shared, in bytes of text."""
_MESSAGE_BYTES = 2500
"""Any document costs about as much as this many bytes of its text do."""
_PIECE_BYTES, _PIECE_MESSAGES = 2**21, 1000
"""The router scores this much without starting threads, which would find no free core."""
_PATIENCE = 1.0
"""The child is waited for as long again as this process's half took, and these seconds more."""

_Rows = list[tuple[Any, ...]]
"""Named tuples as plain ones, which are pickled several times faster."""


class BacklogRouter:
    """Routes batches. From the second large one in a row, a forked child routes half of each.

    The child is only a saving. Whatever it does not deliver in time is routed here, so it cannot change the result.
    """

    def __init__(self, topics: Topics, limit: Callable[[str], int], write: Outputs, child_limits: Limits) -> None:
        self._topics, self._limit, self._write, self._child_limits = topics, limit, write, child_limits
        self._child: Child[_Rows, tuple[_Rows, BatchResult]] | None = None
        self._state: tuple[Router, frozenset[str]] | None = None
        """What the last batch was routed with, if it was large. A child has a copy of it."""

    def route(self, router: Router, withdrawn: Set[str], messages: Sequence[Message]) -> BatchResult:
        """As `route_batch`."""
        here = partial(self._in_pieces, router, withdrawn, self._limit)
        work = list(accumulate([_size(message) + _MESSAGE_BYTES for message in messages], initial=0))
        large = work[-1] >= WORTH_SHARING and cores() > 1
        if not large or self._state != (router, withdrawn):
            self.close()
            self._state = (router, frozenset(withdrawn)) if large else None
            return here(messages)
        half = bisect(work, work[-1] / 2)
        try:
            self._send(router, withdrawn, messages[half:])
            started, result = time.monotonic(), here(messages[:half])
            rest = self._from_child(time.monotonic() - started + _PATIENCE)
        except BaseException:
            self.close()  # or its answer would be taken for the next batch's
            raise
        if rest is None:
            self.close()
        result += rest or here(messages[half:])
        return result

    def close(self) -> None:
        """End the child, which frees its memory."""
        if self._child:
            self._child.close()
        self._child = self._state = None

    def _send(self, router: Router, withdrawn: Set[str], messages: Sequence[Message]) -> None:
        with suppress(OSError):  # the child has died, or there is no room for one
            if not self._child:
                release_free_memory()  # or each process would come to hold a copy
                self._child = Child(partial(self._in_child, router, withdrawn), self._child_limits)
            self._child.send(list(map(tuple, messages)))

    def _in_pieces(
        self, router: Router, withdrawn: Set[str], limit: Callable[[str], int], messages: Sequence[Message]
    ) -> BatchResult:
        result = BatchResult()
        for piece in batched(messages, _size, _PIECE_BYTES, _PIECE_MESSAGES):
            result += route_batch(router, self._topics, limit, piece, self._write, withdrawn)
        return result

    def _in_child(self, router: Router, withdrawn: Set[str], messages: _Rows) -> tuple[_Rows, BatchResult]:
        """The outputs, and the rest of the result. Only the parent learns of changes to the topics' limits."""
        result = self._in_pieces(router, withdrawn, lambda _: MAX_MESSAGE_BYTES, list(starmap(Message, messages)))
        return list(map(tuple, result.outputs)), BatchResult([], result.notified, result.refused)

    def _from_child(self, seconds: float) -> BatchResult | None:
        if not (answer := self._child and self._child.receive(seconds)):
            return None
        outputs, result = answer
        for topic, key, value in outputs:
            if len(value) > SURELY_SMALL and len(value) + len((key or "").encode()) > self._limit(topic):
                return None
        result.outputs = list(starmap(Outgoing, outputs))
        return result


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(message: Message) -> int:
    return len(message.value or b"")
