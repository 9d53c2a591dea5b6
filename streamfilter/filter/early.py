"""Early notifications: those of interests, rules and mentions, sent before the first model exists.

A group of its own sends them, so the filters' group still has every document to route once there is a model. Each early
notification says where its document was, and the filters then leave out what it has covered.
"""

import logging
from collections.abc import Callable, Mapping, Set
from contextlib import ExitStack
from typing import Self

import orjson

from streamfilter.bus import Bus, Message, Outgoing, Topics, Worker
from streamfilter.errors import BusError
from streamfilter.filter import GROUP
from streamfilter.filter.batch import notifications_of, outputs_of
from streamfilter.filter.isolation import IsolatingRouter
from streamfilter.routing import Routed, Router
from streamfilter.runtime import Service

log = logging.getLogger(__name__)

EARLY_GROUP = f"{GROUP}.early"
_SOURCE = "documentposition"
"""The CloudEvents extension attribute of an early notification: its document's partition and offset."""
_OPENING = b'{"%b":' % _SOURCE.encode()
_BY_HAND = b'"cause":"desk"'
_POLL_SECONDS = 0.5


class EarlyWorker:
    """Sends early notifications until there is a model. As a context manager, it leaves its group at the end."""

    def __init__(
        self, bus: Bus, instance: str, service: Service, stall_seconds: float, withdrawn: Callable[[], Set[str]]
    ) -> None:
        self._bus, self._instance, self._service = bus, instance, service
        self._isolating = IsolatingRouter(bus, service, stall_seconds, _early_outputs, withdrawn)
        self._stack = ExitStack()
        self._worker: Worker | None = None
        self._too_late = False
        self._reported = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    def step(self, router: Callable[[], Router], no_model: Callable[[], bool]) -> bool:
        """Wait for one batch and route it. False, at once, if this is not the time for early notifications."""
        try:
            if self._too_late or (self._worker is None and self._filters_have_started()):
                self._leave()
                return False
            worker = self._join()
            if messages := worker.poll(_POLL_SECONDS):
                result = self._isolating.route(router(), messages, worker)
                self._isolating.rest()
                # Asked after the poll, so a batch that passes holds only documents from before the first model.
                if result and no_model() and not self._filters_have_started():
                    worker.commit([one for one in result.outputs if one.topic != self._bus.topics.dead_letters])
        except BusError as error:  # nothing is lost: what is not sent early is sent with the model
            if str(error) != self._reported:
                log.warning("interests, rules and mentions wait for the first model: %s", error)
            self._reported = str(error)
            self._leave()
            return False
        return True

    def finish(self) -> None:
        """Once there is a model, make sure that no filter can commit another early notification.

        Moving the group past every document published so far does that: a late commit would be refused as stale.
        """
        topic = self._bus.topics.documents
        if self._filters_have_started() or self._bus.group_positions(topic, EARLY_GROUP) is None:
            return
        self._service.waiting("for the notifications that need no model to be finished")
        ends = _ends(self._bus, topic)
        while not self._service.stopping.is_set() and not self._filters_have_started():
            if not _short_of(ends, self._bus.group_positions(topic, EARLY_GROUP) or {}):
                return
            if self._join().poll(_POLL_SECONDS):
                self._join().commit([])
            self._service.beat()

    def _filters_have_started(self) -> bool:
        """Whether any filter has ever had a model. After that, a store without one is a fault, not a beginning."""
        self._too_late = self._too_late or self._bus.group_positions(self._bus.topics.documents, GROUP) is not None
        return self._too_late

    def _join(self) -> Worker:
        if self._worker is None:
            joining = self._bus.worker(self._bus.topics.documents, group=EARLY_GROUP, instance=self._instance)
            self._worker = self._stack.enter_context(joining)
        return self._worker

    def _leave(self) -> None:
        self._worker = None
        self._stack.close()


class SentEarly:
    """The early notifications on the topic, which must not be sent again."""

    def __init__(self, last: Mapping[tuple[int, str], Mapping[str, int]]) -> None:
        """`last` gives, by partition and document id, the offset of the last version of which each member was told."""
        self._last = last

    @classmethod
    def read(cls, bus: Bus, service: Service) -> Self:
        """Read them from the notifications topic. In each partition, they come before all others but the desk's."""
        last: dict[tuple[int, str], dict[str, int]] = {}
        unread = _ends(bus, bus.topics.notifications)
        with bus.reader(bus.topics.notifications) as reader:
            while unread and not service.stopping.is_set():
                for message in reader.poll(_POLL_SECONDS):
                    if _BY_HAND in (message.value or b""):
                        continue
                    if not (message.value or b"").startswith(_OPENING):
                        unread.pop(message.partition, None)
                        continue
                    event = orjson.loads(message.value or b"")
                    partition, offset = map(int, event[_SOURCE].split(":"))
                    last.setdefault((partition, event["data"]["document_id"]), {})[event["subject"]] = offset
                unread = _short_of(unread, reader.positions())
                service.beat()
        return cls(last)

    def outputs(self, topics: Topics, message: Message, routed: Routed) -> list[Outgoing]:
        """What to write for a document, without the members who were told early of this version or a later one."""
        outputs = outputs_of(topics, message, routed)
        if told := self._last.get((message.partition, routed.document.id)):
            return [
                one for one in outputs if one.topic == topics.routings or told.get(one.key or "", -1) < message.offset
            ]
        return outputs


def _early_outputs(topics: Topics, message: Message, routed: Routed) -> list[Outgoing]:
    """The notifications alone. The routing, or the dead letter, is written when the model routes the document."""
    opening = _OPENING + b'"%d:%d",' % (message.partition, message.offset)
    return [one._replace(value=opening + (one.value or b"")[1:]) for one in notifications_of(topics, routed)]


def _ends(bus: Bus, topic: str) -> dict[int, int]:
    """The end of each partition that holds anything."""
    return {partition: end for partition, (start, end) in bus.bounds(topic).items() if end > start}


def _short_of(ends: Mapping[int, int], positions: Mapping[int, int]) -> dict[int, int]:
    """The ends that the positions have not reached."""
    return {partition: end for partition, end in ends.items() if positions.get(partition, 0) < end}
