"""The part of `deliver` that moves a backfill to the documents topic, exactly once and a small batch at a time.

The next batch goes only when the filters have routed the last, and all that came of it is stored. So no queue on a live
document's way ever holds more than one batch of a backfill, however large that is.
"""

import logging
import threading
import time
from collections import Counter as Tally
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from prometheus_client import Counter

from streamfilter.bus import Bus, Message, Outgoing, Positions, Worker, open_bus
from streamfilter.bus.dead_letters import dead_letter
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES
from streamfilter.bus.topics import FILTER_GROUP
from streamfilter.documents import backfill
from streamfilter.errors import BusError, RecordError
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.inbox.archiving import came_live
from streamfilter.inbox.database import Database, DatabaseError
from streamfilter.runtime import Service
from streamfilter.runtime.instance import instance_name
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

LOOK_SECONDS = 3.0
"""How often an idle `deliver` asks whether there is a backfill."""
_BATCH_SECONDS = 0.25
"""A batch is sized so that storing it takes this long."""
_SMALLEST, _LARGEST = 1 / 256, 1 / 8
"""Its size, as a share of the bus's usual batch."""
_LINGER_SECONDS = 30
"""The group is left after this long with nothing to move, since a member of it costs CPU time."""


class BackfillFeeder:
    """Runs on a thread of its own. The thread that stores the topics reports to it through `stored`."""

    def __init__(self, database: Database, settings: Settings, service: Service) -> None:
        self._database, self._settings, self._stopping = database, settings, service.stopping
        self.in_flight = False
        """Whether a batch is on its way, and the next waits for word of it."""
        self._positions: Mapping[str, Positions] = {}
        self._storing_seconds = 0.0
        self._reported = threading.Event()
        self._documents = Counter(
            "streamfilter_backfill_documents", "Taken from the backfill topic.", ["outcome"], registry=service.registry
        )
        for outcome in ("moved", "already_live", "dead_letter"):
            self._documents.labels(outcome)

    def stored(self, positions: Mapping[str, Positions], seconds: float) -> None:
        """Note how far each topic is stored, and how long the storing since the last call took."""
        self._storing_seconds += seconds
        if positions != self._positions:
            self._positions = positions
            self._reported.set()

    def run(self) -> None:
        """Work until the service stops. A batch that fails is not committed, so it comes again."""
        trouble = ""
        while not self._stopping.wait(LOOK_SECONDS):
            try:
                with open_bus(self._settings) as bus:
                    self._watch(bus)
            except (BusError, DatabaseError, OSError) as error:
                if str(error) != trouble:
                    log.warning("a backfill cannot be loaded for now: %s", error)
                trouble = str(error)
            except Exception:  # live documents must go on
                log.exception("cannot load the backfill")

    def _watch(self, bus: Bus) -> None:
        topic, done = bus.topics.backfill, None
        while not self._stopping.is_set():
            if bus.has_topic(topic) and (bounds := bus.bounds(topic)) != done:
                if count := backfill.waiting(bus):
                    log.info("loading a backfill: %d waiting", count)
                    with (
                        instance_name(self._settings, "deliver") as instance,
                        bus.worker(topic, group=backfill.GROUP, instance=instance) as worker,
                    ):
                        self._feed(bus, worker)
                    continue
                done = bounds
            self._stopping.wait(LOOK_SECONDS)

    def _feed(self, bus: Bus, worker: Worker) -> None:
        """Move batches until none has come for a while."""
        share, active = _SMALLEST, time.monotonic()
        self._wait_for_room(bus)
        while not self._stopping.is_set() and time.monotonic() - active < _LINGER_SECONDS:
            if not (messages := worker.poll(0.5, share)):
                continue
            outputs, outcomes = self._outputs(bus, messages)
            before = self._storing_seconds
            if worker.commit(outputs):
                for outcome, count in outcomes.items():
                    self._documents.labels(outcome).inc(count)
            if outputs:
                self._wait_for_room(bus)
                share = next_share(share, outputs, self._storing_seconds - before)
            else:
                share = min(2 * share, _LARGEST / 4)
            active = time.monotonic()

    def _outputs(self, bus: Bus, messages: Sequence[Message]) -> tuple[list[Outgoing], Tally[str]]:
        """Each document marked as a backfill, unless it came live already, and a dead letter for anything else."""
        topic, letters, marked = bus.topics.documents, [], []
        for message in messages:
            try:
                document = ReplayedDocument.parse(message.value)
                marks = {"backfill": True, "streamfilter_published": max(message.timestamp, 0)}
                value = document.model_copy(update=marks).dump()
                if (size := len(value) + len(document.id.encode())) > (limit := bus.max_message_bytes(topic)):
                    raise RecordError(f"it would write {size:,} bytes to {topic}, which takes {limit:,}")
                marked.append((document.id, value))
            except RecordError as error:
                letters.append(dead_letter(bus.topics, message, error))
        with self._database.reading() as connection:
            live = came_live(connection, [name for name, _ in marked])
        moved = [Outgoing(topic, name, value) for name, value in marked if name not in live]
        return moved + letters, Tally(moved=len(moved), already_live=len(marked) - len(moved), dead_letter=len(letters))

    def _wait_for_room(self, bus: Bus) -> None:
        """Wait until every document published so far is archived and routed, and what came of it is stored."""
        topics = bus.topics

        def stored(topic: str) -> Positions | None:
            return self._positions.get(topic)

        self.in_flight = True
        try:
            documents = bus.bounds(topics.documents)
            self._wait_until(partial(stored, topics.documents), documents)
            self._wait_until(partial(bus.group_positions, topics.documents, FILTER_GROUP), documents)
            for topic in (topics.notifications, topics.routings):
                self._wait_until(partial(stored, topic), bus.bounds(topic))
        finally:
            self.in_flight = False

    def _wait_until(self, positions: Callable[[], Positions | None], bounds: Mapping[int, tuple[int, int]]) -> None:
        """Wait for a reader to reach these ends. The longer that takes, the less often it is asked."""
        started = time.monotonic()
        while not self._stopping.is_set():
            self._reported.clear()
            if (at := positions()) is not None and all(
                max(start, at.get(partition, 0)) >= end for partition, (start, end) in bounds.items()
            ):
                return
            waited = time.monotonic() - started
            self.in_flight = waited < LOOK_SECONDS  # a filter may be down for days
            self._reported.wait(min(0.02 + waited / 4, 1))


def next_share(share: float, outputs: Sequence[Outgoing], seconds: float) -> float:
    """The size of the next batch, after one of at most `share` gave these outputs and took so long to store."""
    used = max(len(outputs) / BATCH_MESSAGES, sum(len(one.value or b"") for one in outputs) / BATCH_BYTES)
    return max(_SMALLEST, min(used * _BATCH_SECONDS / max(seconds, 0.001), 2 * share, _LARGEST))
