"""Copies each published document that has authors from the documents topic to the authored topic, exactly once."""

import hashlib
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event

from streamfilter.bus import Bus, Message, Outgoing, Worker
from streamfilter.documents.withdrawals import read_withdrawals
from streamfilter.members.authored import GROUP, authored_copies
from trainer.service.training_data import TrainingData

_CATCH_UP_SECONDS = 30


class AuthoredCopier:
    """A worker on the documents topic. `refresh` brings the members and the authored documents of `data` up to date."""

    def __init__(self, bus: Bus, worker: Worker, data: TrainingData, refresh: Callable[[], None]) -> None:
        self._bus, self._worker, self._data, self._refresh = bus, worker, data, refresh
        self._source, self._topic = bus.topics.documents, bus.topics.authored

    def step(self, timeout: float = 0) -> int:
        """Copy from a batch of documents, and return its size."""
        if messages := self._worker.poll(timeout):
            self._refresh()  # an erasure or a retraction that came after the document must hold
            self._worker.commit(self._changes(messages))
        return len(messages)

    def catch_up(self, stopping: Event) -> None:
        """Copy what is waiting, so that the coming model has it. A long backlog is left for the next."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        waiting = sum(self._bus.group_lag(self._source, GROUP).values())  # not for ever, if documents keep coming
        while waiting > 0 and time.monotonic() < deadline and not stopping.is_set():
            copied = self.step(timeout=0.1)
            waiting = waiting - copied if copied else sum(self._bus.group_lag(self._source, GROUP).values())
        self._refresh()

    def _changes(self, messages: Iterable[Message]) -> list[Outgoing]:
        kept, changes = self._data.authored, {}
        for message, document_id, copy in authored_copies(messages, self._data.directory.erased):
            if copy is None and (document_id in kept.records or document_id in changes):
                changes[document_id] = Outgoing(self._topic, document_id, None)  # an amendment took its authors away
            elif copy is not None and message.timestamp > self._data.authored_retracted.get(document_id, 0):
                changes[document_id] = Outgoing(self._topic, document_id, copy.dump())
        withdrawn = read_withdrawals(self._bus) if changes else {}  # such a one may be published again
        return [change for document_id, change in changes.items() if document_id not in withdrawn]


@contextmanager
def open_copier(bus: Bus, store: str, data: TrainingData, refresh: Callable[[], None]) -> Iterator[AuthoredCopier]:
    """Join the group. Trainers of different model stores share the work."""
    instance = hashlib.sha256(f"{socket.gethostname()}\t{store}".encode(errors="replace")).hexdigest()[:12]
    with bus.worker(bus.topics.documents, group=GROUP, instance=f"trainer-{instance}") as worker:
        yield AuthoredCopier(bus, worker, data, refresh)
