"""Keeps the stream going past a document whose routing crashes or hangs, by giving it a dead letter.

The filter's own death is never held against a document, since it may have had any cause. It only means that the next
filter routes the batch in a child process, where it can see which message is at fault.
"""

import faulthandler
import logging
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import partial

from streamfilter.bus import Bus, Message, Worker
from streamfilter.bus.dead_letters import position
from streamfilter.filter.backlog import BacklogRouter
from streamfilter.filter.batch import BatchResult, Outputs, probe, route_batch
from streamfilter.filter.child import Failure, Limits, map_in_child
from streamfilter.routing import Router
from streamfilter.runtime import Service

log = logging.getLogger(__name__)

ATTEMPTS = 3
"""A message gets a dead letter once it has failed this often in a row, each time routed by itself, or conclusively."""
LARGE_BYTES = 2**20
"""A batch with a larger message goes to a child at once: the message is the likeliest to do harm."""
MIN_SECONDS = 10
"""However low `stall_seconds` is, a document gets this long."""
_WHOLE_BATCH_SHARE = 0.25
"""Of a document's time, for a suspect batch. Running out blames nothing: it is then routed a message at a time."""
_STDERR = 2


class _AbandonedError(Exception):
    """The service was told to stop, or another filter has the batch now."""


class _NoChildError(Exception):
    """No child process can route even the probe, so a child's failure says nothing about a message."""


class IsolatingRouter:
    """Routes batches in this process, or in a child process if there is reason to suspect them."""

    def __init__(
        self, bus: Bus, service: Service, stall_seconds: float, write: Outputs, withdrawn: Callable[[], Set[str]]
    ) -> None:
        self._withdrawn = withdrawn
        self._bus, self._service, self._write = bus, service, write
        self._limits = Limits(cpu=max(stall_seconds / 4, MIN_SECONDS), elapsed=max(stall_seconds, MIN_SECONDS))
        self._own_cpu = max(stall_seconds / 8, MIN_SECONDS)
        self._reasons: dict[tuple[int, int, float], str] = {}
        """The messages found at fault lately, so that a batch that comes again is not examined again."""
        self._trusted = BacklogRouter(bus.topics, bus.max_message_bytes, write, self._limits)

    def route(self, router: Router, messages: Sequence[Message], worker: Worker) -> BatchResult | None:
        """What to write for the worker's batch. None if it lost the batch, or the service was told to stop, first."""
        router.audience.rules.prepare()  # many rules take long, which is no document's fault
        bus, withdrawn = self._bus, self._withdrawn()
        if not worker.redelivered() and all(len(message.value or b"") <= LARGE_BYTES for message in messages):
            with suppress(Exception), self._exiting_if_stalled():  # a child will meet the error again, and report it
                return self._trusted.route(router, withdrawn, messages)
        self.rest()
        work = partial(route_batch, router, bus.topics, bus.max_message_bytes, write=self._write, withdrawn=withdrawn)
        try:
            return self._in_children(work, messages, router, partial(self._waiting, worker))
        except _AbandonedError:
            return None
        except (_NoChildError, OSError) as error:
            log.warning("cannot route in a child process, so no document is blamed: %s", error)
        with self._exiting_if_stalled():
            return work(messages)

    def rest(self) -> None:
        """End the process that helped with a backlog."""
        self._trusted.close()

    def _in_children(
        self,
        work: Callable[[Sequence[Message]], BatchResult],
        messages: Sequence[Message],
        router: Router,
        waiting: Callable[[], None],
    ) -> BatchResult:
        """Route the batch whole. If that fails, route one message at a time up to the faulty one, and so on."""
        run = partial(map_in_child, work, limits=self._limits, waiting=waiting)
        brief = Limits(*(seconds * _WHOLE_BATCH_SHARE for seconds in self._limits))
        self._reasons = {key: self._reasons[key] for key in map(_identity, messages) if key in self._reasons}
        result, pending, failures = BatchResult(), deque[Message](), 0
        for message in messages:
            if reason := self._reasons.get(_identity(message)):
                result.refuse(self._bus.topics, message, reason)
            else:
                pending.append(message)
        whole = len(pending) > 1
        while pending:
            groups = [list(pending)] if whole else [[message] for message in pending]
            done, failure = run(groups, limits=brief if whole else self._limits)
            for group, part in zip(groups, done, strict=False):
                result += part
                for _ in group:
                    pending.popleft()
            if failure and not whole:
                log.info("routing %s %s", position(pending[0]), failure.summary)
                if control := run([[probe(router)]])[1]:
                    raise _NoChildError(f"routing a harmless document {control.summary}")
                if (failures := 1 if done else failures + 1) == ATTEMPTS or failure.conclusive:
                    self._blame(pending.popleft(), failure, result)
                    failures = 0
                waiting()
            whole = not (whole or failures) and len(pending) > 1
        return result

    def _blame(self, message: Message, failure: Failure, result: BatchResult) -> None:
        attempts = "" if failure.conclusive else f"failed {ATTEMPTS} times in a row, and the last time "
        reason = f"routing it {attempts}{failure.summary}"
        self._reasons[_identity(message)] = reason
        result.refuse(self._bus.topics, message, reason)
        if failure.traceback:
            log.error("routing %s failed:\n%s", position(message), failure.traceback)

    def _waiting(self, worker: Worker) -> None:
        """The child's time is limited, so waiting for it counts as progress."""
        if self._service.stopping.is_set() or worker.overtaken():
            raise _AbandonedError
        self._service.beat()

    @contextmanager
    def _exiting_if_stalled(self) -> Iterator[None]:
        """End the process, with its stack on standard error, if the block hangs or spins. That needs no GIL."""
        if owns_process := threading.current_thread() is threading.main_thread():
            faulthandler.dump_traceback_later(self._limits.elapsed, exit=True, file=_STDERR)
            faulthandler.register(signal.SIGPROF, file=_STDERR, chain=True)  # to the default, which ends the process
            signal.setitimer(signal.ITIMER_PROF, self._own_cpu)
        try:
            yield
        finally:
            if owns_process:
                signal.setitimer(signal.ITIMER_PROF, 0)
                faulthandler.unregister(signal.SIGPROF)
                faulthandler.cancel_dump_traceback_later()


def _identity(message: Message) -> tuple[int, int, float]:
    return message.partition, message.offset, message.timestamp
