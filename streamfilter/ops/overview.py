"""The whole system seen from outside, through the bus and the model store. `status` prints it; `monitor` counts it."""

import datetime as dt
import sys
import time
from collections import Counter, deque
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import NamedTuple

from streamfilter.bus import Bus
from streamfilter.documents import backfill
from streamfilter.errors import ModelError, RecordError
from streamfilter.events import Record
from streamfilter.filter import GROUP
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore, Summary
from streamfilter.model.store.training import TrainerState
from streamfilter.settings import Settings

DAY = 86_400
WINDOW_DAYS = 14
_FLOOD_LEAST, _FLOOD_SHARE, _FLOOD_TIMES = 50, 0.5, 10
_SILENCE_AVERAGE = 10
"""Getting nothing means something only once the average member has had this many."""
_UNREACHED_LEAST, _UNREACHED_SHARE = 20, 0.2
"""Too many policy documents reach nobody if more than this share do, of at least this many."""
_NOT_POLICY = "not-policy", "no-known-term"


class _Routing(Record):
    """The fields of a `Routing` that the overview needs, which are quicker to parse than the whole."""

    document_id: str
    notified: tuple[str, ...]
    reason: str | None = None
    backfill: bool | None = None
    routed_at: float | None = None


class Volumes(NamedTuple):
    """Who got too much or nothing. The ids are confidential."""

    flooded: dict[str, int]
    silent: list[str]

    @classmethod
    def of(cls, received: Mapping[str, int], documents: int, members: Collection[str]) -> "Volumes":
        """From each member's number of notifications, out of so many documents."""
        average = sum(received.get(mp_id, 0) for mp_id in members) / max(len(members), 1)
        flood = max(_FLOOD_LEAST, min(_FLOOD_SHARE * documents, _FLOOD_TIMES * average))
        flooded = {mp_id: received[mp_id] for mp_id in sorted(members) if received.get(mp_id, 0) >= flood}
        silent = sorted(mp_id for mp_id in members if not received.get(mp_id))
        return cls(flooded, silent if average >= _SILENCE_AVERAGE else [])


class Reach(NamedTuple):
    """How many documents reached nobody, and why. One in an unknown language may be about policy, and counts as so."""

    policy_documents: int
    unreached_share: float
    """Of the policy documents."""
    unreached: dict[str, int]
    """All documents that reached nobody, by reason, the commonest first."""

    @classmethod
    def of(cls, reached: int, reasons: Counter[str]) -> "Reach":
        missed = sum(count for reason, count in reasons.items() if reason not in _NOT_POLICY)
        return cls(reached + missed, missed / max(reached + missed, 1), dict(reasons.most_common()))

    @property
    def is_poor(self) -> bool:
        return self.policy_documents >= _UNREACHED_LEAST and self.unreached_share > _UNREACHED_SHARE


@dataclass(frozen=True)
class Overview:
    """The state at one moment. Counts cover the last `WINDOW_DAYS`, and dead letters the last day."""

    lag: Mapping[int, int]
    documents: int
    notifications: int
    last_routed: float | None
    dead_letters: int
    members: int
    volumes: Volumes
    reach: Reach
    recess: bool
    model: Summary | None
    pinned: bool
    trainer: TrainerState
    store_error: str | None
    backfill_waiting: int = 0
    backfill_routed: int = 0
    """The other counts leave these out."""
    backfill_moved: float | None = None
    """When the last of them was routed or, if that is later, when the first that waits was published."""


class Observer(ExitStack):
    """Makes an `Overview` on request, reading only what is new on the topics. Use it in a `with` block."""

    def __init__(self, settings: Settings, bus: Bus) -> None:
        super().__init__()
        now, topics = time.time(), bus.topics
        self._settings, self._bus, self._store = settings, bus, ModelStore(settings.models_location)
        self._routings = self.enter_context(bus.reader(topics.routings, since=now - WINDOW_DAYS * DAY))
        self._letters = self.enter_context(bus.reader(topics.dead_letters, since=now - DAY))
        self._members = self.enter_context(bus.reader(topics.members))
        self._directory = Directory()
        self._routed: dict[str, tuple[float, tuple[str, ...], str | None]] = {}
        self._dead: deque[float] = deque()
        self._backfilled: deque[float] = deque()

    def look(self, now: float | None = None) -> Overview:
        now = time.time() if now is None else now
        self._catch_up(now)
        model, pinned, trainer, store_error = None, False, TrainerState(), None
        try:
            model = self._store.describe() if self._store.current() else None
            pinned, trainer = bool(self._store.pinned()), self._store.trainer_state()
        except (ModelError, OSError) as error:
            store_error = str(error)
        today = dt.date.fromtimestamp(now)
        members = self._sitting(model, today)
        received = Counter(mp_id for _, notified, _ in self._routed.values() for mp_id in notified)
        reached = sum(bool(notified) for _, notified, _ in self._routed.values())
        waiting = backfill.waiting(self._bus)
        return Overview(
            lag=self._bus.group_lag(self._bus.topics.documents, GROUP),
            documents=len(self._routed),
            notifications=received.total(),
            last_routed=max((at for at, _, _ in self._routed.values()), default=None),
            dead_letters=len(self._dead),
            members=len(members),
            volumes=Volumes.of(received, len(self._routed), members),
            reach=Reach.of(reached, Counter(reason for _, _, reason in self._routed.values() if reason)),
            recess=self._settings.in_recess(now, now),
            model=model,
            pinned=pinned,
            trainer=trainer,
            store_error=store_error,
            backfill_waiting=waiting,
            backfill_routed=len(self._backfilled),
            backfill_moved=self._backfill_moved() if waiting else None,
        )

    def _backfill_moved(self) -> float | None:
        with closing(backfill.waiting_messages(self._bus)) as messages:
            first = next(messages, None)
        return first and max(first.timestamp, self._backfilled[-1] if self._backfilled else 0)

    def _catch_up(self, now: float) -> None:
        for message in self._members.drain():
            self._directory.apply(message)
        for message in self._routings.drain():
            with suppress(RecordError):
                routing = _Routing.parse(message.value)
                at = routing.routed_at or message.timestamp
                if not routing.backfill:
                    self._routed[routing.document_id] = at, tuple(map(sys.intern, routing.notified)), routing.reason
                elif routing.routed_at is None:  # not an erasure's copy
                    self._backfilled.append(at)
        while self._backfilled and self._backfilled[0] < now - WINDOW_DAYS * DAY:
            self._backfilled.popleft()
        for name in [name for name, (at, _, _) in self._routed.items() if at < now - WINDOW_DAYS * DAY]:
            del self._routed[name]
        self._dead.extend(message.timestamp for message in self._letters.drain())
        while self._dead and self._dead[0] < now - DAY:
            self._dead.popleft()

    def _sitting(self, model: Summary | None, today: dt.date) -> list[str]:
        """Everyone who could expect notifications today."""
        directory = self._directory
        people = directory.people(member.id for member in (model.members if model else ()) if not member.dormant)
        return [mp_id for mp_id in people if not ((entry := directory.entry(mp_id)) and entry.absence(today))]
